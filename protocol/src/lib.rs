//! What unpark's processes say to each other, and the one status that every view shows. Internal to unpark.

mod frames;
mod link;
mod messages;
mod status;
mod turns;

pub use frames::{Frame, Frames, decode, encode};
pub use link::{BadBridge, LINK, MAX_LINE, ToBridge, read_handshake, read_report};
pub use messages::{BadHello, FromWindow, Hello, Opening, PROTOCOL, Reply, VERSION, read_hello};
pub use status::{Pane, SessionStatus, TaskStatus};
pub use turns::{ConversationId, Prompter, RequestError, TurnReport, read_turn_report};
