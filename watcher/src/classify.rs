//! Decides what waiting can do about a turn that is known to have failed.

use std::sync::OnceLock;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex_lite::{Regex, RegexBuilder};
use unpark_policy::{Cause, Kind, Reset, Wordings};

use crate::reset;

/// A 429 that asks for a longer wait than this is a quota, whatever it calls itself.
const LONGEST_THROTTLE: SignedDuration = SignedDuration::from_mins(5);

/// The client's own words come first. What lies beyond this many characters is a server's error page.
const MAX_CHARS: usize = 4096;

/// What an error record says. Each agent puts its own names for things into these. A marker has only `text` and `error`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub text: String,
    /// `error`
    pub error: Option<String>,
    /// `apiError`
    pub api_error: Option<String>,
    /// `apiErrorStatus`
    pub status: Option<u16>,
    /// `quotaLimits.resetsAt`
    pub resets_at: Option<Timestamp>,
    /// `quotaLimits.rateLimitType`
    pub limit_type: Option<String>,
    /// `apiErrorIsTransient`
    pub transient: bool,
    /// `truncatedAfterOutput`
    pub truncated: bool,
    /// `resendCannotCure`
    pub incurable: bool,
}

/// The cause of a failure at `at`: by the user's patterns, else by its fields, else by its wording.
pub fn classify(failure: &Failure, at: Timestamp, local: &TimeZone, user: &Wordings) -> Cause {
    let text = failure.text.char_indices().nth(MAX_CHARS).map_or(&*failure.text, |(end, _)| &failure.text[..end]);
    let evidence =
        Evidence { failure, text, at, own_wordings: !user.replace, stated_reset: reset::find(text, at, local) };
    let reason = match user.kind_of(text) {
        Some(Kind::UsageLimit) => USAGE_LIMIT,
        Some(kind) => Class { kind, label: "an error named in your settings" },
        None => evidence.by_fields().or_else(|| evidence.by_wording()).unwrap_or(UNRECOGNISED),
    };
    Cause {
        kind: reason.kind,
        reset: evidence.reset().filter(|_| reason == USAGE_LIMIT),
        offline: reason == OFFLINE,
        label: reason.label.into(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Class {
    kind: Kind,
    label: &'static str,
}

const USAGE_LIMIT: Class = Class { kind: Kind::UsageLimit, label: "usage limit" };
const THROTTLED: Class = Class { kind: Kind::Transient, label: "too many requests" };
const SERVER_ERROR: Class = Class { kind: Kind::Transient, label: "server error" };
const CUT_OFF: Class = Class { kind: Kind::Transient, label: "response cut off" };
const TIMED_OUT: Class = Class { kind: Kind::Transient, label: "request timed out" };
const OFFLINE: Class = Class { kind: Kind::Transient, label: "no connection" };
const MONEY: Class = Class { kind: Kind::NeedsHuman, label: "spend limit or no credit" };
const LOGIN: Class = Class { kind: Kind::NeedsHuman, label: "login needed" };
const CERTIFICATE: Class = Class { kind: Kind::NeedsHuman, label: "certificate not trusted" };
const TOO_LONG: Class = Class { kind: Kind::NeedsHuman, label: "prompt too long" };
const REFUSAL: Class = Class { kind: Kind::NeedsHuman, label: "safety refusal" };
const REJECTED: Class = Class { kind: Kind::NeedsHuman, label: "request rejected" };
const UNRECOGNISED: Class = Class { kind: Kind::NeedsHuman, label: "unrecognised error" };

struct Evidence<'a> {
    failure: &'a Failure,
    text: &'a str,
    at: Timestamp,
    own_wordings: bool,
    stated_reset: Option<Reset>,
}

impl Evidence<'_> {
    fn by_fields(&self) -> Option<Class> {
        let failure = self.failure;
        Some(match failure.error.as_deref() {
            Some("rate_limit") => self.which_limit(),
            Some("usage_limit") => USAGE_LIMIT,
            Some("billing_error") => MONEY,
            Some("authentication_failed" | "oauth_org_not_allowed") => LOGIN,
            Some("invalid_request") => self.why_rejected(),
            _ if failure.incurable => self.why_rejected(),
            _ if failure.truncated => CUT_OFF,
            _ if failure.api_error.as_deref() == Some("usage_limit_reached") => self.which_limit(),
            _ if failure.api_error.as_deref() == Some("connection_failed") => self.which_fault().unwrap_or(OFFLINE),
            Some("server_error" | "overloaded") => self.which_fault().unwrap_or(SERVER_ERROR),
            _ if failure.transient && failure.status != Some(429) => self.which_fault().unwrap_or(SERVER_ERROR),
            _ => return self.by_status(failure.status?),
        })
    }

    fn by_status(&self, status: u16) -> Option<Class> {
        Some(match status {
            401 => LOGIN,
            402 => MONEY,
            408 => TIMED_OUT,
            429 => self.which_limit(),
            400..500 => self.why_rejected(),
            500..600 => SERVER_ERROR,
            _ => return None,
        })
    }

    fn by_wording(&self) -> Option<Class> {
        if !self.own_wordings {
            return None;
        }
        let quoted_status = || says::STATUS.regex().captures(self.text)?[1].parse().ok();
        (quoted_status().and_then(|status| self.by_status(status)))
            .or_else(|| self.first(&[(&says::TOO_LONG, TOO_LONG), (&says::REFUSAL, REFUSAL), (&says::LOGIN, LOGIN)]))
            .or_else(|| {
                [&says::QUOTA, &says::THROTTLED, &says::MONEY]
                    .iter()
                    .any(|it| self.says(it))
                    .then(|| self.which_limit())
            })
            .or_else(|| self.which_fault())
    }

    /// The client files a usage limit, a spend limit and a passing 429 under one name.
    fn which_limit(&self) -> Class {
        let failure = self.failure;
        let long_wait = self.stated_reset.is_some_and(|reset| reset.at.duration_since(self.at) > LONGEST_THROTTLE);
        if failure.transient || self.says(&says::NOT_A_QUOTA) {
            THROTTLED
        } else if failure.resets_at.is_some() && failure.limit_type.is_some() && !self.is_overage() {
            USAGE_LIMIT
        } else if self.is_overage() || self.says(&says::MONEY) {
            if self.stated_reset.is_some() { USAGE_LIMIT } else { MONEY }
        } else if failure.resets_at.is_some() || long_wait {
            USAGE_LIMIT
        } else if failure.incurable {
            REJECTED
        } else if self.says(&says::THROTTLED) && !self.says(&says::QUOTA) {
            THROTTLED
        } else {
            USAGE_LIMIT
        }
    }

    fn which_fault(&self) -> Option<Class> {
        self.first(&[
            (&says::CERTIFICATE, CERTIFICATE),
            (&says::CUT_OFF, CUT_OFF),
            (&says::OFFLINE, OFFLINE),
            (&says::TIMED_OUT, TIMED_OUT),
            (&says::SERVER_ERROR, SERVER_ERROR),
        ])
        // A status is an answer, so the connection that failed was a gateway's and not ours.
        .map(|reason| if reason == OFFLINE && self.failure.status.is_some() { SERVER_ERROR } else { reason })
    }

    fn why_rejected(&self) -> Class {
        self.first(&[
            (&says::TOO_LONG, TOO_LONG),
            (&says::REFUSAL, REFUSAL),
            (&says::MONEY, MONEY),
            (&says::LOGIN, LOGIN),
        ])
        .unwrap_or(REJECTED)
    }

    /// The epoch, unless it is that of a spend limit and the text names another reset.
    fn reset(&self) -> Option<Reset> {
        let agrees =
            |epoch: &Timestamp| self.stated_reset.is_none_or(|stated| stated.at.duration_since(*epoch).as_mins() == 0);
        let epoch = self.failure.resets_at.filter(|epoch| !self.is_overage() || agrees(epoch));
        epoch.map(|at| Reset { at, exact: true }).or(self.stated_reset)
    }

    fn is_overage(&self) -> bool {
        self.failure.limit_type.as_deref() == Some("overage")
    }

    fn first(&self, candidates: &[(&Wording, Class)]) -> Option<Class> {
        candidates.iter().find(|(wording, _)| self.says(wording)).map(|&(_, reason)| reason)
    }

    fn says(&self, wording: &Wording) -> bool {
        self.own_wordings && wording.regex().is_match(self.text)
    }
}

/// A pattern that ignores letter case, compiled on first use.
struct Wording {
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

impl Wording {
    const fn new(pattern: &'static str) -> Self {
        Self { pattern, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(self.pattern).case_insensitive(true).build().expect("a built-in pattern is valid")
        })
    }
}

mod says {
    use super::Wording;

    pub static STATUS: Wording = Wording::new(r"(?:API Error:?|status(?: code)?:?|HTTP|rejected) \(?([45]\d\d)\b");
    pub static QUOTA: Wording = Wording::new(concat!(
        r"(usage|session|hour|daily|weekly|opus|sonnet) limit|^\W*limit reached|out of (extra )?usage",
        r"|(hit|reached) your ([\w.-]+ ){0,3}limit",
    ));
    pub static NOT_A_QUOTA: Wording = Wording::new(r"not your usage limit|temporarily limiting");
    pub static THROTTLED: Wording = Wording::new(r"\b429\b|rate.?limit|too many (requests|tokens)|throttl|capacity");
    pub static MONEY: Wording = Wording::new(concat!(
        r"spend(ing)? (limit|cap)|credit|billing|payment|budget|insufficient.(funds|quota|balance)|extra.usage",
        r"|out of usage|monthly (usage )?limit|limit is set to \$|usage allocation|seat type|your admin",
    ));
    pub static LOGIN: Wording =
        Wording::new(r"/login|logged in|authenticat|unauthori[sz]ed|api key|token (has )?(expired|revoked)");
    pub static TOO_LONG: Wording = Wording::new(r"too (long|large)|context (window|length|limit)");
    pub static REFUSAL: Wording = Wording::new(r"safeguard|usage policy|content filter|legal/aup");
    pub static CERTIFICATE: Wording = Wording::new(r"certificate");
    pub static CUT_OFF: Wording = Wording::new(concat!(
        r"mid-(response|stream)|may be incomplete|before a response|connection (lost|dropped|closed|reset)",
        r"|socket (hang up|connection was closed)|ECONNRESET|EPIPE|\bterminated\b|stream (idle|ended|closed)",
    ));
    pub static OFFLINE: Wording = Wording::new(concat!(
        r"(unable to|could ?n.t) connect|connection ?(refused|error)|can.t reach|no internet|fetch failed",
        r"|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)(UNREACH|DOWN)",
    ));
    pub static TIMED_OUT: Wording = Wording::new(r"timed? ?out");
    pub static SERVER_ERROR: Wording =
        Wording::new(r"overloaded|high (load|demand)|server(-side)? (error|issue)|bad gateway|service unavailable");
}

#[cfg(test)]
mod tests;
