//! `send`, `wait`, `read`, `prompt` and `allow-prompts`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use jiff::Timestamp;
use unpark_actuator::client::{self, Connection};
use unpark_actuator::origin;
use unpark_policy::{Answer, Basis, Call, Period, Request, State, Verb};
use unpark_store::Store;
use unpark_watcher::when;

use super::queue;
use crate::common::exit_status;
use crate::{output, sessions};

const TIMED_OUT: u8 = 124;

#[derive(Args)]
pub struct Calling {
    /// How long to wait; the work goes on after that
    #[arg(long, default_value = "30s", value_name = "LENGTH")]
    pub timeout: Period,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(name: Option<&str>, verb: Verb, options: &Calling) -> Result<ExitCode> {
    let store = Store::locate()?;
    let record = sessions::choose(&store, name, &[|record| record.live])?;
    let name = record.name();
    let by_user = verb.only_looks() && !origin::is_inside_agent(&store, std::process::id());
    let call = Call { verb: verb.clone(), timeout: options.timeout, by_user };
    let answer = client::call(&record, call, |_: &Connection| {})?;
    if options.json {
        output::json(&answer)?;
    } else {
        if !answer.text.is_empty() {
            let lines = answer.text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
            output::raw(&if lines.ends_with('\n') { lines } else { lines + "\n" });
        } else if matches!(verb, Verb::Wait(_)) && !answer.timed_out {
            warn!("{name} is {}", answer.state);
        }
        for remark in remarks(&answer, &verb) {
            warn!("{name}: {remark}");
        }
    }
    let awaited = Vec::from_iter(record.session.queue.ids().filter(|_| verb == Verb::Wait(Vec::new())));
    let tasks = (!awaited.is_empty()).then(|| queue::outcome(&store, &awaited));
    tasks.iter().for_each(|(tally, _)| warn!("{name}: {tally}"));
    Ok(match verb {
        _ if answer.timed_out => TIMED_OUT.into(),
        _ if answer.sent == Some(false) || tasks.is_some_and(|(_, are_done)| !are_done) => ExitCode::FAILURE,
        Verb::Prompt(_) => match answer.exit_code {
            Some(code) => (code as u8).into(),
            None => exit_status(answer.state == State::Idle && answer.basis != Some(Basis::Marks)),
        },
        Verb::Wait(states) => exit_status(
            states.contains(&answer.state) || states.is_empty() && matches!(answer.state, State::Idle | State::Exited),
        ),
        _ => ExitCode::SUCCESS,
    })
}

/// What the text alone does not tell.
fn remarks(answer: &Answer, verb: &Verb) -> Vec<String> {
    let state = answer.state;
    let unusual = answer.state != State::Idle && matches!(verb, Verb::Prompt(_));
    let remarks = [
        answer.truncated.then(|| "only the last 256 KiB are shown".into()),
        if answer.timed_out {
            let rest = if answer.sent == Some(false) { "" } else { ", and it goes on" };
            Some(format!("the time ran out while it was {state}{rest}"))
        } else {
            unusual.then(|| format!("it is {state}"))
        },
        answer.resumes_at.map(|at| format!("it resumes at {}", when::clock(at, Timestamp::now()))),
        answer.reason.clone(),
    ];
    remarks.into_iter().flatten().collect()
}

pub fn allow_prompts(name: Option<&str>, off: bool) -> Result<()> {
    let record = sessions::choose(&Store::locate()?, name, &[|record| record.live && record.agent.is_some()])?;
    if !record.live {
        bail!("{} has exited", record.name());
    }
    say!("{}", client::ask(&record, Request::AllowPrompts(!off))?);
    Ok(())
}

pub fn state(text: &str) -> Result<State, String> {
    let found =
        State::ALL.into_iter().find(|state| state.to_string().eq_ignore_ascii_case(&text.trim().replace('-', "_")));
    found.ok_or_else(|| format!("the states are: {}", State::ALL.map(|state| state.to_string()).join(", ")))
}
