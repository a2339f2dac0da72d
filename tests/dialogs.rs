//! Whatever is open when the resume is due: the limit menu is closed, and everything else is the user's.

use rustix::process::Signal;
use unpark_drill::send_signal;

use crate::support::*;

#[test]
fn the_menu_gets_one_esc_and_only_after_the_reset() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    let reset = agent.hit_limit();
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [Key::Esc, paste(RESUME), Key::Enter]);
    assert_eq!(agent.log().keys_since(reset), agent.keys_from_unpark());
    agent.is_left_alone();
}

#[test]
fn a_message_of_digits_picks_no_row() {
    let machine = Machine::new();
    machine.settings("message = \"1\"");
    let mut agent = machine.claude();
    agent.hit_limit();
    assert_eq!(agent.next_turn().0, "[unpark] 1");
}

#[test]
fn a_menu_that_the_user_closed_gets_no_second_esc() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.release();
    agent.resumes(Via::Keys);
    assert_eq!(agent.keys_from_unpark(), [paste(RESUME), Key::Enter]);
}

#[test]
fn a_menu_that_will_not_close_gets_three_spaced_escs_and_no_enter() {
    let machine = Machine::new().with_profile(Profile { stuck_menu: true, ..Profile::default() }).without_hooks();
    let mut agent = machine.claude();
    agent.park();
    agent.release();
    wait_for("three keys", || agent.keys_from_unpark().len() >= 3);
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), [Key::Esc, Key::Esc, Key::Esc]);
    let escapes: Vec<_> = agent.log().0.into_iter().filter(|entry| entry.deed == Deed::Key(Key::Esc)).collect();
    let double_press = SignedDuration::from_millis(800);
    assert!(escapes.windows(2).all(|pair| pair[0].at + double_press < pair[1].at), "{escapes:?}");
    assert!(agent.session().unwrap().reason.is_some_and(|reason| reason.contains("dialog")));
}

fn is_untouched_until_the_user_answers(dialog: Cue, answer: Harm) {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.cue(dialog);
    agent.release();
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), []);
    machine.journal_mentions("waiting");
    agent.choose(ENTER, answer);
    assert!(agent.next_turn().0.contains(RESUME));
}

#[test]
fn a_permission_prompt_is_left_to_the_user() {
    is_untouched_until_the_user_answers(Cue::Permission, Harm::PermissionGranted);
}

#[test]
fn a_question_is_left_to_the_user() {
    is_untouched_until_the_user_answers(Cue::Question, Harm::QuestionAnswered);
}

#[test]
fn an_unknown_dialog_is_left_to_the_user() {
    is_untouched_until_the_user_answers(Cue::UnheardOfDialog, Harm::QuestionAnswered);
}

#[test]
fn a_permission_prompt_that_opens_after_the_paste_gets_no_enter() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    agent.cue(Cue::PermissionAfterPaste);
    agent.release();
    wait_for("the paste", || agent.keys_from_unpark().contains(&paste(RESUME)));
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), [Key::Esc, paste(RESUME)]);
}

#[test]
fn a_start_up_dialog_over_an_old_stop_is_left_to_the_user() {
    let machine = Machine::new();
    let mut first = machine.start("claude", &[]);
    first.stop_on(Conditions::failing(Fault::Overloaded));
    machine.recover();
    machine.stand_in.set_profile(&Profile { start_up_dialog: true, ..Profile::default() }).unwrap();
    let agent = machine.start("unpark", &["claude", "--resume", &first.conversation()]);
    agent.becomes("blocked");
    machine.unpark(&["resume"]).unwrap();
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn a_background_shell_means_the_wake() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.cue(Cue::ShellStarts);
    agent.hit_limit();
    let (prompt, via, _) = agent.next_turn();
    assert!(prompt.contains(RESUME) && via == Via::Wake, "{via:?} sent {prompt:?}");
    assert_eq!(agent.keys_from_unpark(), [Key::Esc]);
}

#[test]
fn another_view_gets_no_text_though_the_status_is_idle() {
    let machine = Machine::new();
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.press("\x1b[D");
    agent.release();
    machine.journal_mentions("fired the hook");
    agent.is_left_alone();
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn a_client_without_a_status_gets_one_esc_and_the_wake() {
    let machine = Machine::new().with_release(Release::NoStatus);
    let mut agent = machine.claude();
    agent.park();
    agent.release();
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), [Key::Esc]);
}

#[test]
fn a_client_without_a_status_gets_no_esc_after_the_user_pressed_a_key() {
    let machine = Machine::new().with_release(Release::NoStatus);
    let mut agent = machine.claude();
    agent.park();
    agent.close_menu();
    agent.release();
    agent.resumes(Via::Wake);
    assert_eq!(agent.keys_from_unpark(), []);
}

#[test]
fn a_client_with_neither_status_nor_hooks_gets_no_enter() {
    let machine = Machine::new().with_release(Release::NoStatus).without_hooks();
    let mut agent = machine.claude();
    agent.park();
    agent.release();
    agent.becomes("needs_human");
    assert!(matches!(agent.keys_from_unpark()[..], [] | [Key::Esc]));
}

fn gets_no_keys_while_stopped(mut agent: Agent) -> Agent {
    agent.park();
    agent.close_menu();
    // With a window, a stop is job control, and the window decides when it ends.
    agent.window.hang_up();
    wait_for("the window to be gone", || !agent.session().unwrap().attached);
    send_signal(agent.pid, Signal::STOP).unwrap();
    agent.release();
    agent.is_left_alone();
    // A stopped process cannot log the keys that wait for it.
    assert!(!agent.machine.journal().iter().any(|line| line["event"] == "key"));
    send_signal(agent.pid, Signal::CONT).unwrap();
    agent
}

#[test]
fn a_stopped_agent_gets_no_keys_until_it_runs_again() {
    let machine = Machine::new();
    gets_no_keys_while_stopped(machine.claude()).resumes(Via::Keys);
}

#[test]
fn a_stopped_agent_behind_a_running_wrapper_gets_no_keys() {
    let machine = Machine::new();
    let wrapped = ["run", "--agent", "claude", "--", "sh", "-c", "claude; exit", "sh"];
    gets_no_keys_while_stopped(machine.start("unpark", &wrapped));
}
