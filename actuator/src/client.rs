//! The calling end of a session's socket.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use thiserror::Error;
use tracing::debug;
use unpark_policy::{Answer, Call, Name, Refusal, Request, Task, TaskId, neutralise};
use unpark_protocol::{Frame, Frames, Hello, Opening, PROTOCOL, Reply, VERSION, decode, encode};
use unpark_store::Record;

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Error)]
pub enum Failure {
    #[error("{reason}")]
    Refused { reason: String, code: u8 },
    #[error("{0}: command not found; is it installed, and on PATH?")]
    NotFound(String),
    #[error("cannot run {0}: {1}")]
    CannotRun(String, io::Error),
    #[error("cannot reach {0}; see `unpark status`")]
    Unreachable(Name, #[source] io::Error),
    #[error("the session's supervisor does not answer")]
    Silent,
    #[error("the session's supervisor went away; see `unpark log`")]
    Gone,
    #[error("the session answered in a way that this unpark does not know")]
    Unexpected,
}

impl Failure {
    pub fn to_run(command: &Command, error: io::Error) -> Self {
        let program = command.get_program().to_string_lossy().into_owned();
        if error.kind() == io::ErrorKind::NotFound { Self::NotFound(program) } else { Self::CannotRun(program, error) }
    }

    /// For a program that cannot be run, it is the one that a shell would give.
    pub fn exit_code_of(error: &anyhow::Error) -> u8 {
        match error.downcast_ref() {
            Some(Self::Refused { code, .. }) => *code,
            Some(Self::NotFound(_)) => 127,
            Some(Self::CannotRun(..)) => 126,
            _ => 1,
        }
    }
}

pub struct Connection {
    /// Shutting it down ends a wait for the reply.
    pub stream: UnixStream,
    pub(crate) frames: Frames,
}

impl Connection {
    pub fn open(record: &Record, request: &Opening) -> Result<Self, Failure> {
        let stream = UnixStream::connect(&record.socket);
        Self::greet(stream.map_err(|error| Failure::Unreachable(record.name().clone(), error))?, request)
    }

    fn greet(mut stream: UnixStream, request: &Opening) -> Result<Self, Failure> {
        let hello = encode(&Hello { protocol: PROTOCOL, version: VERSION.into(), request });
        // macOS refuses any socket option once the other end has closed, which a host does as soon as it has replied.
        let _ = stream.set_write_timeout(Some(Duration::from_secs(10)));
        stream.write_all(&hello).map_err(|_| Failure::Silent)?;
        let _ = stream.set_write_timeout(None);
        Ok(Self { stream, frames: Frames::default() })
    }

    /// Waits for the next message, for ever if `patience` is `None`. A refusal is an error.
    pub fn reply(&mut self, patience: Option<Duration>) -> Result<Reply, Failure> {
        // macOS refuses this once the other end has closed, and its reply may be waiting.
        let _ = self.stream.set_read_timeout(patience);
        let reply = match self.frames.read_from(&self.stream, &mut [0; 8192]) {
            Ok(Some(Frame::Message(payload))) => decode(payload).map_err(|_| Failure::Unexpected),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(Failure::Silent),
            _ => Err(Failure::Gone),
        };
        let _ = self.stream.set_read_timeout(None);
        reply.and_then(accepted)
    }
}

pub(crate) fn accepted(reply: Reply) -> Result<Reply, Failure> {
    if let Reply::Refused { reason, code } = reply { Err(Failure::Refused { reason, code }) } else { Ok(reply) }
}

/// Waits until the host at `socket`, if there is one, has read all that is new and tried to save its record: it answers
/// no sooner. False if it is stuck.
pub(crate) fn catches_up(socket: &Path) -> bool {
    let Ok(stream) = UnixStream::connect(socket) else { return true };
    let Ok(mut connection) = Connection::greet(stream, &Opening::NextTimer) else { return true };
    debug!(?socket, "waiting for a host");
    !matches!(connection.reply(Some(Duration::from_secs(10))), Err(Failure::Silent))
}

/// Makes a request whose answer is a sentence.
pub fn ask(record: &Record, request: Request) -> Result<String, Failure> {
    sentence(record, &Opening::Request(request))
}

pub(crate) fn sentence(record: &Record, opening: &Opening) -> Result<String, Failure> {
    let reply = Connection::open(record, opening)?.reply(Some(PATIENCE))?;
    if let Reply::Done(sentence) = reply { Ok(sentence) } else { Err(Failure::Unexpected) }
}

/// Where a task comes from.
#[derive(Clone, Copy)]
pub enum Source {
    Caller,
    /// The user has typed it into the agent that has this process id.
    Agent(u32),
    Overview,
}

/// Gives the new task's id, and a sentence.
pub fn queue(record: &Record, task: Task, source: Source) -> Result<(TaskId, String)> {
    // A session takes no message much longer than the longest text.
    let task = task.validated()?;
    if !record.live {
        return Err(Refusal::Exited(record.name().clone()).into());
    }
    let opening = match source {
        Source::Caller => Opening::Request(Request::Queue(task)),
        Source::Agent(pid) => Opening::Later { pid, task },
        Source::Overview => Opening::Typed(task),
    };
    match Connection::open(record, &opening)?.reply(Some(PATIENCE))? {
        Reply::Queued { id, sentence } => Ok((id, sentence)),
        _ => Err(Failure::Unexpected.into()),
    }
}

/// Makes an outside call. `connected` is shown the connection before the wait begins.
pub fn call(record: &Record, call: Call, connected: impl FnOnce(&Connection)) -> Result<Answer> {
    call.verb.text().map(neutralise).transpose()?;
    if !record.live {
        let (state, reason) = record.session.shown(false);
        let exit_code = record.session.exit.and_then(|exit| exit.code).map(i32::from);
        return Ok(Answer { exit_code, reason, sent: call.verb.text().map(|_| false), ..Answer::new(state) });
    }
    let patience = call.timeout.0.unsigned_abs() + Duration::from_secs(5);
    let mut connection = Connection::open(record, &Opening::Request(Request::Call(call)))?;
    connected(&connection);
    if let Reply::Answer(answer) = connection.reply(Some(patience))? {
        Ok(answer)
    } else {
        Err(Failure::Unexpected.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_read_though_its_host_has_closed_at_once() {
        // Only macOS refuses an option on a closed socket, and the close has to come between two of the caller's steps.
        for _ in 0..200 {
            let (ours, mut theirs) = UnixStream::pair().unwrap();
            let host = std::thread::spawn(move || {
                assert!(Frames::default().read_from(&theirs, &mut [0; 256]).unwrap().is_some());
                theirs.write_all(&encode(&Reply::Done("done".into()))).unwrap();
            });
            let mut connection = Connection::greet(ours, &Opening::NextTimer).unwrap();
            host.join().unwrap();
            assert!(matches!(connection.reply(Some(Duration::from_secs(10))), Ok(Reply::Done(_))));
        }
    }
}
