//! The keys that a grain can send.

use std::fmt::{self, Display};

use expectrl::ControlCode;
use serde::{Deserialize, Serialize};

/// A key under its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    name: String,
    bytes: Vec<u8>,
}

const NAMED_KEYS: [(&str, &[u8]); 10] = [
    ("tab", b"\t"),
    ("enter", b"\r"),
    ("escape", b"\x1b"),
    ("backspace", b"\x7f"),
    ("up", b"\x1b[A"),
    ("down", b"\x1b[B"),
    ("right", b"\x1b[C"),
    ("left", b"\x1b[D"),
    ("home", b"\x1b[H"),
    ("end", b"\x1b[F"),
];

impl Key {
    pub fn find(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let bytes = match name.strip_prefix("ctrl-").map(str::as_bytes) {
            Some(&[letter @ (b'a'..=b'z' | b'\\')]) => vec![ControlCode::try_from(char::from(letter)).ok()?.into()],
            _ => NAMED_KEYS.iter().find(|(known, _)| *known == name)?.1.to_vec(),
        };
        Some(Self { name, bytes })
    }

    /// The names to suggest in place of one that is unknown.
    pub fn usual_names() -> impl Iterator<Item = &'static str> {
        ["ctrl-c", "ctrl-d", "ctrl-\\"].into_iter().chain(NAMED_KEYS.map(|(name, _)| name))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether the terminal answers it with a signal that ends most programs.
    pub fn interrupts(&self) -> bool {
        [ControlCode::EndOfText, ControlCode::FileSeparator].into_iter().any(|code| self.bytes == [u8::from(code)])
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
