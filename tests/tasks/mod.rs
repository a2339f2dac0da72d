//! The queue, its checks, requests that nobody answers, and the report.

mod checks;
mod crashes;
mod queue;
mod report;
mod unattended;

use serde_json::Value;

use crate::support::*;

fn bridged() -> Machine {
    let machine = Machine::new().with_mods(Mods::On);
    machine.settings(ON_EVENT);
    machine
}

impl Machine {
    /// A stand-in named `a`, which takes tasks.
    pub fn worker(&self) -> Agent<'_> {
        self.start("unpark", &["run", "--name", "a", "--allow-prompts", "--", "claude"])
    }

    #[track_caller]
    pub fn queue(&self, words: &[&str]) -> String {
        self.succeeds(&[&["queue", "add", "a"], words].concat())
    }

    #[track_caller]
    pub fn json(&self, command: &[&str]) -> Value {
        self.succeeds(&[command, &["--json"]].concat()).parse().unwrap()
    }

    #[track_caller]
    pub fn tasks_become(&self, states: &[&str]) -> Vec<Value> {
        let mut tasks = Vec::new();
        let found = unpark_drill::until("the tasks", PATIENCE * 2, || {
            tasks.clone_from(self.json(&["queue"])["tasks"].as_array().unwrap());
            tasks.iter().map(|task| &task["state"]).eq(states).then_some(())
        });
        assert!(found.is_ok(), "they are not {states:?}: {tasks:#?}");
        tasks
    }

    /// Every prompt in its conversations.
    fn prompts(&self) -> Vec<String> {
        self.claude_config()
            .records()
            .iter()
            .filter(|record| record.is_prompt())
            .map(|record| record.text().into())
            .collect()
    }

    #[track_caller]
    fn refuses(&self, command: &[&str], code: i32, words: &str) {
        let output = self.unpark(command).unwrap();
        assert_eq!(output.status.code(), Some(code), "{command:?}: {}", said(&output));
        mentions(&said(&output), words);
    }

    /// Waits for a check to write a line to that file in the project.
    #[track_caller]
    pub fn written(&self, file: &str) -> String {
        find(file, || std::fs::read_to_string(self.path("project").join(file)).ok().filter(|it| it.ends_with('\n')))
    }
}
