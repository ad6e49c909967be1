//! What a server prints. It goes to a terminal, so that it is written line by line.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use regex::bytes::Regex;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::pty::Pty;
use super::shell::last_lines_of;
use crate::model::{Secrets, limits};

#[derive(Default)]
struct Unread {
    text: Vec<u8>,
    /// Whether it is to be compared, so that none may be lost. Otherwise only its end is kept.
    counts: bool,
}

impl Unread {
    fn keep_within_bounds(&mut self) {
        if self.counts {
            // One byte more shows that the limit was passed.
            self.text.truncate(limits::GRAIN_OUTPUT + 1);
        } else if self.text.len() > 2 * limits::SERVER_LOG {
            self.text.drain(..self.text.len() - limits::SERVER_LOG);
        }
    }
}

struct Shared {
    pty: Pty,
    unread: Mutex<Unread>,
    grew: Notify,
}

pub(super) struct ServerLog {
    shared: Arc<Shared>,
    _reader: AbortOnDropHandle<()>,
}

impl ServerLog {
    /// Starts to read `pty`, at once if a line of it `is_awaited`.
    pub fn read(pty: Pty, is_awaited: bool) -> Self {
        let shared = Arc::new(Shared { pty, unread: Mutex::default(), grew: Notify::new() });
        let reader = tokio::spawn(keep_reading(Arc::clone(&shared), is_awaited));
        Self { shared, _reader: AbortOnDropHandle::new(reader) }
    }

    pub fn holds(&self, pattern: &Regex) -> bool {
        pattern.is_match(&self.shared.unread.lock().text)
    }

    pub async fn grew(&self) {
        self.shared.grew.notified().await;
    }

    /// `what`, followed by the last lines so far.
    pub fn after(&self, what: &str, secrets: &Secrets) -> String {
        format!("{what}\n{}", last_lines_of(&secrets.hide(self.read_all().text.as_slice()), 10)).trim_end().to_owned()
    }

    /// What it logged as it started. From now on all of it is kept.
    pub fn take_start(&mut self) -> Vec<u8> {
        let start = self.take();
        self.shared.unread.lock().counts = true;
        start
    }

    /// From now on only the end is kept.
    pub fn expect_chatter(&mut self) {
        self.shared.unread.lock().counts = false;
    }

    /// What it has logged since the last time.
    pub fn take(&mut self) -> Vec<u8> {
        let mut unread = self.read_all();
        let dropped = if unread.counts { 0 } else { unread.text.len().saturating_sub(limits::SERVER_LOG) };
        unread.text.drain(..dropped);
        let mut text = std::mem::take(&mut unread.text);
        text.shrink_to_fit();
        text
    }

    fn read_all(&self) -> parking_lot::MutexGuard<'_, Unread> {
        /// More than a terminal can hold.
        const MOST_READS: usize = 64;
        let mut unread = self.shared.unread.lock();
        for _ in 0..MOST_READS {
            if !self.shared.pty.read_now(&mut unread.text).is_ok_and(|length| length > 0) {
                break;
            }
        }
        unread
    }
}

/// Keeps the terminal from filling up. Being woken for each line costs more than the line, and most sessions are over
/// in milliseconds, so this begins late unless a line `is_awaited`.
async fn keep_reading(shared: Arc<Shared>, is_awaited: bool) {
    if !is_awaited {
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
    let read = |pty: &Pty| {
        let mut unread = shared.unread.lock();
        let length = pty.read_now(&mut unread.text);
        unread.keep_within_bounds();
        length
    };
    while std::future::poll_fn(|context| shared.pty.poll_output(context, read)).await.is_ok() {
        shared.grew.notify_one();
    }
}
