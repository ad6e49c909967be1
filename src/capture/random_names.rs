//! The names that `mktemp` and its like make up, which must not make two calls differ.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::call::Entry;
use super::mentions::is_in_name;
use super::zones::{Zone, Zones};

/// Steady names for the random ones of a call.
#[derive(Default)]
pub(super) struct Renames(Vec<Rename>);

struct Rename {
    stem: BString,
    new: String,
}

impl Renames {
    /// For those of `entries` that `texts` name. They are numbered in the order in which they do.
    pub fn new<'a>(entries: Vec<(&Path, &Entry)>, texts: impl Iterator<Item = &'a [u8]>, zones: &Zones) -> Self {
        let mut random = BTreeSet::new();
        let mut taken = BTreeSet::new();
        for (path, entry) in entries {
            let stem = stem_of(path.file_name().unwrap_or_default().as_encoded_bytes());
            let is_shared = zones
                .root_of(path)
                .is_some_and(|root| root.zone == Zone::Temporary && path.parent() == Some(&root.path));
            if entry.is_recent && looks_random(stem, is_shared) {
                random.insert(stem);
            }
            taken.insert(stem);
        }
        let mut free = (1..).map(|number| format!("temp{number}")).filter(|name| !taken.contains(name.as_bytes()));
        let mut renames = Vec::new();
        for text in texts {
            let mut found: Vec<_> =
                random.iter().filter_map(|stem| Some((starts_of(stem, text).next()?, *stem))).collect();
            found.sort_unstable();
            for ((_, stem), new) in found.into_iter().zip(&mut free) {
                random.remove(stem);
                renames.push(Rename { stem: stem.into(), new });
            }
        }
        Self(renames)
    }

    pub fn apply<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let mut text = Cow::Borrowed(text);
        for Rename { stem, new } in &self.0 {
            let mut renamed = Vec::new();
            let mut copied = 0;
            for start in starts_of(stem, &text) {
                renamed.extend([&text[copied..start], new.as_bytes()].concat());
                copied = start + stem.len();
            }
            if copied > 0 {
                renamed.extend(&text[copied..]);
                text = renamed.into();
            }
        }
        text
    }
}

/// Where a name in `text` starts with `stem`. A program may have added to it, as in `NAME.bak`.
fn starts_of<'a>(stem: &'a [u8], text: &'a [u8]) -> impl Iterator<Item = usize> {
    text.find_iter(stem).filter(|start| {
        let is_start = text[..*start].last().is_none_or(|before| !is_in_name(*before));
        is_start && text.get(start + stem.len()).is_none_or(|after| !after.is_ascii_alphanumeric())
    })
}

/// A name without a short ending such as `.json`, which a program may go by.
fn stem_of(name: &[u8]) -> &[u8] {
    const LONGEST_ENDING: usize = 5;
    match name.rsplit_once_str(".") {
        Some((stem, ending)) if !stem.is_empty() && ending.len() <= LONGEST_ENDING => stem,
        _ => name,
    }
}

/// `is_in_shared_folder` if it lies directly in a folder such as `/tmp`, where few names are chosen.
fn looks_random(stem: &[u8], is_in_shared_folder: bool) -> bool {
    const SHORTEST: usize = 6;
    let unhidden = stem.strip_prefix(b".").unwrap_or(stem);
    if let Some(rest) = unhidden.strip_prefix(b"tmp") {
        return rest.len() >= SHORTEST;
    }
    let last_word = stem.rsplit(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
    let changes = last_word.windows(2).filter(|two| class_of(two[0]) != class_of(two[1])).count();
    let has_inner_capital = last_word.iter().skip(1).any(u8::is_ascii_uppercase);
    if is_in_shared_folder {
        let has_number = last_word.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3;
        return (has_number && stem.len() >= SHORTEST)
            || (last_word.len() >= SHORTEST && (has_inner_capital || changes >= 2));
    }
    last_word.len() < stem.len() && last_word.len() >= SHORTEST && has_inner_capital && changes >= 2
}

#[derive(PartialEq, Eq)]
enum Class {
    Digit,
    Capital,
    Small,
}

fn class_of(byte: u8) -> Class {
    match byte {
        b'0'..=b'9' => Class::Digit,
        b'A'..=b'Z' => Class::Capital,
        _ => Class::Small,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_the_usual_libraries_are_random_and_a_persons_are_not() {
        let is_random = |name: &str, is_shared| looks_random(stem_of(name.as_bytes()), is_shared);
        for name in ["tmp.Xk3abcdEfg", "tmpq_x8abcd.json", ".tmpAbC123", "out.a8KxQ2"] {
            assert!(is_random(name, false), "{name}");
        }
        assert!(is_random("jqA8kxQw", true) && is_random("test-31337", true));
        for name in ["CMakeLists.txt", "input1", "tmp.json", "template.html", "2024-01-01.log", "utf16le.txt"] {
            assert!(!is_random(name, false), "{name}");
        }
    }
}
