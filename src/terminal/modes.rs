//! The modes that escape sequences switch, and that stay as they are until they are switched back.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::escapes::ESCAPE;

static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x-u) \x1b (?:
          \[ (?<private>\?)? (?<numbers>[0-9;]+) (?<to>[hl])
        | (?<keypad>[=>])
        | \[ (?<keyboard> >[0-9]*u | <[0-9]*u | >4(?:;[0-9]*)?m )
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
}

impl Mode {
    fn numbered(number: &[u8], is_private: bool) -> Option<Self> {
        if !is_private {
            return (number == b"4").then_some(Self::Insert);
        }
        Some(match number {
            b"1" => Self::CursorKeys,
            b"5" => Self::ReverseVideo,
            b"7" => Self::NoWrapping,
            b"25" => Self::HiddenCursor,
            b"47" | b"1047" | b"1049" => Self::AlternateScreen,
            b"9" | b"1000" | b"1001" | b"1002" | b"1003" => Self::Mouse,
            b"1004" => Self::Focus,
            b"2004" => Self::BracketedPaste,
            _ => return None,
        })
    }

    /// Whether it is brought on by switching its number off.
    fn is_inverted(self) -> bool {
        matches!(self, Self::HiddenCursor | Self::NoWrapping)
    }

    /// Whether a line editor may have it on while it waits at a prompt, with no sign of that to the tester.
    fn is_for_editing(self) -> bool {
        !matches!(self, Self::HiddenCursor | Self::AlternateScreen | Self::Mouse | Self::ReverseVideo)
    }

    fn words(self) -> &'static str {
        match self {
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
            Self::ExtendedKeys => "keys are reported in an extended form",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Modes(BTreeSet<Mode>);

impl Modes {
    pub fn follow(&mut self, output: &[u8]) {
        if output.find_byte(ESCAPE).is_none() {
            return;
        }
        for switch in SWITCH.captures_iter(output) {
            if let Some(numbers) = switch.name("numbers") {
                let is_private = switch.name("private").is_some();
                for mode in numbers.as_bytes().split_str(";").filter_map(|number| Mode::numbered(number, is_private)) {
                    self.set(mode, (&switch["to"] == b"h") != mode.is_inverted());
                }
            } else if let Some(keypad) = switch.name("keypad") {
                self.set(Mode::Keypad, keypad.as_bytes() == b"=");
            } else if let Some(keyboard) = switch.name("keyboard") {
                let is_off = matches!(keyboard.as_bytes(), [b'<', ..] | b">u" | b">0u" | b">4m" | b">4;m" | b">4;0m");
                self.set(Mode::ExtendedKeys, !is_off);
            } else {
                self.0.clear();
            }
        }
    }

    fn set(&mut self, mode: Mode, is_on: bool) {
        if is_on {
            self.0.insert(mode);
        } else {
            self.0.remove(&mode);
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.0.iter().map(|mode| mode.words().to_owned()).collect()
    }

    pub fn seen_at_prompt(&self) -> Vec<String> {
        self.0.iter().filter(|mode| !mode.is_for_editing()).map(|mode| mode.words().to_owned()).collect()
    }
}
