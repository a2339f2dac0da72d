//! What stopped, who resumed it and how much time was lost, from transcripts alone. Internal to unpark.
//!
//! `files` finds the transcripts, `scan` reads each around its stops, `timeline` works out what followed a stop, and
//! `survey` puts that together across files. Holds come from its caller. It names no agent.

mod compressed;
mod files;
mod hold;
mod lines;
pub mod page;
mod row;
mod scan;
mod summary;
mod survey;
mod timeline;

pub use files::{Files, Trouble, Unread, is_named_as_transcript};
pub use hold::HoldRow;
pub use row::{Outcome, Resumer, Row};
pub use summary::{Summary, Tally, length};
pub use survey::{Project, Report, Survey};
