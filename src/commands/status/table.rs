//! Every session, a row each.

use jiff::Timestamp;
use unpark_policy::Priority;
use unpark_protocol::SessionStatus;
use unpark_report::title;

use super::words;
use crate::output;

const BRANCH_WIDTH: usize = 24;

pub fn render(sessions: &[SessionStatus], now: Timestamp) -> String {
    let home = std::env::home_dir();
    let has_branches = sessions.iter().any(|row| row.branch.is_some());
    let has_priorities = sessions.iter().any(|row| row.priority != Priority::Normal);
    let cells = sessions.iter().map(|row| {
        let mut cells = vec![
            row.name.to_string(),
            row.agent.clone().unwrap_or("-".into()),
            row.state.to_string(),
            words::since(row, now),
            words::window(row).into(),
            output::folder(&row.cwd, home.as_deref()),
        ];
        cells.extend(has_branches.then(|| title(words::branch(row).unwrap_or("-"), BRANCH_WIDTH)));
        cells.push(row.delivery.map_or("-".into(), |way| way.to_string()));
        cells.extend(has_priorities.then(|| row.priority.to_string()));
        let next = [words::outlook(row, now), words::tasks(row)];
        cells.push(Vec::from_iter(next.into_iter().filter(|it| !it.is_empty())).join("; "));
        cells
    });
    let mut header = vec!["NAME", "AGENT", "STATE", "SINCE", "WINDOW", "FOLDER"];
    header.extend(has_branches.then_some("BRANCH"));
    header.push("DELIVERY");
    header.extend(has_priorities.then_some("PRIORITY"));
    header.push("NEXT");
    output::fitted_table(&header, cells, &["DELIVERY", "WINDOW", "FOLDER", "BRANCH"])
}
