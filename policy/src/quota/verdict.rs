//! Whether one more request fits.

use jiff::Timestamp;

use super::hold::{Guard, Hold, HoldCause};
use super::meter::Meter;
use super::priority::Priority;
use super::usage::Usage;
use super::window::WindowKind;
use crate::name::Name;
use crate::parking::schedule::Rules;
use crate::time::after;

/// A server may round its figures down to a whole percent.
const ROUNDING: f64 = 1.0;
/// Held work needs this much more room, so that an estimate which fades does not end a hold for one request.
const RELEASE: f64 = 1.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Go,
    /// It is too close to call until another request has been answered.
    Wait,
    Hold(HoldCause, Option<Timestamp>),
}

#[derive(Clone, Copy)]
pub(crate) struct Applicant<'a> {
    /// The strongest guard that does not apply to it.
    pub waived: Option<Guard>,
    /// Nor do these.
    pub set_aside: &'a [&'a HoldCause],
    pub hold: Option<&'a Hold>,
}

/// How much of a window may be used before a request goes out, and until when.
struct Ceiling {
    percent: f64,
    cause: HoldCause,
    until: Option<Timestamp>,
}

impl Usage {
    /// Of several holds, the one that lasts longest.
    pub(crate) fn verdict(&self, applicant: Applicant, rules: &Rules, now: Timestamp) -> Verdict {
        let (mut verdict, reading_is_coming) = (Verdict::Go, self.steps.reading_is_coming(now));
        let surely_now = after(now, -rules.exact_margin());
        for meter in &self.meters {
            let bound = meter.bound(&self.steps, surely_now);
            let applies = |Ceiling { cause, .. }: &Ceiling| {
                Some(cause.guard()) > applicant.waived && !applicant.set_aside.iter().any(|other| other.covers(cause))
            };
            for Ceiling { percent, cause, until } in ceilings(meter, rules, surely_now).filter(applies) {
                let is_held = applicant.hold.is_some_and(|hold| hold.cause == cause && hold.until == until);
                let percent = percent - if is_held { RELEASE } else { 0.0 };
                // Requests that overlap leave room for one that goes alone, whose answer counts them all.
                if bound.now + if reading_is_coming { meter.step() } else { 0.0 } <= percent {
                    continue;
                }
                let may_yet_fit = reading_is_coming && !is_held && (bound.at_best <= percent || until.is_none());
                verdict = match verdict {
                    Verdict::Go if may_yet_fit => Verdict::Wait,
                    Verdict::Hold(_, longer) if longer >= until => verdict,
                    // Once a window has reset, only a request can find out more.
                    _ if may_yet_fit || until.is_none() => verdict,
                    _ => Verdict::Hold(cause, until),
                };
            }
        }
        verdict
    }

    /// The session that goes before one of this priority.
    pub(crate) fn ahead_of(&self, priority: Priority, now: Timestamp) -> Option<&Name> {
        let ahead = self.demands.iter().filter(|(_, demand)| demand.goes_before(priority, now));
        ahead.max_by_key(|(_, demand)| demand.priority).map(|(name, _)| name)
    }
}

/// Credits come first, since a reserve that ends with them is the lesser reason.
fn ceilings(meter: &Meter, rules: &Rules, now: Timestamp) -> impl Iterator<Item = Ceiling> {
    let (quota, window) = (&rules.settings.quota, &meter.kind);
    let reset = Some(meter.ends_by()).filter(|&reset| reset > now);
    let credits = (!quota.use_credits && *window != WindowKind::SpendLimit).then(|| Ceiling {
        percent: 100.0 - ROUNDING - meter.step(),
        cause: HoldCause::Credits { window: window.clone() },
        until: reset,
    });
    let reserve = quota.keep.of(window).map(|kept| Ceiling {
        percent: 100.0 - ROUNDING - kept.0,
        cause: HoldCause::Reserve { window: window.clone(), kept },
        until: reset.map(|reset| quota.kept_until(window, reset, &rules.zone)),
    });
    credits.into_iter().chain(reserve.filter(|reserve| reserve.until.is_none_or(|until| until > now)))
}
