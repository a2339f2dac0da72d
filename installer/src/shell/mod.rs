//! Shell functions that make an agent's plain command run under unpark, and the completion of unpark's own.

mod block;
mod completion;
mod functions;
mod kind;

use std::path::PathBuf;

pub use self::completion::completion_file;
pub use self::kind::Shell;
use crate::common::{Homes, Installed, Presence, program_text};
use crate::error::{Error, Problem};
use crate::file;

/// A function for each of `names`, which calls `unpark NAME`.
#[derive(Clone, Debug)]
pub struct Functions {
    pub unpark: PathBuf,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inspection {
    pub presence: Presence,
    /// The user's own definitions that keep a name from reaching unpark, with their line numbers.
    pub bypasses: Vec<(usize, String)>,
}

fn body(shell: Shell, wanted: &Functions) -> Result<String, Problem> {
    Ok(functions::source(shell, program_text(&wanted.unpark)?, &wanted.names) + completion::source(shell))
}

pub fn install(shell: Shell, homes: &Homes, wanted: &Functions) -> Result<Installed, Error> {
    let mut before = Presence::Absent;
    file::edit(&shell.startup_file(homes), |text| {
        let body = body(shell, wanted)?;
        before = block::presence(text, &body)?;
        block::with(text, &body).map(Some)
    })?;
    Ok(before.into())
}

/// Takes out what [`install`] put in, and says whether there was anything.
pub fn uninstall(shell: Shell, homes: &Homes) -> Result<bool, Error> {
    let ours = "unpark's whole block, with its functions. These lines are of it";
    file::take_out(&shell.startup_file(homes), block::without, (ours, block::lines_inside))
}

pub fn inspect(shell: Shell, homes: &Homes, wanted: &Functions) -> Result<Inspection, Error> {
    file::read(&shell.startup_file(homes), |text| {
        let body = body(shell, wanted)?;
        let bypasses = block::lines_outside(text.unwrap_or_default())?.into_iter().filter_map(|(number, line)| {
            let name = wanted.names.iter().find(|name| functions::is_bypass(shell, line, name))?;
            Some((number, name.clone()))
        });
        Ok(Inspection { presence: block::presence(text, &body)?, bypasses: bypasses.collect() })
    })
}

/// The file that a login bash reads in place of `~/.bashrc`, unless it names that one.
pub fn login_file_without_bashrc(homes: &Homes) -> Option<PathBuf> {
    let files = [".bash_profile", ".bash_login", ".profile"].map(|name| homes.home.join(name));
    let first = files.iter().find(|file| file.exists()).unwrap_or(&files[0]);
    let names_it = file::read(first, |text| Ok(text.is_some_and(|text| text.contains("bashrc"))));
    (!names_it.unwrap_or(true)).then(|| first.clone())
}
