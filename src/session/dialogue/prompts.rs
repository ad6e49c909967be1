//! Finding a prompt at the end of some output, and proposing a pattern for one.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use crate::model::text;
use crate::terminal::{last_visible_line, visible_tail};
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
