//! Whether a notice can reach the user.

use std::env;
use std::io::{self, IsTerminal};

use jiff::{SignedDuration, Timestamp};
use unpark_actuator::notices::{DESKTOP_PROGRAM, Payload, Route, event_program, terminal_alert};
use unpark_agents::finding::{Finding, Level};
use unpark_policy::{Channel, Logged, Name, Notice, Role, Settings, within};
use unpark_store::{Record, Store};
use unpark_watcher::programs::{is_runnable, on_path};
use unpark_watcher::when;

use crate::commands::config::without_secrets;
use crate::journal::Reader;
use crate::output;

const RECENT: SignedDuration = SignedDuration::from_hours(24);
const OSASCRIPT: &str = "osascript";
const SET_WEBHOOK: &str = "set `webhook = \"https://ntfy.sh/A-SECRET-TOPIC\"`, and subscribe to it on your phone";

fn any_is_set(variables: &[&str]) -> bool {
    variables.iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

pub fn routes(store: &Store, settings: &Settings) -> Vec<Finding> {
    let over_ssh = any_is_set(&["SSH_CONNECTION", "SSH_TTY"]);
    let desktop = (settings.notify.contains(&Channel::Desktop) && !over_ssh).then(desktop);
    let routes = [desktop, settings.webhook.as_deref().map(webhook), settings.on_event.first().map(|it| on_event(it))];
    let is_working = routes.each_ref().map(|route| route.as_ref().is_some_and(|it| it.level == Level::Fine));
    let mut findings: Vec<Finding> = routes.into_iter().flatten().collect();
    findings.extend(silent_loss(DESKTOP_PROGRAM, is_working));

    let reaches_further = is_working.contains(&true);
    let place = if over_ssh { "over SSH, " } else { "" };
    findings.extend(match (settings.notify.contains(&Channel::Terminal), reaches_further) {
        (true, true) => Some(Finding::fine("terminal: in the window of an attached session")),
        (true, false) => {
            Some(Finding::warning(format!("{place}a notice reaches you only while a window is attached"), SET_WEBHOOK))
        }
        (false, false) => Some(Finding::serious(format!("{place}no notice can reach you"), SET_WEBHOOK)),
        (false, true) => None,
    });
    findings.extend(recent_failure(store));
    findings
}

fn desktop() -> Finding {
    let or_drop = "or take \"desktop\" out of `notify`";
    if on_path(DESKTOP_PROGRAM).is_none() {
        Finding::warning(format!("desktop: there is no {DESKTOP_PROGRAM} on PATH"), format!("install it, {or_drop}"))
    } else if cfg!(target_os = "macos") || any_is_set(&["DISPLAY", "WAYLAND_DISPLAY"]) {
        Finding::fine(format!("desktop: through {DESKTOP_PROGRAM}"))
    } else {
        Finding::warning("desktop: this login has no display", format!("start your agents from a desktop, {or_drop}"))
    }
}

/// `osascript` reports success even for a notice that macOS drops. That matters most where no other route goes as far.
fn silent_loss(program: &str, [desktop, webhook, on_event]: [bool; 3]) -> Option<Finding> {
    let text = "desktop: macOS drops a notice without a word during a Focus, or unless Script Editor may show them";
    let fix = format!(
        "run `display notification \"hello\"` in Script Editor, allow it, and try `unpark doctor --notify`; \
         to be sure, {SET_WEBHOOK}"
    );
    (desktop && program == OSASCRIPT)
        .then(|| if webhook || on_event { Finding::fine(text) } else { Finding::warning(text, fix) })
}

fn sent(route: &Route, desktop_program: &str) -> Finding {
    Finding::fine(match route {
        Route::Desktop if desktop_program == OSASCRIPT => {
            "desktop: handed to macOS; if none showed, allow Script Editor under System Settings > Notifications".into()
        }
        _ => format!("{}: sent", route.name()),
    })
}

fn webhook(address: &str) -> Finding {
    match on_path("curl") {
        Some(_) => Finding::fine(format!("webhook: to {}", without_secrets(address))),
        None => Finding::serious("webhook: it is sent with curl, which is not on PATH", "install curl"),
    }
}

fn on_event(program: &str) -> Finding {
    if is_runnable(event_program(program)) {
        return Finding::fine(format!("on_event: runs {program}"));
    }
    let fix = "give the path of an executable file, with each argument as an item of its own";
    Finding::serious(format!("on_event: cannot run {program}"), fix)
}

fn recent_failure(store: &Store) -> Option<Finding> {
    let (journal, now) = (Reader::new(store).read().ok()?, Timestamp::now());
    let last =
        journal.entries.iter().rfind(|entry| entry.event == Logged::NoticeFailed && within(entry.at, RECENT, now))?;
    let text = format!("one failed at {}: {}", when::clock(last.at, now), last.detail);
    Some(Finding::warning(text, "run `unpark doctor --notify` to see whether it still does"))
}

/// Sends a notice by each route, and waits for how it went.
pub fn send_test(settings: &Settings) -> Vec<Finding> {
    let Some(name) = Name::candidates("doctor".as_ref()).next() else { return Vec::new() };
    let record = Record::new(name, Role::Supervised, env::current_dir().unwrap_or_default());
    let in_terminal = (settings.notify.contains(&Channel::Terminal) && io::stdout().is_terminal()).then(|| {
        output::raw(&terminal_alert(record.name(), &Notice::Test));
        Finding::fine("terminal: sent")
    });
    let payload = Payload::new(&record, &Notice::Test);
    let others = Route::all(settings).into_iter().map(|route| match route.send(&payload) {
        Ok(()) => sent(&route, DESKTOP_PROGRAM),
        Err(error) => Finding::serious(format!("{}: {error:#}", route.name()), fix_for(&route)),
    });
    let mut findings: Vec<Finding> = in_terminal.into_iter().chain(others).collect();
    if findings.is_empty() {
        findings.push(Finding::serious("there is no route to send it by", SET_WEBHOOK));
    }
    findings
}

fn fix_for(route: &Route) -> &'static str {
    match route {
        Route::Desktop => "allow notifications on this desktop, or take \"desktop\" out of `notify`",
        Route::Webhook(_) => "check the address in `webhook`, and that its server can be reached from here",
        Route::OnEvent(_) => "make the command read one line of JSON and exit with 0",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn osascript_is_a_warning_where_it_is_the_only_route_past_the_terminal() {
        let level = |program, working| silent_loss(program, working).map(|finding| finding.level);
        assert_eq!(level("osascript", [true, false, false]), Some(Level::Warning));
        assert_eq!(level("osascript", [true, true, false]), Some(Level::Fine));
        assert_eq!(level("osascript", [true, false, true]), Some(Level::Fine));
        assert_eq!(level("osascript", [false, true, false]), None);
        assert_eq!(level("notify-send", [true, false, false]), None);
    }

    #[test]
    fn a_test_notice_through_osascript_is_not_called_sent() {
        assert!(sent(&Route::Desktop, "osascript").text.contains("if none showed, allow Script Editor"));
        assert_eq!(sent(&Route::Desktop, "notify-send").text, "desktop: sent");
        assert_eq!(sent(&Route::OnEvent(Vec::new()), "osascript").text, "on_event: sent");
    }
}
