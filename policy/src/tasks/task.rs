//! One task, as it was given. It is stored, so fields may be added but not changed.

use std::str::FromStr;

use derive_more::Display;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::text::{Text, TextError};
use crate::time::{Period, TimeOfDay};

pub const DEFAULT_ROUNDS: u32 = 10;
pub const DEFAULT_CHECK_TIME: Period = Period::mins(30);
/// How long a task that has ended is kept, with its text.
pub const KEEP_TASKS: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_ROUNDS: u32 = 100;
const MAX_COMMAND: usize = 16 << 10;
/// Linux takes no longer argument than 128 KiB.
const MAX_ARGUMENT: usize = 120 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
pub struct TaskId(pub u64);

impl FromStr for TaskId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().trim_start_matches('#').parse();
        number.map(Self).map_err(|_| "a task's id is the number that `unpark queue` shows")
    }
}

#[derive(Clone, derive_more::Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    #[debug(skip)]
    pub text: String,
    pub until: Option<Check>,
}

/// A command that has to exit with 0 for its task to be done.
#[derive(Clone, derive_more::Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    #[debug(skip)]
    pub command: String,
    /// The most prompts that the task may take.
    pub rounds: u32,
    pub timeout: Period,
}

#[derive(Clone, Copy, Debug, Error)]
pub enum TaskError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error("this agent is given its text as an argument, which holds 120 KiB at most; put it in a file and name that")]
    TooLongForArgument,
    #[error("the check is empty, and would always pass; give a command, or leave out --until")]
    EmptyCheck,
    #[error("--until takes a command that has to pass, such as 'make test', and not a time")]
    TimeForCheck,
    #[error("the check is over 16 KiB; put it in a script and name that")]
    LongCheck,
    #[error("a task takes from 1 to {MAX_ROUNDS} rounds; give --rounds a number in that range")]
    Rounds,
    #[error("the check would have no time to run; give --check-timeout a length such as 10m")]
    NoTime,
}

impl Task {
    /// The same task, with its text as an agent will get it.
    pub fn validated(self) -> Result<Self, TaskError> {
        match &self.until {
            Some(check) if check.command.trim().is_empty() => Err(TaskError::EmptyCheck),
            Some(check) if check.command.len() > MAX_COMMAND => Err(TaskError::LongCheck),
            Some(check)
                if check.command.parse::<Period>().is_ok() || TimeOfDay::try_from(check.command.clone()).is_ok() =>
            {
                Err(TaskError::TimeForCheck)
            }
            Some(check) if !(1..=MAX_ROUNDS).contains(&check.rounds) => Err(TaskError::Rounds),
            Some(check) if check.timeout.0.is_zero() => Err(TaskError::NoTime),
            _ => Ok(Self { text: Text::new(&self.text)?.into(), ..self }),
        }
    }

    pub(crate) fn fits_in_argument(&self) -> bool {
        self.text.len() <= MAX_ARGUMENT
    }
}
