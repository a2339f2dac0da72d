//! The drill's stand-in for Claude Code. It knows two nights: a limit with its menu, and a turn that a meter counts.

mod files;
pub(crate) mod keys;
mod link;
mod metered;
mod screen;
mod steps;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs, mem};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use self::files::Files;
pub use self::files::{in_words, limit_details};
pub use self::keys::{Decoder, Key};
pub use self::link::{Link, Order, StepEnd};
pub(crate) use self::metered::LINE_MARKS;
use self::metered::Metered;
pub use self::screen::Screen;
pub use self::steps::{LINK_PATIENCE, Steps, steps_for};
use crate::conditions::Conditions;
use crate::jsonl;
use crate::meter::Meter;

/// Names the folder of the conditions and the log. Only a scratch home sets it, and a stand-in runs nowhere else.
pub(crate) const FOLDER: &str = "UNPARK_STAND_IN";
/// Each key that arrived, with its time.
pub(crate) const KEY_LOG: &str = "keys.jsonl";
const MENU: &str =
    "What do you want to do? ❯ 1. Switch to usage credits   2. Upgrade your plan   3. Stop and wait for limit to reset";

pub fn folder() -> Result<PathBuf> {
    Ok(env::var_os(FOLDER).context("this is unpark's stand-in agent, which runs only inside `unpark drill`")?.into())
}

pub fn run(args: &[OsString]) -> Result<()> {
    let (folder, files, mut screen) = (folder()?, Files::new()?, Screen::take()?);
    let plugins: Vec<PathBuf> =
        args.windows(2).filter(|pair| pair[0] == "--plugin-dir").map(|pair| PathBuf::from(&pair[1])).collect();
    let meter = Meter::of(&files.config);
    let mut metered = meter.has_plan().then(|| Metered::open(meter, plugins.clone())).transpose()?;
    let (mut decoder, mut chunk, mut draft, mut menu) = (Decoder::default(), [0; 4096], String::new(), false);
    loop {
        files.status(if menu { "waiting" } else { "idle" })?;
        screen.redraw(&if menu { MENU.into() } else { format!("❯ {draft}") }, false)?;
        let Ok(length @ 1..) = io::stdin().read(&mut chunk) else { return Ok(()) };
        for key in decoder.feed(&chunk[..length]) {
            jsonl::append(&folder.join(KEY_LOG), format!("{}\n", json!([Timestamp::now(), key])).as_bytes())?;
            match key {
                Key::Esc => menu = false,
                Key::Enter | Key::Text(_) if menu => {
                    _ = Command::new("browser").arg("https://example.com/upgrade").status()?
                }
                Key::Text(text) | Key::Paste(text) if !menu => draft += &text,
                Key::Enter => {
                    let (prompt, reset) = (mem::take(&mut draft), Conditions::load(&folder).reset());
                    let reply = match &mut metered {
                        Some(metered) => metered.turn(&files, &prompt)?,
                        None => files.turn(&prompt, reset)?,
                    };
                    screen.say(&format!("> {prompt}\n● {reply}"))?;
                    menu = reset.is_some();
                    if let Some(plugin) = plugins.first().filter(|_| menu) {
                        start_hooks(plugin, &files.hook_payload(&reply))?;
                    }
                }
                _ => {}
            }
        }
    }
}

fn start_hooks(plugin: &Path, payload: &Value) -> Result<()> {
    let file: Value = serde_json::from_slice(&fs::read(plugin.join("hooks/hooks.json"))?)?;
    for hook in file["hooks"]["StopFailure"][0]["hooks"].as_array().into_iter().flatten() {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", hook["command"].as_str().unwrap_or_default()]).env("CLAUDE_PID", process::id().to_string());
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        // A hook need not read its input.
        let _ = child.stdin.map(|mut stdin| writeln!(stdin, "{payload}"));
    }
    Ok(())
}
