//! Judging a part whose lines keep their positions: outside its noisy places all counts, and within them the shape.

mod shown;

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use super::Evidence;
use super::doubt::Doubt;
use super::naming::lines_around;
use super::order::{counted, steady_items, tokens_of};
use super::places::{Places, Reading};
use super::relations::unlike_relations;
use super::shape::{Aspect, Shape};
use super::signs::{Gap, Rule, Signs, Tally};
use crate::compare::edits::{Form, merged};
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
    /// The words that one version always has in some place, and the other seldom.
    words: Pair<Vec<Word<'a>>>,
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
            words: Pair::default(),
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
                Subject::Word(word) => findings.words[sign.side].push(word),
                Subject::Stray => findings.has_proved_stray = true,
            }
        }
        if form == Form::Text {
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
}

fn words_in(text: &[u8], range: Range<usize>) -> impl Iterator<Item = &[u8]> {
    tokens_of(&text[range]).filter(|token| is_word(token))
}
