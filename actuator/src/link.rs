//! The session's end of the link to a bridge.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use unpark_policy::{Abilities, Name, Order, ParkLine, Report};
use unpark_protocol::{BadBridge, LINK, MAX_LINE, ToBridge, read_handshake, read_report};
use unpark_store::Record;
use unpark_watcher::when;

/// Far more than a key that is held down makes.
const MAX_LINES_A_SECOND: u32 = 2000;

/// An open link. Dropping it says goodbye.
pub struct Link {
    pub id: LinkId,
    orders: mpsc::UnboundedSender<ToBridge>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LinkId(u64);

pub enum LinkEvent {
    Opened(Link, Abilities),
    Reported(LinkId, Report),
    /// A line for the agent's follower.
    Told(LinkId, Vec<u8>),
    Closed(LinkId, Option<BadBridge>),
}

impl Link {
    pub fn send(&self, order: Order, record: &Record) {
        // A link that has closed is about to be heard of.
        let _ = self.orders.send(match order {
            Order::Ping => ToBridge::Ping,
            Order::Submit { id, text } => ToBridge::Submit {
                id,
                text: text.as_str().into(),
                conversation: record.conversation_id().map(Into::into),
            },
            Order::Silence => ToBridge::Silence,
            Order::Go { id } => ToBridge::Go { id },
            Order::Wait { id, ask_again } => ToBridge::Wait { id, ask_again_ms: ask_again.as_millis() as u64 },
            Order::End { id } => ToBridge::End { id },
            Order::Show(line) => ToBridge::Show { text: line.map(|line| words(&line, record.name())) },
        });
    }
}

/// The client cuts the line at the window's edge, so the way out comes early.
fn words(line: &ParkLine, session: &Name) -> String {
    let until = |at| when::until(at, Timestamp::now());
    let until_if_known = |at: &Option<Timestamp>| at.map(|at| format!(" {}", until(at))).unwrap_or_default();
    match line {
        ParkLine::ResumesAt(at) => format!("parked {} · `unpark cancel {session}` or a prompt cancels", until(*at)),
        ParkLine::Held(cause, at) => {
            format!("held{} {} · a prompt or `unpark resume {session}` goes on", until_if_known(at), cause.purpose())
        }
        ParkLine::Paused => format!("parked, and on hold · `unpark resume {session}` goes on, and a prompt cancels"),
        ParkLine::Delayed(reason) => format!("parked · `unpark cancel {session}` cancels · it is due, but {reason}"),
        ParkLine::ClientRetries(at) => format!("parked{} · Esc cancels the client's own retry", until_if_known(at)),
    }
}

/// Runs a link to its end, and tells the session all that happens on it.
pub async fn serve(mut stream: UnixStream, tell: impl Fn(LinkEvent)) {
    static LINKS: AtomicU64 = AtomicU64::new(0);
    let id = LinkId(LINKS.fetch_add(1, Ordering::Relaxed));
    let ((reader, mut writer), (orders, mut to_write)) = (stream.split(), mpsc::unbounded_channel());
    let write = async {
        writer.write_all(&ToBridge::Welcome { version: LINK, holds: true }.line()).await?;
        while let Some(order) = to_write.recv().await {
            writer.write_all(&ToBridge::line(&order)).await?;
        }
        std::io::Result::Ok(())
    };
    let fault = tokio::select! {
        outcome = listen(reader, Link { id, orders }, &tell) => outcome.err(),
        _ = write => None,
    };
    let _ = stream.try_write(&ToBridge::Bye.line());
    tell(LinkEvent::Closed(id, fault));
}

async fn listen(reader: impl AsyncRead + Unpin, link: Link, tell: impl Fn(LinkEvent)) -> Result<(), BadBridge> {
    let (mut reader, id) = (BufReader::with_capacity(1024, reader), link.id);
    let Some(hello) = next_line(&mut reader).await? else { return Ok(()) };
    let abilities = read_handshake(&hello)?;
    tell(LinkEvent::Opened(link, abilities));
    let (mut since, mut lines) = (Instant::now(), 0);
    while let Some(line) = next_line(&mut reader).await? {
        if since.elapsed() > Duration::from_secs(1) {
            (since, lines) = (Instant::now(), 0);
        }
        lines += 1;
        if lines > MAX_LINES_A_SECOND {
            return Err(BadBridge::Flood);
        }
        tell(match read_report(&line)? {
            Report::Unknown if abilities.turns => LinkEvent::Told(id, line),
            report => LinkEvent::Reported(id, report),
        });
    }
    Ok(())
}

/// `None` at the end of the stream, also in mid-line.
async fn next_line(reader: &mut BufReader<impl AsyncRead + Unpin>) -> Result<Option<Vec<u8>>, BadBridge> {
    let mut line = Vec::new();
    match reader.take(MAX_LINE as u64).read_until(b'\n', &mut line).await {
        Ok(_) if line.ends_with(b"\n") => Ok(Some(line)),
        Ok(MAX_LINE) => Err(BadBridge::Flood),
        _ => Ok(None),
    }
}
