//! The user's own start-up files are read as ever, and the marks outlast what they do.

use super::*;

/// Runs `command` in a shell that has these files in its home.
#[track_caller]
fn output_with(files: &[(&str, &str)], shell: &[&str], command: &str) -> String {
    let machine = Machine::new();
    for (name, text) in files {
        machine.write(format!("home/{name}"), text).unwrap();
    }
    let sh = machine.session("sh", shell);
    let (code, failed) = sh.call("prompt", &["sh -c 'printf no; exit 3'"]);
    assert_eq!((code, failed.text.as_str(), failed.basis), (3, "no", Some(Basis::Marks)), "{failed:?}");
    let output = sh.prompt(command);
    for (name, text) in files {
        assert_eq!(fs::read_to_string(machine.path("home").join(name)).unwrap(), *text);
    }
    output
}

#[test]
fn bash_reads_what_it_would_have_read() {
    let files = [(".bashrc", "got+=rc"), (".bash_profile", "got+=profile"), (".profile", "got+=no"), ("x", "got+=x")];
    assert_eq!(output_with(&files, &["bash"], "echo $got"), "rc\n");
    assert_eq!(output_with(&files, &["bash", "-l"], "echo $got"), "profile\n");
    assert_eq!(output_with(&files, &["bash", "--norc"], "echo $got"), "\n");
    assert_eq!(output_with(&files, &["bash", "--rcfile", "../home/x"], "echo $got"), "x\n");
}

#[test]
fn zsh_reads_what_it_would_have_read() {
    needs!("zsh");
    let files = [(".zshenv", "got+=e"), (".zprofile", "got+=p"), (".zshrc", "got+=r"), (".zlogin", "got+=l")];
    assert_eq!(output_with(&files, &["zsh"], "echo $got ${ZDOTDIR-unset}"), "er unset\n");
    assert_eq!(output_with(&files, &["zsh", "-l"], "echo $got"), "eprl\n");
}

#[test]
fn zsh_follows_the_users_zdotdir() {
    needs!("zsh");
    let files = [(".zshenv", "ZDOTDIR=~/z"), ("z/.zshrc", "got=moved")];
    assert_eq!(output_with(&files, &["zsh"], "echo $got"), "moved\n");

    let mut machine = Machine::new();
    let folder = machine.write("home/z/.zshrc", "got=inherited").unwrap().with_file_name("");
    machine.set_env("ZDOTDIR", &folder);
    let output = machine.session("sh", &["zsh"]).prompt("echo $got; printenv ZDOTDIR");
    assert_eq!(output, format!("inherited\n{}\n", folder.display()));
}

#[test]
fn fish_reads_its_configuration() {
    needs!("fish");
    let files = [(".config/fish/config.fish", "set got read; status is-login; and set got login")];
    assert_eq!(output_with(&files, &["fish"], "echo $got"), "read\n");
    assert_eq!(output_with(&files, &["fish", "-l"], "echo $got"), "login\n");
}

#[test]
fn the_users_prompt_command_runs_and_sees_the_exit_code() {
    for set in ["PROMPT_COMMAND='mine;'", "PROMPT_COMMAND=(mine true)"] {
        let rc = format!("mine() {{ saw=$?; PS1='new$ '; echo noise; }}; {set}");
        assert_eq!(output_with(&[(".bashrc", &rc)], &["bash"], "echo $saw"), "3\n");
    }
}

#[test]
fn the_users_hooks_in_zsh_add_nothing_to_the_output() {
    needs!("zsh");
    let zsh =
        "precmd() { saw=$?; echo noise }; preexec() { echo noise }; zle-line-init() { true }; zle -N zle-line-init";
    assert_eq!(output_with(&[(".zshrc", zsh)], &["zsh"], "echo $saw"), "3\n");
}

#[test]
fn the_users_hooks_in_fish_add_nothing_to_the_output() {
    needs!("fish");
    let fish =
        "function a -e fish_postexec; set -g saw $status; echo noise; end; function b -e fish_preexec; echo noise; end";
    assert_eq!(output_with(&[(".config/fish/config.fish", fish)], &["fish"], "echo $saw"), "3\n");
}

#[test]
fn strict_options_break_nothing() {
    assert_eq!(output_with(&[(".bashrc", "set -u -o noclobber")], &["bash"], "echo ok"), "ok\n");
    if has("zsh") {
        assert_eq!(output_with(&[(".zshrc", "setopt nounset noclobber ksharrays")], &["zsh"], "echo ok"), "ok\n");
    }
    let inputrc = "set enable-bracketed-paste off\n";
    assert_eq!(output_with(&[(".inputrc", inputrc)], &["bash"], "echo 'a\tb'\necho c"), "a\tb\nc\n");
}

#[test]
fn marks_outlast_a_second_reading_of_the_files() {
    for (shell, file, text) in [
        ("bash", ".bashrc", "PROMPT_COMMAND=true; PS1='$ '"),
        ("zsh", ".zshrc", "PS1='$ '; precmd_functions+=(true); bindkey -e"),
        ("fish", ".config/fish/config.fish", "fish_default_key_bindings"),
    ] {
        if !has(shell) {
            continue;
        }
        let machine = Machine::new();
        machine.write(format!("home/{file}"), text).unwrap();
        let sh = machine.session("sh", &[shell]);
        sh.prompt(&format!("source ~/{file}; true"));
        assert_eq!(sh.call("prompt", &["sh -c 'exit 3'"]).0, 3, "{shell}");
    }
}

in_every_shell![programs_inherit_nothing_of_the_marks, a_shell_that_replaces_itself_still_takes_commands];

fn programs_inherit_nothing_of_the_marks(shell: &str) {
    assert_eq!(
        output_with(&[], &[shell], "env | grep -e '^UNPARK_[MS]' -e '133;' | grep -v STAND_IN"),
        "UNPARK_SESSION=sh\n"
    );
}

fn a_shell_that_replaces_itself_still_takes_commands(shell: &str) {
    let machine = Machine::new();
    let sh = machine.session("sh", &[shell]);
    sh.succeeds("send", &["exec sh"]);
    sh.succeeds("send", &["echo $((6 * 7))"]);
    sh.shows("42");
}
