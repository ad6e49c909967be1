//! Escape sequences, sorted by what they do.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

pub(super) const ESCAPE: u8 = 0x1b;

pub(super) fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

/// Sequences that change no cell of the screen, now or later. What they leave switched on is compared apart.
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    const MODE: &str = "(?:1|9|12|25|10[0-3][0-9]|2004|202[67]|2031|2048|7727)";
    regex(&format!(
        r"(?xm-u)
          # Readline follows the end of bracketed paste with a carriage return, which does nothing on a new line.
          ^ \x1b\[\?2004l\r
          # The cursor's look, and how keys, the mouse, the focus and pastes are reported.
        | \x1b\[\? (?: {MODE} ; )* {MODE} [hl]
        | \x1b\[ [<=>] [0-9;]* [mu]
        | \x1b [=>]
          # Questions to the terminal, with the echo of Gristmill's answers.
        | \x1b\[6n (?: \^\[\[ [0-9]+ ; [0-9]+ R )?
        | \x1b\[0?c (?: \^\[\[\?6c )?",
    ))
});

/// Moving and erasing within the cursor's row, or from the cursor down.
static WITHIN_ROW: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\x1b\[(?:[0-9]*[CDGK]|0?J)"));

/// Text, and sequences whose whole effect shows on the emulated screen or in the modes. No bell, title or the like.
static ONLY_DRAWING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x-u) \A (?:
          [^\x00-\x1f] | [\r\t\x08\x00-\x02\x0f]
        | \x1b\[ [0-9;:]* [A-HJKPX@m] | \x1b\(B | \x1b[78=>]
        | \x1b\[ \?? [0-9;]+ [hl] | \x1b\[ [<=>] [0-9;]* [mu] | \x1b\[6n
        )* \z",
    )
});

static STYLE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\x1b\[([0-9;:]*)m"));

static ANY_ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\x01\x02\x07]")
});

pub(super) fn without_invisible(output: &[u8]) -> Cow<'_, [u8]> {
    if output.contains(&ESCAPE) { INVISIBLE.replace_all(output, b"") } else { output.into() }
}

/// The text alone, for reading and not for comparing.
pub fn without_escapes(output: &[u8]) -> Cow<'_, [u8]> {
    if output.contains(&ESCAPE) { ANY_ESCAPE.replace_all(output, b"") } else { output.into() }
}

pub(super) fn only_draws(output: &[u8]) -> bool {
    ONLY_DRAWING.is_match(output) && !STYLE.captures_iter(output).any(|style| is_lost_on_emulator(&style[1]))
}

/// The sequences that change the style.
pub(super) fn styles_in(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    STYLE.find_iter(output).map(|style| style.as_bytes())
}

/// Whether a change of style makes text blink, vanish or be struck out, of which the emulated screen shows nothing.
fn is_lost_on_emulator(style: &[u8]) -> bool {
    let mut numbers = parameters(style);
    while let Some(number) = numbers.next() {
        match number {
            Some(5 | 6 | 8 | 9) => return true,
            // The numbers of a colour follow: one from a palette, or three.
            Some(38 | 48 | 58) => {
                let is_from_palette = numbers.next() == Some(Some(5));
                numbers.nth(if is_from_palette { 0 } else { 2 });
            }
            _ => {}
        }
    }
    false
}

/// The numbers of a sequence, with `None` for one that is left out.
pub(super) fn parameters(numbers: &[u8]) -> impl Iterator<Item = Option<u32>> {
    numbers.split_str(";").map(|number| number.to_str().ok()?.parse().ok())
}

/// A line without its moves, in which text that was drawn several times running stands once.
pub(super) fn drawn_once(line: &[u8]) -> Vec<u8> {
    let unmoved = WITHIN_ROW.replace_all(line, b"");
    let mut drawings: Vec<_> = unmoved.split_str("\r").filter(|drawing| !drawing.is_empty()).collect();
    drawings.dedup();
    bstr::join("\r", drawings)
}

/// The end of some output as a person would read it, for matching prompts: no escapes, and no line that was redrawn.
pub fn visible_tail(output: &[u8]) -> Cow<'_, [u8]> {
    const TAIL: usize = 1024;
    let tail = &output[output.len().saturating_sub(TAIL)..];
    let tail = tail.replace("\r\n", "\n");
    if tail.find_byteset(b"\x1b\r\x01\x02\x07").is_none() {
        return tail.into();
    }
    let plain = ANY_ESCAPE.replace_all(&tail, b"");
    let last_drawn = |line: &[u8]| line.rsplit_str("\r").find(|drawn| !drawn.is_empty()).unwrap_or_default().to_vec();
    bstr::join("\n", plain.split_str("\n").map(last_drawn)).into()
}

/// What stands on the line of the cursor after `output`.
pub fn last_visible_line(output: &[u8]) -> Vec<u8> {
    visible_tail(output).rsplit_str("\n").next().unwrap_or_default().to_vec()
}
