//! `attach`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use unpark_actuator::attach::{self, Parting};
use unpark_actuator::client::{Connection, Failure};
use unpark_actuator::{launch, orphan};
use unpark_policy::{Name, Role};
use unpark_protocol::{Opening, Pane};
use unpark_store::{Record, Store};
use unpark_terminal::{Size, exit_code};

use crate::{output, sessions};

pub fn run(name: Option<&str>) -> Result<ExitCode> {
    let store = Store::locate()?;
    let record = sessions::choose(
        &store,
        name,
        &[
            |record| record.live && !record.session.attached && record.session.role == Role::Supervised,
            |record| record.live,
        ],
    )?;
    ensure!(output::has_terminal(), "`unpark attach` needs a terminal");
    ensure!(
        launch::session_around(&store, std::process::id()).as_ref() != Some(record.name()),
        "this is session {} already",
        record.name()
    );
    if !record.live {
        return join(record.name(), orphan::reopen(&store, &record, Some(Size::current().unwrap_or_default()))?);
    }
    join(record.name(), connect(&record)?)
}

pub fn connect(record: &Record) -> Result<Connection, Failure> {
    let mut connection = Connection::open(
        record,
        &Opening::Attach { size: Size::current().unwrap_or_default(), pane: Pane::current() },
    )?;
    connection.reply(Some(Duration::from_secs(10)))?;
    Ok(connection)
}

/// Gives this terminal to the session, and reports how they parted.
pub fn join(name: &Name, connection: Connection) -> Result<ExitCode> {
    let mut name = name.clone();
    match attach::run(connection, &mut name)? {
        Parting::Exited { code, remark } => {
            if let Some(remark) = remark {
                warn!("{name}: {remark}");
            }
            Ok(code.into())
        }
        Parting::Detached(why) => {
            // Below whatever the program has drawn under its cursor.
            output::to_stderr("\x1b[999B");
            warn!("detached, because {why}. {name} goes on; `unpark attach {name}` joins it again.");
            Ok(ExitCode::SUCCESS)
        }
        Parting::Signalled(signal) => Ok(exit_code::of_signal(signal).into()),
        Parting::SupervisorGone => {
            bail!("the supervisor of {name} died; `unpark attach {name}` reopens an agent's conversation")
        }
    }
}
