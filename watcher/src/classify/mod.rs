//! Decides what waiting can do about a turn that is known to have failed. The rules are the table in `rules.rs`.

mod class;
mod evidence;
mod failure;
mod rules;
mod says;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use unpark_policy::{Cause, Kind, Wordings};

pub use self::class::Class;
use self::evidence::Evidence;
pub use self::evidence::Finding;
pub use self::failure::{Failure, Filed, Full};
use self::rules::RULES;

/// An error that passes is retried at least this often, whatever its server asks for.
pub const LONGEST_ASKED_WAIT: SignedDuration = SignedDuration::from_hours(1);

/// One rule, and what it makes of a failure.
pub struct Weighed {
    pub question: &'static str,
    /// `None` where the rule does not apply.
    pub finding: Option<Finding>,
}

/// The cause of a failure at `at`, by the first rule that applies.
pub fn classify(failure: &Failure, at: Timestamp, local: &TimeZone, user: &Wordings) -> Cause {
    let evidence = Evidence::new(failure, at, local, user);
    let class = RULES.iter().find_map(|rule| rule.apply(&evidence)).map_or(Class::Unrecognised, |found| found.class);
    let asked_wait = evidence.stated_wait().filter(|wait| class.kind() == Kind::Transient && wait.is_positive());
    Cause {
        reset: evidence.reset().filter(|_| class.kind() == Kind::UsageLimit),
        offline: class == Class::Offline,
        asked_wait: asked_wait.map(|wait| wait.min(LONGEST_ASKED_WAIT)),
        ..Cause::new(class.kind(), class.label())
    }
}

/// Every rule in order, for `explain`.
pub fn weigh(failure: &Failure, at: Timestamp, local: &TimeZone, user: &Wordings) -> Vec<Weighed> {
    let evidence = Evidence::new(failure, at, local, user);
    RULES.iter().map(|rule| Weighed { question: rule.question, finding: rule.apply(&evidence) }).collect()
}
