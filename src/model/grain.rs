//! What is sent to a subject: grains, and tests made of them.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Problem;

/// One command, with the answers to any questions that it asks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grain {
    pub name: String,
    pub inputs: Vec<Input>,
    pub tags: Vec<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    Line(String),
    Key(Key),
}

/// A key that a grain can send, under its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    name: String,
    bytes: Vec<u8>,
}

const NAMED_KEYS: [(&str, &[u8]); 11] = [
    ("ctrl-\\", b"\x1c"),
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
    pub fn named(name: &str) -> Result<Self, Problem> {
        let name = name.to_ascii_lowercase();
        let bytes = match name.strip_prefix("ctrl-").map(str::as_bytes) {
            Some([letter @ b'a'..=b'z']) => Some(vec![letter & 0x1f]),
            _ => NAMED_KEYS.iter().find(|(known, _)| *known == name).map(|(_, bytes)| bytes.to_vec()),
        };
        match bytes {
            Some(bytes) => Ok(Self { name, bytes }),
            None => {
                let known = ["ctrl-c", "ctrl-d"].into_iter().chain(NAMED_KEYS.map(|(name, _)| name));
                Err(Problem::unknown("key", &name, known))
            }
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Who a step runs as. It cannot be serialized, and its `Debug` leaves the password out, so that no password is
/// stored or logged by accident.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct User {
    /// Empty for a subject without users.
    pub name: String,
    pub password: String,
}

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "User({:?})", self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub grain: Arc<Grain>,
    pub user: Arc<User>,
}

/// Grains run in order from one fresh start state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
}

impl Test {
    pub fn granularity(&self) -> usize {
        self.steps.len()
    }
}
