//! Everything that unpark keeps on disk, and its formats. Internal to unpark.

mod claims;
mod folder;
mod journal;
mod lock;
mod record;

pub use folder::{NoHome, Store, append_to, digest};
pub use journal::JournalEntry;
pub use lock::SessionLock;
pub use record::{Recipe, Record, RecordError};
