//! Judging a part whose lines come and go. Its lines are a multiset, each known by its plain words and its marks.

mod notes;
mod samples;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use self::notes::Notes;
use self::samples::{Line, Samples, words_of_all};
use super::doubt::{Doubt, Hint};
use super::order::{counted, steady_items};
use super::relations::unlike_relations;
use super::shape::{Aspect, runs_for_whole_list};
use super::signs::{Gap, Rule, Signs, Tally};
use super::ways::push_notes;
use super::wording::rarity;
use super::{Difference, Evidence, Judgement};
use crate::model::{Pair, Side};

/// Up to this many, each count of a line is followed up if only one version has it.
const FEW_OCCURRENCES: usize = 8;

#[derive(PartialEq, Eq, Hash)]
enum Feature<'a> {
    Whole(&'a [u8]),
    Outline {
        outline: &'a [u8],
        occurrence: usize,
    },
    Spacing {
        spaced: &'a [u8],
        outline: &'a [u8],
    },
    /// A line with only the words that every sample of a version has.
    Steady {
        text: Vec<u8>,
        outline: &'a [u8],
    },
}

/// What a sign is about.
enum Subject<'a> {
    Line(Feature<'a>),
    /// The shape with this index.
    Value(usize, Aspect),
}

/// Something that a new sample did and no old one, which counts even if it happens once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Oddity<'a> {
    Missing(&'a [u8]),
    Fewer(&'a [u8]),
    More(&'a [u8]),
    Order,
}

pub(super) fn judge(texts: Pair<&[Vec<u8>]>, evidence: &mut Evidence) -> Judgement {
    let samples = Samples::new(texts);
    let mut doubt = Doubt { has_few_values: true, ..Doubt::default() };
    doubt.noisy_places = samples.places(evidence.origin);
    let oddities = samples.oddities();
    doubt.rarest_oddity = counted(oddities.iter().flatten()).into_values().min();

    let mut signs = Signs::new();
    samples.report_lines(&mut signs);
    let holes = samples.holes();
    for (index, hole) in holes.iter().enumerate() {
        hole.shape.report(&mut signs, |aspect| Subject::Value(index, aspect));
    }
    // Which lines came may go with something in another part, such as the exit status.
    let wholes = texts.map(|texts| texts.iter().map(Vec::as_slice).collect_vec());
    evidence.earlier_values.links(wholes.as_ref().map(Vec::as_slice));
    let mut notes = Notes::default();
    for (sample, oddities) in oddities.iter().enumerate() {
        for oddity in oddities {
            samples.note_oddity(sample, *oddity, &mut notes);
        }
    }
    let mut unlike: BTreeMap<usize, BTreeSet<Aspect>> = BTreeMap::new();
    for sign in signs.proved(&mut doubt) {
        match sign.feature {
            Subject::Line(feature) => notes.add_feature(sign.side, feature),
            Subject::Value(hole, aspect) => drop(unlike.entry(hole).or_default().insert(aspect)),
        }
    }
    let examples = unlike.keys().next().map(|hole| holes[*hole].shape.examples());
    let indices: Vec<_> = (0..holes.len()).collect();
    for of_line in indices.chunk_by(|one, next| holes[*one].outline == holes[*next].outline) {
        if of_line.iter().any(|hole| unlike.contains_key(hole)) {
            let words = of_line.iter().map(|hole| holes[*hole].words(unlike.get(hole)));
            notes.add_described(holes[of_line[0]].outline, &words.collect_vec());
        }
    }

    let mut notes = notes.into_lines(|side, outline| samples.with_count(side, outline));
    let relations = samples.unlike_relations(&mut doubt);
    notes.old.extend(relations.old);
    notes.new.extend(relations.new);
    let mut differences = Vec::new();
    if notes.iter().any(|lines| !lines.is_empty()) {
        let shared = samples.shared_text();
        let mut shown = Pair { old: shared.clone(), new: shared };
        push_notes(&mut shown, &notes);
        let odd: Vec<_> = oddities.iter().positions(|oddities| !oddities.is_empty()).collect();
        let remark = odd.first().and_then(|_| rarity(odd.len(), texts.map(<[_]>::len))).or(examples);
        differences.push(Difference::of_texts(odd.first().copied().unwrap_or(0), shown, remark));
    }
    Judgement { marked: Some(samples.marked_reference()), places: Vec::new(), is_shuffled: false, differences, doubt }
}

impl<'a> Samples<'a> {
    /// For each new sample.
    fn oddities(&self) -> Vec<Vec<Oddity<'_>>> {
        let old: Vec<_> = self.lines.old.iter().map(|lines| Self::outlines(lines)).collect();
        let mut steady_outlines = old[0].clone();
        steady_outlines.retain(|outline, count| old.iter().all(|counts| counts.get(outline) == Some(count)));
        // Samples in a row may share a clock or a seed, so they count as one.
        let runs = counted(old.iter().enumerate().flat_map(|(sample, counts)| {
            let old = &old;
            counts.keys().filter(move |outline| sample == 0 || !old[sample - 1].contains_key(*outline))
        }));
        let is_everywhere = |outline: &[u8]| old.iter().all(|counts| counts.contains_key(outline));
        let is_whole_list =
            runs.iter().all(|(outline, runs)| *runs >= runs_for_whole_list(old.len()) || is_everywhere(outline));
        let order = self.lines.old.iter().map(|lines| self.steady_order(lines)).all_equal_value().ok();
        let expected = counted(self.steady_order(&self.lines.old[0]).into_iter());

        let mut all = Vec::new();
        for lines in &self.lines.new {
            let texts = counted(lines.iter().map(|line| line.text));
            let outlines = Self::outlines(lines);
            let missing = expected.iter().filter(|(text, count)| texts.get(*text) < Some(count));
            let mut oddities: Vec<_> = missing.map(|(text, _)| Oddity::Missing(text)).collect();
            let fewer = steady_outlines.iter().filter(|(outline, count)| outlines.get(*outline) < Some(count));
            oddities.extend(fewer.map(|(outline, _)| Oddity::Fewer(outline)));
            for (outline, count) in outlines {
                let is_more = steady_outlines.get(outline).is_some_and(|expected| count > *expected);
                if is_more || (is_whole_list && !runs.contains_key(&outline)) {
                    oddities.push(Oddity::More(outline));
                }
            }
            let shown = self.steady_order(lines);
            if oddities.is_empty() && order.as_ref().is_some_and(|order| order.len() == shown.len() && *order != shown)
            {
                oddities.push(Oddity::Order);
            }
            all.push(oddities);
        }
        all
    }

    fn report_lines<'s>(&'s self, signs: &mut Signs<Subject<'s>>) {
        let pairs = self.texts.old.len().min(self.texts.new.len());
        let everywhere = Pair::from_fn(|side| words_of_all(&self.texts[side][..pairs]));
        let is_steady = |word: &[u8]| everywhere.iter().any(|words| words.contains(word));
        let mut tally = Tally::new(pairs);
        for side in Side::BOTH {
            for (sample, lines) in self.lines[side].iter().enumerate().take(pairs) {
                tally.add(side, sample, Feature::Whole(&self.texts[side][sample]));
                for (outline, count) in Self::outlines(lines) {
                    for occurrence in 1..=count {
                        tally.add(side, sample, Feature::Outline { outline, occurrence });
                    }
                }
                for line in lines {
                    tally.add(side, sample, Feature::Spacing { spaced: &line.spaced, outline: &line.outline });
                }
                for line in lines.iter().filter(|line| line.values.iter().any(|value| is_steady(value))) {
                    let text = Line::new(line.text, is_steady).outline;
                    tally.add(side, sample, Feature::Steady { text, outline: &line.outline });
                }
            }
        }
        let rule = |feature: &Feature| match feature {
            Feature::Whole(_) => Rule { if_always: Hint::Strong, ..Rule::plain(Gap::Wide) },
            Feature::Outline { occurrence: 1, .. } => {
                Rule { gap: Gap::Lopsided, if_never: Hint::Weak, if_always: Hint::Weak }
            }
            Feature::Outline { occurrence: ..=FEW_OCCURRENCES, .. } | Feature::Spacing { .. } => {
                Rule { if_never: Hint::Weak, ..Rule::plain(Gap::OneSided) }
            }
            Feature::Outline { .. } => Rule::plain(Gap::OneSided),
            Feature::Steady { .. } => Rule::plain(Gap::Wide),
        };
        tally.report(signs, rule, Subject::Line);
    }

    /// Notes on the lines that are always there, and belong together in one version only.
    fn unlike_relations(&self, doubt: &mut Doubt) -> Pair<BTreeSet<Vec<u8>>> {
        let everywhere = steady_items(self.lines.iter().flatten().map(|lines| lines.iter().map(|line| line.text)));
        let of =
            |lines: &Vec<Line<'a>>| lines.iter().map(|line| line.text).filter(|it| everywhere.contains(it)).collect();
        let samples = self.lines.as_ref().map(|samples| samples.iter().map(of).collect_vec());
        unlike_relations(samples.as_ref().map(Vec::as_slice), <[u8]>::to_vec, doubt)
    }
}
