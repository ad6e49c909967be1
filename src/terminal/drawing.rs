//! Output cut into the strokes of a line editor: text, moves and styles.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::escapes::{only_draws, regex, without_invisible};

/// How much of the end of some output is searched for the moves around a prompt.
const NEAR_THE_END: usize = 1024;

static STROKE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?xs-u) [^\x00-\x1f\x7f]+ | \r*\n
        | \x1b (?: \[ [0-?]* [\x20-/]* [@-~] | [\]P] [^\x07\x1b]* (?:\x07|\x1b\\) | [\x20-/]* [0-~] )
        | .",
    )
});

static CURSOR_MOVE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\x1b\[[0-9;]*[A-Hdf]|\x1b[8M]|\x08"));
static MOVE_OR_ERASURE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\x1b\[[0-9]*[A-GJK]|\x08|\r[^\r\n]"));
static MOVE_UP: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\x1b\[[0-9]*[AF]"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    /// A move by this many rows, which are negative upward.
    Rows(i32),
    /// It leaves the cursor at the margin or where it is, and adds nothing to the screen.
    Tidying,
    /// Any other whose whole effect shows on the screen, wherever that has scrolled to.
    Drawing,
    /// It is for the terminal, and not for the screen: a bell, or a title.
    Message,
    /// The screen would not tell all that it does.
    Foreign,
}

pub(super) struct Stroke {
    pub kind: Kind,
    pub range: Range<usize>,
}

/// The strokes of `output` within `range`, which starts with one.
pub(super) fn strokes(output: &[u8], range: Range<usize>) -> Vec<Stroke> {
    let stroke = |found: regex::bytes::Match| Stroke {
        kind: kind_of(found.as_bytes()),
        range: range.start + found.start()..range.start + found.end(),
    };
    STROKE.find_iter(&output[range.clone()]).map(stroke).collect()
}

fn kind_of(stroke: &[u8]) -> Kind {
    let count = |digits: &[u8]| digits.to_str().ok().and_then(|it| it.parse::<u16>().ok()).map_or(1, i32::from).max(1);
    match stroke {
        [b' '..=b'~' | 0x80..=0xff, ..] if stroke.is_utf8() => Kind::Text,
        [b' '..=0xff, ..] => Kind::Foreign,
        [.., b'\n'] => Kind::Rows(1),
        b"\r" | b"\x1b[G" | b"\x1b[1G" | b"\x1b[J" | b"\x1b[0J" | b"\x1b[K" | b"\x1b[0K" => Kind::Tidying,
        b"\x1b[m" | b"\x1b[0m" | b"\x1b(B" | b"\x1b[?7h" => Kind::Tidying,
        b"\x1b[?7l" | b"\x1b[4h" | b"\x1b[4l" => Kind::Drawing,
        [0x1b, b'[', digits @ .., b'A' | b'F'] => Kind::Rows(-count(digits)),
        [0x1b, b'[', digits @ .., b'B' | b'E'] => Kind::Rows(count(digits)),
        _ if without_invisible(stroke).is_empty() => Kind::Tidying,
        [0x1b, b'[', .., b'H' | b'J' | b'h' | b'l'] | b"\x1b7" | b"\x1b8" => Kind::Foreign,
        // These mark where a prompt starts and ends, each time that it is drawn.
        _ if stroke.starts_with(b"\x1b]133;A") || stroke.starts_with(b"\x1b]133;B") => Kind::Drawing,
        b"\x07" | [0x1b, b']' | b'P', _, ..] | [0x1b, b'[', .., b'q' | b't'] => Kind::Message,
        _ if only_draws(stroke) => Kind::Drawing,
        _ => Kind::Foreign,
    }
}

/// For each stroke, whether the cursor never again gets above the row in which that leaves it.
pub(super) fn stays_below(strokes: &[Stroke]) -> Vec<bool> {
    let mut stays = vec![true; strokes.len()];
    let mut highest = 0;
    for (index, stroke) in strokes.iter().enumerate().rev() {
        stays[index] = highest == 0;
        if let Kind::Rows(rows) = stroke.kind {
            highest = rows.saturating_add(highest).min(0);
        }
    }
    stays
}

fn end_of(output: &[u8]) -> &[u8] {
    &output[output.len().saturating_sub(NEAR_THE_END)..]
}

/// Whether the cursor may stand elsewhere than after the last text of `output`.
pub fn moves_cursor(output: &[u8]) -> bool {
    let end = end_of(output);
    end.find_byteset(b"\x1b\x08").is_some() && CURSOR_MOVE.is_match(end)
}

/// Whether the last line of `output` is drawn, and not just printed.
pub(super) fn has_moves(output: &[u8]) -> bool {
    let line = end_of(output).rsplit_str("\n").next().unwrap_or_default();
    line.iter().any(u8::is_ascii_control) && MOVE_OR_ERASURE.is_match(&without_invisible(line))
}

pub(super) fn moves_up(output: &[u8]) -> bool {
    MOVE_UP.is_match(output)
}
