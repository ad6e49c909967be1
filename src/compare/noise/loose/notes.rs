//! What only one version has among lines that come and go, as the tester sees it.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use itertools::Itertools;

use super::samples::{Hole, Line, Samples};
use super::{Feature, Oddity};
use crate::compare::noise::order::steady_items;
use crate::compare::noise::places::replaced;
use crate::compare::noise::shape::Aspect;
use crate::compare::noise::wording::NOISE_MARK;
use crate::compare::render::push_remark;
use crate::model::{Pair, Side};

/// What only one version has. Of several ways to say that about one outline, the most exact is kept.
#[derive(Default)]
pub(super) struct Notes<'a> {
    lines: Pair<BTreeSet<Vec<u8>>>,
    /// The outlines of `lines`.
    explained: Pair<BTreeSet<&'a [u8]>>,
    outlines: Pair<BTreeSet<&'a [u8]>>,
    spacings: Pair<Vec<Spacing<'a>>>,
    is_stuck: Pair<bool>,
}

struct Spacing<'a> {
    spaced: &'a [u8],
    outline: &'a [u8],
}

impl<'a> Notes<'a> {
    fn add_line(&mut self, side: Side, line: Vec<u8>, outline: &'a [u8]) {
        self.lines[side].insert(line);
        self.explained[side].insert(outline);
    }

    pub(super) fn add_feature(&mut self, side: Side, feature: Feature<'a>) {
        match feature {
            Feature::Whole(_) => self.is_stuck[side] = true,
            Feature::Outline { outline, .. } => drop(self.outlines[side].insert(outline)),
            Feature::Spacing { spaced, outline } => self.spacings[side].push(Spacing { spaced, outline }),
            Feature::Steady { text, outline } => self.add_line(side, text, outline),
        }
    }

    /// `words` has what stands for each mark of `outline`.
    pub(super) fn add_described(&mut self, outline: &'a [u8], words: &[Pair<Vec<u8>>]) {
        for side in Side::BOTH {
            let marks = outline.find_iter(NOISE_MARK).map(|start| start..start + NOISE_MARK.len());
            self.add_line(side, replaced(outline, marks.zip(words.iter().map(|words| &words[side]))), outline);
        }
    }

    /// `with_count` gives an outline with how often one version has it.
    pub(super) fn into_lines(mut self, with_count: impl Fn(Side, &[u8]) -> Option<Vec<u8>>) -> Pair<BTreeSet<Vec<u8>>> {
        let unexplained = Side::BOTH.iter().flat_map(|side| self.outlines[*side].difference(&self.explained[*side]));
        for outline in unexplained.collect::<BTreeSet<_>>() {
            for side in Side::BOTH {
                self.lines[side].extend(with_count(side, outline));
            }
        }
        // The spacing of a line says nothing more if the line itself is another.
        let is_told =
            |outline: &[u8]| self.outlines.iter().chain(self.explained.iter()).any(|told| told.contains(outline));
        for side in Side::BOTH {
            let untold = self.spacings[side].iter().filter(|spacing| !is_told(spacing.outline));
            self.lines[side].extend(untold.map(|spacing| spacing.spaced.to_vec()));
        }
        for side in Side::BOTH {
            if self.is_stuck[side] && self.lines.iter().all(BTreeSet::is_empty) {
                self.lines[side].insert("‹never varies›".into());
            }
        }
        self.lines
    }
}

impl Hole<'_> {
    /// What stands for it on each side, given what is unlike about it.
    pub(super) fn words(&self, unlike: Option<&BTreeSet<Aspect>>) -> Pair<Vec<u8>> {
        if let Some(aspects) = unlike {
            return self.shape.described(aspects);
        }
        let steady = self.shape.values.iter().flatten().all_equal_value().ok();
        Pair::from_fn(|_| steady.map_or(NOISE_MARK.as_bytes(), |value| value).to_vec())
    }
}

impl<'a> Samples<'a> {
    /// `outline` with how often the samples of one version have it. Nothing, if none has it.
    pub(super) fn with_count(&self, side: Side, outline: &[u8]) -> Option<Vec<u8>> {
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

    pub(super) fn note_oddity<'s>(&'s self, sample: usize, oddity: Oddity<'s>, notes: &mut Notes<'s>) {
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
    pub(super) fn shared_text(&self) -> Vec<u8> {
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
    pub(super) fn marked_reference(&self) -> Vec<u8> {
        let mark = format!("{NOISE_MARK}\n");
        let lines = self.lines.old[0].iter().map(|line| self.steady.contains(line.text).then_some(line.text));
        let lines = lines.dedup_by(|one, next| one.is_none() && next.is_none());
        lines.flat_map(|line| line.unwrap_or(mark.as_bytes())).copied().collect()
    }
}
