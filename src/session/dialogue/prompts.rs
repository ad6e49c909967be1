//! Finding a prompt in some output, and proposing a pattern for one.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use crate::model::text;
use crate::terminal::{last_visible_line, visible_tail, without_escapes};
use crate::workspace::config::Prompt;

/// The index of the prompt that `output` ends in. The one that matches the most text wins, and then the first.
pub(super) fn prompt_at_end(prompts: &[&Prompt], output: &[u8]) -> Option<usize> {
    let find = |tail: &[u8]| {
        let starts = prompts.iter().enumerate().filter_map(|(index, prompt)| Some((prompt.start_in(tail)?, index)));
        starts.min().map(|(_, index)| index)
    };
    let visible = visible_tail(output);
    let found = find(&visible);
    if found.is_some() || output.ends_with(&visible) {
        return found;
    }
    // A pattern may spell out the escapes, too.
    let tail = &output[output.len().saturating_sub(1024)..];
    find(&tail.replace("\r\n", "\n"))
}

/// Whether `answer` has `prompt` at the start of a line, and then only output that came late, as from a callback.
/// `first` is the line that the client's first prompt stood in.
pub(super) fn has_buried_prompt(prompt: &Prompt, first: &[u8], answer: &[u8]) -> bool {
    const SEARCHED: usize = 16 << 10;
    const LONGEST: usize = 120;
    let without_digits = |text: &[u8]| -> Vec<u8> { text.iter().copied().filter(|it| !it.is_ascii_digit()).collect() };
    let first = without_digits(first);
    let is_prompt = |start: &[u8]| prompt.start_in(start).is_some_and(|at| at == 0 || without_digits(start) == first);
    let starts_with_prompt = |line: &[u8]| (1..=line.len().min(LONGEST)).any(|end| is_prompt(&line[..end]));
    let text = without_escapes(&answer[answer.len().saturating_sub(SEARCHED)..]);
    let mut lines = text.rsplit_str("\n").map(|line| line.trim_with(|it| it == '\r'));
    match lines.next() {
        // Any other unfinished line is more likely a question.
        Some(last) if !last.is_empty() => starts_with_prompt(last),
        _ => lines.any(starts_with_prompt),
    }
}

/// The end of the last line, as harmless text.
pub(super) fn last_line(output: &[u8]) -> String {
    const LONGEST: usize = 200;
    let line = last_visible_line(output);
    text::visible(&line[line.len().saturating_sub(LONGEST)..])
}

/// A regex for prompts like `line`, whatever numbers and passwords they hold. It fits between single quotes in TOML.
pub fn propose_prompt(line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    let mut pattern = String::new();
    for run in characters.chunk_by(|before, after| before.is_ascii_digit() == after.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            pattern.push_str(r"\d+");
        } else {
            pattern.push_str(&regex::escape(&String::from_iter(run)).replace('\'', r"\x27"));
        }
    }
    static STAND_IN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\\{password[^}]*\}").expect("a valid regex"));
    STAND_IN.replace_all(&pattern, ".+").into_owned() + "$"
}
