//! The size of a terminal.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
    pub pixels: (u16, u16),
}

impl Default for Size {
    fn default() -> Self {
        Self { rows: 40, columns: 120, pixels: (0, 0) }
    }
}

impl Size {
    /// The size of the terminal on standard input, if there is one that has a size.
    pub fn current() -> Option<Self> {
        let size =
            rustix::termios::tcgetwinsize(std::io::stdin()).ok().filter(|size| size.ws_row > 0 && size.ws_col > 0)?;
        Some(Self { rows: size.ws_row, columns: size.ws_col, pixels: (size.ws_xpixel, size.ws_ypixel) })
    }
}
