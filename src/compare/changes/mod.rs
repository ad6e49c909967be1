//! Cutting a comparison's differences into single changes, each with its exact fingerprint and its looser patterns.

mod ending;
mod exit;
mod frame;
mod lines;
mod pattern;

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;

use self::pattern::{Input, Likeness};
use super::{Channel, Comparison, Part, Samples, Section};
use crate::model::{Fingerprint, Observation, Sent, Severity, Signature, Stage, text};

/// Past these, what is stored for one test is folded together. Nothing is left out of a fingerprint.
const MOST_SIGNATURES: usize = 200;
const MOST_FINGERPRINTS: usize = 256;

/// One changed word, line or frame; or a changed ending, or a section that merely follows from one.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// An index into the comparison's differences.
    pub section: usize,
    /// Its bytes in the section's two texts.
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub severity: Severity,
    /// One line of harmless text.
    pub title: String,
    /// Two changes that share any of these belong to one group.
    pub patterns: Vec<Fingerprint>,
    pub fingerprint: Fingerprint,
    reversal: Fingerprint,
    /// The grain's name, the file's path, or the like.
    site: String,
    /// The changed text alone, without the rest of its line.
    gist: Fingerprint,
    numbers: Option<(f64, f64)>,
    spot: usize,
}

impl Change {
    /// Whether the very same text changed in the same grain or file, whatever else happened on its line.
    pub fn is_same(&self, other: &Self) -> bool {
        self.site == other.site && self.gist == other.gist
    }

    /// Whether it is the same change in another state of the subject: a number may be another, if it is off by the
    /// same amount or the same factor.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_close = |one: f64, other: f64| (one - other).abs() <= 1e-9 * one.abs().max(other.abs());
        let is_off_alike = self.numbers.zip(other.numbers).is_none_or(|((old, new), (other_old, other_new))| {
            is_close(new - old, other_new - other_old)
                || (other_old != 0.0 && is_close(new * other_old, old * other_new))
        });
        self.site == other.site && self.has_any(&other.patterns) && is_off_alike
    }

    pub fn has_any(&self, patterns: &[Fingerprint]) -> bool {
        self.patterns.iter().any(|pattern| patterns.contains(pattern))
    }
}

/// A change within one section.
struct Piece {
    old: Range<usize>,
    new: Range<usize>,
    /// The lines that it lies in.
    around: [Range<usize>; 2],
    likeness: Likeness,
    spot: usize,
}

impl Piece {
    fn whole(old: Range<usize>, new: Range<usize>, likeness: Likeness, spot: usize) -> Self {
        Self { around: [old.clone(), new.clone()], old, new, likeness, spot }
    }

    fn into_change(self, index: usize, section: &Section, observation: &Observation) -> Change {
        let (site, anchor) = (site(&section.part, observation), anchor(&section.part, observation));
        let (old, new) = (&section.old[self.old.clone()], &section.new[self.new.clone()]);
        let print = |text: &[u8], line: &Range<usize>, at: &Range<usize>, with: &[u8]| {
            Fingerprint::of(&(&anchor, &text[line.clone()], at.start - line.start, at.len(), with))
        };
        let Likeness { mut severity, mut title, patterns, numbers } = self.likeness;
        if !section.part.is_output() {
            severity = Severity::Data;
            title = format!("{}: {title}", text::shortened(&text::visible(&site), 40));
        }
        let named = section.part.channel().filter(|it| !it.is_main() && *it != Channel::Login);
        if let Some(channel) = named.filter(|_| !severity.is_about_ending()) {
            title = format!("{}: {title}", channel.name());
        }
        Change {
            section: index,
            fingerprint: print(&section.old, &self.around[0], &self.old, new),
            reversal: print(&section.new, &self.around[1], &self.new, old),
            gist: Fingerprint::of(&(old, new)),
            patterns,
            old: self.old,
            new: self.new,
            spot: self.spot,
            severity,
            title,
            site,
            numbers,
        }
    }
}

/// A part's name without its position.
fn site(part: &Part, observation: &Observation) -> String {
    let name = match part {
        Part::Output(Stage::Grain(index), _) => {
            observation.grains.get(*index).map(|grain| grain.name.clone()).unwrap_or_default()
        }
        Part::Output(Stage::Quit, _) => "quitting".to_owned(),
        Part::Entry(file) | Part::File(file) => text::visible(file.label()),
        Part::View(name) => name.clone(),
        Part::Banner | Part::Ending => part.title(observation),
    };
    with_channel(name, part)
}

/// The terminal goes unnamed, as it does in the fingerprints that released verdicts hold.
fn with_channel(name: String, part: &Part) -> String {
    match part.channel() {
        None | Some(Channel::Terminal | Channel::Login) => name,
        Some(channel) => format!("{}: {name}", channel.name()),
    }
}

/// What a fingerprint knows a part by.
#[derive(serde::Serialize)]
struct Anchor {
    /// For a grain that is its first input and not its name, so that a verdict outlives a rename.
    name: String,
    /// How often the test has been there before.
    visits: usize,
}

fn anchor(part: &Part, observation: &Observation) -> Anchor {
    let Some(index) = part.grain() else { return Anchor { name: site(part, observation), visits: 0 } };
    let first_input = |index: usize| {
        observation.grains.get(index)?.exchanges.iter().find_map(|exchange| match &exchange.sent {
            Sent::Line(text) | Sent::Script(text) => Some(format!("line {text}")),
            Sent::Key(key) => Some(format!("key {key}")),
            _ => None,
        })
    };
    let input = first_input(index);
    let visits = (0..index).filter(|earlier| first_input(*earlier) == input).count();
    Anchor { name: with_channel(input.unwrap_or_default(), part), visits }
}

impl Comparison {
    /// Every change in the differences. A changed ending comes first, and the rest in order.
    pub fn changes(&self, samples: &Samples) -> Vec<Change> {
        if self.outcome != crate::model::Outcome::Differs {
            return Vec::new();
        }
        let observation = &samples.old[0];
        let ending = ending::Break::find(self, samples);
        let mut changes: Vec<_> = ending.iter().map(|ending| ending.change.clone()).collect();
        for (index, section) in self.differences.iter().enumerate().filter(|(_, it)| it.part != Part::Ending) {
            let input = Input::of(&section.part, observation);
            let pieces = match &ending {
                Some(ending) if ending.explains(&section.part) => {
                    changes.push(ending.consequence(index, section, observation));
                    if ending.happened_in(&section.part) { lines::edited(section, &input) } else { Vec::new() }
                }
                _ => self.pieces_of(section, &input, samples),
            };
            changes.extend(pieces.into_iter().map(|piece| piece.into_change(index, section, observation)));
        }
        // A second occurrence of a change is another change.
        let mut seen: HashMap<Fingerprint, usize> = HashMap::new();
        for change in &mut changes {
            let count = seen.entry(change.fingerprint).or_default();
            change.fingerprint = Fingerprint::of(&(change.fingerprint, *count));
            change.reversal = Fingerprint::of(&(change.reversal, *count));
            *count += 1;
        }
        changes
    }

    /// What a grain printed, or failed to, as the subject crashed in it belongs to that crash.
    fn pieces_of(&self, section: &Section, input: &Input, samples: &Samples) -> Vec<Piece> {
        let whole = |likeness| vec![Piece::whole(0..section.old.len(), 0..section.new.len(), likeness, 0)];
        let Part::Output(stage, channel) = section.part else { return lines::pieces(section, input) };
        let in_output = &self.differences[..self.differences.partition_point(|it| it.part.is_output())];
        let exit = Part::Output(stage, Channel::Exit);
        let has_other_exit = in_output.binary_search_by(|it| it.part.cmp(&exit)).is_ok();
        match exit::crash(samples, stage).filter(|_| has_other_exit) {
            Some(crash) => whole(crash),
            None if channel == Channel::Exit => whole(exit::other_status(section)),
            None => lines::pieces(section, input),
        }
    }

    /// The changes, gathered by the way in which they changed. Not empty exactly when the outcome is `differs`.
    pub fn signatures(&self, samples: &Samples) -> Vec<Signature> {
        let mut signatures: Vec<Signature> = Vec::new();
        let mut known: HashMap<Fingerprint, usize> = HashMap::new();
        for change in self.changes(samples) {
            let section = &self.differences[change.section];
            let index = *known.entry(change.patterns[0]).or_insert(signatures.len().min(MOST_SIGNATURES));
            if index == signatures.len() {
                let is_rest = index == MOST_SIGNATURES;
                signatures.push(Signature {
                    severity: change.severity,
                    title: if is_rest { format!("many more changes, from {} on", section.title) } else { change.title },
                    patterns: change.patterns,
                    fingerprints: Vec::new(),
                    reversals: Vec::new(),
                    is_numeric: change.numbers.is_some(),
                    section: change.section as u32,
                    spot: change.spot as u32,
                    bulk: (samples.old[0].grains.len() as u32, (section.old.len() + section.new.len()) as u32),
                });
            }
            signatures[index].fingerprints.push(change.fingerprint);
            signatures[index].reversals.push(change.reversal);
        }
        let lists = signatures.iter_mut().flat_map(|it| [&mut it.fingerprints, &mut it.reversals]);
        for list in lists.filter(|list| list.len() > MOST_FINGERPRINTS) {
            *list = vec![Fingerprint::of(list)];
        }
        signatures
    }
}

/// Some changed text for a title.
fn excerpt(bytes: &[u8]) -> String {
    const COLUMNS: usize = 36;
    let first = bytes.lines_with_terminator().find(|line| !line.trim_ascii().is_empty()).unwrap_or(bytes);
    let first = first.strip_suffix(b"\n").filter(|rest| !rest.is_empty()).unwrap_or(first);
    let words: Vec<_> = first[..first.len().min(8 * COLUMNS)].split_str(" ").filter(|word| !word.is_empty()).collect();
    text::shortened(&text::visible(bstr::join(" ", words)), COLUMNS)
}
