//! The input box and its stash.

use std::mem;

use crate::log::Harm;

#[derive(Default)]
pub struct Editor {
    pub text: String,
    stash: Option<String>,
    last_sent: String,
    /// Vim's normal mode, in which letters are commands and only a paste inserts text.
    pub commanding: bool,
}

impl Editor {
    pub fn type_in(&mut self, text: &str) {
        if self.commanding {
            let Some((_, inserted)) = text.split_once('i') else { return };
            self.commanding = false;
            self.text.push_str(inserted);
        } else {
            self.text.push_str(text);
        }
    }

    pub fn recall(&mut self) {
        self.text.clone_from(&self.last_sent);
    }

    /// Ctrl+S: puts a draft away, or brings one back to an empty box. Blanks are no draft.
    pub fn toggle_stash(&mut self) -> Option<Harm> {
        if self.text.trim().is_empty() {
            if let Some(stash) = self.stash.take() {
                self.text = stash;
            }
            return None;
        }
        self.stash.replace(mem::take(&mut self.text)).map(|_| Harm::StashOverwritten)
    }

    /// Enter: empties the box, whereupon a stash returns unless it is a shell command.
    pub fn submit(&mut self) -> Option<String> {
        if self.text.trim().is_empty() {
            return None;
        }
        let returning = self.stash.take_if(|stash| !stash.starts_with('!')).unwrap_or_default();
        self.last_sent = mem::replace(&mut self.text, returning);
        Some(self.last_sent.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent_over_a_stashed(draft: &str) -> Editor {
        let mut editor = Editor::default();
        editor.type_in(draft);
        assert_eq!(editor.toggle_stash(), None);
        editor.type_in("go");
        editor.submit();
        editor
    }

    #[test]
    fn a_plain_draft_returns_after_the_next_prompt() {
        assert_eq!(sent_over_a_stashed("draft").text, "draft");
    }

    #[test]
    fn a_shell_draft_returns_only_on_ctrl_s() {
        let mut editor = sent_over_a_stashed("!ls");
        assert_eq!(editor.text, "");
        editor.toggle_stash();
        assert_eq!(editor.text, "!ls");
    }

    #[test]
    fn blanks_are_not_stashed() {
        assert_eq!(sent_over_a_stashed("  ").last_sent, "  go");
    }

    #[test]
    fn a_second_stash_loses_the_first() {
        let mut editor = sent_over_a_stashed("!ls");
        editor.type_in("another");
        assert_eq!(editor.toggle_stash(), Some(Harm::StashOverwritten));
    }
}
