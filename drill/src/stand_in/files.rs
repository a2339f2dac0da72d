//! The stand-in's transcript and status file, in Claude Code's forms.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io, process, thread};

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::jsonl;

const THINKING: Duration = Duration::from_millis(40);

pub(super) struct Files {
    /// What the status file and every record say of the process and its conversation.
    common: Value,
    transcript: PathBuf,
    status: PathBuf,
    pub config: PathBuf,
}

impl Files {
    pub fn new() -> Result<Self> {
        let (config, cwd) = (env::home_dir().context("HOME is not set")?.join(".claude"), env::current_dir()?);
        let (id, project) = (Uuid::new_v4().to_string(), cwd.to_string_lossy().replace(['/', '.'], "-"));
        Ok(Self {
            transcript: config.join(format!("projects/{project}/{id}.jsonl")),
            status: config.join(format!("sessions/{}.json", process::id())),
            common: json!({
                "sessionId": id, "cwd": cwd, "entrypoint": "cli", "version": "2.1.358", "kind": "interactive",
                "pid": process::id(), "startedAt": Timestamp::now().as_millisecond(),
            }),
            config,
        })
    }

    pub fn status(&self, status: &str) -> io::Result<()> {
        self.status.parent().map(fs::create_dir_all).transpose()?;
        let reason = (status == "waiting").then_some("dialog open");
        fs::write(
            &self.status,
            merged([self.common.clone(), json!({"status": status, "waitingFor": reason})]).to_string(),
        )
    }

    /// Writes a whole turn, which meets a limit if there is a `reset`. Gives the reply.
    pub fn turn(&self, prompt: &str, reset: Option<Timestamp>) -> io::Result<String> {
        self.begin_turn(prompt)?;
        thread::sleep(THINKING);
        self.end_turn(prompt, reset)
    }

    pub fn begin_turn(&self, prompt: &str) -> io::Result<()> {
        self.status("busy")?;
        self.record("user", json!({"origin": {"kind": "human"}, "message": {"role": "user", "content": prompt}}))
    }

    pub fn end_turn(&self, prompt: &str, reset: Option<Timestamp>) -> io::Result<String> {
        let (text, error) = match reset {
            Some(reset) => (format!("You've hit your 5-hour limit · resets {}", in_words(reset)), limit_details(reset)),
            None => (format!("Done: {prompt}"), Value::Null),
        };
        let message =
            json!({"role": "assistant", "stop_reason": "end_turn", "content": [{"type": "text", "text": text}]});
        self.record("assistant", merged([error, json!({"message": message, "isApiErrorMessage": reset.is_some()})]))?;
        self.record("system", json!({"subtype": "turn_duration"})).map(|()| text)
    }

    pub fn hook_payload(&self, reply: &str) -> Value {
        json!({
            "session_id": self.common["sessionId"], "transcript_path": self.transcript, "cwd": self.common["cwd"],
            "hook_event_name": "StopFailure", "error": "rate_limit", "last_assistant_message": reply,
        })
    }

    fn record(&self, kind: &str, fields: Value) -> io::Result<()> {
        let head = json!({"type": kind, "uuid": Uuid::new_v4().to_string(), "timestamp": Timestamp::now()});
        jsonl::append(&self.transcript, format!("{}\n", merged([self.common.clone(), head, fields])).as_bytes())
    }
}

fn merged<const N: usize>(objects: [Value; N]) -> Value {
    objects.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
}

/// The fields by which an error record tells of a usage limit.
pub fn limit_details(reset: Timestamp) -> Value {
    json!({
        "error": "rate_limit", "apiError": "usage_limit_reached", "apiErrorStatus": 429, "apiErrorType": "rate_limit_error",
        "quotaLimits": {"status": "rejected", "resetsAt": reset.as_second(), "rateLimitType": "five_hour", "isUsingOverage": false},
    })
}

/// As in `9:21am (Europe/Amsterdam)`. The seconds are dropped, and a reset over a day away has a date.
pub fn in_words(reset: Timestamp) -> String {
    let zone = TimeZone::system();
    let far = Timestamp::now().duration_until(reset) > SignedDuration::from_hours(24);
    let clock =
        reset.to_zoned_datetime(zone.clone()).strftime(if far { "%b %-d, %-I:%M%P" } else { "%-I:%M%P" }).to_string();
    format!("{} ({})", clock.replace(":00", ""), zone.iana_name().unwrap_or("UTC"))
}
