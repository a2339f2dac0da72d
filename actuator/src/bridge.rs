//! `unpark bridge`: the child through which a bridge reaches its session. It only passes lines on.

use std::io::{self, BufRead, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use unpark_protocol::{MAX_LINE, Opening, read_handshake};
use unpark_store::Store;

use crate::client::Connection;
use crate::{adopt, footprint};

/// The hidden command.
pub const BRIDGE: &str = "bridge";

/// Ends when the session closes the link.
pub fn main() -> io::Result<()> {
    let connect = |record: &_, pid| {
        let mut connection = Connection::open(record, &Opening::Bridge { pid })?;
        connection.reply(Some(Duration::from_secs(10))).map(|_| connection)
    };
    // Only the parent will do: a `claude -p` that an agent runs as a tool must not speak for that agent.
    let Some(connection) = Store::locate().ok().and_then(|store| adopt::call_for_parent(&store, 1, connect)) else {
        return Ok(());
    };
    let to_session = connection.stream.try_clone()?;
    std::thread::spawn(move || pass_on(to_session));
    let (mut from_session, mut buffer) = (connection.frames.unread().chain(&connection.stream), [0; 8192]);
    loop {
        let length = from_session.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        io::stdout().write_all(&buffer[..length])?;
        // A session says little, and any line may be its last for hours.
        if buffer[..length].ends_with(b"\n") {
            footprint::release_code();
        }
    }
}

/// The end of the input ends the link, unless the bridge has said that its handshake is all that it can send.
fn pass_on(mut session: UnixStream) -> io::Result<()> {
    let (mut input, mut hello) = (io::stdin().lock(), Vec::new());
    input.by_ref().take(MAX_LINE as u64).read_until(b'\n', &mut hello)?;
    session.write_all(&hello)?;
    io::copy(&mut input, &mut session)?;
    if read_handshake(&hello).is_ok_and(|can| !can.report) { Ok(()) } else { session.shutdown(Shutdown::Write) }
}
