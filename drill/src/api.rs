//! Enough of the Messages and Responses APIs, on loopback, to drive a real client into a stop and out again.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::conditions::Conditions;
use crate::requests;
use crate::scratch::Scratch;

const LARGEST_REQUEST: u64 = 16 << 20;
const ANSWER: &str = "Back at work.";
const LIMIT: &str = "Usage limit reached";
/// Under this path, a client that is refused is told to try again at once, and so soon gives up.
pub(crate) const HURRIED: &str = "/hurried";

/// A server that follows the scratch home's [`Conditions`]. It is also a proxy that refuses everything.
pub struct Api {
    address: SocketAddr,
    closing: Arc<AtomicBool>,
}

impl Api {
    pub fn start(scratch: &Scratch) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
        let api = Self { address: listener.local_addr()?, closing: Arc::default() };
        let (closing, folder) = (Arc::clone(&api.closing), scratch.path("run"));
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !closing.load(Ordering::Relaxed)).flatten() {
                let folder = folder.clone();
                // Clients hang up in mid-request, which is no fault of the drill's.
                thread::spawn(move || serve(&stream, &folder).ok());
            }
        });
        Ok(api)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::Relaxed);
        // Only a connection wakes the thread that waits for one.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, folder: &Path) -> Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let response = match (read_request(stream)?, Conditions::load(folder)) {
        (Some((path, _)), conditions) if path == "/v1/responses" => for_codex(conditions.reset()),
        (Some((path, request)), conditions) if path.trim_start_matches(HURRIED) == "/v1/messages" => {
            let reset = conditions.reset();
            requests::note(folder, &request, if reset.is_some() { LIMIT } else { ANSWER }, reset.is_some())?;
            let retry = if path.starts_with(HURRIED) { "retry-after-ms: 100\r\n" } else { "" };
            reset.map_or_else(|| answer(&request, &usage(&conditions)), |reset| limit(reset, retry))
        }
        _ => refusal(404, "not_found_error", "Not found", ""),
    };
    Ok(stream.write_all(response.as_bytes())?)
}

fn limit(reset: Timestamp, retry: &str) -> String {
    let reset = reset.as_second().to_string();
    let headers = unified(&[("status", "rejected"), ("reset", &reset), ("representative-claim", "five_hour")]);
    refusal(429, "rate_limit_error", LIMIT, &(headers + retry))
}

fn usage(conditions: &Conditions) -> String {
    let Some(reset) = conditions.nearly_full_until.filter(|&reset| Timestamp::now() < reset) else {
        return String::new();
    };
    unified(&[("status", "allowed"), ("5h-utilization", "0.99"), ("5h-reset", &reset.as_second().to_string())])
}

fn unified(headers: &[(&str, &str)]) -> String {
    headers.iter().map(|(name, value)| format!("anthropic-ratelimit-unified-{name}: {value}\r\n")).collect()
}

/// The path and the body, or `None` for a request with no JSON in it.
fn read_request(stream: &TcpStream) -> Result<Option<(String, Value)>> {
    let mut reader = BufReader::new(stream.take(LARGEST_REQUEST));
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head)?;
    let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok()).unwrap_or(0);
    let mut body = Vec::new();
    reader.take(length).read_to_end(&mut body)?;
    let path = request.path.and_then(|path| path.split('?').next());
    Ok(path.map(str::to_owned).zip(serde_json::from_slice(&body).ok()))
}

fn answer(request: &Value, headers: &str) -> String {
    let mut message = json!({
        "id": format!("msg_{}", Uuid::new_v4().simple()), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "stop_reason": null,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    });
    if request["stream"] != true {
        message["content"] = json!([{"type": "text", "text": ANSWER}]);
        message["stop_reason"] = json!("end_turn");
        return response(200, "application/json", headers, &message.to_string());
    }
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 4}}),
        json!({"type": "message_stop"}),
    ];
    event_stream(headers, &events)
}

fn for_codex(reset: Option<Timestamp>) -> String {
    if let Some(resets_at) = reset {
        let window = [("used-percent", 100), ("window-minutes", 300), ("reset-at", resets_at.as_second())];
        let headers = window.map(|(name, value)| format!("x-codex-primary-{name}: {value}\r\n"));
        let body = json!({"error": {"type": "usage_limit_reached", "resets_at": resets_at.as_second()}});
        return response(429, "application/json", &headers.concat(), &body.to_string());
    }
    let id = Uuid::new_v4().simple();
    let content = [json!({"type": "output_text", "text": ANSWER})];
    let item = json!({"type": "message", "role": "assistant", "id": format!("msg_{id}"), "content": content});
    event_stream(
        "",
        &[
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": format!("resp_{id}")}}),
        ],
    )
}

fn event_stream(headers: &str, events: &[Value]) -> String {
    let frames =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()));
    response(200, "text/event-stream", headers, &frames.collect::<String>())
}

fn refusal(status: u16, kind: &str, message: &str, headers: &str) -> String {
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    response(status, "application/json", &format!("x-should-retry: false\r\n{headers}"), &body.to_string())
}

fn response(status: u16, content_type: &str, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} Drill\r\nconnection: close\r\ncontent-type: {content_type}\r\n\
         content-length: {}\r\n{headers}\r\n{body}",
        body.len()
    )
}
