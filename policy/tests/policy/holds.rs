//! Sessions under quota settings, and the steps that the tests of holds play on them.

mod between_turns;
mod endings;
mod guards;
mod lost_steps;
mod presence;
mod priority;

use jiff::Timestamp;
use unpark_policy::{
    Abilities, Activity, Author, CallerId, Effect, Ending, Event, Guard, Held, HoldCause, Input, Keypress, Method,
    Notice, Order, Origin, Priority, ProcessEffect, QuotaSettings, Reading, Report, Request, Role, Rules, Saved, Seen,
    Session, Share, State, StepEnd, Usage, Verb, Window,
};

use crate::bench::*;
use crate::host::*;
use crate::usage::{five_hour, weekly};

pub const HOLDS: Abilities =
    Abilities { submit: true, silence: true, show: true, report: true, hold: true, turns: false };

fn no_credits(quota: &mut QuotaSettings) {
    quota.use_credits = false;
}

fn keeps_half(quota: &mut QuotaSettings) {
    quota.keep.five_hour = Some(Share(50.0));
}

fn keeps_a_fifth_of_the_week(quota: &mut QuotaSettings) {
    quota.keep.seven_day = Some(Share(20.0));
}

fn keeps_of_both_windows(quota: &mut QuotaSettings) {
    keeps_half(quota);
    keeps_a_fifth_of_the_week(quota);
}

fn change_rules(session: &mut Session, change: impl FnOnce(&mut Rules), time: &str) -> Vec<Effect> {
    let mut rules = session.rules().clone();
    change(&mut rules);
    feed(session, Input::Rules(rules.into()), at(time))
}

fn reading(windows: Vec<Window>, time: &str) -> Seen {
    Seen::Usage(Reading { windows, at: at(time), asked: Some(at(time)) })
}

fn governed(method: Method, quota: impl FnOnce(&mut QuotaSettings), windows: Vec<Window>) -> Session {
    let mut session = session(method);
    change_rules(&mut session, |rules| quota(&mut rules.settings.quota), "0s");
    see(&mut session, [reading(windows, "1s")], "1s");
    session
}

/// In a turn that the user began at the start.
fn working(quota: impl FnOnce(&mut QuotaSettings), windows: Vec<Window>) -> Session {
    let mut session = governed(Method::Keys, quota, windows);
    feed(&mut session, Input::Linked(HOLDS), at("1s"));
    press_key(&mut session, "2s");
    see(&mut session, [prompted(Author::User, "2s"), Seen::Activity(Activity::Busy)], "2s");
    session
}

/// Since 20m, until 5h.
fn held() -> Session {
    let mut session = working(no_credits, vec![five_hour(98.0, "5h")]);
    assert!(!goes(&ask(&mut session, 1, "20m")));
    session
}

/// The same, in a new process since 1h.
fn revived() -> Session {
    let mut session = start(held().saved().clone().reopened(Role::Supervised, at("1h")), Method::Keys);
    change_rules(&mut session, |rules| no_credits(&mut rules.settings.quota), "1h");
    feed(&mut session, Input::Linked(HOLDS), at("1h"));
    see(&mut session, [reading(vec![five_hour(98.0, "5h")], "1h")], "1h");
    session
}

fn ask(session: &mut Session, id: u32, time: &str) -> Vec<Effect> {
    feed(session, Input::Reported(Report::Ask { id, missed: false }), at(time))
}

fn end_step(session: &mut Session, id: u32, end: StepEnd, time: &str) -> Vec<Effect> {
    feed(session, Input::Reported(Report::Stepped { id, end }), at(time))
}

fn answer(session: &mut Session, id: u32, windows: Vec<Window>, time: &str) -> Vec<Effect> {
    end_step(session, id, StepEnd { answered: true, aborted: false, windows }, time)
}

fn press_key(session: &mut Session, time: &str) -> Vec<Effect> {
    feed(session, Input::Typed(vec![Keypress::Other], at(time)), at(time))
}

/// Hands in an input, with the usage that the account's sessions share.
fn share(usage: &mut Usage, session: &mut Session, input: Input, time: &str) -> Vec<Effect> {
    feed_sharing(session, input, at(time), &mut Some(usage))
}

fn goes(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Order(Order::Go { .. })))
}

fn runs_command(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Run { .. }))
}

fn guard(session: &Session) -> Option<Guard> {
    Some(session.saved().hold.as_ref()?.cause.guard())
}
