//! Finding text whose colour changed, and saying that in words.

use std::ops::Range;

use anstyle::{Effects, Style};

use crate::model::Pair;
use crate::terminal::{Coloured, style_in_words};

/// Text that reads the same in two lines, and is written with other colours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColourChange {
    /// Empty if only the codes differ, and not the look.
    pub text: Vec<u8>,
    /// Where it is in each line, once the codes are taken out.
    pub bytes: Pair<Range<usize>>,
    pub styles: Pair<Style>,
}

impl ColourChange {
    /// The first between two lines that differ in nothing else.
    pub fn between(lines: Pair<&[u8]>) -> Option<Self> {
        let coloured = lines.map(|line| Coloured::read(line, 0..line.len()));
        if lines.old == lines.new || coloured.old.text != coloured.new.text {
            return None;
        }
        let whole = coloured.as_ref().map(|line| 0..line.text.len());
        let first = Self::all(coloured.as_ref(), &whole).into_iter().next();
        Some(first.unwrap_or_else(|| Self { text: Vec::new(), bytes: Pair::default(), styles: Pair::default() }))
    }

    /// All that show in a stretch that is `equal` in two lines.
    pub fn all(lines: Pair<&Coloured>, equal: &Pair<Range<usize>>) -> Vec<Self> {
        let mut edges = vec![0, equal.old.len()];
        edges.extend(lines.old.codes_before(equal.old.clone()).map(|code| code.offset - equal.old.start));
        edges.extend(lines.new.codes_before(equal.new.clone()).map(|code| code.offset - equal.new.start));
        edges.sort_unstable();
        edges.dedup();
        let mut changes: Vec<Self> = Vec::new();
        for edge in edges.windows(2) {
            let bytes = equal.as_ref().map(|equal| equal.start + edge[0]..equal.start + edge[1]);
            let styles = Pair::from_fn(|side| lines[side].style_at(bytes[side].start));
            let text = &lines.old.text[bytes.old.clone()];
            if !looks_different(text, styles) {
                continue;
            }
            match changes.last_mut() {
                Some(last) if last.styles == styles && last.bytes.old.end == bytes.old.start => {
                    last.bytes = Pair::from_fn(|side| last.bytes[side].start..bytes[side].end);
                }
                _ => changes.push(Self { text: Vec::new(), bytes, styles }),
            }
        }
        for change in &mut changes {
            change.text = lines.old.text[change.bytes.old.clone()].trim_ascii().to_vec();
        }
        changes
    }

    /// `red → bold green`
    pub fn described(&self) -> String {
        if self.styles.old == self.styles.new {
            return "other codes for the same colours".to_owned();
        }
        format!("{} → {}", style_in_words(self.styles.old), style_in_words(self.styles.new))
    }
}

fn looks_different(text: &[u8], styles: Pair<Style>) -> bool {
    if styles.old == styles.new || text == b"\n" {
        return false;
    }
    let shows_on_spaces = |style: &Style| {
        let effects = [Effects::UNDERLINE, Effects::INVERT, Effects::STRIKETHROUGH];
        style.get_bg_color().is_some() || effects.into_iter().any(|effect| style.get_effects().contains(effect))
    };
    !text.trim_ascii().is_empty() || styles.iter().any(shows_on_spaces)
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

    #[test]
    fn the_colour_of_an_indent_does_not_show() {
        let change = between("\x1b[31m  no\x1b[0m\n", "  \x1b[31mno\x1b[m\n").unwrap();
        assert_eq!(change.described(), "other codes for the same colours");
    }
}
