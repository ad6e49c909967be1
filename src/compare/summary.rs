//! One line that says where two texts first differ.

use super::align::changed_blocks;
use super::tokens::shared_start;
use crate::model::text;

/// The first line that differs, as `old → new`, starting a little before the change. One that was added or removed
/// stands beside nothing.
pub(super) fn first_change(old: &[u8], new: &[u8]) -> String {
    use bstr::ByteSlice;
    const LEAD: usize = 24;
    const LINES_AHEAD: usize = 32;
    let shared = shared_start(old, new);
    let line_start = old[..shared].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    let word_start = |from: usize| old[from..shared].find_byte(b' ').map_or(shared, |space| from + space + 1);
    let [old_next, new_next] =
        [old, new].map(|side| side[line_start..].lines_with_terminator().take(LINES_AHEAD).collect::<Vec<_>>());
    let (removed, added) = changed_blocks(&old_next, &new_next).0.into_iter().next().unwrap_or_default();
    let is_whole_line = removed.is_empty() != added.is_empty() && removed.start == 0;
    let start = if shared - line_start > LEAD && !is_whole_line { word_start(shared - LEAD) } else { line_start };
    let [old, new] = [(old, removed), (new, added)]
        .map(|(side, lines)| if is_whole_line && lines.is_empty() { &[] } else { &side[start..] });
    let shown = |side: &[u8]| match side[..side.len().min(400)].lines_with_terminator().next() {
        None => "(nothing)".to_owned(),
        Some(b"\n") => "(blank line)".to_owned(),
        Some(line) => text::shortened(&text::visible(line.strip_suffix(b"\n").unwrap_or(line)), 48),
    };
    match (shown(old), shown(new)) {
        (old, new) if old == new => format!("{old} (the line's end)"),
        (old, new) => format!("{old} → {new}"),
    }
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
    }
}
