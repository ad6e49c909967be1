//! Cutting a comparison's differences into single changes, each with its exact fingerprint and its looser patterns.

mod ending;
mod exit;
mod frame;
mod lines;
mod pattern;
mod place;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use bstr::ByteSlice;

use self::ending::Break;
use self::pattern::{Input, Likeness};
use self::place::{Place, places};
use super::{Channel, Comparison, Part, Samples, Section};
use crate::model::{Fingerprint, Observation, Outcome, Pair, Sent, Severity, Signature, Stage, text};

/// Past these, what is stored for one test is folded together. Nothing is left out of a fingerprint.
const MOST_SIGNATURES: usize = 200;
const MOST_FINGERPRINTS: usize = 256;

/// One changed word, line or frame; or a changed ending, or a section that merely follows from one.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// An index into the comparison's differences.
    pub section: usize,
    /// An index into the comparison's signatures.
    pub signature: usize,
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

    fn into_change(self, origin: &Origin, place: Pair<Place>) -> Change {
        let Origin { index, section, site, anchor } = origin;
        let (old, new) = (&section.old[self.old.clone()], &section.new[self.new.clone()]);
        let print = |text: &[u8], line: &Range<usize>, at: &Range<usize>, with: &[u8]| {
            Fingerprint::of(&(anchor, &text[line.clone()], at.start - line.start, at.len(), with))
        };
        let Likeness { mut severity, mut title, patterns, numbers } = self.likeness;
        let mut fingerprint = place.old.of_change(print(&section.old, &self.around[0], &self.old, new));
        let mut reversal = place.new.of_change(print(&section.new, &self.around[1], &self.new, old));
        if severity == Severity::Order {
            // A line that moved has two places.
            fingerprint = Fingerprint::of(&(fingerprint, place.new));
            reversal = Fingerprint::of(&(reversal, place.old));
        }
        if !section.part.is_output() {
            severity = Severity::Data;
            title = format!("{}: {title}", text::shortened(&text::visible(site), 40));
        }
        let named = section.part.channel().filter(|it| !it.is_main() && *it != Channel::Login);
        if let Some(channel) = named.filter(|_| !severity.is_about_ending()) {
            title = format!("{}: {title}", channel.name());
        }
        Change {
            section: *index,
            signature: 0,
            fingerprint,
            reversal,
            gist: Fingerprint::of(&(old, new)),
            patterns,
            old: self.old,
            new: self.new,
            spot: self.spot,
            severity,
            title,
            site: site.clone(),
            numbers,
        }
    }
}

/// The section that some pieces are of.
struct Origin<'a> {
    /// Among the comparison's differences.
    index: usize,
    section: &'a Section,
    site: String,
    anchor: Anchor,
}

impl<'a> Origin<'a> {
    fn new(index: usize, section: &'a Section, observation: &Observation) -> Self {
        Self { index, section, site: site(&section.part, observation), anchor: anchor(&section.part, observation) }
    }

    fn changes(&self, pieces: Vec<Piece>) -> Vec<Change> {
        let lines = |side: usize| pieces.iter().map(|piece| piece.around[side].clone()).collect::<Vec<_>>();
        let old_places = places(&self.section.old, &lines(0));
        let new_places = places(&self.section.new, &lines(1));
        let places = old_places.into_iter().zip(new_places).map(|(old, new)| Pair { old, new });
        pieces.into_iter().zip(places).map(|(piece, place)| piece.into_change(self, place)).collect()
    }
}

/// Numbers the changes that have one fingerprint, since a second occurrence of a change is another change.
#[derive(Default)]
struct Occurrences(HashMap<Fingerprint, usize>);

impl Occurrences {
    /// The sections of one part are what different samples showed, so a change that two of them have is one change.
    fn number(&mut self, sections: &mut [Vec<Change>]) {
        let mut after = HashMap::new();
        for changes in sections {
            let mut counts = HashMap::new();
            for change in changes {
                let earlier = self.0.get(&change.fingerprint).copied().unwrap_or(0);
                let count = counts.entry(change.fingerprint).or_insert(earlier);
                let most = after.entry(change.fingerprint).or_insert(0);
                change.fingerprint = Fingerprint::of(&(change.fingerprint, *count));
                change.reversal = Fingerprint::of(&(change.reversal, *count));
                *count += 1;
                *most = usize::max(*most, *count);
            }
        }
        self.0.extend(after);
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
        if self.outcome != Outcome::Differs {
            return Vec::new();
        }
        let breaks = Break::all(self, samples);
        let mut occurrences = Occurrences::default();
        let mut endings: Vec<_> = breaks.iter().map(|it| vec![it.change.clone()]).collect();
        occurrences.number(&mut endings);
        let mut changes = endings.concat();
        let indices: Vec<_> = (0..self.differences.len()).collect();
        let part_of = |index: &usize| &self.differences[*index].part;
        for of_part in indices.chunk_by(|one, next| part_of(one) == part_of(next)) {
            if *part_of(&of_part[0]) == Part::Ending {
                continue;
            }
            let is_alone = of_part.len() == 1;
            let mut sections: Vec<_> =
                of_part.iter().map(|index| self.changes_in(*index, is_alone, &breaks, samples)).collect();
            occurrences.number(&mut sections);
            changes.extend(sections.into_iter().flatten());
        }
        let mut known: HashMap<Fingerprint, usize> = HashMap::new();
        for change in &mut changes {
            let next = known.len().min(MOST_SIGNATURES);
            change.signature = *known.entry(change.patterns[0]).or_insert(next);
        }
        changes
    }

    /// The changes in one section, which `is_alone` if its part has no other.
    fn changes_in(&self, index: usize, is_alone: bool, breaks: &[Break], samples: &Samples) -> Vec<Change> {
        let section = &self.differences[index];
        let origin = Origin::new(index, section, &samples.old[0]);
        let input = Input::of(&section.part, &samples.old[0]);
        let Some(cause) = breaks.iter().find(|it| it.explains(&section.part)) else {
            return origin.changes(self.pieces_of(section, &input, samples));
        };
        let mut changes = vec![cause.consequence(&origin, is_alone)];
        if cause.happened_in(&section.part) {
            changes.extend(origin.changes(lines::edited(section, &input)));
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
        let mut seen = HashSet::new();
        for change in self.changes(samples) {
            let section = &self.differences[change.section];
            let index = change.signature;
            let grain = section.part.grain().and_then(|grain| samples.old[0].grains.get(grain));
            let input = grain.and_then(|grain| grain.exchanges.iter().find_map(|exchange| exchange.sent.text()));
            if index == signatures.len() {
                let is_rest = index == MOST_SIGNATURES;
                signatures.push(Signature {
                    severity: change.severity,
                    title: if is_rest { format!("many more changes, from {} on", section.title) } else { change.title },
                    command: text::visible(input.and_then(|it| it.split_whitespace().next()).unwrap_or(&change.site)),
                    input: text::shortened(&text::one_line(input.unwrap_or_default()), 200),
                    patterns: change.patterns,
                    fingerprints: Vec::new(),
                    reversals: Vec::new(),
                    is_numeric: change.numbers.is_some(),
                    section: change.section as u32,
                    spot: change.spot as u32,
                    bulk: (samples.old[0].grains.len() as u32, (section.old.len() + section.new.len()) as u32),
                });
            }
            if seen.insert(change.fingerprint) {
                signatures[index].fingerprints.push(change.fingerprint);
                signatures[index].reversals.push(change.reversal);
            }
        }
        let lists = signatures.iter_mut().flat_map(|it| [&mut it.fingerprints, &mut it.reversals]);
        for list in lists.filter(|list| list.len() > MOST_FINGERPRINTS) {
            list.sort_unstable();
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
