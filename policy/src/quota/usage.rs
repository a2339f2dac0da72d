//! What the sessions of one account share. It is stored, so fields may be added but not changed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::meter::Meter;
use super::priority::Demand;
use super::steps::Steps;
use super::window::{Reading, Window, WindowKind, WindowRise};
use crate::name::Name;
use crate::time::within;

/// No plan has as many. The limit keeps a faulty bridge from filling the file.
const MAX_WINDOWS: usize = 8;
/// A rise within this long of the last figure is put down to the session whose answer has shown it.
const OWN_RISE: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(rename = "windows")]
    pub(super) meters: Vec<Meter>,
    pub(super) steps: Steps,
    pub(super) demands: BTreeMap<Name, Demand>,
    /// Requests have been answered although this window was full.
    billed_past: Option<WindowKind>,
}

/// A window as every view shows it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct WindowUse {
    #[schemars(with = "String")]
    pub kind: WindowKind,
    pub used_percent: f64,
    #[schemars(with = "Option<String>")]
    pub resets_at: Option<Timestamp>,
    /// When it will be full at the present pace, if that is before its reset.
    #[schemars(with = "Option<String>")]
    pub full_at: Option<Timestamp>,
}

impl Usage {
    pub fn as_of(&self) -> Option<Timestamp> {
        self.meters.iter().map(|meter| meter.as_of).max()
    }

    /// One that has reset since its last reading is empty, as far as is known.
    pub fn windows(&self, now: Timestamp) -> Vec<WindowUse> {
        let shown = |meter: &Meter| {
            let Window { kind, used_percent, resets_at } = meter.window();
            if meter.has_reset(now) {
                return WindowUse { kind, used_percent: 0.0, resets_at: None, full_at: None };
            }
            let full_at = meter.full_at(now).and_then(|at| at.round(jiff::Unit::Second).ok());
            WindowUse { kind, used_percent, resets_at, full_at }
        };
        self.meters.iter().map(shown).collect()
    }

    /// The same windows as they were last read, even those that have reset since.
    pub fn as_reported(&self) -> impl Iterator<Item = Window> {
        self.meters.iter().map(Meter::window)
    }

    pub fn credits_in_use(&self, now: Timestamp) -> bool {
        self.full(now).any(|meter| Some(&meter.kind) == self.billed_past.as_ref())
    }

    fn full(&self, now: Timestamp) -> impl Iterator<Item = &Meter> {
        self.meters.iter().filter(move |meter| meter.window().is_full() && !meter.has_reset(now))
    }

    /// Gives the full window, if this is the first sign that requests are billed.
    pub fn read(&mut self, Reading { windows, at, asked }: &Reading) -> Option<Window> {
        // The requests that were out as a window filled are still the plan's.
        let was_full = self.full(*at).filter(|meter| meter.full_since() <= *asked);
        let was_full: Vec<WindowKind> = was_full.map(|meter| meter.kind.clone()).collect();
        let windows: Vec<_> = windows.iter().filter(|window| window.used_percent >= 0.0).collect();
        for &window in &windows {
            if self.meters.len() < MAX_WINDOWS && self.meters.iter().all(|meter| meter.kind != window.kind) {
                self.meters.push(Meter::new(window, *at));
            }
            for meter in self.meters.iter_mut().filter(|meter| meter.kind == window.kind) {
                meter.read(window, *at, *asked, &self.steps);
            }
        }
        self.meters.sort_by(|one, other| one.kind.cmp(&other.kind));
        if !self.credits_in_use(*at) {
            self.billed_past = None;
        }
        let asked = (*asked)?;
        let is_unreported = |meter: &&mut Meter| windows.iter().all(|window| window.kind != meter.kind);
        self.meters.iter_mut().filter(is_unreported).for_each(|meter| meter.skip(asked));
        self.steps.forget_counted(self.meters.iter().map(Meter::counted_until).min().unwrap_or(*at));
        let is_reported_full = |meter: &&Meter| windows.iter().any(|it| it.kind == meter.kind && it.is_full());
        let billed = self.full(*at).filter(is_reported_full).filter(|meter| was_full.contains(&meter.kind));
        let window = billed.max_by_key(|meter| meter.resets_at).filter(|_| self.billed_past.is_none())?.window();
        self.billed_past = Some(window.kind.clone());
        Some(window)
    }

    /// How the windows have changed since `before`. After a long pause, a rise may be from anywhere and is nobody's.
    pub(crate) fn rises_since(&self, before: &Self) -> Vec<WindowRise> {
        let rise = |meter: &Meter| {
            let percent = meter.used_percent.round() as u16;
            let old =
                before.meters.iter().find(|old| old.kind == meter.kind).map(|old| match old.has_reset(meter.as_of) {
                    true if meter.resets_at != old.resets_at => (None, old.ends_by()),
                    _ => (Some(old.used_percent.round() as u16), old.as_of),
                });
            let recent = old.filter(|&(_, known_at)| within(known_at, OWN_RISE, meter.as_of));
            let rise = recent.map_or(0, |(was, _)| percent.saturating_sub(was.unwrap_or(0)));
            let is_news = old.is_none_or(|(was, _)| was != Some(percent));
            is_news.then(|| WindowRise { kind: meter.kind.clone(), percent, resets_at: meter.resets_at, rise })
        };
        self.meters.iter().filter_map(rise).collect()
    }

    /// The sessions that it would wait for.
    pub fn sessions(&self) -> BTreeSet<&Name> {
        self.steps.senders().chain(self.demands.keys()).collect()
    }

    pub(crate) fn begin_step(&mut self, session: Name, id: u32, now: Timestamp) {
        self.steps.begin(session, id, now);
    }

    /// One with no reading has used none of the plan: it has failed, or goes by an API key.
    pub(crate) fn end_step(&mut self, session: &Name, id: u32, reading: Option<&Reading>) -> Option<Window> {
        match reading {
            Some(reading) => self.steps.end(session, id, reading.at),
            None => self.steps.remove(session, id),
        }
        self.read(reading?)
    }

    pub(crate) fn set_demand(&mut self, session: &Name, demand: Option<Demand>) {
        match demand {
            Some(demand) => self.demands.insert(session.clone(), demand),
            None => self.demands.remove(session),
        };
    }

    pub(crate) fn abandon_steps(&mut self, is_lost: impl Fn(&Name, u32) -> bool, now: Timestamp) {
        self.steps.abandon(is_lost, now);
        if self.meters.is_empty() {
            self.steps.forget_counted(now);
        }
    }

    /// After the clock has been set back, no reading would be the latest.
    pub(crate) fn forget_the_future(&mut self, now: Timestamp) {
        self.meters.iter_mut().for_each(|meter| meter.forget_the_future(now));
        self.steps.forget_the_future(now);
    }
}
