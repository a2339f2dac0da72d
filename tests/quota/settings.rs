//! A hold follows the `[quota]` settings.

use super::*;

#[test]
fn a_change_of_settings_ends_a_hold() {
    let machine = governed("quota.keep.five_hour = 50");
    let plan = Plan::on(&machine, &[five_hour(30, NOT_IN_THIS_TEST)]);
    let agent = held(&machine);
    govern(&machine, "quota.keep.five_hour = 10");
    finishes(&agent);
    assert_eq!(plan.requests().len(), 12);
    machine.notice("resumed");
}

#[test]
fn bad_settings_are_refused_with_their_line_and_the_last_good_ones_still_hold() {
    let machine = governed(NO_CREDITS);
    let plan = Plan::on(&machine, &[five_hour(70, NOT_IN_THIS_TEST)]);
    let agent = held(&machine);
    let before = plan.requests().len();
    let mistakes = [
        ("keep = { five_hour = 120 }", "from 0 to 100"),
        ("keep = { fortnight = 20 }", "fortnight"),
        ("back_at = \"25:00\"", "is not a time of day"),
    ];
    for (blank_lines, (mistake, advice)) in mistakes.into_iter().enumerate() {
        // Were the rest of the file taken, it would end the hold.
        machine.configure(&format!("[quota]\nuse_credits = true\n{}{mistake}\n", "\n".repeat(blank_lines))).unwrap();
        let (line, output) = (format!("line {}", 3 + blank_lines), machine.unpark(&["config"]).unwrap());
        assert_eq!(output.status.code(), Some(1));
        [&line, advice, "use_credits = false"].iter().for_each(|words| mentions(&said(&output), words));
        machine.journal_mentions(&line);
    }
    let mut later = linked(&machine, "later", &[]);
    begin(&mut later, "work");
    machine.comes_to_rest();
    [agent, later].iter().for_each(|agent| drop(is_held(agent, "use_credits is false")));
    assert_eq!(plan.requests().len(), before);
}

#[test]
fn one_time_of_day_may_be_written_in_several_ways() {
    let machine = Machine::bare();
    for time in ["9:00", "09:00", "9am"] {
        machine.configure(&format!("[quota]\nback_at = \"{time}\"\n")).unwrap();
        mentions(&machine.succeeds(&["config"]), "back_at = \"09:00\"");
    }
}

#[test]
fn a_mistake_in_the_first_settings_says_that_nothing_is_held() {
    let machine = Machine::bare();
    machine.configure("[quota]\nuse_credits = false\nkeep = { five_hour = 50% }\n").unwrap();
    let said = said(&machine.unpark(&["config"]).unwrap());
    ["line 3", "no % sign", "no work is held"].iter().for_each(|words| mentions(&said, words));
}
