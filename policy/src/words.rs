//! Kinds of text, told apart by where they come from, and so by where they may go.

use std::borrow::Cow;
use std::io;

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// Words from unpark's source, or from a record that it has stored. No `String` converts into them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
pub struct Words(Cow<'static, str>);

impl From<&'static str> for Words {
    fn from(words: &'static str) -> Self {
        Self(Cow::Borrowed(words))
    }
}

/// What a branch, a model, a program, a flag or a variable is called: one short word, and never a message.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub struct Identifier(String);

impl Identifier {
    pub fn new(name: &str) -> Self {
        Self(name.split(char::is_whitespace).next().unwrap_or_default().chars().take(120).collect())
    }
}

/// What another program or a file has said, which may hold a secret. It is for the journal and the user's own screen.
#[derive(Clone, derive_more::Debug, PartialEq, Eq, Display)]
pub struct OutsideText(#[debug(skip)] pub String);

/// An I/O error, without any message that a library has added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[display("{}", _0.map_or(io::Error::from(*_1), io::Error::from_raw_os_error))]
pub struct OsError(Option<i32>, io::ErrorKind);

impl From<&io::Error> for OsError {
    fn from(error: &io::Error) -> Self {
        Self(error.raw_os_error(), error.kind())
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
