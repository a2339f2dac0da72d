//! One session, a fact on each line.

use jiff::Timestamp;
use unpark_protocol::SessionStatus;
use unpark_report::title;
use unpark_store::Store;
use unpark_terminal::printable;
use unpark_watcher::when;

use super::words;
use crate::output;

const TASK_WIDTH: usize = 120;

pub fn render(store: &Store, session: &SessionStatus, now: Timestamp) -> String {
    let since = session
        .since
        .map(|at| format!(" since {}, for {}", when::clock(at, now), when::length(now.duration_since(at))));
    let first_task = || store.task(store.record(&session.name).ok()??.session.queue.ids().next()?).ok();
    let facts = [
        ("Name", Some(session.name.to_string())),
        ("Agent", session.agent.clone()),
        ("State", Some(format!("{}{}", session.state, since.unwrap_or_default()))),
        ("Next", Some(words::outlook(session, now))),
        ("Tasks", Some(words::tasks(session))),
        ("First task", first_task().map(|file| format!("{}: {}", file.id, title(&file.task.text, TASK_WIDTH)))),
        ("Folder", Some(output::from_home(&session.cwd))),
        ("Branch", words::branch(session).map(Into::into)),
        ("Window", session.pid.map(|_| words::window(session).into())),
        ("Delivery", session.delivery.map(|way| way.to_string())),
        ("Priority", session.agent.as_ref().map(|_| session.priority.to_string())),
        ("Account", session.config_dir.as_ref().map(|dir| output::from_home(dir))),
        ("Conversation", session.session_id.clone()),
        ("Process", session.pid.map(|pid| pid.to_string())),
    ];
    let known = facts.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)));
    Vec::from_iter(known.map(|(label, text)| format!("{label:<14}{}", printable(&text)))).join("\n")
}
