//! The modes that escape sequences switch, and that stay as they are until they are switched back.
//!
//! A mode that has no name here is followed by its number, so a switch that is left out of the text still counts.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::CursorKeys;
use super::escapes::{ESCAPE, parameters};

static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x-u) \x1b (?:
          \[ (?<private>\?)? (?<numbers>[0-9;]+) (?<to>[hl])
        | (?<keypad>[=>])
        | \[ (?<keyboard>[<=>]) (?<flags>[0-9;]*) u
        | \[ > (?<modifiers>[0-9;]*) m
        | (?<reset>c) )";
    Regex::new(source).expect("a valid regex")
});

/// A way in which a terminal can depart from how it started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    HiddenCursor,
    AlternateScreen,
    Mouse,
    Focus,
    NoWrapping,
    ReverseVideo,
    Insert,
    BracketedPaste,
    CursorKeys,
    Keypad,
    ExtendedKeys,
    /// One of xterm's options for keys with modifiers.
    KeyModifiers(u32),
    SynchronisedOutput,
    Private(u32),
    Standard(u32),
}

/// The option of [`Mode::KeyModifiers`] that has ordinary keys reported in an extended form.
const OTHER_KEYS: u32 = 4;

impl Mode {
    fn numbered(number: u32, is_private: bool) -> Option<Self> {
        if !is_private {
            return Some(if number == 4 { Self::Insert } else { Self::Standard(number) });
        }
        Some(match number {
            1 => Self::CursorKeys,
            5 => Self::ReverseVideo,
            7 => Self::NoWrapping,
            25 => Self::HiddenCursor,
            47 | 1047 | 1049 => Self::AlternateScreen,
            9 | 1000..=1003 => Self::Mouse,
            1004 => Self::Focus,
            2004 => Self::BracketedPaste,
            2026 => Self::SynchronisedOutput,
            // The meta key. An xterm starts with it on, and readline leaves it on or off, according to its version.
            1034 => return None,
            // This saves and restores the cursor, and switches nothing.
            1048 => return None,
            _ => Self::Private(number),
        })
    }

    /// Whether it is brought on by switching its number off.
    fn is_inverted(self) -> bool {
        matches!(self, Self::HiddenCursor | Self::NoWrapping)
    }

    /// Whether a line editor may have it on while it waits at a prompt, with no sign of that to the tester.
    fn is_for_editing(self) -> bool {
        !matches!(
            self,
            Self::HiddenCursor | Self::AlternateScreen | Self::Mouse | Self::ReverseVideo | Self::SynchronisedOutput
        )
    }

    fn words(self) -> String {
        let words = match self {
            Self::HiddenCursor => "the cursor is hidden",
            Self::AlternateScreen => "the alternate screen is on",
            Self::Mouse => "the mouse is reported",
            Self::Focus => "the focus is reported",
            Self::NoWrapping => "lines do not wrap",
            Self::ReverseVideo => "the screen is in reverse video",
            Self::Insert => "insert mode is on",
            Self::BracketedPaste => "bracketed paste is on",
            Self::CursorKeys => "the cursor keys are in application mode",
            Self::Keypad => "the keypad is in application mode",
            Self::ExtendedKeys | Self::KeyModifiers(OTHER_KEYS) => "keys are reported in an extended form",
            Self::SynchronisedOutput => "synchronised output is on, which holds the screen still",
            Self::KeyModifiers(option) => return format!("key modifier option {option} is set"),
            Self::Private(number) => return format!("mode ?{number} is on"),
            Self::Standard(number) => return format!("mode {number} is on"),
        };
        words.to_owned()
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Modes {
    on: BTreeSet<Mode>,
    /// Those of kitty's keyboard protocol, which keeps earlier ones on a stack.
    key_flags: u32,
    earlier_key_flags: Vec<u32>,
}

impl Modes {
    pub fn follow(&mut self, output: &[u8]) {
        if output.find_byte(ESCAPE).is_none() {
            return;
        }
        for switch in SWITCH.captures_iter(output) {
            if let Some(numbers) = switch.name("numbers") {
                let is_private = switch.name("private").is_some();
                let numbers = parameters(numbers.as_bytes()).flatten();
                for mode in numbers.filter_map(|number| Mode::numbered(number, is_private)) {
                    self.set(mode, (&switch["to"] == b"h") != mode.is_inverted());
                }
            } else if let Some(keypad) = switch.name("keypad") {
                self.set(Mode::Keypad, keypad.as_bytes() == b"=");
            } else if let Some(keyboard) = switch.name("keyboard") {
                self.follow_key_flags(keyboard.as_bytes(), &switch["flags"]);
            } else if let Some(modifiers) = switch.name("modifiers") {
                self.follow_key_modifiers(modifiers.as_bytes());
            } else {
                *self = Self::default();
            }
        }
    }

    fn follow_key_flags(&mut self, action: &[u8], numbers: &[u8]) {
        /// Terminals, too, forget the oldest.
        const DEEPEST: usize = 16;
        let mut numbers = parameters(numbers);
        let first = numbers.next().flatten();
        let flags = first.unwrap_or(0);
        match action {
            b">" => {
                if self.earlier_key_flags.len() == DEEPEST {
                    self.earlier_key_flags.remove(0);
                }
                self.earlier_key_flags.push(self.key_flags);
                self.key_flags = flags;
            }
            b"<" => {
                let popped = first.unwrap_or(1) as usize;
                for _ in 0..popped.clamp(1, DEEPEST + 1) {
                    self.key_flags = self.earlier_key_flags.pop().unwrap_or(0);
                }
            }
            _ => match numbers.next().flatten() {
                Some(2) => self.key_flags |= flags,
                Some(3) => self.key_flags &= !flags,
                _ => self.key_flags = flags,
            },
        }
        self.set(Mode::ExtendedKeys, self.key_flags != 0);
    }

    fn follow_key_modifiers(&mut self, numbers: &[u8]) {
        let mut numbers = parameters(numbers);
        let Some(option) = numbers.next().flatten() else {
            self.on.retain(|mode| !matches!(mode, Mode::KeyModifiers(_)));
            return;
        };
        let value = numbers.next().flatten().unwrap_or(0);
        self.set(Mode::KeyModifiers(option), value != 0);
    }

    fn set(&mut self, mode: Mode, is_on: bool) {
        if is_on {
            self.on.insert(mode);
        } else {
            self.on.remove(&mode);
        }
    }

    pub fn cursor_keys(&self) -> CursorKeys {
        if self.on.contains(&Mode::CursorKeys) { CursorKeys::Application } else { CursorKeys::Normal }
    }

    pub fn all(&self) -> Vec<String> {
        let mut words: Vec<_> = self.on.iter().map(|mode| mode.words()).collect();
        words.dedup();
        words
    }

    pub fn seen_at_prompt(&self) -> Vec<String> {
        self.on.iter().filter(|mode| !mode.is_for_editing()).map(|mode| mode.words()).collect()
    }
}
