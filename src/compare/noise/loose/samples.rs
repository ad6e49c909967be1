//! The samples of a part whose lines come and go, cut into lines and their outlines.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::compare::edits::Form;
use crate::compare::noise::naming::Origin;
use crate::compare::noise::order::{counted, steady_items, tokens_of};
use crate::compare::noise::shape::Shape;
use crate::compare::noise::wording::NOISE_MARK;
use crate::compare::tokens::{is_plain_word, is_word, lines};
use crate::model::{Fingerprint, Pair, Side};

pub(super) struct Samples<'a> {
    pub(super) texts: Pair<&'a [Vec<u8>]>,
    pub(super) lines: Pair<Vec<Vec<Line<'a>>>>,
    /// The lines that every old sample has equally often.
    pub(super) steady: HashSet<&'a [u8]>,
}

/// One line of one sample.
pub(super) struct Line<'a> {
    pub(super) text: &'a [u8],
    /// With a mark for each word that is not a known plain word. Each run of spaces is one, since it may be padding.
    pub(super) outline: Vec<u8>,
    /// The same with all its spaces.
    pub(super) spaced: Vec<u8>,
    /// Those words.
    pub(super) values: Vec<&'a [u8]>,
}

/// One word of the first line that has some outline.
pub(super) struct Hole<'a> {
    pub(super) outline: &'a [u8],
    pub(super) shape: Shape<'a>,
}

impl<'a> Samples<'a> {
    pub(super) fn new(texts: Pair<&'a [Vec<u8>]>) -> Self {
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

    pub(super) fn places(&self, origin: &Origin) -> Vec<Fingerprint> {
        const MOST_PLACES: usize = 32;
        let varying = self.lines.old.iter().flatten().filter(|line| !self.steady.contains(line.text));
        let distinct = varying.unique_by(|line| &line.outline).take(MOST_PLACES);
        let named = distinct.map(|line| origin.place(Form::Text, line.text, &(0..0)));
        named.chain([origin.whole()]).collect()
    }

    pub(super) fn outlines<'s>(lines: &'s [Line]) -> HashMap<&'s [u8], usize> {
        counted(lines.iter().map(|line| line.outline.as_slice()))
    }

    pub(super) fn steady_order<'s>(&self, lines: &'s [Line]) -> Vec<&'s [u8]> {
        lines.iter().map(|line| line.text).filter(|text| self.steady.contains(text)).collect()
    }

    pub(super) fn holes(&self) -> Vec<Hole<'_>> {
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
}

/// The words that each of two or more texts has.
pub(super) fn words_of_all(texts: &[Vec<u8>]) -> HashSet<&[u8]> {
    let words = texts.iter().map(|text| tokens_of(text).filter(|token| is_word(token)).collect::<HashSet<_>>());
    let shared = words.reduce(|shared, more| shared.intersection(&more).copied().collect());
    shared.filter(|_| texts.len() > 1).unwrap_or_default()
}

impl<'a> Line<'a> {
    pub(super) fn new(text: &'a [u8], is_kept: impl Fn(&[u8]) -> bool) -> Self {
        let mut line = Self { text, outline: Vec::with_capacity(text.len()), spaced: Vec::new(), values: Vec::new() };
        for token in tokens_of(text) {
            let is_value = is_word(token) && !is_kept(token);
            let shown = if is_value { NOISE_MARK.as_bytes() } else { token };
            line.outline.extend_from_slice(if token[0] == b' ' { b" " } else { shown });
            line.spaced.extend_from_slice(shown);
            if is_value {
                line.values.push(token);
            }
        }
        line
    }
}
