//! Reading a subject's answer to one grain, knowing nothing about the subject but the usual words.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::alphabet::lines_of;
use crate::model::{Fingerprint, Grain};

/// A longer answer is a report, whatever words it holds.
const LONGEST_REFUSAL: usize = 5;
const MOST_LINES: usize = 200;

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)\b(?:err|error|sorry|invalid|illegal|unknown|usage|denied|failed|refused|cannot|can't|unable|cancell?ed",
        r"|no such|not (?:found|allowed|permitted|enough|a legal|a valid))\b"
    ))
    .expect("a valid regex")
});
static NO_SUCH_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)\b(?:(?:unknown|unrecogni[sz]ed|invalid|undefined|no such|is no|not an? \w+) (?:sub-?)?(?:command|function)",
        r"|command not found|: not found)"
    ))
    .expect("a valid regex")
});

/// The lines that followed a grain's first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Answer {
    pub lines: Vec<String>,
    questions: usize,
}

impl Answer {
    /// `text` is what the grain printed, which in a dialogue starts with its input.
    pub fn new(grain: &Grain, text: &[u8]) -> Self {
        let (text, first) = (String::from_utf8_lossy(text), lines_of(grain).next().unwrap_or_default());
        let shows_input = text.lines().next().is_some_and(|line| line.starts_with('›') || line.ends_with(first));
        let lines = text.lines().skip(usize::from(shows_input)).take(MOST_LINES).map(str::to_owned).collect();
        Self { lines, questions: grain.inputs.len().saturating_sub(1) }
    }

    fn says(&self, words: &Regex) -> bool {
        self.lines.len() <= LONGEST_REFUSAL + self.questions && self.lines.iter().any(|line| words.is_match(line))
    }

    pub fn is_refusal(&self) -> bool {
        self.says(&REFUSAL) || self.knows_no_such_command()
    }

    pub fn knows_no_such_command(&self) -> bool {
        self.says(&NO_SUCH_COMMAND)
    }

    /// The kinds of its lines: their words, less numbers and whatever `grain` itself said.
    pub fn shapes(&self, verb: &str, grain: &Grain) -> Vec<Fingerprint> {
        let said: HashSet<_> = lines_of(grain).flat_map(words).collect();
        let shape = |line: &String| {
            let kept = words(line).filter(|word| !word.contains(char::is_numeric) && !said.contains(word));
            // Single letters are mostly the cells of a map or a table.
            Fingerprint::of(&(verb, kept.filter(|word| word.len() > 1).collect::<Vec<_>>()))
        };
        self.lines.iter().map(shape).collect()
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}
