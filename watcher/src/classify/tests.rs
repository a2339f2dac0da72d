use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

fn time(clock: &str) -> Timestamp {
    format!("2026-02-11T{clock}Z").parse().unwrap()
}

fn failure(error: &str, text: &str) -> Failure {
    Failure { text: text.to_owned(), error: (!error.is_empty()).then(|| error.to_owned()), ..Failure::default() }
}

fn cause(failure: &Failure) -> Cause {
    classify(failure, time("10:00:00"), &TimeZone::UTC, &Wordings::default())
}

#[test]
fn a_marker_is_told_by_its_error_and_text() {
    for (reason, error, text) in [
        (USAGE_LIMIT, "rate_limit", "You’ve hit your Sonnet limit ∙ resets 4pm"),
        (USAGE_LIMIT, "rate_limit", "You're out of usage credits · your weekly limit resets Fri 4pm"),
        (USAGE_LIMIT, "rate_limit", "Too many requests, retry in 3 hours"),
        (USAGE_LIMIT, "rate_limit", "A wording from a later release"),
        (USAGE_LIMIT, "", "Weekly limit reached ∙ resets Feb 14, 9am"),
        (THROTTLED, "rate_limit", "API Error: Request rejected (429) · this may be a temporary capacity issue."),
        (THROTTLED, "rate_limit", "Server is temporarily limiting requests (not your usage limit)"),
        (THROTTLED, "unknown", "Rate limit reached, try again in 20s"),
        (MONEY, "rate_limit", "You've hit your channel's monthly spend limit."),
        (MONEY, "rate_limit", "API Error: Usage credits required for 1M context"),
        (MONEY, "rate_limit", "Your group's usage limit is set to $0"),
        (MONEY, "rate_limit", "Your org is out of usage · contact your admin"),
        (MONEY, "billing_error", "Try again in 5 minutes"),
        (SERVER_ERROR, "unknown", "API Error: 502 <html>Please run /login</html>"),
        (SERVER_ERROR, "unknown", "API Error: Repeated 529 Overloaded errors"),
        (SERVER_ERROR, "server_error", ""),
        (CUT_OFF, "server_error", "API Error: The response stalled before a response was produced. Try again."),
        (CUT_OFF, "unknown", "API Error: Unable to connect to API (ECONNRESET)"),
        (TIMED_OUT, "unknown", "API Error: The operation timed out."),
        (OFFLINE, "server_error", "API Error: Connection refused — a firewall or proxy may be blocking it"),
        (OFFLINE, "server_error", "API Error: Can't reach the API server — check your internet or DNS"),
        (OFFLINE, "unknown", "API Error: Unable to connect to API. Check your internet connection"),
        (OFFLINE, "", "API Error: Connection error."),
        (CERTIFICATE, "unknown", "API Error: Unable to connect to API: Self-signed certificate detected."),
        (LOGIN, "authentication_failed", "Login expired"),
        (LOGIN, "", "OAuth token revoked · Please run /login"),
        (TOO_LONG, "invalid_request", "Request too large"),
        (REFUSAL, "unknown", "API Error: this request appears to violate our Usage Policy"),
        (REJECTED, "unknown", "API Error: 400 timeout: must be a number"),
        (UNRECOGNISED, "unknown", "Something else went wrong, 500 times"),
    ] {
        let cause = cause(&failure(error, text));
        assert_eq!(
            (cause.kind, &*cause.label.to_string(), cause.offline),
            (reason.kind, reason.label, reason == OFFLINE),
            "{text}"
        );
    }
}

#[test]
fn fields_outrank_wording() {
    let limit = || failure("unknown", "You've hit your limit · resets 4pm");
    for (reason, failure) in [
        (USAGE_LIMIT, limit()),
        (SERVER_ERROR, Failure { status: Some(503), ..limit() }),
        (LOGIN, Failure { status: Some(401), ..limit() }),
        (THROTTLED, Failure { status: Some(429), transient: true, ..limit() }),
        (CUT_OFF, Failure { truncated: true, ..limit() }),
        (REJECTED, Failure { status: Some(500), incurable: true, ..limit() }),
        (OFFLINE, Failure { api_error: Some("connection_failed".into()), ..limit() }),
        (SERVER_ERROR, Failure { status: Some(502), ..failure("server_error", "upstream connection refused") }),
    ] {
        assert_eq!(cause(&failure).label, reason.label.into(), "{failure:?}");
    }
}

#[test]
fn the_epoch_wins_unless_it_is_a_spend_limits() {
    let reset = |limit_type: &str, text| {
        let (resets_at, limit_type) = (Some(time("16:00:42")), Some(limit_type.to_owned()));
        let cause = cause(&Failure { resets_at, limit_type, ..failure("rate_limit", text) });
        (cause.kind, cause.reset.map(|reset| (reset.at, reset.exact)))
    };
    let by_epoch = (Kind::UsageLimit, Some((time("16:00:42"), true)));

    assert_eq!(reset("five_hour", "resets 1pm"), by_epoch);
    assert_eq!(reset("seven_day", "Out of usage credits"), by_epoch);
    assert_eq!(reset("overage", "Spend limit · your session limit resets 4pm"), by_epoch);
    assert_eq!(reset("overage", "Spend limit · resets 1pm"), (Kind::UsageLimit, Some((time("13:00:00"), false))));
    assert_eq!(reset("overage", "You've hit your limit"), (Kind::NeedsHuman, None));
}

#[test]
fn the_users_patterns_outrank_everything() {
    let user = serde_json::from_str(r#"{"usage_limit": ["pool empty"], "needs_human": ["ticket"]}"#).unwrap();
    let cause = |error, text| classify(&failure(error, text), time("10:00:00"), &TimeZone::UTC, &user);

    assert_eq!(cause("billing_error", "Pool empty until 14:00").reset.unwrap().at, time("14:00:00"));
    assert_eq!(cause("server_error", "Open a ticket").kind, Kind::NeedsHuman);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_wording_makes_a_refused_request_worth_resending(
        error in select(&["billing_error", "authentication_failed", "invalid_request"][..]),
        text in "(usage limit|resets 4pm|API Error: 529|timed out|Connection error|\\PC| ){0,8}",
        status in option::of(0_u16..700),
        (transient, truncated) in any::<(bool, bool)>(),
    ) {
        let cause = cause(&Failure { status, transient, truncated, ..failure(error, &text) });
        prop_assert_eq!((cause.kind, cause.reset, cause.offline), (Kind::NeedsHuman, None, false));
    }
}
