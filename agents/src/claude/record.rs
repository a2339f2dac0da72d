//! The records of a Claude Code transcript.

use jiff::Timestamp;
use unpark_hook::{Object, is_id};
use unpark_policy::{Author, ClientWait, RESUME_PREFIX, Stop, Wordings};
use unpark_watcher::Entry;
use unpark_watcher::classify::classify;
use unpark_watcher::{Body, Dialect, reset, zone};

use super::{bridge, failure, inbox};

/// What the client writes as a user record for slash and `!` commands.
const COMMAND_TAGS: [&str; 4] = ["<command-", "<local-command-", "<bash-", "<user-memory-input>"];
const SYSTEM_TAGS: [&str; 4] = ["<task-notification>", "<system-reminder>", "<scheduled-", "<teammate-message"];
const AUTO_CONTINUE: &str = "Your claude.ai usage limit has reset";

pub struct Records;

impl Dialect for Records {
    fn read(&mut self, record: &Object, wordings: &Wordings) -> Option<Entry> {
        let at = record.text("timestamp")?.parse().ok()?;
        let subagent = record.flag("isSidechain");
        let message = || record.object("message").unwrap_or_default();
        let body = match record.text("type")?.as_str() {
            "assistant" if record.flag("isApiErrorMessage") => {
                stop(record, text_of(&message(), "content"), at, wordings)
            }
            "assistant" => answer(record, &message()),
            "user" => user_record(record, &message()),
            "system" => system_record(record, at),
            "continued-in" => {
                record.text("continuedInSessionId").filter(|id| is_id(id)).map_or(Body::Other, Body::ContinuedIn)
            }
            "queue-operation" if record.is("operation", "enqueue") => queued(record),
            // A prompt that was queued joins the running turn in this form.
            "attachment" => {
                match record.object("attachment").filter(|attachment| attachment.is("type", "queued_command")) {
                    Some(queued) if is_resume(&text_of(&queued, "prompt")) => Body::Prompt(Author::Unpark),
                    _ => Body::Other,
                }
            }
            _ => Body::Other,
        };
        Some(Entry { at, subagent, body })
    }
}

/// A field that is either text, or a list of blocks of which some are text.
fn text_of(parent: &Object, key: &str) -> String {
    parent.text(key).unwrap_or_else(|| {
        let blocks = parent.objects(key);
        let texts = blocks.iter().filter(|block| block.is("type", "text")).filter_map(|block| block.text("text"));
        texts.collect::<Vec<_>>().join("\n")
    })
}

fn stop(record: &Object, text: String, at: Timestamp, wordings: &Wordings) -> Body {
    let failure = failure::of_record(text, record);
    let cause = classify(&failure, at, &zone::local(), wordings);
    let id = Some(record.text("uuid").unwrap_or_else(|| at.as_millisecond().to_string()));
    let cut = record.flag("truncatedAfterOutput") || failure.text.contains("mid-response");
    Body::Stop { stop: Stop { id, at, cause, subagent: record.flag("isSidechain") }, failure, cut }
}

fn answer(record: &Object, message: &Object) -> Body {
    // The client makes some answers up, such as the one that closes an unfinished turn on `--resume`.
    if message.is("model", "<synthetic>") || record.flag("isAbortedMidStream") {
        return Body::Other;
    }
    let calls_tool = message.is("stop_reason", "tool_use")
        || message.objects("content").iter().any(|block| block.is("type", "tool_use"));
    Body::Message { text: text_of(message, "content"), finished: message.raw("stop_reason").is_some(), calls_tool }
}

fn user_record(record: &Object, message: &Object) -> Body {
    if let Some(note) = record.text("usageLimitNote").filter(|_| record.flag("isMeta")) {
        return Body::WrapUp(note == "wrap_up");
    }
    if record.raw("toolUseResult").is_some()
        || message.objects("content").iter().any(|block| block.is("type", "tool_result"))
    {
        return Body::ToolResult;
    }
    let text = text_of(message, "content");
    if text.starts_with("[Request interrupted by user") {
        return Body::Interrupted;
    }
    author(record, &text).map_or(Body::Other, Body::Prompt)
}

/// This record names no author, and the client's auto-continue leaves one too. A plugin's has no text.
fn queued(record: &Object) -> Body {
    let text = text_of(record, "content");
    let by_user = !text.is_empty() && author(record, &text) == Some(Author::User) && !text.starts_with(AUTO_CONTINUE);
    if by_user { Body::Queued } else { Body::Other }
}

/// `None` for a user record that starts no turn.
fn author(record: &Object, text: &str) -> Option<Author> {
    let starts_with_any = |tags: &[&str]| tags.iter().any(|tag| text.starts_with(tag));
    let origin = record.object("origin").unwrap_or_default();
    match origin.text("kind").as_deref() {
        _ if is_resume(text) => Some(Author::Unpark),
        Some("plugin") if origin.is("name", bridge::NAME) => Some(Author::Caller),
        // The client puts a line of its own before a peer's message.
        Some("peer") if text.lines().nth(1).is_some_and(is_resume) => Some(Author::Unpark),
        _ if starts_with_any(&COMMAND_TAGS) || record.flag("isCompactSummary") => None,
        Some("auto-continuation") => Some(Author::Client),
        Some("human") if !record.flag("isMeta") => Some(Author::User),
        Some(_) => Some(Author::Background),
        None if record.is("promptSource", "system") => Some(Author::Background),
        None if record.flag("isMeta") => None,
        None if starts_with_any(&SYSTEM_TAGS) => Some(Author::Background),
        None => Some(Author::User),
    }
}

/// Typed or from the bridge, a resume starts with its prefix. From the wake, it is quoted as the hook's output.
fn is_resume(text: &str) -> bool {
    let from_wake = |line: &str| {
        let output = line
            .strip_prefix("Stop hook blocking error from command \"StopFailure")
            .and_then(|rest| rest.split_once("\": "));
        output.is_some_and(|(_, output)| output.starts_with(RESUME_PREFIX))
    };
    text.starts_with(RESUME_PREFIX)
        || SYSTEM_TAGS.iter().any(|tag| text.starts_with(tag)) && text.lines().any(from_wake)
}

fn system_record(record: &Object, at: Timestamp) -> Body {
    if record.is("subtype", "turn_duration") {
        return Body::TurnEnded;
    }
    let notice =
        record.text("content").filter(|_| record.is("subtype", "informational")).unwrap_or_default().to_lowercase();
    // What the bridge logs may quote a task, in any words.
    if notice.starts_with("unpark: ") {
        return Body::Other;
    }
    // The client also says "cancelled" when it is shut down, which is not the user's Esc, and then offers no way back.
    if notice
        .strip_prefix("automatic continue cancelled")
        .is_some_and(|rest| rest.is_empty() || rest.ends_with("to wait again"))
    {
        Body::ClientWait(ClientWait::Cancelled)
    } else if notice.starts_with("held peer message") && notice.contains("«unpark ") {
        Body::ResumeHeld(inbox::HELD.into())
    } else if notice.starts_with("automatic continue") || notice.starts_with("usage limit reset") {
        Body::ClientWait(ClientWait::Over)
    } else if notice.contains("continue automatically") || notice.contains("continuing automatically") {
        let reset =
            notice.split_once(" automatically at ").and_then(|(_, words)| reset::local_time(words, at, &zone::local()));
        reset.map_or(Body::ClientWait(ClientWait::Armed), Body::ClientWaitsFor)
    } else {
        Body::Other
    }
}
