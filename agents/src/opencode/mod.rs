//! OpenCode, in both of its lines. Its bridge is a plugin that is loaded for one launch. It is never sent a key, since
//! its limit dialog opens on the paid button.

mod config;
mod launch;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use unpark_policy::HoldPoint;

use self::config::Line;
use crate::agent::{AccountFolder, Agent, Quota};
use crate::finding::{Finding, by_version};
use crate::linked;
use crate::source::Source;

const NAME: &str = "opencode";
const TITLE: &str = "OpenCode";

pub const AGENT: Agent = Agent {
    name: Cow::Borrowed(NAME),
    title: TITLE,
    description: None,
    yields_to_settings: true,
    account: Some(AccountFolder { variable: "XDG_DATA_HOME", default: ".local/share", inner: Some(NAME) }),
    launch: launch::LAUNCH,
    reading: linked::READING,
    delivery: linked::DELIVERY,
    revival: Some(launch::REVIVAL),
    headless: Some(launch::headless),
    adoption: None,
    quota: Some(Quota {
        reports: "reports those of an Anthropic or ChatGPT plan, from version 2 on.\n  Send a prompt in `unpark opencode`.",
        best_hold_point: HoldPoint::Steps,
        checkup: holds,
        recorded: None,
    }),
    checkup,
    transcripts: &[Source { recognises: |record| linked::is_header_of(NAME, record), ..linked::NOTES }],
};

fn checkup(_: &Agent, version: Option<&str>, _: &BTreeSet<PathBuf>) -> Vec<Finding> {
    let Some(version) = version else { return Vec::new() };
    let line = Line::of(version).unwrap_or(Line::One);
    let obstacle =
        config::obstacle(line).map(|why| Finding::serious(format!("{TITLE} is not watched: {why}"), "unset it"));
    obstacle.into_iter().chain([by_version(TITLE, version, line.tried_from())]).collect()
}

fn holds(version: Option<&str>, _: &BTreeSet<PathBuf>) -> Vec<Finding> {
    vec![match version.and_then(Line::of) {
        Some(Line::Two) => Finding::fine("OpenCode can be held before each request, on an Anthropic or ChatGPT plan"),
        _ => Finding::warning("OpenCode 1 shows a plugin no usage, so its work is never held", "upgrade to OpenCode 2"),
    }]
}
