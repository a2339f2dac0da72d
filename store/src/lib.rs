//! Everything that unpark keeps on disk, and its formats. Internal to unpark.

mod claims;
mod folder;
mod journal;
mod lock;
mod record;
mod usage;

pub use folder::{NoHome, Store, append_to, digest};
pub use journal::{JournalEntry, PastHold};
pub use lock::SessionLock;
pub use record::{Recipe, Record, RecordError};
pub use usage::{Account, UsageLock};
