//! An account's usage as a person reads it, in 80 columns of plain ASCII.

use jiff::Timestamp;
use unpark_agents::AGENTS;
use unpark_policy::{HoldPoint, Rules, Share, State, Usage, WindowUse};
use unpark_store::{Account, Record};
use unpark_terminal::printable;
use unpark_watcher::when;

use crate::{figures, output};

const CELLS: u8 = 20;
const LONGEST_KIND: usize = 14;
const TURN_RUNS_ON: &str = "A turn that has begun may use the reserve, or credits.";

pub fn nothing_known() -> String {
    let advice = AGENTS.iter().filter_map(|agent| Some(format!("\n{} {}", agent.title, agent.quota.as_ref()?.reports)));
    let why = "No usage is known yet. unpark has only the figures that an agent reports with\n\
               its replies, and an API key or a cloud provider has no windows.\n";
    advice.fold(why.into(), |text, line| text + &line)
}

pub fn account(account: &Account, usage: &Usage, sessions: &[&Record], rules: &Rules, now: Timestamp) -> String {
    let agent = AGENTS.iter().find(|agent| agent.name == account.agent);
    let title = agent.map_or(&*account.agent, |agent| agent.title);
    let folder = output::folder(&account.config_dir, std::env::home_dir().as_deref());
    let age = figures::old_since(usage, now)
        .map(|at| format!("  as of {}, {} ago", when::clock(at, now), when::length(now.duration_since(at))));
    let provider = account.provider.as_ref().map(|name| format!("  {}", printable(name))).unwrap_or_default();
    let heading = format!("{title}  {folder}{provider}{}", age.unwrap_or_default());

    let mut lines = windows(usage, rules, now);
    if usage.credits_in_use(now) {
        lines.push("Credits are being spent: requests are billed until the full window resets.".into());
    } else if !rules.settings.quota.use_credits {
        lines.push("use_credits is false: unattended work is held before a window is full.".into());
    }
    lines.extend(sessions.iter().filter_map(|record| hold(record, now)));
    if rules.settings.quota.holds() {
        let limited = match agent.and_then(|agent| agent.quota.as_ref()).map(|quota| quota.best_hold_point) {
            Some(HoldPoint::Turns) => vec![title],
            _ => sessions.iter().filter(|it| is_held_between_turns(it)).map(|it| it.name().as_str()).collect(),
        };
        lines.extend(limited.iter().map(|name| format!("{name} can be held only between turns.")));
        lines.extend(limited.first().map(|_| TURN_RUNS_ON.into()));
    }
    lines.iter().fold(printable(&heading), |text, line| format!("{text}\n  {}", printable(line)))
}

/// One that is starting has yet to hear from its bridge.
fn is_held_between_turns(record: &Record) -> bool {
    let status = record.status();
    status.hold_point == Some(HoldPoint::Turns) && status.state != State::Starting
}

fn windows(usage: &Usage, rules: &Rules, now: Timestamp) -> Vec<String> {
    let windows = usage.windows(now);
    let label = |window: &WindowUse| window.kind.to_string().chars().take(LONGEST_KIND).collect::<String>();
    let width = windows.iter().map(|window| label(window).chars().count()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for (window, reported) in windows.iter().zip(usage.as_reported()) {
        let (kept, reserve) = reserve(window, rules, now).unzip();
        let figures = match reported.resets_at {
            Some(at) if at <= now => format!("   -  was reset at {}", when::clock(at, now)),
            reset => {
                let reset = reset.map_or("no reset is known".into(), |at| format!("resets {}", ahead(at, now)));
                format!("{:>3}%  {reset}", figures::whole_percent(window.used_percent))
            }
        };
        lines.push(format!("{:width$} [{}] {figures}", label(window), bar(window.used_percent, kept.flatten())));
        lines.extend([pace(window, now), reserve].into_iter().flatten().map(|note| format!("{:width$} {note}", "")));
    }
    lines
}

fn ahead(at: Timestamp, now: Timestamp) -> String {
    format!("at {}, in {}", when::clock(at, now), when::length(at.duration_since(now)))
}

fn pace(window: &WindowUse, now: Timestamp) -> Option<String> {
    Some(match window.full_at? {
        at if window.used_percent >= 100.0 => format!("full since {}", when::clock(at, now)),
        at => format!("at this pace it is full {}", ahead(at, now)),
    })
}

/// The share that is kept just now, and what to say of it. `None` where the settings keep none of this window.
fn reserve(window: &WindowUse, rules: &Rules, now: Timestamp) -> Option<(Option<Share>, String)> {
    let quota = &rules.settings.quota;
    let share = quota.keep.of(&window.kind)?;
    let until = window.resets_at.map(|reset| quota.kept_until(&window.kind, reset, &rules.zone));
    let kept = format!("the last {share} (=) is kept for you");
    Some(match until {
        Some(until) if until <= now => (None, "nothing is kept, since it resets before you are back".into()),
        _ if window.used_percent >= 100.0 => (None, format!("nothing is left of the {share} to be kept for you")),
        _ if window.used_percent > 100.0 - share.0 => {
            (Some(share), format!("the rest (=) is kept for you{}", end(until, window, now)))
        }
        _ => (Some(share), kept + &end(until, window, now)),
    })
}

/// A reserve that lasts until the reset needs no time of its own.
fn end(until: Option<Timestamp>, window: &WindowUse, now: Timestamp) -> String {
    until.filter(|_| until != window.resets_at).map(|at| format!(" {}", when::until(at, now))).unwrap_or_default()
}

/// `#` is used, `.` is free and `=` is kept.
fn bar(used: f64, kept: Option<Share>) -> String {
    let [used, free, kept] = figures::bar(used, kept, CELLS);
    ["#".repeat(used), ".".repeat(free), "=".repeat(kept)].concat()
}

fn hold(record: &Record, now: Timestamp) -> Option<String> {
    let why = record.session.hold.as_ref()?.cause.purpose();
    let until = match record.session.resumes_at {
        _ if !record.live => " and not running".into(),
        Some(at) if at > now => format!(" {}", when::until(at, now)),
        _ => String::new(),
    };
    Some(format!("{} is held{until}, {why}.", record.name()))
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use unpark_policy::{Keep, QuotaSettings, Settings, WindowKind};

    use super::*;

    #[test]
    fn a_bar_is_full_only_when_its_window_is() {
        for (used, kept, drawn) in [
            (0.0, None, "...................."),
            (40.0, Some(25.0), "########.......====="),
            (60.0, Some(50.0), "############========"),
            (10.0, Some(1.0), "##.................="),
            (99.0, None, "###################."),
            (1e9, Some(100.0), "####################"),
        ] {
            assert_eq!(bar(used, kept.map(Share)), drawn);
        }
    }

    #[test]
    fn a_reserve_is_shown_only_while_it_holds_work() {
        let keep = Keep { five_hour: Some(Share(50.0)), seven_day: Some(Share(20.0)) };
        let quota = QuotaSettings { keep, back_at: Some("9am".to_owned().try_into().unwrap()), use_credits: true };
        let rules =
            Rules { settings: Settings { quota, ..Settings::default() }, zone: TimeZone::UTC, paused_until: None };
        let at = |time: &str| format!("2027-01-{time}:00Z").parse::<Timestamp>().unwrap();
        let said = |kind, used_percent, reset| {
            let window = WindowUse { kind, used_percent, resets_at: Some(at(reset)), full_at: None };
            reserve(&window, &rules, at("04T05:30")).map(|(kept, words)| (kept.is_some(), words))
        };
        let is = |is_kept, words: &str| Some((is_kept, words.to_owned()));
        assert_eq!(said(WindowKind::FiveHour, 10.0, "04T10:00"), is(true, "the last 50% (=) is kept for you"));
        assert_eq!(said(WindowKind::FiveHour, 70.0, "04T10:00"), is(true, "the rest (=) is kept for you"));
        assert_eq!(
            said(WindowKind::FiveHour, 100.0, "04T10:00"),
            is(false, "nothing is left of the 50% to be kept for you")
        );
        assert_eq!(
            said(WindowKind::FiveHour, 10.0, "04T08:00"),
            is(false, "nothing is kept, since it resets before you are back")
        );
        let until = when::until(at("06T17:00"), at("04T05:30"));
        assert_eq!(
            said(WindowKind::SevenDay, 10.0, "07T03:00"),
            is(true, &format!("the last 20% (=) is kept for you {until}"))
        );
        assert_eq!(said(WindowKind::SpendLimit, 10.0, "07T03:00"), None);
    }
}
