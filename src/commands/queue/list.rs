//! The queue, as a table or as JSON.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;
use textwrap::core::display_width;
use unpark_policy::TaskState;
use unpark_protocol::TaskStatus;
use unpark_report::{TaskLine, title};
use unpark_store::{Record, Store};

use crate::{output, sessions};

const HEADER: [&str; 6] = ["ID", "SESSION", "STATE", "ROUNDS", "TASK", "UNTIL"];
const NARROWEST: usize = 24;

/// One that cannot be read is reported, and the others are still listed.
pub fn tasks<'a>(store: &'a Store, records: &'a [Record], name: Option<&'a str>) -> impl Iterator<Item = TaskStatus> {
    let readable = store.tasks(records, Timestamp::MIN).filter_map(|task| task.map_err(|error| warn!("{error}")).ok());
    readable.filter(move |task| name.is_none_or(|name| task.session.as_str().eq_ignore_ascii_case(name)))
}

pub fn run(store: &Store, name: Option<&str>, json: bool) -> Result<()> {
    store.sweep_tasks();
    let mut records = sessions::all(store);
    records.retain(|record| name.is_none_or(|name| record.name().as_str().eq_ignore_ascii_case(name)));
    let mut tasks = tasks(store, &records, name).peekable();
    if let Some(name) = name.filter(|_| tasks.peek().is_none()) {
        sessions::named(store, name)?;
    }
    if json {
        return output::json(&json!({"tasks": Vec::from_iter(tasks)}));
    }
    if tasks.peek().is_none() {
        say!("No tasks. `unpark queue add {} TEXT` adds one.", name.unwrap_or("NAME"));
        return Ok(());
    }
    let (rows, width) =
        (Vec::from_iter(tasks.map(|task| (figures(&task), TaskLine::from(task)))), output::screen().columns.into());
    say!("{}", table(&rows, width));
    let failed = rows.iter().map(|(_, task)| task).filter(|task| task.state == TaskState::Failed);
    let failed = failed.filter_map(|task| Some((format!("task {} failed: ", task.id), task.reason.clone()?)));
    for (label, reason) in failed.chain(records.iter().filter_map(why_it_waits)) {
        say!("{}", output::wrap(&label, &reason, width).join("\n"));
    }
    Ok(())
}

fn figures(task: &TaskStatus) -> Vec<String> {
    let rounds = if task.until.is_some() { format!("{}/{}", task.rounds, task.max_rounds) } else { "-".into() };
    vec![task.id.to_string(), task.session.to_string(), task.state.to_string(), rounds]
}

/// The two texts share the room that the figures leave, of which the check gets a third at most.
fn table(rows: &[(Vec<String>, TaskLine)], width: usize) -> String {
    let bare = output::table(&HEADER[..4], rows.iter().map(|(figures, _)| figures.clone()));
    let room = width.saturating_sub(bare.lines().map(display_width).max().unwrap_or(0) + 4).max(NARROWEST);
    let until = |task: &TaskLine| task.until.as_deref().map_or("-".into(), |command| title(command, room / 3));
    let until_width = rows.iter().map(|(_, task)| display_width(&until(task))).fold(HEADER[5].len(), usize::max);
    let texts = |task: &TaskLine| [title(task.title.as_deref().unwrap_or_default(), room - until_width), until(task)];
    output::table(&HEADER, rows.iter().map(|(figures, task)| [&figures[..], &texts(task)].concat()))
}

fn why_it_waits(record: &Record) -> Option<(String, String)> {
    let (state, reason) = record.session.shown(record.live);
    Some((format!("{} ({state}): ", record.name()), reason.filter(|_| !record.session.queue.is_empty())?))
}
