//! What the bridge would do inside the real client, and the inbox.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use unpark_drill::stand_in::{LINK_PATIENCE, Link, Order};

use super::steps::Step;
use super::{Client, Input, Timer};
use crate::log::{Deed, Via};
use crate::remote::Mods;
use crate::status::Status;

pub struct Bridge {
    pub link: Link,
    /// The session is asked before each request.
    pub asks: bool,
    /// A request has gone out for want of an answer.
    pub missed: bool,
    said: Option<Status>,
}

impl Client<'_> {
    pub(super) fn open_link(&mut self) -> Result<()> {
        let (mods, inbox) = (self.setup.profile.mods, self.inbox.clone());
        self.links += 1;
        let number = self.links;
        let hear = move |order| drop(inbox.send(Input::Order(number, order)));
        let Some(mut link) = Link::open(self.setup.mod_folders(), hear)? else { return Ok(()) };
        self.setup.log(Deed::Bridge(link.pid()))?;
        link.greet(if mods == Mods::Later { 2 } else { 1 }, mods != Mods::OneWay);
        self.bridge = Some(Bridge { link, asks: mods != Mods::OneWay, missed: false, said: None });
        Ok(())
    }

    pub(super) fn report(&mut self, line: impl std::fmt::Display) {
        if let Some(bridge) = &mut self.bridge {
            bridge.link.report(line);
        }
    }

    pub(super) fn report_status(&mut self, status: Status) {
        if self.bridge.as_mut().is_some_and(|bridge| bridge.said.replace(status).is_some_and(|said| said != status)) {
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

    pub(super) fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Welcome { holds: true } => {}
            Order::Welcome { holds: false } => self.stop_asking(Duration::ZERO),
            Order::Ping => self.report(json!({"type": "pong"})),
            Order::Submit { id, .. } if self.setup.profile.mods == Mods::Refusing => {
                self.report(json!({"type": "refused", "id": id}));
            }
            Order::Submit { text, .. } => {
                self.drops_continuation = true;
                self.queue.push_back((text, Via::Bridge));
            }
            Order::Silence => self.drops_continuation = true,
            Order::Go { id } if self.step == Some(Step::Asked(id)) => self.send_request(),
            Order::End { id } if self.step == Some(Step::Asked(id)) => self.interrupt(),
            Order::Wait { id, ask_again_ms } if self.step == Some(Step::Asked(id)) => {
                self.wait(Timer::AskAgain, Duration::from_millis(ask_again_ms));
            }
            Order::Go { .. } | Order::End { .. } | Order::Wait { .. } => {}
            Order::Show { text } => self.setup.log(Deed::Shown(text))?,
            Order::Bye => {
                self.stop_asking(Duration::ZERO);
                self.setup.log(Deed::Dismissed)?;
            }
            Order::Closed => self.stop_asking(LINK_PATIENCE),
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
