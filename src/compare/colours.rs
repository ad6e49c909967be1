//! Saying in words how the colour of some text changed.

use std::num::NonZero;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::Pair;

static STYLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\x1b\[[0-9;:]*m").expect("a valid regex"));

const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

/// Two lines that read the same, and are written with other colours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColourChange {
    /// The first stretch of text that looks different. Empty if only the codes differ, and not the look.
    pub text: Vec<u8>,
    /// Such as `bold red`.
    pub styles: Pair<String>,
}

impl ColourChange {
    pub fn between(lines: Pair<&[u8]>) -> Option<Self> {
        let plain = lines.map(|line| STYLE.replace_all(line, b""));
        if lines.old == lines.new || plain.old != plain.new {
            return None;
        }
        let styles = lines.map(style_of_each_byte);
        let at = |index: usize| Pair::from_fn(|side| styles[side][index].clone());
        let is_changed = |index: &usize| styles.old[*index] != styles.new[*index];
        let Some(start) = (0..plain.old.len()).filter(|index| plain.old[*index] != b'\n').find(is_changed) else {
            return Some(Self { text: Vec::new(), styles: Pair::default() });
        };
        let length = (start..plain.old.len()).take_while(|index| at(*index) == at(start)).count();
        Some(Self { text: plain.old[start..start + length].trim_ascii().to_vec(), styles: at(start) })
    }

    /// `red → bold green`
    pub fn described(&self) -> String {
        if self.styles.old == self.styles.new {
            return "other codes for the same colours".to_owned();
        }
        format!("{} → {}", self.styles.old, self.styles.new)
    }
}

fn style_of_each_byte(line: &[u8]) -> Vec<String> {
    let mut emulator = vt100::Parser::new(NonZero::<u16>::MIN, NonZero::<u16>::MIN, 0);
    let mut styles = Vec::new();
    let mut end = 0;
    for code in STYLE.find_iter(line) {
        styles.resize(styles.len() + code.start() - end, style_in_words(emulator.screen()));
        emulator.process(code.as_bytes());
        end = code.end();
    }
    styles.resize(styles.len() + line.len() - end, style_in_words(emulator.screen()));
    styles
}

fn style_in_words(screen: &vt100::Screen) -> String {
    let effects = [
        (screen.bold(), "bold"),
        (screen.dim(), "dim"),
        (screen.italic(), "italic"),
        (screen.underline(), "underlined"),
        (screen.inverse(), "inverse"),
    ];
    let mut words: Vec<_> = effects.iter().filter(|(is_on, _)| *is_on).map(|(_, name)| (*name).to_owned()).collect();
    words.extend(colour_name(screen.fgcolor()));
    words.extend(colour_name(screen.bgcolor()).map(|name| format!("on {name}")));
    if words.is_empty() { "plain".to_owned() } else { words.join(" ") }
}

fn colour_name(colour: vt100::Color) -> Option<String> {
    Some(match colour {
        vt100::Color::Default => return None,
        vt100::Color::Idx(index @ 0..8) => NAMES[usize::from(index)].to_owned(),
        vt100::Color::Idx(index @ 8..16) => format!("bright {}", NAMES[usize::from(index - 8)]),
        vt100::Color::Idx(index) => format!("colour {index}"),
        vt100::Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(old: &str, new: &str) -> Option<ColourChange> {
        ColourChange::between(Pair { old, new }.map(str::as_bytes))
    }

    #[test]
    fn a_change_of_colour_alone_is_said_in_words() {
        let change = between("[\x1b[1;30mnull\x1b[0m]\n", "[\x1b[0;90mnull\x1b[0m]\n").unwrap();
        assert_eq!(change.text, b"null");
        assert_eq!(change.described(), "bold black → bright black");
        assert_eq!(between("\x1b[31mno\x1b[0m", "\x1b[32myes\x1b[0m"), None);
    }
}
