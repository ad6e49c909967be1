//! From the raw bytes of a transcript to the text that counts.
//!
//! A screen would forget trailing spaces, tabs and invalid bytes, so this works on the bytes, and takes out only the
//! echo of the input, switches of terminal modes, and a line editor's redraws.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::Part;
use super::echo::without_echo;
use crate::model::{Echo, Exchange, Observation, Sent};

/// Starts a line that shows an input.
pub(super) const INPUT_MARK: &str = "› ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lens {
    /// What is compared.
    Masked,
    /// The same without masks.
    Unmasked,
    /// Every byte that the terminal received.
    Raw,
}

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

/// Mode switches, and questions to the terminal with the echo of their answers. Readline follows the end of
/// bracketed paste with a carriage return.
static MODES: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?-u)\x1b(?:\[\?2004l\r|\[\?[0-9;]+[hl]|\[[<=>][0-9;]*[mu]|\[[0-9;]+[hl]|[=>]",
        r"|\[6n(?:\^\[\[[0-9]+;[0-9]+R)?|\[0?c(?:\^\[\[\?6c)?)"
    ))
});
static MOVES: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\x1b\[[0-9;]*[A-HJK]"));
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\x01\x02\x07]")
});

/// The end of some output as a person would read it, for matching prompts: no escapes, and no line that was redrawn.
pub fn visible_tail(output: &[u8]) -> Cow<'_, [u8]> {
    const TAIL: usize = 1024;
    let tail = &output[output.len().saturating_sub(TAIL)..];
    if tail.find_byteset(b"\x1b\r\x01\x02\x07").is_none() {
        return tail.into();
    }
    let plain = ESCAPES.replace_all(tail, b"");
    let last_drawn = |line: &[u8]| line.rsplit_str("\r").find(|drawn| !drawn.is_empty()).unwrap_or_default().to_vec();
    bstr::join("\n", plain.split_str("\n").map(last_drawn)).into()
}

/// Gristmill's own words stand in `‹…›`. A subject's `‹` is doubled, so that it cannot pass for them.
pub(super) fn quoted(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.contains_str("‹") { bytes.replace("‹", "‹‹").into() } else { bytes.into() }
}

/// The output that counts, after one input.
fn answer(exchange: &Exchange) -> Cow<'_, [u8]> {
    let mut answer = match (&exchange.sent, exchange.echo) {
        (Sent::Line(line), echo) => without_echo(line.as_bytes(), echo, &exchange.output),
        (Sent::Key(key), Echo::Terminal) => without_key_echo(key.bytes(), &exchange.output).into(),
        _ => exchange.output.as_slice().into(),
    };
    if answer.find_byte(0x1b).is_some() {
        answer = MODES.replace_all(&answer, b"").into_owned().into();
    }
    if exchange.ends_in_editor {
        let answer = answer.to_mut();
        let prompt = answer.split_off(answer.rfind_byte(b'\n').map_or(0, |newline| newline + 1));
        let prompt = MOVES.replace_all(&prompt, b"");
        let mut drawn: Vec<_> = prompt.split_str("\r").filter(|drawn| !drawn.is_empty()).collect();
        drawn.dedup();
        answer.extend(bstr::join("\r", drawn));
    }
    answer
}

/// The terminal shows a control character as `^C`. A signal may discard that echo, so it must not count.
fn without_key_echo(key: &[u8], output: &[u8]) -> Vec<u8> {
    match key {
        [control @ 0..0x20] => output.replacen([b'^', control + b'@'], "", 1),
        _ => output.to_vec(),
    }
}

/// A stretch of dialogue as text. `Lens::Masked` is no different from `Lens::Unmasked` here.
pub fn exchanges_text(exchanges: &[Exchange], lens: Lens) -> Vec<u8> {
    let mut text = Vec::new();
    for exchange in exchanges {
        let input = match &exchange.sent {
            Sent::Note(note) => {
                end_line(&mut text);
                text.extend(format!("‹{note}›\n").bytes());
                None
            }
            _ if lens == Lens::Raw => None,
            Sent::Nothing => None,
            Sent::Line(line) => Some(line.replace('‹', "‹‹")),
            Sent::Key(key) => Some(format!("‹{key}›")),
            Sent::Secret => Some("‹password›".to_owned()),
            Sent::EndOfInput => Some("‹end of input›".to_owned()),
        };
        if let Some(input) = input {
            let follows_prompt = text.last().is_some_and(|last| *last != b'\n');
            text.extend([if follows_prompt { "" } else { INPUT_MARK }, &input, "\n"].concat().bytes());
        }
        match lens {
            Lens::Raw => text.extend_from_slice(&exchange.output),
            _ => text.extend_from_slice(&quoted(&answer(exchange))),
        }
    }
    text
}

pub(super) fn end_line(text: &mut Vec<u8>) {
    if text.last().is_some_and(|last| *last != b'\n') {
        text.push(b'\n');
    }
}

/// The exchanges of an output part: those of a change of client, and the part's own.
pub(super) fn exchanges_of<'a>(observation: &'a Observation, part: &Part) -> (&'a [Exchange], &'a [Exchange]) {
    match part {
        Part::Banner => (&[], &observation.banner),
        Part::Quit => (&[], &observation.farewell),
        Part::Grain(index) => observation.grains.get(*index).map_or((&[], &[]), |it| (&it.handover, &it.exchanges)),
        _ => (&[], &[]),
    }
}

/// The text of an output part, less any change of client before it.
pub(super) fn own_text(observation: &Observation, part: &Part, lens: Lens) -> Vec<u8> {
    match (part, exchanges_of(observation, part).1) {
        (Part::Ending, _) => format!("{}\n", observation.ending).into_bytes(),
        (Part::Grain(_), []) => "‹not run›\n".into(),
        (_, exchanges) => exchanges_text(exchanges, lens),
    }
}
