//! The host of an adopted agent. It holds no terminal, and lives for as long as the agent does.

use std::ffi::OsString;
use std::iter;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::io::Interest;
use unpark_agents::{Running, Workplace};
use unpark_policy::{Effect, Event, Input, Logged, ProcessEffect, Role, Seen, State};
use unpark_protocol::Pane;
use unpark_store::Store;
use unpark_terminal::reactor;
use unpark_watcher::process::{self, Identity};

use crate::driver::Terminal;
use crate::host::Host;
use crate::listener::Incoming;
use crate::tmux::TmuxPane;
use crate::{launch, settings};

pub fn start(store: Store, running: Running) -> Result<Host<TmuxPane>> {
    let agent = settings::agent_named(&running.agent).context("that agent is not known")?;
    let identity = Identity::of(running.pid).context("the agent has exited")?;
    // An earlier record of this very process remembers a cancel or an exclusion.
    let earlier = store.records().0.into_iter().find(|record| {
        record.process.as_ref() == Some(&identity)
            && (!running.shared || record.conversation_id() == Some(&running.conversation.id))
    });
    let is_new = earlier.is_none();
    let (lock, mut record) = match earlier {
        Some(record) => launch::take_over_record(&store, record.name(), Role::Adopted)?,
        None => launch::new_record(&store, None, Role::Adopted, running.cwd, &Workplace::Here)?,
    };
    let environment = process::environment(running.pid);
    let mut command: Vec<OsString> = process::arguments(running.pid).into_iter().map(OsString::from).collect();
    record.pane = Pane::from_variables(|name| Some(environment.iter().find(|(found, _)| found == name)?.1.clone()));
    // A shared process is the agent's own program, and is there even if the timer's `PATH` has none.
    let program = command
        .first()
        .filter(|program| running.shared && agent.is(program) && Path::new(program).is_absolute())
        .cloned();
    if running.background || running.shared {
        // Its arguments and its pane are those of the agent's own service, and none of the user's.
        (command, record.pane) = (vec![agent.program().into()], None);
    }
    record.recipe = record.recipe.or_else(|| Some(agent.revival.as_ref()?.recipe(&command, &record.cwd, environment)));
    (record.agent, record.process, record.config_dir) = (Some(running.agent), Some(identity), Some(running.config_dir));
    (record.session.started, record.session.background) = (running.started, running.background);
    record.shares_process = running.shared;
    let moved_on = record.conversation_id().is_some_and(|id| id != running.conversation.id);
    record.session.conversation = Some(running.conversation);

    let mut host = Host::new(store, lock, record, |store, record, _| {
        if is_new {
            // With no record, every caller would start one more observer.
            store.save(record).with_context(|| format!("cannot write to {}", store.root().display()))?;
        }
        Ok(TmuxPane { pane: record.pane.clone(), agent: running.pid })
    })?;
    host.command = program.map_or(command, |program| vec![program]);
    host.driver.log(Logged::Adopted, format!("pid {}", running.pid));
    host.driver.follow(running.pid, running.started, true);
    host.start_agent(&agent, Vec::from_iter(moved_on.then_some(Seen::Event(Event::NewConversation))));
    Ok(host)
}

/// Also for a supervisor whose conversation has left its terminal for the background.
pub async fn run(mut host: Host<impl Terminal>) {
    let mut agent = host.driver.record.process.clone();
    let mut exit = Box::pin(exit_of(agent.clone()));
    while !iter::from_fn(|| host.next_effect())
        .any(|effect| matches!(effect, Effect::Process(ProcessEffect::End { .. })))
    {
        if host.driver.record.process != agent {
            agent.clone_from(&host.driver.record.process);
            exit.set(exit_of(agent.clone()));
        }
        tokio::select! {
            () = &mut exit => {
                exit.set(exit_of(None));
                host.exited(None);
            }
            incoming = host.events.next() => {
                // Asking tmux takes a process, which is too much for each key that a bridge reports.
                let session = &host.driver.record.session;
                let may_act = (session.awaits_revival() || session.state == State::Blocked)
                    && !matches!(incoming, Incoming::Link(_) | Incoming::Power { .. });
                if let Some(at) = may_act.then(|| host.driver.terminal.last_active()).flatten() {
                    host.feed(Input::UserActive(at));
                }
                if let Some(window) = host.receive(incoming) {
                    window.refuse(host.driver.record.session.why_no_terminal());
                }
            }
        }
    }
    host.close().await;
}

/// Resolves when a process that is no child of this one has exited.
async fn exit_of(process: Option<Identity>) {
    let Some(process) = process else { return std::future::pending().await };
    match process.exit_event().map(|event| event.map(|event| reactor::register(event, Interest::READABLE))) {
        Ok(None) => return,
        Ok(Some(Ok(event))) if event.readable().await.is_ok() => return,
        // The kernel is too old, or has no descriptor to spare.
        _ => {}
    }
    while process.is_alive() {
        tokio::time::sleep(std::time::Duration::from_secs(10)).await;
    }
}
