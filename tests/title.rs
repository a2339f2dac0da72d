//! The window's title tells the user what is going on, and the agent's screen is left as it is.

use crate::support::*;

#[test]
fn the_title_says_until_when_and_then_that_it_resumed() {
    let mut machine = Machine::new();
    machine.set_env("TZ", "Asia/Kolkata");
    let mut agent = machine.claude();
    agent.park();
    wait_for("the local time of the resume in the title", || {
        let due = agent.session().unwrap().resumes_at.unwrap().in_tz("Asia/Kolkata").unwrap();
        agent.is_titled("parked until").contains(&due.strftime("%H:%M").to_string())
    });
    agent.release();
    agent.resumes(Via::Keys);
    wait_for("the title to say so", || agent.window.titles().iter().any(|title| title.contains("resumed")));
}

#[test]
fn the_agents_own_title_does_not_hide_a_park() {
    let machine = Machine::bare();
    let mut agent = machine.claude();
    agent.park();
    // Another failed turn, for which the agent sets its title twice.
    agent.cue(Cue::ShellEnds);
    wait_for("the turn to fail", || agent.count(&Deed::Settled { failed: true }) == 2);
    agent.press("typed afterwards");
    shows(&agent.window, "typed afterwards");
    agent.is_titled("parked until");
}

#[test]
fn a_park_prints_nothing_on_the_agents_screen() {
    let machine = Machine::new();
    let reset = in_seconds(3600);
    let screens = [machine.start("claude", &[]), machine.claude()].map(|mut agent| {
        agent.stop_on(Conditions::limit(reset));
        if agent.session().is_some_and(|session| session.supervisor_pid.is_some()) {
            agent.is_titled("parked until");
        }
        agent.press(ESC);
        agent.press("the end");
        shows(&agent.window, "the end");
        let mut words: Vec<String> =
            agent.window.text().replace('\x07', "").split_whitespace().map(str::to_owned).collect();
        // How often the box is redrawn varies from run to run.
        words.sort();
        words.dedup();
        words
    });
    assert_eq!(screens[0], screens[1]);
}
