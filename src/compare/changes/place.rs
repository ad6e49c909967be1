//! Where in its text a change stands, so that the same change under another heading or in another record is another.
//!
//! No two lines of one text have the same place. A place holds no line number, so most lines can come and go without
//! altering the places of others.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::pattern::words;
use crate::compare::render::INPUT_MARK;
use crate::model::Fingerprint;

/// How many headings above a line count, the nearest first.
const MOST_HEADINGS: usize = 8;
/// How many lines above a repeated line tell which record it is in.
const RECORD_LINES: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub(super) struct Place {
    /// The headings and the lines above it, if any count.
    surroundings: Option<Fingerprint>,
    /// How many such lines come earlier, in the same surroundings.
    occurrence: usize,
    /// For an added line, how many are added just before it.
    rank: usize,
}

impl Place {
    /// The fingerprint of `change` in this place. Where there is nothing to tell, it is the one that release 0.1.0
    /// gave, so that its verdicts go on holding.
    pub fn of_change(self, change: Fingerprint) -> Fingerprint {
        if self == Self::default() { change } else { Fingerprint::of(&(change, self)) }
    }
}

/// The place of each of `ranges`. That is the place of its first line or, if it is an empty range between two lines,
/// of the gap.
pub(super) fn places(text: &[u8], ranges: &[Range<usize>]) -> Vec<Place> {
    let starts: Vec<_> = ranges.iter().map(|range| line_start(text, range.start)).collect();
    let is_gap = |index: &usize| ranges[*index].is_empty() && ranges[*index].start == starts[*index];
    let (gaps, lines): (Vec<usize>, Vec<usize>) = (0..ranges.len()).partition(is_gap);
    let of_lines = places_of_lines(text, lines.iter().map(|index| starts[*index]).collect());
    let of_gaps = places_of_gaps(text, gaps.iter().map(|index| starts[*index]).collect());

    let mut places = vec![Place::default(); ranges.len()];
    for index in lines {
        places[index] = of_lines.get(&starts[index]).copied().unwrap_or_default();
    }
    let mut ranks = Counts::default();
    for index in gaps {
        places[index] = of_gaps.get(&starts[index]).copied().unwrap_or_default();
        places[index].rank = ranks.next(starts[index]);
    }
    places
}

/// The places of the lines that start at `starts`.
fn places_of_lines(text: &[u8], starts: HashSet<usize>) -> HashMap<usize, Place> {
    let Some(last) = starts.iter().copied().max() else { return HashMap::new() };
    let wanted: HashSet<_> = starts.iter().map(|start| line_at(text, *start)).collect();
    let repeated = repeated_labels(text, &wanted);
    let mut places = HashMap::new();
    let mut occurrences = Counts::default();
    let mut reader = Reader::new(text);
    while let Some(line) = reader.next_line().filter(|line| line.start <= last) {
        if !wanted.contains(line.text) {
            continue;
        }
        let mut above = reader.headings();
        if repeated.contains(label(line.text)) {
            above.extend(reader.record_above(line));
        }
        let surroundings = (!above.is_empty()).then(|| Fingerprint::of(&above));
        let occurrence = occurrences.next((surroundings, line.text));
        if starts.contains(&line.start) {
            places.insert(line.start, Place { surroundings, occurrence, rank: 0 });
        }
    }
    places
}

/// The places of the gaps at `offsets`. A gap is known by the line before it.
fn places_of_gaps(text: &[u8], offsets: HashSet<usize>) -> HashMap<usize, Place> {
    let Some(last) = offsets.iter().copied().max() else { return HashMap::new() };
    let before = |offset: &usize| line_at(text, line_start(text, offset.saturating_sub(1)));
    let wanted: HashSet<_> = offsets.iter().map(|offset| wording(before(offset))).collect();
    let mut places = HashMap::new();
    let mut occurrences = Counts::default();
    let mut reader = Reader::new(text);
    while let Some(line) = reader.next_line().filter(|line| line.start < last) {
        let own = wording(line.text);
        if line.is_first_input() || !wanted.contains(&own) {
            continue;
        }
        let surroundings = Some(Fingerprint::of(&(reader.headings(), own)));
        let occurrence = occurrences.next(surroundings);
        let end = line.start + line.text.len();
        if offsets.contains(&end) {
            places.insert(end, Place { surroundings, occurrence, rank: 0 });
        }
    }
    places
}

/// Those labels of `lines` that more than one line of `text` has.
fn repeated_labels<'a>(text: &'a [u8], lines: &HashSet<&'a [u8]>) -> HashSet<&'a [u8]> {
    let mut unseen: HashSet<_> = lines.iter().map(|line| label(line)).collect();
    let wanted = unseen.clone();
    let mut repeated = HashSet::new();
    for label in text.lines_with_terminator().map(label) {
        if wanted.contains(label) && !unseen.remove(label) {
            repeated.insert(label);
        }
    }
    repeated
}

/// The name of a field such as `admin: no` or `admin = no`, or else the whole line.
fn label(line: &[u8]) -> &[u8] {
    line.find_byteset(b":=").map_or(line, |mark| &line[..=mark])
}

/// A line's words without its measurements, such as `0.25` and `3ms`. Those may be noise that two sessions happen to
/// agree on in one run, and not in the next.
fn wording(line: &[u8]) -> Vec<u8> {
    let line = line.replace("‹noise›", "0.0");
    let is_measurement = |word: &[u8]| word[0].is_ascii_digit() && !word.iter().all(u8::is_ascii_digit);
    bstr::join(" ", words(&line).filter(|word| !is_measurement(word)))
}

fn line_start(text: &[u8], offset: usize) -> usize {
    text[..offset].rfind_byte(b'\n').map_or(0, |newline| newline + 1)
}

fn line_at(text: &[u8], start: usize) -> &[u8] {
    text[start..].lines_with_terminator().next().unwrap_or_default()
}

/// Whether the line `above` heads `line`, by being less indented or a title.
pub(in crate::compare) fn is_heading_of(above: &[u8], line: &[u8]) -> bool {
    Line { start: 0, text: above }.is_heading_of(Line { start: 0, text: line })
}

#[derive(Clone, Copy)]
struct Line<'a> {
    start: usize,
    text: &'a [u8],
}

impl Line<'_> {
    fn indent(self) -> usize {
        self.text.len() - self.text.trim_ascii_start().len()
    }

    fn is_blank(self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// A fingerprint holds the grain's first input already.
    fn is_first_input(self) -> bool {
        self.start == 0 && self.text.starts_with_str(INPUT_MARK)
    }

    /// Whether it heads the lines below it even if they are not indented.
    fn is_title(self) -> bool {
        let text = self.text.trim_ascii();
        let is_bracketed = text.starts_with(b"[") && text.ends_with(b"]");
        let is_marked = ["#", "==", "--", "**"].iter().any(|mark| text.starts_with_str(mark));
        (text.ends_with(b":") || is_bracketed || is_marked) && words(text).next().is_some()
    }

    fn is_heading_of(self, line: Self) -> bool {
        self.indent() < line.indent() || (self.indent() == line.indent() && self.is_title() && !line.is_title())
    }
}

/// Goes through a text, and knows the headings of the line that it gave last.
struct Reader<'a> {
    text: &'a [u8],
    offset: usize,
    current: Option<Line<'a>>,
    headings: Vec<Line<'a>>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self { text, offset: 0, current: None, headings: Vec::new() }
    }

    fn next_line(&mut self) -> Option<Line<'a>> {
        let line = Line { start: self.offset, text: self.text[self.offset..].lines_with_terminator().next()? };
        self.offset += line.text.len();
        let previous = self.current.replace(line);
        if let Some(previous) = previous.filter(|it| !it.is_blank() && !it.is_first_input()) {
            self.headings.push(previous);
        }
        if !line.is_blank() {
            while self.headings.last().is_some_and(|heading| !heading.is_heading_of(line)) {
                self.headings.pop();
            }
        }
        Some(line)
    }

    fn headings(&self) -> Vec<Vec<u8>> {
        self.headings.iter().rev().take(MOST_HEADINGS).map(|heading| wording(heading.text)).collect()
    }

    /// The lines just above `line`, as far as they can be of its record.
    fn record_above(&self, line: Line) -> Vec<Vec<u8>> {
        let heading = self.headings.last().map(|heading| heading.start);
        let mut record = Vec::new();
        let mut end = line.start;
        while end > 0 && record.len() < RECORD_LINES {
            let start = line_start(self.text, end - 1);
            let above = Line { start, text: &self.text[start..end] };
            let is_of_other_record = above.is_blank() || label(above.text) == label(line.text);
            if is_of_other_record || above.is_first_input() || heading == Some(start) {
                break;
            }
            record.push(wording(above.text));
            end = start;
        }
        record
    }
}

/// How often each key has come up.
struct Counts<K>(HashMap<K, usize>);

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: std::hash::Hash + Eq> Counts<K> {
    /// Counts `key`, and gives how often it came up before.
    fn next(&mut self, key: K) -> usize {
        let count = self.0.entry(key).or_default();
        *count += 1;
        *count - 1
    }
}
