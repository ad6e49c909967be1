//! Any bytes as a word of `sh`, written as a person would, in lines that a grain can hold.

use std::fmt::Write;

use bstr::{BString, ByteSlice};

/// Text in which some places are only known once a session has its sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Word(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Text(BString),
    /// A variable of the grain's shell, such as `data`.
    Variable(&'static str),
}

impl Word {
    pub fn of(text: &[u8]) -> Self {
        let mut word = Self::default();
        word.push_text(text);
        word
    }

    pub fn push_text(&mut self, text: &[u8]) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Text(last)) => last.extend_from_slice(text),
            _ => self.0.push(Piece::Text(text.into())),
        }
    }

    pub fn push_variable(&mut self, name: &'static str) {
        self.0.push(Piece::Variable(name));
    }

    pub fn append(&mut self, other: &Self) {
        for piece in &other.0 {
            match piece {
                Piece::Text(text) => self.push_text(text),
                Piece::Variable(name) => self.push_variable(name),
            }
        }
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    /// Its text, unless it has a variable.
    pub fn as_text(&self) -> Option<&[u8]> {
        match self.0.as_slice() {
            [] => Some(b""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn filled(&self, value_of: impl Fn(&str) -> String) -> Vec<u8> {
        let mut filled = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => filled.extend_from_slice(text),
                Piece::Variable(name) => filled.extend(value_of(name).bytes()),
            }
        }
        filled
    }

    /// With a marker for each variable, for a file that a script then fills in.
    pub fn with_markers(&self) -> Vec<u8> {
        self.filled(marker)
    }

    pub fn quoted(&self) -> String {
        if let Some(text) = self.as_text() {
            return quoted(text);
        }
        let fits_double_quotes = self.0.iter().all(|piece| match piece {
            Piece::Text(text) => text.iter().all(|byte| is_plain(*byte) || *byte == b' '),
            Piece::Variable(_) => true,
        });
        let mut written = String::new();
        for (index, piece) in self.0.iter().enumerate() {
            let runs_on = matches!(self.0.get(index + 1), Some(Piece::Text(next)) if next[0].is_ascii_alphanumeric() || next[0] == b'_');
            let _ = match piece {
                Piece::Text(text) if fits_double_quotes => write!(written, "{text}"),
                Piece::Text(text) => write!(written, "{}", quoted(text)),
                Piece::Variable(name) if !fits_double_quotes => write!(written, "\"${name}\""),
                Piece::Variable(name) if runs_on => write!(written, "${{{name}}}"),
                Piece::Variable(name) => write!(written, "${name}"),
            };
        }
        if fits_double_quotes { format!("\"{written}\"") } else { written }
    }
}

pub(super) fn marker(variable: &str) -> String {
    format!("@gristmill-{variable}@")
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-+=:,./@%_".contains(&byte)
}

/// Whether a line of a grain can hold it, and an editor would leave it alone.
fn is_writable(character: char) -> bool {
    character == '\t' || character == '\n' || !(character.is_control() || character == '\u{feff}')
}

/// `bytes` as text that can stand in a grain as it is.
pub(super) fn as_lines(bytes: &[u8]) -> Option<&str> {
    let text = bytes.to_str().ok()?;
    (text.chars().all(is_writable) && !text.starts_with("#@ ") && !text.contains("\n#@ ")).then_some(text)
}

/// `bytes` as one word. They must hold no zero byte, as no argument or path does.
pub(super) fn quoted(bytes: &[u8]) -> String {
    if !bytes.is_empty() && bytes.iter().all(|byte| is_plain(*byte)) {
        return bytes.to_str_lossy().into_owned();
    }
    if let Some(text) = as_lines(bytes) {
        if text.contains('\'') && !text.contains(['"', '$', '`', '\\', '!']) {
            return format!("\"{text}\"");
        }
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    // A shell drops the line ends that a command's output ends in.
    let body = bytes.trim_end_with(|character| character == '\n');
    let line_ends = &bytes[body.len()..];
    let rest = if line_ends.is_empty() { String::new() } else { quoted(line_ends) };
    format!("\"$({})\"{rest}", printf(body))
}

/// A command that prints `bytes`, on one line.
pub(super) fn printf(bytes: &[u8]) -> String {
    let mut format = String::new();
    for chunk in ByteSlice::utf8_chunks(bytes) {
        for character in chunk.valid().chars() {
            match character {
                '\n' => format.push_str(r"\n"),
                '\r' => format.push_str(r"\r"),
                '\t' => format.push_str(r"\t"),
                '\\' => format.push_str(r"\\"),
                '%' => format.push_str("%%"),
                '\'' => format.push_str(r"'\''"),
                _ if is_writable(character) => format.push(character),
                _ => push_octal(&mut format, character.to_string().as_bytes()),
            }
        }
        push_octal(&mut format, chunk.invalid());
    }
    let end_of_options = if format.starts_with('-') { "-- " } else { "" };
    format!("printf {end_of_options}'{format}'")
}

fn push_octal(format: &mut String, bytes: &[u8]) {
    for byte in bytes {
        let _ = write!(format, "\\{byte:03o}");
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::process::Command;

    use super::*;
    use crate::workspace::parse_grain;

    #[test]
    fn any_bytes_come_through_a_grain_and_a_shell_as_they_were() {
        const PIECES: [&[u8]; 20] = [
            b"a",
            b" ",
            b"'",
            b"\"",
            b"$",
            b"\\",
            b"\n",
            b"\r",
            b"\t",
            b"#@ ",
            b"\xff",
            b"\x01",
            b"%",
            b"-",
            b"1",
            b"`",
            b"*",
            b")",
            b"\xc3\xa9",
            b"\xc2\x85",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut script = "data='/d a'\n".to_owned();
        let mut expected = Vec::new();
        for _ in 0..400 {
            let mut word = Word::default();
            for _ in 0..random.usize(..7) {
                match PIECES.get(random.usize(..=PIECES.len())) {
                    Some(piece) => word.push_text(piece),
                    None => word.push_variable("data"),
                }
            }
            let bytes = word.filled(|_| "/d a".to_owned());
            script.push_str(&format!("printf '<%s>' {}; {}\n", word.quoted(), printf(&bytes)));
            expected.extend([b"<", bytes.as_slice(), b">", &bytes].concat());
        }
        let (grain, problems) = parse_grain("g", Path::new("g"), &script);
        assert_eq!(problems, []);
        let output = Command::new("sh").args(["-c", &grain.script()]).output().unwrap();
        assert_eq!(output.stdout.as_bstr(), expected.as_bstr());
    }
}
