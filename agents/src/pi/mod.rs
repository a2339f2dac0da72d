//! pi. Its bridge is an extension that is loaded for one launch.

mod launch;
mod session_file;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use unpark_policy::HoldPoint;

use crate::agent::{AccountFolder, Agent, Quota};
use crate::finding::{Finding, by_version};
use crate::linked;
use crate::source::Source;

const NAME: &str = "pi";
/// The oldest release that it has been tried with.
const TRIED_FROM: [u32; 3] = [1, 10, 0];

pub const AGENT: Agent = Agent {
    name: Cow::Borrowed(NAME),
    title: NAME,
    description: None,
    yields_to_settings: true,
    account: Some(AccountFolder { variable: "PI_CODING_AGENT_DIR", default: ".pi/agent", inner: None }),
    launch: launch::LAUNCH,
    reading: linked::READING,
    delivery: linked::DELIVERY,
    revival: Some(launch::REVIVAL),
    headless: Some(launch::headless),
    adoption: None,
    quota: Some(Quota {
        reports: "reports those of an Anthropic or ChatGPT plan. Send a prompt in\n  `unpark pi`.",
        best_hold_point: HoldPoint::Steps,
        checkup: |_, _| vec![Finding::fine("pi can be held before each request, on an Anthropic or ChatGPT plan")],
        recorded: None,
    }),
    checkup,
    transcripts: &[
        session_file::SOURCE,
        Source { recognises: |record| linked::is_header_of(NAME, record), ..linked::NOTES },
    ],
};

fn checkup(_: &Agent, version: Option<&str>, _: &BTreeSet<PathBuf>) -> Vec<Finding> {
    Vec::from_iter(version.map(|version| by_version(NAME, version, TRIED_FROM)))
}
