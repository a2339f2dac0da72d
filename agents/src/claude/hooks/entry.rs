//! Writes unpark's hook entries, and tells them from anyone else's.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unpark_hook::HOOK_PROGRAM;
use unpark_installer::Lines;

use crate::claude::permission::PERMISSION;

/// Claude Code kills a hook at its timeout. This is 23 days, near the most that a JavaScript timer holds.
const TIMEOUT_SECONDS: u32 = 2_000_000;

/// The absolute paths of the programs to register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Programs {
    /// `unpark-hook`, which records the stop.
    pub hook: PathBuf,
    /// `unpark`, whose `wake` starts a new turn. Without it, stops are only observed.
    pub wake: Option<PathBuf>,
}

impl Programs {
    /// Both programs of the installation that `unpark` belongs to.
    pub fn beside(unpark: &Path) -> Self {
        Self { hook: unpark.with_file_name(HOOK_PROGRAM), wake: Some(unpark.to_owned()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Hook,
    Wake,
}

/// The outermost thing that installing had to make, and so the most that uninstalling may remove.
///
/// It is noted in a shell comment on each command. There it is written in the same atomic step as the entry, and
/// survives a rewrite of the file or a move to another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Made {
    Group,
    EventList,
    HooksObject,
    RootObject,
    File,
}

impl Made {
    const ALL: [Self; 5] = [Self::Group, Self::EventList, Self::HooksObject, Self::RootObject, Self::File];

    fn note(self) -> &'static str {
        match self {
            Self::Group => " # added by unpark",
            Self::EventList => " # added by unpark, with the StopFailure list",
            Self::HooksObject => " # added by unpark, with the hooks object",
            Self::RootObject => " # added by unpark, to an empty file",
            Self::File => " # added by unpark, with this file",
        }
    }
}

/// One of unpark's entries, as found in a file.
pub struct Entry {
    pub role: Role,
    pub program: PathBuf,
    /// An entry that the user wrote has no note.
    pub made: Option<Made>,
    json: Value,
}

impl Entry {
    /// Reads an entry that runs one of unpark's programs and nothing else.
    pub fn parse(source: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(source).ok()?;
        let command = json.get("command")?.as_str()?;
        let made = Made::ALL.into_iter().find(|made| command.ends_with(made.note()));
        let words = shlex::split(command)?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (role, name, program) = match *words.strip_prefix(&["exec"]).unwrap_or(&words) {
            [program] => (Role::Hook, HOOK_PROGRAM, Path::new(program)),
            [program, "wake"] => (Role::Wake, "unpark", Path::new(program)),
            _ => return None,
        };
        (made.is_some() || program.ends_with(name)).then(|| Self { role, program: program.to_owned(), made, json })
    }
}

/// The lines that hold one of unpark's commands, in a text that need not be JSON.
pub fn lines_in(text: &str) -> Lines {
    let is_ours = |after_key: &str| {
        let value = after_key.trim_start().strip_prefix(':')?;
        let command: String = serde_json::Deserializer::from_str(value).into_iter().next()?.ok()?;
        Entry::parse(&json!({ "command": command }).to_string())
    };
    let holds_one = |line: &str| {
        line.contains(Made::Group.note()) || line.split("\"command\"").skip(1).any(|rest| is_ours(rest).is_some())
    };
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with("//") && holds_one(line));
    lines.map(|(number, line)| (number, line.to_owned())).collect()
}

pub fn group(programs: &Programs, made: Option<Made>) -> Value {
    json!({ "hooks": wanted(programs).map(|(role, program)| entry(role, program, made)).collect::<Value>() })
}

/// Whether `entries` are just those that run `programs`.
pub fn are_current(entries: &[Entry], programs: &Programs) -> bool {
    entries.len() == wanted(programs).count()
        && wanted(programs).all(|(role, program)| entries.iter().any(|it| it.json == entry(role, program, it.made)))
}

fn wanted(programs: &Programs) -> impl Iterator<Item = (Role, &Path)> {
    std::iter::once((Role::Hook, &*programs.hook)).chain(programs.wake.as_deref().map(|wake| (Role::Wake, wake)))
}

/// The shell form works in every client. With `exec`, the program is the client's own child, and a path that has
/// vanished gives 127, never the 2 that would wake the model.
fn entry(role: Role, program: &Path, made: Option<Made>) -> Value {
    let (run, note) = (exec(program), made.map_or("", Made::note));
    match role {
        Role::Hook => json!({ "type": "command", "command": format!("{run}{note}") }),
        Role::Wake => json!({
            "type": "command",
            "command": format!("{run} wake{note}"),
            "asyncRewake": true,
            "timeout": TIMEOUT_SECONDS,
        }),
    }
}

/// The item of a plugin's `PermissionRequest` list.
pub fn permission_group(unpark: &Path) -> Value {
    json!({"hooks": [{"type": "command", "command": format!("{} {PERMISSION}", exec(unpark)), "timeout": TIMEOUT_SECONDS}]})
}

fn exec(program: &Path) -> String {
    format!("exec '{}'", program.to_string_lossy().replace('\'', r"'\''"))
}
