//! A provider's refusal, put into the classifier's terms. These agents pass it on as it came.

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use unpark_policy::{Kind, Stop, Wordings, after};
use unpark_protocol::RequestError;
use unpark_watcher::classify::Filed::{Exactly, Roughly};
use unpark_watcher::classify::{Class, Failure, Filed, Full, LONGEST_ASKED_WAIT, classify};
use unpark_watcher::zone;

use crate::command_line::listed;

/// A limit on requests or tokens per minute never asks for a longer wait.
const PER_MINUTE: SignedDuration = SignedDuration::from_secs(60);

/// The `type` or `code` of an error from Anthropic, from OpenAI, from the ChatGPT plan, or from Zen and Go.
const CODES: [(&str, Filed); 8] = [
    (
        "usage_limit_reached subscription_sharing_usage_limit_exceeded GoUsageLimitError FreeUsageLimitError",
        Exactly(Class::UsageLimit),
    ),
    ("subscription_sharing_workplace_individual_usage_limit_exceeded BudgetLimitError", Exactly(Class::Money)),
    ("usage_not_included subscription_sharing_user_not_eligible model_not_found", Exactly(Class::NoAccess)),
    ("context_length_exceeded request_too_large", Exactly(Class::TooLong)),
    ("insufficient_quota billing_error billing_hard_limit_reached", Roughly(Class::Money)),
    ("authentication_error invalid_api_key", Roughly(Class::Login)),
    ("rate_limit_error rate_limit_exceeded slow_down", Roughly(Class::Throttled)),
    (
        "overloaded_error api_error server_error server_is_overloaded subscription_sharing_usage_unavailable",
        Roughly(Class::ServerError),
    ),
];

/// `retried` says that the agent has tried the request again by itself, and so takes the error for one that passes.
pub fn stop_of(
    error: &RequestError,
    id: Option<String>,
    retried: bool,
    at: Timestamp,
    wordings: &Wordings,
) -> (Stop, Failure) {
    let (mut failure, local) = (failure_of(error, at), zone::local());
    let mut cause = classify(&failure, at, &local, wordings);
    if retried && cause.label == Class::Unrecognised.label().into() {
        failure.filed = Some(Roughly(Class::ServerError));
        cause = classify(&failure, at, &local, wordings);
    }
    let asked = retry_after(error, at).filter(|_| cause.kind == Kind::Transient);
    cause.asked_wait = cause.asked_wait.max(asked.map(|wait| wait.min(LONGEST_ASKED_WAIT)));
    (Stop { id: id.or(Some(at.as_nanosecond().to_string())), at, cause, subagent: false }, failure)
}

fn failure_of(error: &RequestError, at: Timestamp) -> Failure {
    let body = body_of(error);
    // Some put the status before the body, and give nothing else.
    let status = error.status.or_else(|| error.message.split_once(' ')?.0.parse().ok()).filter(|it| *it >= 400);
    let has_code = |codes| ["code", "type"].iter().any(|key| body[key].as_str().is_some_and(|it| listed(codes, it)));
    let filed = CODES.iter().find(|(codes, _)| has_code(codes)).map(|&(_, filed)| filed);
    let filed = filed.or((status == Some(429)).then_some(Roughly(Class::Throttled)));
    let is_limit = matches!(filed, Some(Exactly(Class::UsageLimit) | Roughly(Class::Throttled)));
    let full = is_limit.then(|| full_limit(error, &body, filed == Some(Exactly(Class::UsageLimit)), at)).flatten();
    let text = if error.message.is_empty() { error.body.clone().unwrap_or_default() } else { error.message.clone() };
    Failure { text, filed, status, full, retry_is_useless: false }
}

/// The `error` of the reply's body, which may be only a part of the message.
fn body_of(error: &RequestError) -> Value {
    let first_value = |text: &str| {
        serde_json::Deserializer::from_str(&text[text.find('{')?..]).into_iter::<Value>().next().and_then(Result::ok)
    };
    let body = error.body.as_deref().and_then(first_value).or_else(|| first_value(&error.message)).unwrap_or_default();
    ["/error", "/response/error"].iter().find_map(|path| body.pointer(path)).unwrap_or(&body).clone()
}

fn full_limit(error: &RequestError, body: &Value, is_named: bool, at: Timestamp) -> Option<Full> {
    let epoch = |seconds: f64| Timestamp::from_second(seconds as i64).ok().filter(|_| seconds > 0.0);
    let unified = |name| error.headers.get(&format!("anthropic-ratelimit-unified-{name}")).map(String::as_str);
    if let Some((Some("rejected"), reset)) = unified("reset").map(|reset| (unified("status"), reset)) {
        let is_money = unified("representative-claim") == Some("overage");
        return epoch(reset.parse().ok()?).map(if is_money { Full::SpendLimit } else { Full::Window });
    }
    let stated_wait = || SignedDuration::try_from_secs_f64(body["resets_in_seconds"].as_f64()?).ok();
    let last_window = error.windows.iter().filter(|window| window.is_full()).filter_map(|it| it.resets_at).max();
    let asked = retry_after(error, at).filter(|&wait| is_named || wait > PER_MINUTE);
    let stated = body["resets_at"].as_f64().and_then(epoch).or(stated_wait().map(|wait| after(at, wait)));
    stated.max(last_window).or(asked.map(|wait| after(at, wait))).map(Full::Window)
}

fn retry_after(error: &RequestError, at: Timestamp) -> Option<SignedDuration> {
    let seconds = |name, unit: f64| {
        SignedDuration::try_from_secs_f64(error.headers.get(name)?.trim().parse::<f64>().ok()? * unit).ok()
    };
    let date = || DateTimeParser::new().parse_timestamp(error.headers.get("retry-after")?).ok();
    let wait = seconds("retry-after-ms", 0.001).or(seconds("retry-after", 1.0));
    wait.or_else(|| Some(date()?.duration_since(at))).filter(|wait| wait.is_positive())
}
