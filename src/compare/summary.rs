//! A few words that say where two texts first differ.

use bstr::ByteSlice;

use super::ColourChange;
use super::align::changed_blocks;
use super::pairing::pair_lines;
use super::tokens::shared_start;
use crate::model::{Pair, Side, text};
use crate::terminal::without_escapes;

/// The first line that differs, as `old → new`, starting a little before the change. One that was added or removed
/// stands beside nothing.
pub(super) fn first_change(old: &[u8], new: &[u8]) -> String {
    let lines = first_changed_lines(Pair { old, new });
    if let Some(change) = ColourChange::between(lines) {
        return format!("colour: {}", change.described());
    }
    let plain = lines.map(without_escapes);
    let shows_change =
        plain.old != plain.new && Side::BOTH.iter().all(|side| plain[*side].is_empty() == lines[*side].is_empty());
    let lines = if shows_change { Pair { old: &*plain.old, new: &plain.new } } else { lines };
    let start = start_of_quote(lines);
    let shown = lines.map(|line| match &line[start..] {
        [] if start == 0 => "(nothing)".to_owned(),
        b"\n" if start == 0 => "(blank line)".to_owned(),
        rest => {
            let rest = rest.strip_suffix(b"\n").unwrap_or(rest);
            let cut = if start == 0 { "" } else { "…" };
            text::shortened(&format!("{cut}{}", text::visible(&rest[..rest.len().min(400)])), 48)
        }
    });
    if shown.old == shown.new {
        format!("{} (the line's end)", shown.old)
    } else {
        format!("{} → {}", shown.old, shown.new)
    }
}

/// Empty on the side that lacks the line.
fn first_changed_lines(texts: Pair<&[u8]>) -> Pair<&[u8]> {
    const LINES_AHEAD: usize = 32;
    let shared = shared_start(texts.old, texts.new);
    let line_start = texts.old[..shared].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    let next = texts.map(|text| text[line_start..].lines_with_terminator().take(LINES_AHEAD).collect::<Vec<_>>());
    let (removed, added) = changed_blocks(&next.old, &next.new).0.into_iter().next().unwrap_or_default();
    let block = Pair { old: &next.old[removed], new: &next.new[added] };
    let first_pair = pair_lines(block.old, block.new).first().copied();
    Pair::from_fn(|side| {
        let is_paired_later = first_pair.is_some_and(|pair| pair[side] == 0 && pair[side.other()] > 0);
        block[side].first().copied().filter(|_| !is_paired_later).unwrap_or_default()
    })
}

/// The start of a word, a little before the lines part.
fn start_of_quote(lines: Pair<&[u8]>) -> usize {
    const LEAD: usize = 24;
    let shared = shared_start(lines.old, lines.new);
    let Some(from) = shared.checked_sub(LEAD).filter(|from| *from > 0) else { return 0 };
    let lead = &lines.old[from..shared];
    let boundary = lead.find_byte(b' ').or_else(|| lead.iter().position(u8::is_ascii));
    boundary.map_or(shared, |offset| from + offset + 1)
}

/// The start of some text, without its colours and its padding.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    const COLUMNS: usize = 36;
    let first = bytes.lines_with_terminator().find(|line| !line.trim_ascii().is_empty()).unwrap_or(bytes);
    let first = first.strip_suffix(b"\n").filter(|rest| !rest.is_empty()).unwrap_or(first);
    let start = &first[..first.len().min(40 * COLUMNS)];
    let plain = without_escapes(start);
    let shown = if plain.trim_ascii().is_empty() { start } else { &plain };
    let words: Vec<_> = shown.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty()).collect();
    text::shortened(&text::visible(bstr::join(" ", words)), COLUMNS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_added_line_replaces_nothing() {
        let (short, long) = (b"go\nError: zero\n> ", b"go\n  1/0\nError: zero\n> ");
        assert_eq!(first_change(short, long), "(nothing) →   1/0");
        assert_eq!(first_change(long, short), "  1/0 → (nothing)");
        assert_eq!(first_change(short, b"go\nSorry: zero\n> "), "Error: zero → Sorry: zero");
        assert_eq!(first_change(b"host 13 1 512\nuser 13 1 32\n", b"user 3 0 32\n"), "host 13 1 512 → (nothing)");
    }

    #[test]
    fn no_room_is_spent_on_escape_codes() {
        assert_eq!(first_change(b"\x1b[32m5\x1b[0m\n", b"\x1b[32m6\x1b[0m\n"), "5 → 6");
        assert_eq!(first_change(b"\x1b[32m5\x1b[0m\n", b"\x1b[31m5\x1b[0m\n"), "colour: green → red");
    }
}
