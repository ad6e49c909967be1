//! Judging a part whose lines come and go. Its lines are a multiset, each known by its plain words and its marks.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::doubt::{Doubt, Hint};
use super::order::{counted, steady_items, tokens_of};
use super::places::replaced;
use super::relations::unlike_relations;
use super::shape::{Aspect, Shape, runs_for_whole_list};
use super::signs::{Gap, Rule, Signs, Tally};
use super::ways::push_notes;
use super::wording::{NOISE_MARK, rarity};
use super::{Difference, Evidence, Judgement};
use crate::compare::edits::Form;
use crate::compare::render::push_remark;
use crate::compare::tokens::{is_plain_word, is_word, lines};
use crate::model::{Pair, Side};

/// One line of one sample.
struct Line<'a> {
    text: &'a [u8],
    /// With a mark for each word that is not a known plain word.
    outline: Vec<u8>,
    /// Those words.
    values: Vec<&'a [u8]>,
}

#[derive(PartialEq, Eq, Hash)]
enum Feature<'a> {
    Whole(&'a [u8]),
    Outline {
        outline: &'a [u8],
        occurrence: usize,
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

/// One word of the first line that has some outline.
struct Hole<'a> {
    outline: &'a [u8],
    shape: Shape<'a>,
}

impl Hole<'_> {
    /// What stands for it on each side, given what is unlike about it.
    fn words(&self, unlike: Option<&BTreeSet<Aspect>>) -> Pair<Vec<u8>> {
        if let Some(aspects) = unlike {
            return self.shape.described(aspects);
        }
        let steady = self.shape.values.iter().flatten().all_equal_value().ok();
        Pair::from_fn(|_| steady.map_or(NOISE_MARK.as_bytes(), |value| value).to_vec())
    }
}

/// Something that a new sample did and no old one, which counts even if it happens once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Oddity<'a> {
    Missing(&'a [u8]),
    Fewer(&'a [u8]),
    More(&'a [u8]),
    Order,
}

struct Samples<'a> {
    texts: Pair<&'a [Vec<u8>]>,
    lines: Pair<Vec<Vec<Line<'a>>>>,
    /// The lines that every old sample has equally often.
    steady: HashSet<&'a [u8]>,
}

pub(super) fn judge(texts: Pair<&[Vec<u8>]>, evidence: &mut Evidence) -> Judgement {
    let samples = Samples::new(texts);
    let mut doubt = Doubt { has_few_values: true, ..Doubt::default() };
    doubt.noisy_places = samples.places(evidence);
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
    if notes.iter().all(BTreeSet::is_empty) {
        notes = samples.unlike_relations(&mut doubt);
    }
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
    fn new(texts: Pair<&'a [Vec<u8>]>) -> Self {
        // A word that only one sample has may be a random name. So may one that only samples in a row have.
        let mut runs: HashMap<&[u8], usize> = HashMap::default();
        for side in Side::BOTH {
            let mut before = HashSet::default();
            for text in texts[side] {
                let words: HashSet<_> = tokens_of(text).filter(|token| is_plain_word(token)).collect();
                for word in &words {
                    *runs.entry(word).or_default() += usize::from(!before.contains(word));
                }
                before = words;
            }
        }
        let everywhere = Pair::from_fn(|side| words_of_all(texts[side]));
        let is_known = |word: &[u8]| {
            is_plain_word(word) && (runs.get(word) > Some(&2) || everywhere.iter().any(|words| words.contains(word)))
        };
        let read = |text: &'a Vec<u8>| lines(text).into_iter().map(|line| Line::new(line, is_known)).collect();
        Self {
            texts,
            lines: texts.map(|texts| texts.iter().map(read).collect()),
            steady: steady_items(texts.old.iter().map(|text| lines(text).into_iter())),
        }
    }

    fn places(&self, evidence: &Evidence) -> Vec<crate::model::Fingerprint> {
        const MOST_PLACES: usize = 32;
        let varying = self.lines.old.iter().flatten().filter(|line| !self.steady.contains(line.text));
        let distinct = varying.unique_by(|line| &line.outline).take(MOST_PLACES);
        let named = distinct.map(|line| evidence.origin.place(Form::Text, line.text, &(0..0)));
        named.chain([evidence.origin.whole()]).collect()
    }

    fn outlines<'s>(lines: &'s [Line]) -> HashMap<&'s [u8], usize> {
        counted(lines.iter().map(|line| line.outline.as_slice()))
    }

    fn steady_order<'s>(&self, lines: &'s [Line]) -> Vec<&'s [u8]> {
        lines.iter().map(|line| line.text).filter(|text| self.steady.contains(text)).collect()
    }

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

    /// `outline` with how often the samples of one version have it. Nothing, if none has it.
    fn with_count(&self, side: Side, outline: &[u8]) -> Option<Vec<u8>> {
        let counts = |side: Side| {
            let count = |lines: &Vec<Line>| lines.iter().filter(|line| line.outline == outline).count();
            self.lines[side].iter().map(count).sorted_unstable().collect_vec()
        };
        let own = counts(side);
        let (least, most) = (own[0], own[own.len() - 1]);
        let times = match (least, most) {
            (_, 0) => return None,
            _ if counts(side.other()).last() == Some(&0) && most == 1 => return Some(outline.to_vec()),
            (0, 1) if own[own.len() / 4] == 1 => "mostly".to_owned(),
            (0, 1) if own[own.len() * 3 / 4] == 0 => "seldom".to_owned(),
            (0, 1) => "sometimes".to_owned(),
            (1, 1) => "always".to_owned(),
            _ if least == most => format!("{least} times"),
            _ => format!("{least} to {most} times"),
        };
        Some([format!("‹{times}› ").as_bytes(), outline].concat())
    }

    fn holes(&self) -> Vec<Hole<'_>> {
        // By outline and index.
        let mut values: BTreeMap<_, Pair<Vec<&[u8]>>> = BTreeMap::new();
        for side in Side::BOTH {
            for lines in &self.lines[side] {
                let varying = lines.iter().filter(|line| !self.steady.contains(line.text));
                for line in varying.unique_by(|line| &line.outline) {
                    for (index, value) in line.values.iter().enumerate() {
                        values.entry((line.outline.as_slice(), index)).or_default()[side].push(value);
                    }
                }
            }
        }
        values.retain(|_, values| values.iter().all(|values| values.len() > 1));
        let hole = |((outline, _), values)| Hole { outline, shape: Shape::new(Form::Text, values) };
        values.into_iter().map(hole).collect()
    }

    fn note_oddity<'s>(&'s self, sample: usize, oddity: Oddity<'s>, notes: &mut Notes<'s>) {
        let lines = &self.lines.new[sample];
        match oddity {
            Oddity::Missing(text) => {
                let Some(line) = self.lines.old[0].iter().find(|line| line.text == text) else { return };
                notes.add_line(Side::Old, text.to_vec(), &line.outline);
                // A line of the same outline that no old sample has is likely what became of it.
                let is_known = |text: &[u8]| self.lines.old.iter().flatten().any(|line| line.text == text);
                let alike = lines.iter().filter(|other| other.outline == line.outline && !is_known(other.text));
                if let Ok(other) = alike.exactly_one() {
                    notes.add_line(Side::New, other.text.to_vec(), &line.outline);
                }
            }
            Oddity::Fewer(outline) => drop(notes.outlines.old.insert(outline)),
            Oddity::More(outline) => {
                // Its words are marks if only this sample has them, and then the line itself says more.
                let is_alike = |line: &&Line| line.outline == outline && !self.steady.contains(line.text);
                match self.lines.new.iter().flatten().filter(is_alike).map(|line| line.text).all_equal_value() {
                    Ok(text) => notes.add_line(Side::New, text.to_vec(), outline),
                    Err(_) => drop(notes.outlines.new.insert(outline)),
                }
            }
            Oddity::Order => {
                let orders = Pair { old: &self.lines.old[0], new: lines }.map(|lines| self.steady_order(lines));
                for side in Side::BOTH {
                    notes.lines[side].insert(["‹in this order›\n".as_bytes(), &orders[side].concat()].concat());
                }
            }
        }
    }

    /// The lines that all samples of both versions have, in an order that another run finds too.
    fn shared_text(&self) -> Vec<u8> {
        let all = self.lines.iter().flatten();
        let shared = steady_items(all.map(|lines| lines.iter().map(|line| line.text)));
        let of = |lines: &[Line<'a>]| lines.iter().map(|it| it.text).filter(|text| shared.contains(text)).collect_vec();
        let mut lines = of(&self.lines.old[0]);
        if self.lines.old.iter().any(|other| of(other) != lines) {
            lines.sort_unstable_by_key(|line| (!line.ends_with(b"\n"), *line));
        }
        let mut text = lines.concat();
        push_remark(&mut text, "and lines that come and go");
        text
    }

    /// The first old sample, with one mark for each run of lines that are not steady.
    fn marked_reference(&self) -> Vec<u8> {
        let mark = format!("{NOISE_MARK}\n");
        let lines = self.lines.old[0].iter().map(|line| self.steady.contains(line.text).then_some(line.text));
        let lines = lines.dedup_by(|one, next| one.is_none() && next.is_none());
        lines.flat_map(|line| line.unwrap_or(mark.as_bytes())).copied().collect()
    }
}

/// The words that each of two or more texts has.
fn words_of_all(texts: &[Vec<u8>]) -> HashSet<&[u8]> {
    let words = texts.iter().map(|text| tokens_of(text).filter(|token| is_word(token)).collect::<HashSet<_>>());
    let shared = words.reduce(|shared, more| shared.intersection(&more).copied().collect());
    shared.filter(|_| texts.len() > 1).unwrap_or_default()
}

impl<'a> Line<'a> {
    fn new(text: &'a [u8], is_kept: impl Fn(&[u8]) -> bool) -> Self {
        let mut line = Self { text, outline: Vec::with_capacity(text.len()), values: Vec::new() };
        for token in tokens_of(text) {
            if token[0] == b' ' {
                line.outline.push(b' ');
            } else if !is_word(token) || is_kept(token) {
                line.outline.extend_from_slice(token);
            } else {
                line.outline.extend(NOISE_MARK.bytes());
                line.values.push(token);
            }
        }
        line
    }
}

/// What only one version has. Of several ways to say that about one outline, the most exact is kept.
#[derive(Default)]
struct Notes<'a> {
    lines: Pair<BTreeSet<Vec<u8>>>,
    /// The outlines of `lines`.
    explained: Pair<BTreeSet<&'a [u8]>>,
    outlines: Pair<BTreeSet<&'a [u8]>>,
    is_stuck: Pair<bool>,
}

impl<'a> Notes<'a> {
    fn add_line(&mut self, side: Side, line: Vec<u8>, outline: &'a [u8]) {
        self.lines[side].insert(line);
        self.explained[side].insert(outline);
    }

    fn add_feature(&mut self, side: Side, feature: Feature<'a>) {
        match feature {
            Feature::Whole(_) => self.is_stuck[side] = true,
            Feature::Outline { outline, .. } => drop(self.outlines[side].insert(outline)),
            Feature::Steady { text, outline } => self.add_line(side, text, outline),
        }
    }

    /// `words` has what stands for each mark of `outline`.
    fn add_described(&mut self, outline: &'a [u8], words: &[Pair<Vec<u8>>]) {
        for side in Side::BOTH {
            let marks = outline.find_iter(NOISE_MARK).map(|start| start..start + NOISE_MARK.len());
            self.add_line(side, replaced(outline, marks.zip(words.iter().map(|words| &words[side]))), outline);
        }
    }

    /// `with_count` gives an outline with how often one version has it.
    fn into_lines(mut self, with_count: impl Fn(Side, &[u8]) -> Option<Vec<u8>>) -> Pair<BTreeSet<Vec<u8>>> {
        let unexplained = Side::BOTH.iter().flat_map(|side| self.outlines[*side].difference(&self.explained[*side]));
        for outline in unexplained.collect::<BTreeSet<_>>() {
            for side in Side::BOTH {
                self.lines[side].extend(with_count(side, outline));
            }
        }
        for side in Side::BOTH {
            if self.is_stuck[side] && self.lines.iter().all(BTreeSet::is_empty) {
                self.lines[side].insert("‹never varies›".into());
            }
        }
        self.lines
    }
}
