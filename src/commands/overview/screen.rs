//! The terminal, which is given back as it was on every way out.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute, style};
use ratatui::{Frame, Terminal};
use unpark_terminal::job;

/// A panic's hook has to know this too.
static IS_DRAWING: AtomicBool = AtomicBool::new(false);

type Canvas = Terminal<CrosstermBackend<BufWriter<Stdout>>>;

/// ratatui's own drop prints its failures, which is a panic once the terminal has hung up.
pub struct Screen(ManuallyDrop<Canvas>);

impl Screen {
    pub fn open() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        let mut screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(BufWriter::new(io::stdout())))?));
        screen.take()?;
        Ok(screen)
    }

    /// Whatever another program has done to the terminal, the next frame is drawn whole.
    pub fn take(&mut self) -> Result<()> {
        terminal::disable_raw_mode().and_then(|()| terminal::enable_raw_mode())?;
        if !IS_DRAWING.swap(true, Ordering::Relaxed) {
            execute!(io::stdout(), EnterAlternateScreen)?;
        }
        // A paste would otherwise be taken for keys.
        execute!(io::stdout(), EnableBracketedPaste, Clear(ClearType::All))?;
        // This blanks the last frame. ratatui's `clear` would ask for the cursor, which not every terminal answers.
        self.0.swap_buffers();
        Ok(())
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> Result<()> {
        Ok(self.0.draw(paint).map(drop)?)
    }

    pub fn give_back(&mut self) {
        restore();
    }

    /// Shows a line under what is there, and has single keys read.
    pub fn prompt(&mut self, line: &str) -> Result<()> {
        terminal::enable_raw_mode()?;
        Ok(execute!(io::stdout(), style::Print(format!("\r\n{line}\r\n")))?)
    }

    pub fn suspend(&mut self) -> Result<()> {
        restore();
        Ok(job::suspend()?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// A terminal that has hung up cannot be restored, and need not be.
fn restore() {
    if IS_DRAWING.swap(false, Ordering::Relaxed) {
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    }
    if !job::is_in_background() {
        let _ = terminal::disable_raw_mode();
    }
}
