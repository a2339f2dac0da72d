//! Runs an agent's command for delivering a text.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};

use unpark_agents::Recipient;
use unpark_policy::{Fault, Identifier, Logged, OsError, OutsideText, Reason, Text};

use crate::driver::{Driver, Terminal};

/// How many bytes of a failed command's error output are looked at.
const LAST_WORDS: u64 = 300;

/// `ended` is told of any fault, perhaps from another thread.
pub fn run(
    driver: &Driver<impl Terminal>,
    launch: &[OsString],
    text: &Text,
    ended: impl FnOnce(Option<Fault>) + Send + 'static,
) {
    let mut command = match compose(driver, launch, text) {
        Ok(command) => command,
        Err(reason) => return ended(Some(reason.into())),
    };
    let program = Identifier::new(&command.get_program().to_string_lossy());
    // A file, since nobody may be left to drain a pipe.
    let errors = tempfile::tempfile().ok();
    let stderr = errors.as_ref().and_then(|file| file.try_clone().ok()).map_or_else(Stdio::null, Stdio::from);
    match command.current_dir(&driver.record.cwd).stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr).spawn() {
        Err(error) => ended(Some(Reason::CannotRun(program, OsError::from(&error)).into())),
        Ok(mut child) => {
            driver.log(Logged::Command, format!("ran {program} with the text, and sent no keys"));
            std::thread::spawn(move || {
                let failure = child.wait().ok().filter(|status| !status.success());
                ended(failure.map(|status| Fault {
                    reason: Reason::CommandFailed(program, status),
                    said: errors.and_then(last_words),
                }));
            });
        }
    }
}

fn compose(
    Driver { agent, record, .. }: &Driver<impl Terminal>,
    command: &[OsString],
    text: &Text,
) -> Result<Command, Reason> {
    let (agent, compose) =
        agent.as_ref().and_then(|agent| Some((agent, agent.delivery.command?))).ok_or(Reason::NoAgent)?;
    let conversation = record.session.conversation.as_ref().ok_or(Reason::NoConversation)?;
    compose(
        agent,
        &Recipient { command, pid: record.pid().unwrap_or(0), cwd: &record.cwd, conversation },
        text.as_str(),
    )
}

fn last_words(mut errors: File) -> Option<OutsideText> {
    let mut end = Vec::new();
    errors.seek(SeekFrom::Start(errors.metadata().ok()?.len().saturating_sub(LAST_WORDS))).ok()?;
    errors.take(LAST_WORDS).read_to_end(&mut end).ok()?;
    Some(OutsideText(String::from_utf8_lossy(&end).trim().lines().last()?.replace(char::is_control, " ")))
}
