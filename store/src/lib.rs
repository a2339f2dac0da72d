//! Everything that unpark keeps on disk, and its formats. Internal to unpark.

mod claims;
mod folder;
mod history;
mod journal;
mod lock;
mod record;
mod tasks;
mod usage;

pub use folder::{NoHome, Store, append_to, digest};
pub use history::{About, HistoryDay, HistoryEntry, HistoryWriter};
pub use journal::{JournalEntry, PastHold};
pub use lock::SessionLock;
pub use record::{Recipe, Record, RecordError};
pub use tasks::{TaskFile, UnreadableTask};
pub use usage::{Account, UsageLock};
