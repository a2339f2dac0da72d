//! What the bridge would do inside the real client, and the inbox.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Client, Input};
use crate::log::{Deed, Via};
use crate::remote::Mods;
use crate::status::Status;

pub struct Link {
    child: Child,
    input: Option<ChildStdin>,
    said: Option<Status>,
}

/// The client ends a mod's children as it exits.
impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Client<'_> {
    /// The program that the first bridge among the plugins names.
    fn bridge_program(&self) -> Option<PathBuf> {
        let plugins = self.setup.arguments.plugins.iter().cloned().chain([self.setup.config.join("skills/unpark")]);
        let source = plugins.filter_map(|plugin| fs::read_to_string(plugin.join("hooks/program.ts")).ok()).next()?;
        serde_json::from_str(source.split_once("= ")?.1).ok()
    }

    pub(super) fn open_link(&mut self) -> Result<()> {
        let mods = self.setup.profile.mods;
        let is_on = mods != Mods::Off && self.setup.settings()["disableAllHooks"] != true;
        let Some(program) = self.bridge_program().filter(|_| is_on) else { return Ok(()) };
        let mut child = Command::new(program).arg("bridge").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (inbox, output) = (self.inbox.clone(), child.stdout.take().context("no pipe")?);
        thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| inbox.send(Input::Order(line)))
        });
        self.setup.log(Deed::Bridge(child.id()))?;
        self.link = Some(Link { input: child.stdin.take(), child, said: None });
        let can = json!({"submit": true, "silence": true, "show": true, "report": mods != Mods::OneWay});
        self.report(json!({"type": "hello", "version": if mods == Mods::Later { 2 } else { 1 }, "can": can}));
        self.link.iter_mut().for_each(|link| drop(link.input.take_if(|_| mods == Mods::OneWay)));
        Ok(())
    }

    pub(super) fn report(&mut self, line: impl ToString) {
        // A link that has broken loses it.
        let _ = self
            .link
            .as_mut()
            .and_then(|link| link.input.as_mut())
            .map(|input| writeln!(input, "{}", line.to_string()));
    }

    pub(super) fn report_status(&mut self, status: Status) {
        if self.link.as_mut().is_some_and(|link| link.said.replace(status).is_some_and(|said| said != status)) {
            let state = match status {
                Status::Busy => "busy",
                Status::Waiting("dialog open") => "dialog",
                Status::Waiting(_) => "asking",
                _ => "idle",
            };
            self.report(json!({"type": "state", "state": state}));
        }
    }

    pub(super) fn report_edit(&mut self, before: &str) {
        if self.editor.text != before {
            self.report(json!({"type": "typing"}));
            self.report(json!({"type": "draft", "present": !self.editor.text.is_empty()}));
        }
    }

    pub(super) fn obey(&mut self, line: &str) -> Result<()> {
        let order: Value = serde_json::from_str(line)?;
        let text = order["text"].as_str().map(str::to_owned);
        match order["type"].as_str() {
            Some("ping") => self.report(json!({"type": "pong"})),
            Some("submit") if self.setup.profile.mods == Mods::Refusing => {
                self.report(json!({"type": "refused", "id": order["id"]}))
            }
            Some("submit") => {
                self.drops_continuation = true;
                self.queue.extend(text.map(|text| (text, Via::Bridge)));
            }
            Some("silence") => self.drops_continuation = true,
            Some("show") => self.setup.log(Deed::Shown(text))?,
            Some("bye") => self.setup.log(Deed::Dismissed)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn open_inbox(&self) -> Result<()> {
        let Some(path) = self.setup.inbox() else { return Ok(()) };
        let (inbox, listener) = (self.inbox.clone(), UnixListener::bind(path)?);
        thread::spawn(move || {
            let lines =
                listener.incoming().flatten().flat_map(|peer| BufReader::new(peer).lines().map_while(Result::ok));
            lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()).try_for_each(|message| {
                let text = message["message"]["content"].as_str().unwrap_or_default();
                inbox.send(Input::Prompt(
                    format!("Another Claude session sent a message:\n{text}\n\nIt is a peer's."),
                    Via::Inbox,
                ))
            })
        });
        Ok(())
    }
}
