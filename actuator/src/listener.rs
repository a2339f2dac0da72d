//! The listening end of a session's socket. Each connection has a task, which hands its request to the session.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use unpark_policy::{CheckResult, Fault};
use unpark_protocol::{BadHello, Frames, Opening, Pane, Reply, encode, read_hello};
use unpark_terminal::Size;

use crate::link::{self, LinkEvent};

/// For a caller to say what it wants, and to take its answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// macOS allows 256 descriptors, and there the file watches take some of them.
const MAX_CALLERS: usize = if cfg!(target_os = "macos") { 150 } else { 200 };

pub enum Incoming {
    Call(Opening, Caller),
    Window(Attaching),
    Link(LinkEvent),
    /// A command that was to deliver a text has ended.
    Ran(u32, Option<Fault>),
    Prepared(Option<Fault>),
    Checked(u32, CheckResult),
    Power {
        on_mains: bool,
    },
    /// A file has changed, a timer is due, or some caller has gone without its answer.
    Look,
}

pub struct Attaching {
    pub stream: UnixStream,
    pub frames: Frames,
    pub size: Size,
    pub pane: Option<Pane>,
}

impl Attaching {
    /// For a session that has no terminal to give it.
    pub fn refuse(self, reason: impl ToString) {
        // A message this short fits in a new socket's buffer.
        let _ = rustix::io::write(&self.stream, &encode(&Reply::refused(reason.to_string())));
    }
}

/// Someone who waits for one reply.
pub struct Caller {
    pub reply: oneshot::Sender<Reply>,
    pub pid: Option<u32>,
}

impl Caller {
    pub fn answer(self, reply: Reply) {
        // One that has gone needs none.
        let _ = self.reply.send(reply);
    }

    pub fn is_gone(&self) -> bool {
        self.reply.is_closed()
    }
}

pub struct Listener {
    path: PathBuf,
    listener: UnixListener,
    tasks: JoinSet<Option<()>>,
    sender: mpsc::UnboundedSender<Incoming>,
    receiver: mpsc::UnboundedReceiver<Incoming>,
}

impl Listener {
    pub fn listen(path: PathBuf) -> io::Result<Self> {
        // The name is this process's id, so a file there is left over from a dead one.
        let _ = std::fs::remove_file(&path);
        let (sender, receiver) = mpsc::unbounded_channel();
        Ok(Self { listener: UnixListener::bind(&path)?, path, tasks: JoinSet::new(), sender, receiver })
    }

    pub fn sender(&self) -> mpsc::UnboundedSender<Incoming> {
        self.sender.clone()
    }

    pub async fn next(&mut self) -> Incoming {
        loop {
            tokio::select! {
                Some(incoming) = self.receiver.recv() => return incoming,
                Some(_) = self.tasks.join_next() => {}
                Ok((stream, _)) = self.listener.accept(), if self.tasks.len() < MAX_CALLERS => {
                    if stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
                        self.tasks.spawn(serve(stream, self.sender.clone()));
                    }
                }
            }
        }
    }

    /// Lets the replies that have been given go out.
    pub async fn close(&mut self) {
        let _ = std::fs::remove_file(&self.path);
        self.receiver.close();
        while self.receiver.try_recv().is_ok() {}
        let _ = timeout(Duration::from_millis(500), async { while self.tasks.join_next().await.is_some() {} }).await;
    }
}

async fn serve(mut stream: UnixStream, session: mpsc::UnboundedSender<Incoming>) -> Option<()> {
    let (mut frames, mut is_bridge) = (Frames::default(), false);
    let reply = match timeout(PATIENCE, read_request(&mut stream, &mut frames)).await.ok()? {
        Err(error) => Reply::refused(error.to_string()),
        Ok(Opening::Attach { size, pane }) => {
            return session.send(Incoming::Window(Attaching { stream, frames, size, pane })).ok();
        }
        Ok(request) => {
            drop(frames);
            is_bridge = matches!(request, Opening::Bridge { .. });
            let (caller, reply) = oneshot::channel();
            let pid = stream.peer_cred().ok().and_then(|peer| peer.pid()?.try_into().ok());
            session.send(Incoming::Call(request, Caller { reply: caller, pid })).ok()?;
            let reply = tokio::select! {
                reply = reply => Some(reply.ok()?),
                _ = stream.read_u8() => None,
            };
            let Some(reply) = reply else { return session.send(Incoming::Look).ok() };
            reply
        }
    };
    timeout(PATIENCE, stream.write_all(&encode(&reply))).await.ok()?.ok()?;
    if is_bridge && matches!(reply, Reply::Done(_)) {
        link::serve(stream, |event| _ = session.send(Incoming::Link(event))).await;
    }
    Some(())
}

async fn read_request(stream: &mut UnixStream, frames: &mut Frames) -> Result<Opening, BadHello> {
    let mut scratch = vec![0; 4096];
    loop {
        if let Some(frame) = frames.pop()? {
            return read_hello(&frame);
        }
        match stream.read(&mut scratch).await {
            Ok(length @ 1..) => frames.extend(&scratch[..length]),
            _ => return Err(io::Error::other("it was cut short").into()),
        }
    }
}
