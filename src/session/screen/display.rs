//! What a full-screen program has drawn: its output, taken in within the limits and shown to the emulator.

use std::io;
use std::time::Duration;

use tokio::time::Instant;

use crate::session::pty::Pty;
use crate::session::state::{Flood, SessionState};
use crate::terminal::{Emulator, Screen, Size};

/// The live window is not drawn more often.
const BETWEEN_LIVE_SCREENS: Duration = Duration::from_millis(30);

pub(super) enum DisplayError {
    Flood,
    Io(io::Error),
}

impl From<io::Error> for DisplayError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) struct Display {
    pub pty: Pty,
    pub emulator: Emulator,
    unshown: Vec<u8>,
    /// Whether the latest output held a question, whose answer wakes the program.
    pub has_just_answered: bool,
    /// The screen as it was before a synchronized update that has not ended.
    before_update: Option<Screen>,
    /// The screen when it was last looked at, and whether there has been output since.
    seen: Screen,
    has_news: bool,
    changed_at: Instant,
    last_output: Instant,
    is_live_stale: bool,
    live_shown_at: Instant,
}

impl Display {
    pub fn new(pty: Pty, size: Size) -> Self {
        let emulator = Emulator::new(size);
        Self {
            pty,
            seen: emulator.screen(),
            emulator,
            unshown: Vec::new(),
            has_just_answered: false,
            before_update: None,
            has_news: false,
            changed_at: Instant::now(),
            last_output: Instant::now(),
            is_live_stale: false,
            live_shown_at: Instant::now(),
        }
    }

    /// Waits for output, which [`Self::take_in`] then shows. It is safe to give up waiting.
    pub async fn await_output(&mut self) -> io::Result<()> {
        std::future::poll_fn(|context| self.pty.poll_output(context, |pty| pty.read_now(&mut self.unshown))).await?;
        Ok(())
    }

    /// Shows all that the terminal holds, and answers its questions. False if there was nothing.
    pub fn take_in(&mut self, state: &mut SessionState) -> Result<bool, DisplayError> {
        /// More than a terminal can hold. Anything further comes from a program that goes on drawing.
        const MOST_BYTES: usize = 128 << 10;
        while self.unshown.len() < MOST_BYTES && self.pty.read_now(&mut self.unshown)? > 0 {}
        let has_output = !self.unshown.is_empty();
        self.has_just_answered = false;
        if has_output {
            state.allowance.spend(self.unshown.len()).map_err(|Flood| DisplayError::Flood)?;
            self.before_update = self.emulator.show_updates(&self.unshown).or(self.before_update.take());
            self.before_update.take_if(|_| !self.emulator.is_in_update());
            self.unshown.clear();
            self.last_output = Instant::now();
            self.has_news = true;
            self.is_live_stale = true;
            let answers = self.emulator.take_answers();
            self.has_just_answered = !answers.is_empty();
            if self.has_just_answered {
                self.pty.write_now(&answers)?;
            }
        }
        if self.is_live_stale && self.live_shown_at.elapsed() >= BETWEEN_LIVE_SCREENS {
            self.show_live(state);
        }
        Ok(has_output)
    }

    fn show_live(&mut self, state: &SessionState) {
        if let Some(live) = state.live {
            live.show_screen(self.screen());
        }
        self.is_live_stale = false;
        self.live_shown_at = Instant::now();
    }

    pub fn resize(&mut self, size: Size) -> io::Result<()> {
        self.emulator.resize(size);
        self.before_update = None;
        self.has_news = true;
        self.pty.resize(size)
    }

    /// What a person would see now, to whom an update shows only once it has ended.
    pub fn screen(&mut self) -> &Screen {
        if std::mem::take(&mut self.has_news) {
            let screen = self.before_update.clone().unwrap_or_else(|| self.emulator.screen());
            if screen != self.seen {
                self.seen = screen;
                self.changed_at = Instant::now();
            }
        }
        &self.seen
    }

    /// Whether [`Self::screen`] is in the middle of an update.
    pub fn is_half_drawn(&self) -> bool {
        self.emulator.is_in_update() && self.before_update.is_none()
    }

    /// Whether there has been output in the last moments.
    pub fn is_drawing(&self) -> bool {
        self.last_output.elapsed() < Duration::from_millis(200)
    }

    /// Shows an update that the program has left unfinished, as a terminal does after a while.
    pub fn give_up_update(&mut self) {
        self.has_news |= self.before_update.take().is_some();
    }

    pub fn changed_at(&mut self) -> Instant {
        self.screen();
        self.changed_at
    }

    /// The bell and the clipboard belong to the screen that was taken after them, and not to later ones.
    pub fn forget_events(&mut self) {
        self.emulator.forget_events();
        self.has_news = true;
    }

    /// What the next program on this terminal would find, in words.
    pub fn state_left(&self) -> Vec<String> {
        let mut state = self.emulator.modes();
        state.extend(self.pty.changed_settings());
        state.into_iter().map(|words| format!("left on the terminal: {words}")).collect()
    }
}
