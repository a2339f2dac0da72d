//! `install-shell` and `uninstall-shell`, in the real shells.

use std::fs;

use crate::support::*;

const SHELLS: [(&str, &str); 3] =
    [("bash", "home/.bashrc"), ("zsh", "home/.zshrc"), ("fish", "home/.config/fish/config.fish")];

/// A machine whose `claude` prints its arguments and exits 7, and whose unpark is in a folder with an awkward name.
fn machine() -> Machine {
    let mut machine = Machine::bare();
    machine.script("bin/claude", "printf 'real'; printf '[%s]' \"$@\"; exit 7");
    let tools = machine.path(TOOLS);
    fs::create_dir(&tools).unwrap();
    fs::rename(machine.path("bin/unpark"), tools.join("unpark")).unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", tools.display(), machine.path("bin").display());
    machine.set_env("PATH", path);
    machine
}

const TOOLS: &str = r"home/it's $my \tools";
const MARKED: &str = "printf 'unpark'; printf '[%s]' \"$@\"; exit 9";

/// What an interactive shell prints for `commands`, and its exit code.
fn typed(machine: &Machine, shell: &str, commands: &str) -> (String, Option<i32>) {
    // Without this folder, fish starts a long job in the background to fill it.
    fs::create_dir_all(machine.path("home/.local/share/fish/generated_completions")).unwrap();
    let mut window = machine.terminal(shell, &["-i", "-c", commands]).unwrap();
    let code = window.wait(PATIENCE).unwrap().code();
    (window.text(), code)
}

#[test]
fn the_function_passes_arguments_and_exit_code_and_outlives_unpark() {
    for (shell, _) in SHELLS.into_iter().filter(|(shell, _)| has(shell)) {
        let machine = machine();
        machine.succeeds(&["install-shell", shell]);
        let call = "claude 'a b' '' '*'";
        let through_unpark = ("unpark[claude][a b][][*]".to_owned(), Some(9));

        let installed = machine.script(&format!("{TOOLS}/unpark"), MARKED);
        assert_eq!(typed(&machine, shell, call), through_unpark, "{shell}");

        fs::remove_file(installed).unwrap();
        machine.script("bin/unpark", &format!("[ \"$1\" = --version ] && exit; {MARKED}"));
        assert_eq!(typed(&machine, shell, call), through_unpark, "{shell}, with unpark moved");

        let removed_after_use = format!("unpark --version; rm ../bin/unpark; {call}");
        assert_eq!(typed(&machine, shell, &removed_after_use), ("real[a b][][*]".to_owned(), Some(7)), "{shell}");
    }
}

#[test]
fn a_plain_claude_is_supervised() {
    let machine = Machine::new();
    machine.succeeds(&["install-shell", "bash"]);
    let mut agent = machine.start("bash", &["-i", "-c", "claude"]);
    agent.hit_limit();
    agent.resumes(Via::Keys);
}

#[test]
fn an_alias_keeps_its_flags_and_one_that_goes_around_unpark_is_pointed_out() {
    for (shell, file) in SHELLS.into_iter().filter(|(shell, _)| has(shell)) {
        let machine = machine();
        machine.write(file, "alias claude='claude --model opus'\n").unwrap();
        let told = machine.succeeds(&["install-shell", shell]);
        machine.script(&format!("{TOOLS}/unpark"), MARKED);
        let expected = if shell == "fish" { "real[--model][opus][x]" } else { "unpark[claude][--model][opus][x]" };
        assert_eq!(typed(&machine, shell, "claude x").0, expected, "{shell}");
        assert_eq!(told.contains("line 1 of that file"), shell == "fish", "{told}");
    }
}

#[test]
fn the_users_own_function_stays_in_force() {
    for (shell, file) in SHELLS[..2].iter().filter(|(shell, _)| has(shell)) {
        let machine = machine();
        machine.write(file, "\nclaude() { echo mine; }\n").unwrap();
        assert!(machine.succeeds(&["install-shell", shell]).contains("line 2 of that file"));
        assert_eq!(typed(&machine, shell, "claude").0, "mine");
    }
}

#[test]
fn installing_twice_and_uninstalling_leaves_every_file_as_it_was() {
    for original in [None, Some(""), Some("set -x A b"), Some("# mine\r\n")] {
        let machine = machine();
        for (shell, file) in SHELLS {
            original.inspect(|text| drop(machine.write(file, text).unwrap()));
            assert!(machine.succeeds(&["install-shell", shell]).starts_with("Added"));
            assert!(machine.succeeds(&["install-shell", shell]).contains("already"));
        }
        machine.succeeds(&["uninstall-shell"]);
        for (_, file) in SHELLS {
            assert_eq!(fs::read_to_string(machine.path(file)).ok().as_deref(), original, "{file}");
        }
    }
}

#[test]
fn the_shell_and_its_folder_come_from_the_environment() {
    needs!("zsh");
    let mut machine = machine();
    let refused = machine.unpark(&["install-shell"]).unwrap();
    assert!(!refused.status.success() && said(&refused).contains("/bin/sh"), "{}", said(&refused));

    let folder = machine.path("home/zsh");
    machine.set_env("SHELL", "/usr/local/bin/zsh-5.9");
    machine.set_env("ZDOTDIR", folder);
    machine.succeeds(&["install-shell"]);
    assert!(typed(&machine, "zsh", "whence -w claude").0.contains("function"));
    assert!(!machine.path("home/.zshrc").exists());
}
