//! Judging a part whose lines keep their positions: outside its noisy places all counts, and within them the shape.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use super::doubt::Doubt;
use super::naming::lines_around;
use super::order::{counted, steady_items, tokens_of};
use super::places::{Places, Reading, replaced, without_padding};
use super::relations::unlike_relations;
use super::shape::{Aspect, Shape};
use super::signs::{Gap, Rule, Signs, Tally};
use super::ways::{OddSample, push_notes, ways};
use super::wording::NOISE_MARK;
use super::{Difference, Evidence, Judgement, Place};
use crate::compare::edits::{Form, merged};
use crate::compare::noise::kinds::Kinds;
use crate::compare::tokens::is_word;
use crate::model::{Pair, Side};

/// What a sign is about.
enum Subject<'a> {
    Place(usize, Aspect),
    Word(Word<'a>),
    /// Text outside the places, at this offset of the reference.
    Stray,
}

/// A word that a sample has, in whichever of its noisy places.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Word<'a> {
    text: &'a [u8],
    occurrence: usize,
}

/// Something that a new sample did and no old one, which counts even if it happens once.
#[derive(PartialEq, Eq, Hash)]
enum Oddity {
    Stray(usize),
    Value(usize),
    OtherWords,
}

/// What is found in a part, before it is put into words.
pub(super) struct Findings<'a> {
    places: Places<'a>,
    shapes: Vec<Shape<'a>>,
    /// For each place, what is proved to be unlike.
    unlike: Vec<BTreeSet<Aspect>>,
    /// For each new sample.
    oddities: Vec<Vec<Oddity>>,
    /// Lines for the end of each side's text.
    pub notes: Pair<BTreeSet<Vec<u8>>>,
    /// Whether the old samples all have the same tokens, in varying order.
    is_permuted: bool,
    has_proved_stray: bool,
    pub doubt: Doubt,
}

impl<'a> Findings<'a> {
    pub fn new(form: Form, texts: Pair<&'a [Vec<u8>]>, evidence: &mut Evidence) -> Self {
        let places = Places::new(form, texts);
        let is_permuted = form == Form::Text && texts.old.iter().map(|it| counted(tokens_of(it))).all_equal();
        let mut findings = Self {
            unlike: vec![BTreeSet::new(); places.ranges.len()],
            oddities: texts.new.iter().map(|_| Vec::new()).collect(),
            places,
            shapes: Vec::new(),
            notes: Pair::default(),
            is_permuted,
            has_proved_stray: false,
            doubt: Doubt::default(),
        };
        let mut signs = Signs::new();
        findings.look_at_places(form, evidence, &mut signs);
        findings.look_between_places(&mut signs);
        if form == Form::Text {
            findings.look_at_words(&mut signs);
        }
        for sign in signs.proved(&mut findings.doubt) {
            match sign.feature {
                Subject::Place(place, aspect) => drop(findings.unlike[place].insert(aspect)),
                Subject::Word(word) => drop(findings.notes[sign.side].insert(word.note())),
                Subject::Stray => findings.has_proved_stray = true,
            }
        }
        if form == Form::Text && findings.notes.iter().all(BTreeSet::is_empty) {
            findings.look_at_relations();
        }
        let hits = counted(findings.oddities.iter().flatten());
        findings.doubt.rarest_oddity = hits.into_values().min();
        findings
    }

    fn look_at_places(&mut self, form: Form, evidence: &mut Evidence, signs: &mut Signs<Subject<'a>>) {
        let reference = &self.places.texts.old[0];
        for (place, range) in self.places.ranges.iter().enumerate() {
            let values = self.places.values(place);
            let mut shape = Shape::new(form, values.as_ref().map(|values| values.iter().flatten().copied().collect()));
            if values.iter().flatten().all(Option::is_some) && !self.is_permuted {
                shape.note_links(evidence.earlier_values);
            }
            // Where words only change places, any of them may turn up in any place.
            if !self.is_permuted {
                let samples = values.new.iter().positions(Option::is_some);
                for (sample, _) in samples.zip(shape.oddities()).filter(|(_, is_odd)| *is_odd) {
                    self.oddities[sample].push(Oddity::Value(place));
                }
                self.doubt.has_few_values |= shape.has_few_values();
                shape.report(signs, |aspect| Subject::Place(place, aspect));
            }
            let origin = evidence.origin;
            self.doubt.noisy_places.push(if self.is_permuted {
                origin.whole()
            } else {
                origin.place(form, reference, range)
            });
            self.shapes.push(shape);
        }
    }

    fn look_between_places(&mut self, signs: &mut Signs<Subject<'a>>) {
        let texts = self.places.texts;
        let expected = self.is_permuted.then(|| counted(tokens_of(&texts.old[0])));
        let mut tally = Tally::new(texts.old.len().min(texts.new.len()));
        for (sample, reading) in self.places.readings.new.iter().enumerate() {
            match &expected {
                None => self.oddities[sample].extend(reading.strays.iter().dedup().map(|at| Oddity::Stray(*at))),
                Some(expected) if *expected != counted(tokens_of(&texts.new[sample])) => {
                    self.oddities[sample].push(Oddity::OtherWords);
                }
                // An order that the old samples have not had may move a word that stood still in all of them.
                Some(_) => {
                    for stray in &reading.strays {
                        tally.add(Side::New, sample, *stray);
                    }
                }
            }
        }
        tally.report(signs, |_| Rule::plain(Gap::Total), |_| Subject::Stray);
    }

    /// The words in the places of one sample.
    fn words_in_places(&self, side: Side, sample: usize) -> impl Iterator<Item = &'a [u8]> {
        let text = &self.places.texts[side][sample];
        self.places.readings[side][sample].values.iter().flatten().flat_map(move |range| words_in(text, range.clone()))
    }

    /// A value that may stand in any of several places is still there.
    fn look_at_words(&self, signs: &mut Signs<Subject<'a>>) {
        let pairs = self.places.texts.old.len().min(self.places.texts.new.len());
        // A place that a sample crosses would seem to have lost its words.
        let is_crossed = self.places.readings.new.iter().flat_map(|reading| &reading.values).any(Option::is_none);
        if is_crossed || (self.places.ranges.len() < 2 && !self.is_permuted) {
            return;
        }
        let mut tally = Tally::new(pairs);
        for side in Side::BOTH {
            for sample in 0..pairs {
                for (text, count) in counted(self.words_in_places(side, sample)) {
                    for occurrence in 1..=count {
                        tally.add(side, sample, Word { text, occurrence });
                    }
                }
            }
        }
        tally.report(signs, |_| Rule::plain(Gap::Wide), Subject::Word);
    }

    /// Words that move between places keep their neighbours.
    fn look_at_relations(&mut self) {
        let texts = self.places.texts;
        if steady_items((0..texts.old.len()).map(|sample| self.words_in_places(Side::Old, sample))).is_empty() {
            return;
        }
        let words = Pair::from_fn(|side| {
            let of = |(text, reading): (&'a Vec<u8>, &Reading)| {
                let lines = merged(reading.values.iter().flatten().map(|range| lines_around(text, range)).collect());
                lines.into_iter().flat_map(|lines| words_in(text, lines)).collect_vec()
            };
            texts[side].iter().zip(&self.places.readings[side]).map(of).collect_vec()
        });
        self.notes = unlike_relations(words.as_ref().map(Vec::as_slice), <[u8]>::to_vec, &mut self.doubt);
    }

    fn is_unlike(&self) -> bool {
        self.has_proved_stray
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
        if has_odd_value || descriptions.iter().any(Option::is_some) {
            // The place says it better than its words do.
            for side in Side::BOTH {
                self.notes[side].retain(|note| !note.starts_with(WORDS_NOTE.as_bytes()));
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
        let agreed = values.filter(|(place, _)| descriptions[*place].is_some() || !odd_places.contains(place));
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
            let remark = is_odd(&sample).then(|| super::wording::rarity(alike, sizes)).flatten();
            Difference::of_bytes(sample, noise.collect(), remark.or_else(|| self.examples_of_bytes()))
        };
        let differences =
            samples.iter().unique_by(|sample| &self.oddities[**sample]).map(|it| difference(*it)).collect();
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

const WORDS_NOTE: &str = "‹always has› ";

impl Word<'_> {
    fn note(self) -> Vec<u8> {
        let times = if self.occurrence == 1 { String::new() } else { format!(" ‹{} times›", self.occurrence) };
        [WORDS_NOTE.as_bytes(), self.text, times.as_bytes()].concat()
    }
}

fn words_in(text: &[u8], range: Range<usize>) -> impl Iterator<Item = &[u8]> {
    tokens_of(&text[range]).filter(|token| is_word(token))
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
