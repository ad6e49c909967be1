//! What was found in a part whose lines keep their positions, as the tester sees it.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use super::{Findings, Oddity, Word};
use crate::compare::noise::kinds::Kinds;
use crate::compare::noise::order::{counted, tokens_of};
use crate::compare::noise::places::{replaced, without_padding};
use crate::compare::noise::shape::Shape;
use crate::compare::noise::ways::{MOST_WAYS, OddSample, push_notes, ways};
use crate::compare::noise::wording::{NOISE_MARK, rarity};
use crate::compare::noise::{Difference, Judgement, Place};
use crate::model::{Pair, Side};

impl Findings<'_> {
    fn is_unlike(&self) -> bool {
        self.has_proved_stray
            || self.words.iter().any(|words| !words.is_empty())
            || self.unlike.iter().any(|aspects| !aspects.is_empty())
            || self.notes.iter().any(|notes| !notes.is_empty())
    }

    /// The new samples that show a difference: the odd ones, or else one that stands for all.
    fn samples_to_show(&self) -> Vec<usize> {
        let odd: Vec<_> = self.oddities.iter().positions(|oddities| !oddities.is_empty()).collect();
        if odd.is_empty() && self.is_unlike() {
            let differs = |text: &Vec<u8>| *text != self.places.texts.old[0];
            return vec![self.places.texts.new.iter().position(differs).unwrap_or(0)];
        }
        odd
    }

    fn examples(&self) -> Option<String> {
        let place = self.unlike.iter().position(|aspects| !aspects.is_empty())?;
        Some(self.shapes[place].examples())
    }

    pub fn into_judgement_of_text(mut self) -> Judgement {
        let descriptions: Vec<_> = (self.shapes.iter().zip(&self.unlike))
            .map(|(shape, aspects)| (!aspects.is_empty()).then(|| shape.described(aspects)))
            .collect();
        let has_odd_value = self.oddities.iter().flatten().any(|oddity| matches!(oddity, Oddity::Value(_)));
        // Where a place differs, it says that better than its words do.
        if !has_odd_value && descriptions.iter().all(Option::is_none) {
            for side in Side::BOTH {
                self.notes[side].extend(self.words[side].iter().map(|word| word.note()));
            }
        }
        let shown = self.samples_to_show().into_iter().map(|sample| self.marked(sample, &descriptions)).collect();
        let mut differences = ways(shown, self.places.texts.map(<[_]>::len));
        for difference in &mut differences {
            if self.oddities[difference.sample].is_empty() {
                difference.remark = None;
            }
            difference.remark = difference.remark.take().or_else(|| self.examples());
        }
        let reference = &self.places.texts.old[0];
        let marks =
            self.places.ranges.iter().map(|range| (range.clone(), padded(reference, range, NOISE_MARK.as_bytes())));
        let place = |(range, shape): (&Range<usize>, &Shape)| Place {
            range: without_padding(reference, range.clone()),
            kinds: Kinds::of_all(&shape.values.iter().flatten().copied().collect_vec()),
        };
        Judgement {
            marked: Some(replaced(reference, marks)),
            places: self.places.ranges.iter().zip(&self.shapes).map(place).collect(),
            differences,
            is_shuffled: false,
            doubt: self.doubt,
        }
    }

    /// The reference and a new sample, with a mark or a description in each place.
    fn marked(&self, sample: usize, descriptions: &[Option<Pair<Vec<u8>>>]) -> OddSample {
        let reference = &self.places.texts.old[0];
        let text = &self.places.texts.new[sample];
        let oddities = &self.oddities[sample];
        let mark = |place: usize, side: Side| {
            let words = descriptions[place].as_ref().map_or(NOISE_MARK.as_bytes(), |texts| &texts[side]);
            padded(reference, &self.places.ranges[place], words)
        };
        let old_marks =
            self.places.ranges.iter().enumerate().map(|(place, range)| (range.clone(), mark(place, Side::Old)));
        let values = self.places.readings.new[sample].values.iter().enumerate();
        let odd_places: BTreeSet<_> =
            oddities.iter().filter_map(|it| if let Oddity::Value(place) = it { Some(*place) } else { None }).collect();
        // A description stands for what most samples have, and must not cover a value that only a few do.
        let is_described = |place: usize| {
            let is_odd_there = |oddities: &&Vec<Oddity>| oddities.contains(&Oddity::Value(place));
            descriptions[place].is_some()
                && 2 * self.oddities.iter().filter(is_odd_there).count() >= self.oddities.len()
        };
        let agreed = values.filter(|(place, _)| !odd_places.contains(place) || is_described(*place));
        let new_marks = agreed.filter_map(|(place, range)| Some((range.clone()?, mark(place, Side::New))));
        let mut texts = Pair { old: replaced(reference, old_marks), new: replaced(text, new_marks) };

        let mut notes = self.notes.clone();
        if oddities.contains(&Oddity::OtherWords) && texts.old == texts.new {
            let counts = Pair { old: counted(tokens_of(reference)), new: counted(tokens_of(text)) };
            for side in Side::BOTH {
                let surplus =
                    counts[side].iter().filter(|(token, count)| counts[side.other()].get(*token) < Some(count));
                notes[side].extend(surplus.map(|(word, count)| Word { text: word, occurrence: *count }.note()));
            }
        }
        push_notes(&mut texts, &notes);
        OddSample { sample, texts }
    }

    pub fn into_judgement_of_bytes(self) -> Judgement {
        let samples = self.samples_to_show();
        let sizes = self.places.texts.map(<[_]>::len);
        let is_odd = |sample: &usize| !self.oddities[*sample].is_empty();
        let difference = |sample: usize| {
            let agrees = |place: &usize| {
                self.unlike[*place].is_empty()
                    && !self.oddities[sample].contains(&Oddity::Value(*place))
                    && self.places.readings.new[sample].values[*place].as_ref() == Some(&self.places.ranges[*place])
            };
            let noise = (0..self.shapes.len()).filter(agrees).map(|place| self.places.ranges[place].clone());
            let alike = samples.iter().filter(|other| self.oddities[**other] == self.oddities[sample]).count();
            let remark = is_odd(&sample).then(|| rarity(alike, sizes)).flatten();
            Difference::of_bytes(sample, noise.collect(), remark.or_else(|| self.examples_of_bytes()))
        };
        let distinct = samples.iter().unique_by(|sample| &self.oddities[**sample]);
        let differences = distinct.take(MOST_WAYS).map(|sample| difference(*sample)).collect();
        let place = |range: &Range<usize>| Place { range: range.clone(), kinds: Kinds::default() };
        let places = self.places.ranges.iter().map(place).collect();
        Judgement { marked: None, places, differences, is_shuffled: false, doubt: self.doubt }
    }

    fn examples_of_bytes(&self) -> Option<String> {
        let range = &self.places.ranges[self.unlike.iter().position(|aspects| !aspects.is_empty())?];
        let sessions = self.places.texts.new.len();
        Some(format!("over {sessions} sessions, bytes {} to {} vary in unlike ways", range.start, range.end))
    }
}

impl Word<'_> {
    fn note(self) -> Vec<u8> {
        let times = if self.occurrence == 1 { String::new() } else { format!(" ‹{} times›", self.occurrence) };
        ["‹always has› ".as_bytes(), self.text, times.as_bytes()].concat()
    }
}

/// `mark` with one space for the padding that the place has, and its line end.
fn padded(reference: &[u8], range: &Range<usize>, mark: &[u8]) -> Vec<u8> {
    let value = without_padding(reference, range.clone());
    let before: &[u8] = if value.start > range.start { b" " } else { b"" };
    let after: &[u8] = if value.end < range.end {
        b" "
    } else if reference[range.clone()].ends_with(b"\n") && !mark.ends_with(b"\n") {
        b"\n"
    } else {
        b""
    };
    [before, mark, after].concat()
}
