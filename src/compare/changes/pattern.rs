//! What a change is known by in another session: the changed words, less the numbers and names that vary.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use crate::compare::Part;
use crate::compare::tokens::{is_word, number, tokens};
use crate::model::{Fingerprint, Observation, Severity, Stage};

/// How many words on each side of a changed value, or of a changed text's own, tell what it is.
const AROUND: usize = 4;
const MOST_WORDS: usize = 12;
/// Stands for any number or name.
const ANY: &[u8] = b"";

#[derive(Clone)]
pub(super) struct Likeness {
    pub severity: Severity,
    /// Empty for a change within lines, which gets its title with its clues.
    pub title: String,
    /// Never empty. The first is the strictest.
    pub patterns: Vec<Fingerprint>,
    pub numbers: Option<(f64, f64)>,
}

impl Likeness {
    pub fn new(severity: Severity, title: impl Into<String>, pattern: &impl serde::Serialize) -> Self {
        Self { severity, title: title.into(), patterns: vec![Fingerprint::of(pattern)], numbers: None }
    }

    fn within_lines(severity: Severity, patterns: Vec<Fingerprint>) -> Self {
        Self { severity, title: String::new(), patterns, numbers: None }
    }

    pub fn spacing() -> Self {
        Self::within_lines(Severity::Spacing, vec![Fingerprint::of(&"spacing")])
    }
}

/// What a part was asked. Output that repeats an argument holds a name, not wording.
#[derive(Default)]
pub(super) struct Input<'a> {
    /// The first word sent, or the file's path.
    subject: &'a [u8],
    arguments: HashSet<&'a [u8]>,
    is_data: bool,
}

impl<'a> Input<'a> {
    pub fn of(part: &'a Part, observation: &'a Observation) -> Self {
        let data = |subject| Self { subject, is_data: true, ..Self::default() };
        match part {
            Part::Output(Stage::Grain(index), _) => {
                let exchanges = observation.grains.get(*index).into_iter().flat_map(|grain| &grain.exchanges);
                let lines = exchanges.filter_map(|exchange| exchange.sent.text());
                let mut words = lines.flat_map(|line| words(line.as_bytes()));
                Self { subject: words.next().unwrap_or_default(), arguments: words.collect(), is_data: false }
            }
            Part::Entry(file) | Part::File(file) => data(&file.path),
            Part::View(name) => data(name.as_bytes()),
            Part::Banner | Part::Output(Stage::Quit, _) | Part::Ending => Self::default(),
        }
    }

    fn blanked<'t>(&self, token: &'t [u8]) -> &'t [u8] {
        if is_value(token) || self.arguments.contains(token) { ANY } else { token }
    }

    /// The tokens of `text` without spaces, numbers or names.
    fn template<'t>(&self, text: &'t [u8]) -> Vec<&'t [u8]> {
        let mut template: Vec<_> = solid(text).map(|token| self.blanked(token)).collect();
        template.dedup();
        template
    }

    /// The change of `old[at]`, in the line `old`, to `with`.
    pub fn edit(&self, old: &[u8], at: Range<usize>, with: &[u8]) -> Likeness {
        let (was, is) = (trimmed(&old[at.clone()]), trimmed(with));
        if solid(was).eq(solid(is)) {
            return Likeness::spacing();
        }
        if is_one_value(was) && is_one_value(is) {
            let start = at.start + old[at].find(was).unwrap_or(0);
            return self.value(&old[..start], (was, is), &old[start + was.len()..]);
        }
        if was.to_lowercase() == is.to_lowercase() {
            Likeness::within_lines(Severity::Text, vec![Fingerprint::of(&("case", was.iter().lt(is)))])
        } else {
            self.wording("words", was, is)
        }
    }

    /// A line that only one side has.
    pub fn line(&self, old: &[u8], new: &[u8]) -> Likeness {
        let (verb, line) = if old.is_empty() { ("added", new) } else { ("removed", old) };
        if trimmed(line).is_empty() {
            Likeness::within_lines(Severity::Spacing, vec![Fingerprint::of(&("blank", verb))])
        } else {
            self.wording("line", old, new)
        }
    }

    fn wording(&self, kind: &str, old: &[u8], new: &[u8]) -> Likeness {
        let sides = [self.template(old), self.template(new)];
        let is_bare = |sides: &[Vec<&[u8]>; 2]| {
            let mut tokens = sides.iter().flatten();
            if sides[0] == sides[1] { !tokens.any(|token| is_word(token)) } else { tokens.all(|token| *token == ANY) }
        };
        // Names and numbers alone say nothing, so such changes are alike only under the same command.
        let pattern = |sides| Fingerprint::of(&(kind, sides, is_bare(sides).then_some(self.subject)));
        let with_names = [old, new].map(|text| Self::default().template(text));
        let patterns = [&with_names].into_iter().chain((sides != with_names).then_some(&sides)).map(pattern).collect();
        let mut likeness = Likeness::within_lines(Severity::Text, patterns);
        // In a longer text, any one word may be a name.
        for (side, template) in sides.iter().enumerate() {
            let places: Vec<_> =
                (0..template.len()).filter(|at| is_word(template[*at]) || template[*at] == ANY).collect();
            let steady = places.iter().filter(|at| template[**at] != ANY).count();
            for place in places.iter().filter(|_| (3..=MOST_WORDS).contains(&places.len())) {
                if steady - usize::from(template[*place] != ANY) >= 2 && *place > 0 {
                    let (before, after) = (&template[..*place], &template[place + 1..]);
                    likeness.patterns.push(Fingerprint::of(&(kind, side, before, after, &sides[1 - side])));
                }
            }
        }
        likeness
    }

    /// Values are alike if they have the same label, and one more word around them in common.
    fn value(&self, before: &[u8], (was, is): (&[u8], &[u8]), after: &[u8]) -> Likeness {
        const REACH: usize = 200;
        let (head, after) = (before, &after[..after.len().min(REACH)]);
        let before = &before[before.len().saturating_sub(REACH)..];
        let numbers = number(was).zip(number(is));
        if numbers.is_some_and(|(old, new)| was.contains(&b'.') && (old - new).abs() <= 1e-12 * old.abs()) {
            return Likeness {
                numbers,
                ..Likeness::within_lines(Severity::Value, vec![Fingerprint::of(&"precision")])
            };
        }
        let wording = |text| words(text).map(|word| self.blanked(word)).filter(|word| *word != ANY).collect::<Vec<_>>();
        let (earlier, later) = (wording(before), wording(after));
        let mut around: Vec<_> = earlier.iter().rev().take(AROUND).zip(1isize..).map(|(it, at)| (-at, *it)).collect();
        around.extend((1..).zip(later.into_iter().take(AROUND)));
        let label = if around.is_empty() { (0, self.subject) } else { around.remove(0) };
        let mut patterns = vec![Fingerprint::of(&("value", label, &around))];
        patterns.extend(around.iter().map(|word| Fingerprint::of(&("beside", label, word))));
        if around.len() <= 1 {
            patterns.push(Fingerprint::of(&("alone", label)));
        }
        if was.len() >= 3 {
            patterns.push(Fingerprint::of(&("exactly", was, is)));
        }
        if self.is_data && head.len() <= REACH {
            // The same field of the same kind of record.
            let record = solid(head).next().map(|token| self.blanked(token));
            let field = solid(head).filter(|token| !is_word(token)).count();
            patterns.push(Fingerprint::of(&("field", self.subject, record, field, words(head).count().min(1))));
        }
        Likeness { numbers, ..Likeness::within_lines(Severity::Value, patterns) }
    }
}

fn trimmed(text: &[u8]) -> &[u8] {
    text.trim_with(|character| matches!(character, ' ' | '\t' | '\n'))
}

/// A number, or an id with digits in it.
pub(super) fn is_value(token: &[u8]) -> bool {
    token.iter().any(u8::is_ascii_digit)
}

pub(super) fn is_one_value(text: &[u8]) -> bool {
    let text = trimmed(text);
    is_value(text) && tokens(text).nth(1).is_none()
}

/// The tokens that are not white space.
pub(super) fn solid(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(text).map(|token| &text[token]).filter(|token| !trimmed(token).is_empty())
}

pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(text).map(|token| &text[token]).filter(|token| is_word(token))
}
