//! Cutting a comparison's differences into single changes, each with its exact fingerprint and its looser patterns.

mod ending;
mod exit;
mod frame;
mod lines;
mod pattern;
mod place;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

use self::ending::Break;
use self::pattern::{Input, Likeness};
pub(super) use self::place::is_heading_of;
use self::place::{Place, places};
use super::summary::excerpt;
use super::{Channel, Comparison, Part, Samples, Section};
use crate::model::{Fingerprint, Observation, Outcome, Pair, Sent, Severity, Side, Stage, text};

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
    /// The lines that it lies in.
    pub(super) lines: Pair<Range<usize>>,
    pub(super) extent: Extent,
    /// Whether it is a crash or another ending, or follows from one.
    pub(super) is_of_ending: bool,
    pub severity: Severity,
    /// One line of harmless text.
    pub title: String,
    /// By any of these it is known again in another session or test.
    pub patterns: Vec<Fingerprint>,
    pub fingerprint: Fingerprint,
    pub(super) reversal: Fingerprint,
    /// The grain's name, the file's path, or the like.
    pub(super) site: String,
    /// The changed text alone, without the rest of its line.
    pub(super) gist: Fingerprint,
    numbers: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// Some words of a line that is still much the same.
    Edit,
    /// Some words of a line that has no like on the other side, or such a line.
    Replacement {
        /// Whether no other line came or went with it.
        is_alone: bool,
    },
    /// Some words in a frame that came or went.
    InFrame,
    /// A section, a frame, or a line that moved.
    Whole,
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

    pub(super) fn is_numeric(&self) -> bool {
        self.numbers.is_some()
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
    lines: Pair<Range<usize>>,
    extent: Extent,
    likeness: Likeness,
}

impl Piece {
    fn new(old: Range<usize>, new: Range<usize>, extent: Extent, likeness: Likeness) -> Self {
        Self { lines: Pair { old: old.clone(), new: new.clone() }, old, new, extent, likeness }
    }

    fn of_section(section: &Section, likeness: Likeness) -> Self {
        Self::new(0..section.old.len(), 0..section.new.len(), Extent::Whole, likeness)
    }

    fn into_change(self, origin: &Origin, place: Pair<Place>) -> Change {
        let Origin { index, section, site, anchor } = origin;
        let (old, new) = (&section.old[self.old.clone()], &section.new[self.new.clone()]);
        let print = |text: &[u8], line: &Range<usize>, at: &Range<usize>, with: &[u8]| {
            Fingerprint::of(&(anchor, &text[line.clone()], at.start - line.start, at.len(), with))
        };
        let Likeness { mut severity, title, patterns, numbers } = self.likeness;
        let mut fingerprint = place.old.of_change(print(&section.old, &self.lines.old, &self.old, new));
        let mut reversal = place.new.of_change(print(&section.new, &self.lines.new, &self.new, old));
        if severity == Severity::Order {
            // A line that moved has two places.
            fingerprint = Fingerprint::of(&(fingerprint, place.new));
            reversal = Fingerprint::of(&(reversal, place.old));
        }
        if !section.part.is_output() {
            severity = Severity::Data;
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
            lines: self.lines,
            extent: self.extent,
            is_of_ending: false,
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
        let lines = |side: Side| pieces.iter().map(|piece| piece.lines[side].clone()).collect::<Vec<_>>();
        let old_places = places(&self.section.old, &lines(Side::Old));
        let new_places = places(&self.section.new, &lines(Side::New));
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
        None | Some(Channel::Terminal | Channel::Login | Channel::Screen(_)) => name,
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
    /// As [`Self::changes`], before they have their titles and their signatures.
    pub(super) fn pieces(&self, samples: &Samples) -> Vec<Change> {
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
        changes
    }

    /// The changes in one section, which `is_alone` if its part has no other.
    fn changes_in(&self, index: usize, is_alone: bool, breaks: &[Break], samples: &Samples) -> Vec<Change> {
        let section = &self.differences[index];
        let origin = Origin::new(index, section, &samples.old[0]);
        let input = Input::of(&section.part, &samples.old[0]);
        let Some(cause) = breaks.iter().find(|it| it.explains(&section.part)) else {
            return self.changes_of_process(&origin, &input, samples);
        };
        let mut changes = vec![cause.consequence(&origin, is_alone)];
        if cause.happened_in(&section.part) {
            changes.extend(origin.changes(lines::edited(section, &input)));
        }
        changes
    }

    /// What a grain printed, or failed to, as the subject crashed in it belongs to that crash.
    fn changes_of_process(&self, origin: &Origin, input: &Input, samples: &Samples) -> Vec<Change> {
        let section = origin.section;
        let whole = |likeness| origin.changes(vec![Piece::of_section(section, likeness)]);
        let Part::Output(stage, channel) = section.part else { return origin.changes(lines::pieces(section, input)) };
        let in_output = &self.differences[..self.differences.partition_point(|it| it.part.is_output())];
        let exit = Part::Output(stage, Channel::Exit);
        let has_other_exit = in_output.binary_search_by(|it| it.part.cmp(&exit)).is_ok();
        match exit::crash(samples, stage).filter(|_| has_other_exit) {
            Some(crash) => whole(crash).into_iter().map(|change| Change { is_of_ending: true, ..change }).collect(),
            None if channel == Channel::Exit => whole(exit::other_status(section)),
            None => origin.changes(lines::pieces(section, input)),
        }
    }
}
