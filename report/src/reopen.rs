//! The command that takes the user to a session.

use jiff::Timestamp;
use unpark_agents::AGENTS;
use unpark_policy::{KEEP_TASKS, Name, Role, after};
use unpark_store::{About, Record, Store};

use crate::past::Past;

pub fn command_for(name: &Name, record: Option<&Record>, about: Option<&About>) -> String {
    match record {
        // It is in a window of its own, which no command finds.
        Some(record) if record.live && record.session.role != Role::Supervised => format!("unpark log {name}"),
        Some(_) => format!("unpark attach {name}"),
        None => about.and_then(|about| reopening(name, about, "")).unwrap_or(format!("unpark log {name}")),
    }
}

/// For a session that has ended and left no record, so that it takes tasks again.
pub fn way_back(store: &Store, name: &str) -> Option<String> {
    let past = Past::read(store, after(Timestamp::now(), -KEEP_TASKS));
    let (name, past) = past.sessions.iter().find(|(known, _)| known.as_str().eq_ignore_ascii_case(name))?;
    reopening(name, past.about.as_ref()?, " --allow-prompts")
}

fn reopening(name: &Name, about: &About, options: &str) -> Option<String> {
    let agent = AGENTS.iter().find(|agent| about.agent.as_deref() == Some(&agent.name))?;
    let command = agent.reopening(about.session_id.as_ref()?)?;
    let command = shlex::try_join(command.iter().filter_map(|word| word.to_str())).ok()?;
    let account = about.config_dir.as_ref().filter(|&dir| Some(dir) != agent.default_config_dir().as_ref());
    let account = match account.and_then(|dir| agent.account_variable(dir)) {
        Some((variable, dir)) => format!("{variable}={} ", shlex::try_quote(dir.to_str()?).ok()?),
        None => String::new(),
    };
    let folder = shlex::try_quote(about.cwd.to_str()?).ok()?;
    Some(format!("cd {folder} && {account}unpark run --name {name}{options} -- {command}"))
}
