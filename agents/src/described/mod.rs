//! An agent that the settings describe. It gets no keys: it has a bridge, or else a log and a `resume` command.

mod follower;
mod record;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use unpark_hook::Object;
use unpark_policy::{AgentSettings, Method, Reason, Template, Wordings};
use unpark_watcher::programs::is_runnable;

use self::follower::DescribedFollower;
use self::record::Fields;
use crate::agent::{
    Agent, Delivery, Environment, Explained, Launch, Mode, Reading, Recipient, Revival, Workplace, plain, stop_in,
    stop_saying,
};
use crate::finding::Finding;
use crate::linked;

pub fn agent((name, entry): (String, AgentSettings)) -> Agent {
    let agent = with_log(name, entry.clone());
    if !entry.bridge {
        return agent;
    }
    Agent {
        launch: Launch { followable: |command, _| linked::invocation(command.to_vec()), ..agent.launch },
        reading: linked::READING,
        delivery: linked::DELIVERY,
        revival: (!entry.reopen.is_empty()).then(|| revival(entry.reopen)),
        checkup: |agent, _, _| {
            vec![Finding::fine(format!("{} is described in the settings, with a bridge", agent.name))]
        },
        ..agent
    }
}

fn revival(given: Vec<Template>) -> Revival {
    Revival {
        lasting: |command| Ok(command.to_vec()),
        reopening: |words, id| {
            words.iter().map(|word| word.to_string_lossy().replace("{conversation}", id).into()).collect()
        },
        given,
        variables: "",
        credentials: "",
    }
}

fn with_log(name: String, entry: AgentSettings) -> Agent {
    Agent {
        name: name.into(),
        title: "the agent",
        description: Some(entry.into()),
        yields_to_settings: false,
        account: None,
        launch: Launch {
            mode,
            workplace: |_| Workplace::Here,
            reopens: |_, _, _| None,
            followable: |command, _| Ok(command.into()),
            bridged: |command, _| Ok(command.into()),
            defect: |_, _| None,
            refusal: |_, _| None,
            environment: Environment::default(),
        },
        reading: Reading { follow: |agent, target| Box::new(DescribedFollower::new(target, entry_of(agent))), explain },
        delivery: Delivery {
            post: None,
            preparation: None,
            method: Method::Command { warm_up: SignedDuration::ZERO, prompts: false, prepares: false },
            command: Some(resume),
        },
        revival: None,
        headless: None,
        adoption: None,
        quota: None,
        checkup,
        transcripts: &[],
    }
}

fn entry_of(agent: &Agent) -> AgentSettings {
    agent.description.as_deref().cloned().unwrap_or_default()
}

fn mode(command: &[OsString]) -> Mode {
    if command.iter().any(|word| word == "--help" || word == "--version") { Mode::OneShot } else { Mode::Interactive }
}

fn explain(agent: &Agent, text: &str, wordings: &Wordings, now: Timestamp) -> Explained {
    let Some(record) = Object::parse(text) else { return stop_saying(text, wordings, now) };
    Ok(stop_in(&mut Fields::new(entry_of(agent)), &record, wordings))
}

fn resume(agent: &Agent, Recipient { pid, cwd, conversation, .. }: &Recipient, text: &str) -> Result<Command, Reason> {
    let templates = entry_of(agent).resume;
    if conversation.id.starts_with('-') && templates.iter().any(|template| template.begins_with("{conversation}")) {
        return Err(
            "the conversation's id begins with a dash, and the `resume` command would take it for an option".into()
        );
    }
    let value = |placeholder: &str| match placeholder {
        "{message}" => text.to_owned(),
        "{conversation}" => conversation.id.clone(),
        "{log}" => conversation.transcript.clone().unwrap_or_default().to_string_lossy().into_owned(),
        "{cwd}" => cwd.to_string_lossy().into_owned(),
        _ => pid.to_string(),
    };
    Ok(plain(&templates.iter().map(|template| template.fill(value).into()).collect::<Vec<_>>()))
}

fn checkup(agent: &Agent, _: Option<&str>, _: &BTreeSet<PathBuf>) -> Vec<Finding> {
    let (name, resumer) = (&agent.name, entry_of(agent).resume.first().map(|program| program.fill(str::to_owned)));
    let resumer = resumer.unwrap_or_default();
    // A relative path, or one with a placeholder, depends on the session.
    let is_fixed = (resumer.starts_with('/') || !resumer.contains('/')) && !resumer.contains('{');
    vec![if is_fixed && !is_runnable(&resumer) {
        Finding::serious(
            format!("{name} cannot be resumed: there is no program {resumer}"),
            format!("install it, or correct `resume` under [agents.{name}]"),
        )
    } else {
        Finding::fine(format!("{name} is described in the settings, and is resumed with {resumer}"))
    }]
}
