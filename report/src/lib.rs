//! The morning's report: what needs the user, what was done, and what time was lost. Internal to unpark.
//!
//! `past` reads the history, `changes` asks git, `needs` picks what is for the user, and `report` puts that together.

mod changes;
mod needs;
pub mod page;
mod past;
mod reopen;
mod report;
mod session;
mod tasks;

pub use changes::{Changes, Commit, Lines};
pub use needs::{Need, NeedKind, present_need};
pub use reopen::way_back;
pub use report::{Report, last_evening};
pub use session::SessionReport;
pub use tasks::{TaskLine, title};
