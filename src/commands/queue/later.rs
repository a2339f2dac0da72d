//! The hidden command that the bridge runs for `/later`.

use std::io;
use std::os::unix::process::parent_id;

use anyhow::{Context, Result};
use unpark_actuator::adopt;
use unpark_actuator::client::{self, Source};
use unpark_policy::Task;
use unpark_report::title;
use unpark_store::{Record, Store};

pub const LATER: &str = "later";
/// As much as fits above an agent's input box.
const LISTED: usize = 15;
const TITLE_WIDTH: usize = 60;

/// The text is on standard input. With none, it lists what is to come.
pub fn run() -> Result<()> {
    let (store, text) = (Store::locate()?, io::read_to_string(io::stdin()).context("the text is not UTF-8")?);
    let record = adopt::own_session(&store)?.context("unpark does not watch this agent; `unpark doctor` says why")?;
    if text.trim().is_empty() {
        list(&store, &record);
    } else {
        let has_option = text.split_whitespace().any(|word| word.starts_with("--until"));
        say!("{}", client::queue(&record, Task { text, until: None }, Source::Agent(parent_id()))?.1);
        if has_option {
            say!("It has no check: here, --until is only text. `unpark queue add` in a terminal takes one.");
        }
    }
    Ok(())
}

fn list(store: &Store, record: &Record) {
    let ids = record.session.queue.ids();
    let count = ids.len();
    for task in ids.take(LISTED).filter_map(|id| store.task_status(id)) {
        say!("task {} ({}): {}", task.id, task.state, title(&task.text, TITLE_WIDTH));
    }
    match count {
        0 => say!("{} has no tasks. /later TEXT adds one.", record.name()),
        1..=LISTED => say!("`unpark queue remove ID` drops one."),
        _ => say!("and {} more, which `unpark queue` lists.", count - LISTED),
    }
}
