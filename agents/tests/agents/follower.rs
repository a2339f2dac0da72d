//! A follower in a scratch config folder. This test process stands in for the client.

use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;
use unpark_agents::claude::follower::ClaudeFollower;
use unpark_agents::claude::status::Status;
use unpark_hook::Marker;
use unpark_policy::{Conversation, Seen, Wordings};
use unpark_watcher::{Follower, Target};

use crate::transcript::*;

struct Scene {
    target: Target,
    follower: ClaudeFollower,
    _home: TempDir,
}

fn now() -> Timestamp {
    Timestamp::now()
}

fn an_hour_ago() -> Timestamp {
    now() - SignedDuration::from_hours(1)
}

impl Scene {
    /// No folder exists yet.
    fn new(catch_up: bool) -> Self {
        let home = tempfile::tempdir().expect("a scratch folder");
        let target = Target {
            background: false,
            shared: false,
            pid: std::process::id(),
            started: now(),
            cwd: "/home/user/project".into(),
            config_dir: home.path().join("config"),
            markers_dir: home.path().join("markers"),
            conversations_dir: Default::default(),
            conversation: None,
            since: if catch_up { Timestamp::UNIX_EPOCH } else { now() - SignedDuration::from_secs(1) },
            catch_up,
        };
        Self { follower: ClaudeFollower::new(target.clone()), target, _home: home }
    }

    /// Idle in the conversation "ours".
    fn idle() -> Self {
        let mut scene = Self::new(false);
        scene.report(json!({}));
        assert_eq!(scene.poll(), ["status: Idle"]);
        scene
    }

    /// Writes a status file with these changes.
    fn report(&self, changes: Value) {
        let mut status = json!({
            "pid": self.target.pid, "sessionId": "ours", "cwd": self.target.cwd, "startedAt": now().as_millisecond(),
            "kind": "interactive", "entrypoint": "cli", "status": "idle",
        });
        for (key, value) in changes.as_object().into_iter().flatten() {
            status[key] = value.clone();
        }
        let path = Status::dir(&self.target.config_dir).join(format!("{}.json", status["pid"]));
        append(&path, "");
        fs::write(path, status.to_string()).expect("the status can be written");
    }

    fn transcript(&self, name: &str) -> PathBuf {
        self.target.config_dir.join(format!("projects/-home-user-project/{name}.jsonl"))
    }

    fn write(&self, name: &str, records: &[Value]) {
        append(&self.transcript(name), lines(records));
    }

    fn hook(&self, conversation: &str, at: Timestamp) {
        let payload = json!({ "session_id": conversation, "error": "rate_limit", "last_assistant_message": "You've hit your limit" });
        let written = UNIX_EPOCH + at.as_duration().unsigned_abs();
        let marker = Marker::from_payload(payload.to_string().as_bytes(), written).expect("a valid payload");
        marker.write(&self.target.markers_dir).expect("the marker can be written");
    }

    fn poll(&mut self) -> Vec<String> {
        summary(&self.follower.poll(&Wordings::default(), now()))
    }
}

#[test]
fn it_watches_for_each_file_before_that_exists() {
    let mut scene = Scene::new(false);
    assert_eq!(scene.poll(), NOTHING);
    assert_eq!(scene.follower.watched(), [Status::dir(&scene.target.config_dir)]);
    scene.report(json!({}));
    scene.poll();
    for path in [scene.transcript("ours"), Marker::path(&scene.target.markers_dir, "ours", false)] {
        assert!(scene.follower.watched().contains(&path), "{path:?}");
    }
}

#[test]
fn a_marker_and_then_its_turn_are_each_reported_once() {
    let mut scene = Scene::idle();
    scene.hook("ours", now());
    assert_eq!(scene.poll(), ["marker: usage limit"]);
    scene.write("ours", &[prompt(now()), limit(now())]);
    assert_eq!(scene.poll(), ["prompt: User", "stop: usage limit"]);
    assert_eq!(scene.poll(), NOTHING);
}

#[test]
fn each_status_is_named_and_anything_doubtful_is_unknown() {
    let mut scene = Scene::idle();
    for (status, waiting_for, expected) in [
        ("busy", None, "Busy"),
        ("shell", None, "Background"),
        ("waiting", Some("permission prompt"), "Asking"),
        ("waiting", Some("dialog open"), "Dialog"),
        ("waiting", None, "Asking"),
        ("dreaming", None, "Unknown"),
        ("idle", None, "Idle"),
    ] {
        scene.report(json!({ "status": status, "waitingFor": waiting_for }));
        assert_eq!(scene.poll(), [format!("status: {expected}")]);
    }
    fs::write(Status::path(&scene.target.config_dir, scene.target.pid), r#"{"status":"idle","#).unwrap();
    assert_eq!(scene.poll(), ["status: Unknown"]);
}

#[test]
fn a_status_file_left_by_an_earlier_process_with_this_pid_is_ignored() {
    let mut scene = Scene::new(false);
    scene.report(json!({ "sessionId": "stale", "startedAt": an_hour_ago().as_millisecond() }));
    scene.write("stale", &[limit(now())]);
    assert_eq!(scene.poll(), NOTHING);
    scene.report(json!({ "status": "busy" }));
    assert_eq!(scene.poll(), ["status: Busy"]);
}

#[test]
fn another_agent_in_the_same_folder_is_ignored() {
    let mut scene = Scene::new(false);
    let other = std::os::unix::process::parent_id();
    scene.report(json!({ "pid": other, "sessionId": "theirs" }));
    scene.write("theirs", &[limit(now())]);
    scene.hook("theirs", now());
    assert_eq!(scene.poll(), NOTHING);
    scene.report(json!({}));
    assert_eq!(scene.poll(), ["status: Idle"]);

    let conversation = |id: &str| Conversation { id: id.into(), transcript: None, cwd: None };
    assert!(!scene.follower.recognise(other, &conversation("ours")));
    assert!(!scene.follower.recognise(scene.target.pid, &conversation("theirs")));
    assert!(scene.follower.recognise(scene.target.pid, &conversation("ours")));
}

#[test]
fn clear_turns_to_the_new_conversation_and_leaves_the_old() {
    let mut scene = Scene::idle();
    scene.write("ours", &[prompt(now())]);
    scene.poll();
    scene.report(json!({ "sessionId": "next" }));
    scene.write("ours", &[limit(now())]);
    assert_eq!(scene.poll(), ["NewConversation"]);
    scene.write("next", &[limit(now())]);
    assert_eq!(scene.poll(), ["stop: usage limit"]);
}

#[test]
fn an_old_stop_is_history_when_reopened_and_a_park_when_adopted() {
    for (catch_up, expected) in
        [(false, &["status: Idle"][..]), (true, &["status: Idle", "prompt: User", "stop: usage limit"])]
    {
        let mut scene = Scene::new(catch_up);
        scene.write("ours", &[prompt(an_hour_ago()), limit(an_hour_ago())]);
        scene.hook("ours", an_hour_ago());
        scene.report(json!({}));
        assert_eq!(scene.poll(), expected);
    }
}

#[test]
fn an_old_stop_is_history_when_opened_from_within_the_client() {
    let mut scene = Scene::idle();
    scene.write("older", &[limit(an_hour_ago())]);
    scene.hook("older", an_hour_ago());
    scene.report(json!({ "sessionId": "older" }));
    assert_eq!(scene.poll(), ["NewConversation"]);
}

#[test]
fn a_subagents_limit_is_found_with_no_hook() {
    let mut scene = Scene::idle();
    scene.write("ours", &[prompt(now())]);
    scene.poll();
    let records = [captured("subagent", "SUBWORK", now()), captured("subagent", "isApiErrorMessage", now())];
    scene.write("ours/subagents/agent-1", &records);
    assert!(scene.follower.watched().contains(&scene.transcript("ours").with_extension("").join("subagents")));
    assert_eq!(scene.poll(), ["subagent stop: usage limit"]);
    assert_eq!(scene.poll(), NOTHING);
}

#[test]
fn a_transcript_is_followed_to_another_project_folder() {
    let mut scene = Scene::idle();
    scene.write("ours", &[prompt(now())]);
    scene.poll();
    let moved = scene.transcript("../-worktree/ours");
    append(&moved, "");
    fs::rename(scene.transcript("ours"), &moved).unwrap();
    append(&moved, lines(&[limit(now())]));
    assert_eq!(scene.poll(), ["stop: usage limit"]);
}

#[test]
fn a_jump_of_the_clock_counts_as_a_change_so_that_no_key_follows_it_at_once() {
    let mut scene = Scene::idle();
    let seen = scene.follower.poll(&Wordings::default(), now() + SignedDuration::from_hours(1));
    assert!(matches!(&seen[..], [Seen::Remark(remark)] if remark.0.contains("clock")), "{seen:?}");
}

#[test]
fn a_stop_tells_the_folder_of_a_run_whose_status_was_never_seen() {
    let scene = Scene::new(false);
    let conversation = Some(Conversation { id: "ours".into(), transcript: None, cwd: None });
    let mut follower = ClaudeFollower::new(Target { conversation, ..scene.target.clone() });
    let mut stop = limit(now());
    stop["cwd"] = json!("/home/user/project/.claude/worktrees/fix/src");
    let transcript = scene.target.config_dir.join("projects/-home-user-project--claude-worktrees-fix/ours.jsonl");
    append(&transcript, lines(&[prompt(now()), stop, json!({ "type": "last-prompt" })]));

    let folder = follower.poll(&Wordings::default(), now()).into_iter().find_map(|seen| match seen {
        Seen::Conversation(conversation) => conversation.cwd,
        _ => None,
    });
    assert_eq!(folder, Some("/home/user/project/.claude/worktrees/fix".into()));
}
