//! What becomes of a command that would open a conversation which a session has open already.

use crate::name::Name;
use crate::quota::priority::Priority;
use crate::saved::Saved;

/// What such a command asks for, beyond the conversation.
#[derive(Clone, Debug, Default)]
pub struct SecondLaunch {
    pub detach: bool,
    pub name: Option<Name>,
    pub allow_prompts: bool,
    pub priority: Option<Priority>,
    pub has_prompt: bool,
    /// The agent's options that the running process was not started with.
    pub new_options: Vec<String>,
    /// One of them restricts the agent, and the user would work on in the belief that it does.
    pub restricts: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Joining {
    /// Attach to the session, and say that these options have no effect.
    Attach { ignored: Vec<String> },
    /// All that was asked for is so already.
    LeaveRunning,
    /// These would be lost, with nobody there to notice or no way to get them back.
    Refuse { unmet: Vec<String> },
}

impl SecondLaunch {
    pub fn join(self, running: &Saved) -> Joining {
        let own = [
            (self.has_prompt, "the prompt"),
            (self.name.is_some_and(|name| name != running.name), "--name"),
            (self.allow_prompts && !running.allow_prompts, "--allow-prompts"),
            (self.priority.is_some_and(|priority| priority != running.priority), "--priority"),
        ];
        let own = own.into_iter().filter(|(is_unmet, _)| *is_unmet).map(|(_, what)| what.to_owned());
        let unmet: Vec<_> = own.chain(self.new_options).collect();
        match self.detach {
            false if !self.has_prompt && !self.restricts => Joining::Attach { ignored: unmet },
            true if unmet.is_empty() => Joining::LeaveRunning,
            _ => Joining::Refuse { unmet },
        }
    }
}
