//! A session in a worktree is that worktree's.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

fn git(machine: &Machine, args: &str) {
    let args = format!("-c user.name=me -c user.email=me@example.com {args}");
    let output = machine.run("git", &args.split(' ').collect::<Vec<_>>(), b"").unwrap();
    assert!(output.status.success(), "{}", said(&output));
}

#[test]
fn a_session_has_the_name_and_the_folder_of_its_worktree() {
    let machine = Machine::new();
    machine.settings(ON_EVENT);
    let mut agent = machine.start("unpark", &["claude", "-w", "payments"]);
    let (session, worktree) = (agent.park(), machine.path("project/.claude/worktrees/payments"));
    assert_eq!((&*session.name, &session.cwd), ("payments", &worktree));
    assert_eq!(machine.notice("parked")["cwd"], json!(worktree));
    mentions(&machine.succeeds(&["run", "--detach", "--", "claude", "--worktree=fix"]), "fix is running");
}

#[test]
fn a_worktree_that_the_agent_names_gives_its_name_unless_the_user_chose_one() {
    let machine = Machine::new();
    let mut agent = machine.start("unpark", &["claude", "-w"]);
    assert_eq!(agent.park().name, "made-up-name");
    assert_eq!(machine.only_session().name, "made-up-name");
    agent.window.press("\x1c").unwrap();
    shows(&agent.window, "`unpark attach made-up-name` joins it");

    let mut named = machine.start("unpark", &["run", "--name", "mine", "--", "claude", "-w"]);
    assert_eq!(named.park().name, "mine");
}

#[test]
fn the_audit_of_a_project_takes_in_all_its_worktrees() {
    needs!("git");
    let machine = Machine::bare();
    for command in ["init", "commit --allow-empty -m first", "worktree add ../beside", "worktree add ../deleted"] {
        git(&machine, command);
    }
    std::fs::remove_dir_all(machine.path("deleted")).unwrap();
    machine.write("project/web/index.html", "").unwrap();
    let folders = ["project", "project/web", "beside", "beside/web", "deleted", "unrelated"];
    let records = folders.map(|folder| {
        let (at, cwd) = ("2026-01-01T00:00:00Z", machine.path(folder));
        json!({"type": "assistant", "uuid": folder, "timestamp": at, "cwd": cwd, "isApiErrorMessage": true}).to_string()
    });
    machine.write("home/.claude/projects/p/s.jsonl", records.join("\n")).unwrap();
    for (project, expected) in [
        (".", &folders[..5]),
        ("../beside", &folders[..5]),
        ("./web", &["project/web", "beside/web"]),
        ("project", &folders[..4]),
        ("beside", &folders[2..4]),
    ] {
        let report: Value = machine.succeeds(&["audit", "--json", "--project", project]).parse().unwrap();
        let found: Vec<PathBuf> =
            report["stops"].as_array().unwrap().iter().map(|stop| stop["cwd"].as_str().unwrap().into()).collect();
        assert_eq!(found, Vec::from_iter(expected.iter().map(|folder| machine.path(folder))), "{project}");
    }
}
