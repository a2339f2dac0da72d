//! What a rollout's `token_count` records say of the account.
//!
//! Each is a snapshot of one of several limits, and may have no windows at all. So a full window stands until a later
//! snapshot of the same limit shows room, or until its reset.

use jiff::Timestamp;
use unpark_hook::Object;
use unpark_policy::{Window, WindowKind};
use unpark_watcher::classify::Full;

/// The limit that every model counts against.
const MAIN: &str = "codex";

#[derive(Default)]
pub struct Limits {
    /// The reset of the main limit, while that is full.
    main: Option<Timestamp>,
    /// The latest snapshot with windows, if one of them is full.
    latest: Option<FullLimit>,
    /// In this turn, a workspace's credits or its spend cap have run out.
    pub workspace_is_spent: bool,
}

struct FullLimit {
    /// When the last of its full windows resets.
    reset: Timestamp,
    age: Age,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    Newest,
    OfThisTurn,
    Earlier,
}

impl Limits {
    pub fn new_turn(&mut self) {
        self.workspace_is_spent = false;
        self.grow_older(Age::Earlier);
    }

    fn grow_older(&mut self, age: Age) {
        self.latest.iter_mut().for_each(|latest| latest.age = latest.age.max(age));
    }

    pub fn read(&mut self, snapshot: &Object) {
        self.workspace_is_spent |=
            snapshot.text("rate_limit_reached_type").is_some_and(|it| it.starts_with("workspace_"));
        let windows: Vec<_> = ["primary", "secondary"].into_iter().filter_map(|name| snapshot.object(name)).collect();
        if windows.is_empty() {
            return self.grow_older(Age::OfThisTurn);
        }
        let full = windows.iter().filter(|window| window.number("used_percent").is_some_and(|used| used >= 100.0));
        let reset = full.filter_map(|window| Timestamp::from_second(window.number("resets_at")? as i64).ok()).max();
        self.latest = reset.map(|reset| FullLimit { reset, age: Age::Newest });
        if is_main(snapshot) {
            self.main = reset;
        }
    }

    pub fn full(&self, at: Timestamp) -> Option<Full> {
        match self.latest.as_ref().filter(|latest| latest.age == Age::Newest || latest.reset > at) {
            Some(&FullLimit { reset, age: Age::Newest | Age::OfThisTurn }) => Some(Full::Window(reset)),
            earlier => self.main.filter(|&reset| reset > at).or(earlier.map(|it| it.reset)).map(Full::EarlierWindow),
        }
    }
}

fn is_main(snapshot: &Object) -> bool {
    snapshot.text("limit_id").is_none_or(|id| id == MAIN)
}

/// The plan's windows. A snapshot of one model's own limit has none.
pub fn windows(snapshot: &Object) -> Vec<Window> {
    let window = |name| {
        let window = snapshot.object(name)?;
        Some(Window {
            kind: WindowKind::lasting(window.number("window_minutes")? as u32),
            used_percent: window.number("used_percent")?,
            resets_at: window.number("resets_at").and_then(|second| Timestamp::from_second(second as i64).ok()),
        })
    };
    ["primary", "secondary"].into_iter().filter(|_| is_main(snapshot)).filter_map(window).collect()
}

pub fn has_credits(snapshot: &Object) -> bool {
    snapshot.object("credits").is_some_and(|credits| credits.flag("has_credits") || credits.flag("unlimited"))
}
