//! The requests of a turn, for a stand-in that has nothing else to do while one is held.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Result;

use super::link::{Link, Order, StepEnd};

/// How long the bridge waits for an answer, or for a link that has broken, before it lets a step go.
pub const LINK_PATIENCE: Duration = Duration::from_secs(5);

/// One, unless the prompt ends like "in 12 steps".
pub fn steps_for(prompt: &str) -> u32 {
    let count = prompt.strip_suffix(" steps").and_then(|rest| rest.rsplit(' ').next()?.parse().ok());
    count.unwrap_or(1).max(1)
}

pub struct Steps {
    link: Option<Link>,
    orders: Receiver<Order>,
    id: u32,
}

impl Steps {
    /// Links to the session, if a bridge is among `plugins`. `show` gets each line for the screen.
    pub fn open(plugins: Vec<PathBuf>, show: impl Fn(Option<String>) + Send + 'static) -> Result<Self> {
        let (sender, orders) = mpsc::channel();
        let mut link = Link::open(plugins, move |order| match order {
            Order::Show { text } => show(text),
            order => drop(sender.send(order)),
        })?;
        link.iter_mut().for_each(|link| link.greet(1, true));
        let is_asked = orders.recv_timeout(LINK_PATIENCE) == Ok(Order::Welcome { holds: true });
        Ok(Self { link: link.filter(|_| is_asked), orders, id: 0 })
    }

    /// Waits for as long as the session holds the next request. False if the turn is to end without it.
    pub fn begin(&mut self) -> bool {
        self.id += 1;
        let Some(link) = &mut self.link else { return true };
        link.ask(self.id, false);
        for order in &self.orders {
            match order {
                Order::Go { id } if id == self.id => return true,
                Order::End { id } if id == self.id => return false,
                Order::Bye => break,
                Order::Closed => std::thread::sleep(LINK_PATIENCE),
                _ => {}
            }
        }
        self.link = None;
        true
    }

    pub fn end(&mut self, end: StepEnd) {
        if let Some(link) = &mut self.link {
            link.stepped(self.id, end);
        }
    }
}
