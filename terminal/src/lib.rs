//! Terminals: the PTY, what comes in, and what goes out. It knows no agent and no policy. Internal to unpark.

pub mod exit_code;
mod input;
pub mod job;
mod modes;
mod output;
mod pty;
pub mod reactor;
mod screen;
mod size;

pub use input::{InputReader, Pressed};
pub use modes::Modes;
pub use output::{Piece, Scanner, printable};
pub use pty::{Change, Pty};
pub use screen::Screen;
pub use size::Size;
