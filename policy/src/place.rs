//! Where the work was when it stopped. "Continue" must not land on another branch.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::reason::Reason;
use crate::words::Identifier;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub folder: PathBuf,
    pub worktree: Option<PathBuf>,
    /// The branch, or the commit if there is none.
    pub branch: Option<String>,
}

impl Place {
    /// What is no longer as it was. `now` is `None` where the folder is gone.
    pub(crate) fn change(&self, now: Option<&Self>) -> Option<Reason> {
        let Some(now) = now else { return Some(Reason::FolderGone(self.folder.clone())) };
        let branch = |place: &Self| Identifier::new(place.branch.as_deref().unwrap_or("none"));
        let worktree = self.worktree.as_ref()?;
        if now.worktree != self.worktree {
            return Some(Reason::WorktreeGone(worktree.clone()));
        }
        (now.branch != self.branch).then(|| Reason::BranchChanged(branch(self), branch(now)))
    }
}
