//! Starts bash, zsh or fish so that it marks its commands with OSC 133. No file of the user's is edited.
//!
//! The scripts also bind keys that no keyboard sends, with which a half-typed line is set aside and put back.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use unpark_policy::{Mark, Output};
use unpark_store::{Store, digest};
use unpark_terminal::Piece;

/// Tells this shell's marks from those of a nested one, of the user's own integration, or in a file that is shown.
#[derive(Debug)]
pub struct MarkId(String);

impl MarkId {
    fn read(&self, osc: &[u8]) -> Option<Mark> {
        let body = str::from_utf8(osc.strip_prefix(b"133;")?).ok()?.strip_suffix(&self.0)?.strip_suffix(";unpark=")?;
        Some(match body {
            "B" => Mark::Ready,
            "C" => Mark::Started,
            "P;output-ends" => Mark::OutputEnds,
            "P;more" => Mark::More,
            "P;clear" | "P;cleared" => Mark::Clear { draft: body == "P;cleared" },
            "P;invalid" => Mark::Invalid,
            "P;unmarked" => Mark::Unmarked,
            _ => Mark::Ended(body.strip_prefix("D;")?.parse().ok()),
        })
    }
}

/// Adds what a piece of a program's output means to its session.
pub(crate) fn collect(piece: &Piece, id: Option<&MarkId>, output: &mut Vec<Output>) {
    match (piece, output.last_mut()) {
        (Piece::Text(more), Some(Output::Text(text))) => text.extend_from_slice(more),
        (Piece::Text(text), _) => output.push(Output::Text(text.to_vec())),
        (Piece::Csi(b"?2004l"), _) => output.push(Output::EditorDone),
        (Piece::Osc(osc), _) => output.extend(id.and_then(|id| id.read(osc)).map(Output::Mark)),
        _ => {}
    }
}

pub fn can_mark(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name == "bash" || name == "zsh" || name == "fish")
}

/// `None` for anything but an interactive shell whose options are understood.
pub fn marked(command: &[OsString], store: &Store) -> io::Result<Option<(Command, MarkId)>> {
    let Some((program, options)) = command.split_first() else { return Ok(None) };
    let Some(options) = options.iter().map(|option| option.to_str()).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let only = |known: &[&str]| options.iter().all(|option| known.contains(option));
    let mut shell = Command::new(program);
    match Path::new(program).file_name().and_then(|name| name.to_str()) {
        Some("bash") => {
            let Some(start_files) = bash_start_files(&options) else { return Ok(None) };
            shell
                .arg("--rcfile")
                .arg(script(store, "bashrc", include_str!("marks.bash"))?)
                .env("UNPARK_START_FILES", start_files);
        }
        Some("zsh") if only(&["-i", "-l", "-il", "-li", "--login", "--interactive"]) => {
            let script = script(store, ".zshenv", include_str!("marks.zsh"))?;
            shell.args(options).env("ZDOTDIR", script.with_file_name(""));
            shell.env("UNPARK_START_FILES", std::env::var_os("ZDOTDIR").unwrap_or_default());
        }
        Some("fish")
            if only(&[
                "-i",
                "-l",
                "-il",
                "-li",
                "--login",
                "--interactive",
                "-N",
                "--no-config",
                "-P",
                "--private",
            ]) =>
        {
            shell.args(options).env("UNPARK_SCRIPT", script(store, "marks.fish", include_str!("marks.fish"))?);
            shell.args(["--init-command", "source $UNPARK_SCRIPT; set -e UNPARK_SCRIPT"]);
        }
        _ => return Ok(None),
    }
    let id = digest(uuid::Uuid::new_v4());
    shell.env("UNPARK_MARK_ID", &id);
    Ok(Some((shell, MarkId(id))))
}

/// Which of the user's files bash would have read. It reads no `--rcfile` as a login shell, so the script does that part.
fn bash_start_files<'a>(options: &[&'a str]) -> Option<&'a str> {
    let (mut rc_file, mut login, mut profile) = ("", false, "login");
    let mut options = options.iter();
    while let Some(&option) = options.next() {
        match option {
            "-i" => {}
            "-l" | "-il" | "-li" | "--login" => login = true,
            "--norc" => rc_file = "none",
            "--noprofile" => profile = "none",
            "--rcfile" | "--init-file" => rc_file = options.next()?,
            _ => return None,
        }
    }
    Some(if login { profile } else { rc_file })
}

fn script(store: &Store, name: &str, text: &str) -> io::Result<PathBuf> {
    let path = store.root().join("shells").join(digest(text)).join(name);
    store.provide(&path, text).map(|()| path)
}
