//! Drives the workbench with no terminal, so that a test can wait until it is idle and look at any size.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::path::Path;

use crossterm::event::{Event, KeyCode, KeyEvent};
use gristmill::tui::Workbench;
use gristmill::tui::keys::Key;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use tokio::runtime::Runtime;

pub struct Headless {
    workbench: Workbench,
    runtime: Runtime,
}

impl Headless {
    pub fn open(root: &Path) -> Self {
        let runtime = Runtime::new().unwrap();
        let workbench = runtime.block_on(async { Workbench::new(root, None) }).unwrap();
        let mut headless = Self { workbench, runtime };
        headless.runtime.block_on(headless.workbench.settle());
        headless
    }

    /// Presses keys, named as in the settings and separated by spaces, and waits until each has had its effect.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        let keys = keys.split_whitespace().map(|name| Key::named(name).unwrap());
        keys.for_each(|key| self.input(Event::Key(KeyEvent::new(key.code, key.modifiers))));
        self
    }

    /// As [`Self::press`], where every key arrives before any job has ended.
    pub fn press_at_once(&mut self, keys: &str) -> &mut Self {
        let keys = keys.split_whitespace().map(|name| Key::named(name).unwrap());
        self.runtime.block_on(async {
            keys.for_each(|key| self.workbench.input(Event::Key(KeyEvent::new(key.code, key.modifiers))));
            self.workbench.settle().await;
        });
        self
    }

    pub fn write(&mut self, text: &str) -> &mut Self {
        text.chars().for_each(|character| self.input(Event::Key(KeyCode::Char(character).into())));
        self
    }

    pub fn input(&mut self, event: Event) {
        self.runtime.block_on(async {
            self.workbench.input(event);
            self.workbench.settle().await;
        });
    }

    pub fn screen(&mut self, columns: u16, rows: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
        terminal.draw(|frame| self.workbench.draw(frame)).unwrap();
        let lines = terminal.backend().buffer().content.chunks(usize::from(columns.max(1)));
        let text = |cells: &[ratatui::buffer::Cell]| cells.iter().map(|cell| cell.symbol()).collect::<String>();
        lines.map(|cells| format!("{}\n", text(cells).trim_end())).collect()
    }

    /// The screen at 80×24 and at 160×48, for a snapshot. On the way it is drawn at sizes that must not panic.
    pub fn pictures(&mut self) -> String {
        let pictures = format!("{}\n{}", self.screen(80, 24), self.screen(160, 48));
        for (columns, rows) in [(0, 0), (1, 1), (29, 7), (30, 8), (31, 50), (110, 8), (400, 9)] {
            self.screen(columns, rows);
        }
        self.screen(160, 48);
        pictures
    }
}
