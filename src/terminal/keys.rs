//! The keys that a grain can send, their names, and Vim's notation for a line of them.

use std::fmt::{self, Display};

use expectrl::ControlCode;
use serde::{Deserialize, Serialize};

use super::escapes::ESCAPE;

/// A key under its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    name: String,
    bytes: Vec<u8>,
}

/// How the subject has asked for the arrows, Home and End to be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CursorKeys {
    Normal,
    Application,
}

/// What xterm sends for a key without modifiers.
#[derive(Clone, Copy)]
enum Code {
    Character(char),
    /// `ESC [` and this letter.
    Cursor(char),
    /// `ESC O` and this letter.
    Function(char),
    /// `ESC [`, this number and `~`.
    Numbered(u8),
}

/// In lower case. The first name of a key is the one to suggest.
const NAMED_KEYS: [(&[&str], Code); 32] = [
    (&["tab"], Code::Character('\t')),
    (&["enter", "cr", "return"], Code::Character('\r')),
    (&["escape", "esc"], Code::Character('\x1b')),
    (&["backspace", "bs"], Code::Character('\x7f')),
    (&["space"], Code::Character(' ')),
    (&["nl", "lf"], Code::Character('\n')),
    (&["nul"], Code::Character('\0')),
    (&["lt"], Code::Character('<')),
    (&["bar"], Code::Character('|')),
    (&["bslash"], Code::Character('\\')),
    (&["up"], Code::Cursor('A')),
    (&["down"], Code::Cursor('B')),
    (&["right"], Code::Cursor('C')),
    (&["left"], Code::Cursor('D')),
    (&["home"], Code::Cursor('H')),
    (&["end"], Code::Cursor('F')),
    (&["insert", "ins"], Code::Numbered(2)),
    (&["delete", "del"], Code::Numbered(3)),
    (&["pageup", "pgup"], Code::Numbered(5)),
    (&["pagedown", "pgdn"], Code::Numbered(6)),
    (&["f1"], Code::Function('P')),
    (&["f2"], Code::Function('Q')),
    (&["f3"], Code::Function('R')),
    (&["f4"], Code::Function('S')),
    (&["f5"], Code::Numbered(15)),
    (&["f6"], Code::Numbered(17)),
    (&["f7"], Code::Numbered(18)),
    (&["f8"], Code::Numbered(19)),
    (&["f9"], Code::Numbered(20)),
    (&["f10"], Code::Numbered(21)),
    (&["f11"], Code::Numbered(23)),
    (&["f12"], Code::Numbered(24)),
];

#[derive(Clone, Copy, Default)]
struct Modifiers {
    shift: bool,
    alt: bool,
    ctrl: bool,
}

impl Modifiers {
    /// Takes the modifiers off the start of a key's name.
    fn take_from(name: &mut &str) -> Self {
        let mut modifiers = Self::default();
        while let Some((prefix, rest)) = name.split_once('-').filter(|(_, rest)| !rest.is_empty()) {
            match prefix.to_ascii_lowercase().as_str() {
                "s" | "shift" => modifiers.shift = true,
                "m" | "a" | "alt" | "meta" => modifiers.alt = true,
                "c" | "ctrl" => modifiers.ctrl = true,
                _ => break,
            }
            *name = rest;
        }
        modifiers
    }

    /// None if a terminal has no way to send that.
    fn applied_to(self, code: Code) -> Option<String> {
        let number = 1 + u8::from(self.shift) + 2 * u8::from(self.alt) + 4 * u8::from(self.ctrl);
        Some(match code {
            Code::Character(character) => return self.applied_to_character(character),
            Code::Cursor(letter) if number == 1 => format!("\x1b[{letter}"),
            Code::Function(letter) if number == 1 => format!("\x1bO{letter}"),
            Code::Numbered(key) if number == 1 => format!("\x1b[{key}~"),
            Code::Cursor(letter) | Code::Function(letter) => format!("\x1b[1;{number}{letter}"),
            Code::Numbered(key) => format!("\x1b[{key};{number}~"),
        })
    }

    fn applied_to_character(self, character: char) -> Option<String> {
        let sent = match character {
            '\t' if self.shift && !self.ctrl => "\x1b[Z".to_owned(),
            _ if self.ctrl && self.shift => return None,
            ' ' if self.ctrl => "\0".to_owned(),
            '\x7f' if self.ctrl => "\x08".to_owned(),
            '2' if self.ctrl => "\0".to_owned(),
            '6' if self.ctrl => "\x1e".to_owned(),
            '/' if self.ctrl => "\x1f".to_owned(),
            '?' if self.ctrl => "\x7f".to_owned(),
            _ if self.ctrl => char::from(u8::from(ControlCode::try_from(character).ok()?)).into(),
            _ if self.shift && character.is_alphabetic() => character.to_uppercase().collect(),
            _ if self.shift => return None,
            _ => character.into(),
        };
        Some(if self.alt { format!("\x1b{sent}") } else { sent })
    }
}

/// Something in `<…>` that was surely meant as a key, and is none.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownKey(pub String);

impl Key {
    /// One character, or a name such as `space`, `ctrl-c` or `F1`, or that in Vim's notation, such as `<C-c>`.
    pub fn find(written: &str) -> Option<Self> {
        let bracketed = written.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let whole = bracketed.unwrap_or(written);
        let mut base = whole;
        let modifiers = Modifiers::take_from(&mut base);
        let character = base.parse::<char>().ok().filter(|character| !character.is_control());
        let code = character.map(Code::Character).or_else(|| code_named(base))?;
        let bytes = modifiers.applied_to(code)?.into_bytes();
        // Only a character's case can matter.
        let keeps_case = character.is_some() && !modifiers.ctrl;
        let name = if keeps_case { whole.to_owned() } else { whole.to_ascii_lowercase() };
        Some(Self { name, bytes })
    }

    /// As [`Self::find`], under the very name given.
    pub fn written_as(name: &str) -> Option<Self> {
        Some(Self { name: name.to_owned(), ..Self::find(name)? })
    }

    /// The keys of a line in Vim's notation. As there, a `<` that starts no key's name stands for itself.
    pub fn all_in(line: &str) -> Result<Vec<Self>, UnknownKey> {
        let mut keys = Vec::new();
        let mut rest = line;
        while let Some(first) = rest.chars().next() {
            let name = bracketed_name(rest);
            if let Some(name) = name {
                if let Some(key) = Self::find(name) {
                    keys.push(key);
                    rest = &rest[name.len() + "<>".len()..];
                    continue;
                }
                if is_meant_as_key(name) {
                    return Err(UnknownKey(name.to_owned()));
                }
            }
            keys.push(Self { name: first.into(), bytes: first.to_string().into_bytes() });
            rest = &rest[first.len_utf8()..];
        }
        Ok(keys)
    }

    /// The names to suggest in place of one that is unknown.
    pub fn usual_names() -> impl Iterator<Item = &'static str> {
        let named = NAMED_KEYS.iter().flat_map(|(names, _)| names.iter().copied());
        ["ctrl-c", "ctrl-d", "ctrl-\\"].into_iter().chain(named)
    }

    /// As it stands in a line of keys.
    pub fn in_notation(&self) -> String {
        match self.name.as_str() {
            "<" => "<lt>".to_owned(),
            name if name.chars().count() == 1 => name.to_owned(),
            name => format!("<{name}>"),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What a terminal in this mode sends for it.
    pub fn bytes_in(&self, mode: CursorKeys) -> Vec<u8> {
        match self.bytes[..] {
            [ESCAPE, b'[', letter @ (b'A'..=b'D' | b'F' | b'H')] if mode == CursorKeys::Application => {
                vec![ESCAPE, b'O', letter]
            }
            _ => self.bytes.clone(),
        }
    }

    /// Whether it types a character.
    pub fn is_text(&self) -> bool {
        !self.bytes.iter().any(u8::is_ascii_control)
    }

    /// Whether a subject must wait before it knows that this is not the start of another key.
    pub fn is_ambiguous(&self) -> bool {
        matches!(self.bytes[..], [.., ESCAPE] | [ESCAPE, b'[' | b'O' | b']' | b'P'])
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

fn code_named(name: &str) -> Option<Code> {
    let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    NAMED_KEYS.iter().find(|(names, _)| is_named(names)).map(|(_, code)| *code)
}

/// What stands in the `<…>` that `text` starts with, if that is longer than a character. `<M->>` holds a `>`.
fn bracketed_name(text: &str) -> Option<&str> {
    const LONGEST: usize = 32;
    let rest = text.strip_prefix('<')?;
    let end = rest.bytes().take(LONGEST).position(|byte| byte == b'>')?;
    let holds_bracket = rest[..end].ends_with('-') && rest[end + 1..].starts_with('>');
    let name = &rest[..end + usize::from(holds_bracket)];
    (name.chars().count() > 1 && !name.starts_with('<')).then_some(name)
}

/// Whether a name has a modifier, or is close to that of a key. Tags such as `<div>` are neither.
fn is_meant_as_key(name: &str) -> bool {
    let mut base = name;
    Modifiers::take_from(&mut base);
    let has_modifier = (base != name && !name.contains(' ')) || matches!(name.as_bytes(), [b'D' | b'T', b'-', ..]);
    let is_function_key = name.strip_prefix(['F', 'f']).is_some_and(|number| number.parse::<u8>().is_ok());
    let lower = name.to_ascii_lowercase();
    let is_slip = |known: &str| known.len() > 2 && strsim::osa_distance(known, &lower) == 1;
    let is_capitalized = name.starts_with(|first: char| first.is_ascii_uppercase());
    let is_prefixed = ["k", "Arrow"].iter().any(|prefix| name.strip_prefix(prefix).and_then(code_named).is_some());
    has_modifier || is_function_key || is_prefixed || (is_capitalized && Key::usual_names().any(is_slip))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(line: &str) -> String {
        let keys = Key::all_in(line).unwrap();
        keys.iter().map(|key| String::from_utf8(key.bytes.clone()).unwrap()).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_line_is_read_as_vim_reads_it() {
        assert_eq!(sent("é<Esc>:q<cr>"), "é|\x1b|:|q|\r");
        assert_eq!(sent("<C-x><C-X><M-x><M-X><C-]><C-Space>"), "\x18|\x18|\x1bx|\x1bX|\x1d|\0");
        assert_eq!(
            sent("<F1><F12><PageDown><S-Tab><C-Left><S-F5>"),
            "\x1bOP|\x1b[24~|\x1b[6~|\x1b[Z|\x1b[1;5D|\x1b[15;2~"
        );
        assert_eq!(sent("<lt>CR><M->><M-<><M-->"), "<|C|R|>|\x1b>|\x1b<|\x1b-");
        assert_eq!(sent("<<<CR><b><div><"), "<|<|\r|<|b|>|<|d|i|v|>|<");
    }

    #[test]
    fn a_mistyped_key_is_not_sent_as_text() {
        for name in ["Ecs", "PageDwn", "C-foo", "C-1", "F13", "Page Down", "ArrowUp", "kEnter", "D-x"] {
            assert_eq!(Key::all_in(&format!("a<{name}>")), Err(UnknownKey(name.to_owned())));
        }
    }

    #[test]
    fn a_key_is_a_character_or_a_name_in_either_spelling() {
        let bytes = |name: &str| Key::find(name).map(|key| key.bytes);
        assert_eq!(bytes("Y"), Some(b"Y".to_vec()));
        assert_eq!(bytes("-"), Some(b"-".to_vec()));
        assert_eq!(bytes("space"), Some(b" ".to_vec()));
        assert_eq!(bytes("Ctrl-C"), bytes("<C-c>"));
        assert_eq!(bytes("yes"), None);
        assert_eq!(Key::find("up").unwrap().bytes_in(CursorKeys::Application), b"\x1bOA");
    }
}
