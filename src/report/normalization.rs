//! Words that differ only in their Unicode normalization, and so look the same.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use unicode_normalization::{UnicodeNormalization, is_nfc, is_nfd};
use unicode_segmentation::UnicodeSegmentation;

use crate::model::Pair;
use crate::model::text::{shortened, visible};

/// `Unicode normalization of café: composed → decomposed`, for the first such word of two lines.
pub(super) fn change_in_words(lines: Pair<&[u8]>) -> Option<String> {
    if lines.iter().all(|line| line.is_ascii()) {
        return None;
    }
    let texts = lines.map(|line| line.to_str_lossy());
    let words = texts.as_ref().map(|text| text.split_word_bounds().collect::<HashSet<_>>());
    let composed = |word: &str| word.nfc().collect::<String>();
    let mut came = HashMap::new();
    for word in texts.new.split_word_bounds().filter(|word| !words.old.contains(word)) {
        came.entry(composed(word)).or_insert(word);
    }
    let mut went = texts.old.split_word_bounds().filter(|word| !words.new.contains(word));
    let (old, new) = went.find_map(|old| Some((old, *came.get(&composed(old))?)))?;
    let word = shortened(&visible(composed(old)), 20);
    Some(format!("Unicode normalization of {word}: {} → {}", form(old), form(new)))
}

fn form(word: &str) -> &'static str {
    if is_nfc(word) {
        "composed"
    } else if is_nfd(word) {
        "decomposed"
    } else {
        "not normalized"
    }
}
