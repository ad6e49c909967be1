//! The different ways in which samples of the new version differ. Each is shown, so that a verdict on one covers no
//! other.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Difference;
use super::places::{Places, replaced, without_padding};
use super::wording::{rarity, varying};
use crate::compare::edits::Form;
use crate::compare::render::{end_line, push_remark};
use crate::compare::tokens::lines;
use crate::model::{Hash, Pair, Side, text};

pub(super) const MOST_WAYS: usize = 4;

/// A sample of the new version beside the old version, as the tester would see them.
pub(super) struct OddSample {
    pub sample: usize,
    pub texts: Pair<Vec<u8>>,
}

/// Adds lines to the end of each text. The texts are unequal afterwards, unless the notes are equal too.
pub(super) fn push_notes(texts: &mut Pair<Vec<u8>>, notes: &Pair<BTreeSet<Vec<u8>>>) {
    const MOST_NOTES: usize = 200;
    if notes.iter().all(BTreeSet::is_empty) {
        return;
    }
    for side in Side::BOTH {
        end_line(&mut texts[side]);
        for note in notes[side].iter().take(MOST_NOTES) {
            texts[side].extend_from_slice(note);
            end_line(&mut texts[side]);
        }
        if notes[side].len() > MOST_NOTES {
            push_remark(&mut texts[side], &format!("and more, whose hash is {}", Hash::of_value(&notes[side]).short()));
        }
    }
}

/// One difference for each way, the commonest first. `samples` is how many each version has in all.
pub(super) fn ways(odd: Vec<OddSample>, samples: Pair<usize>) -> Vec<Difference> {
    let total = odd.len();
    let mut ways: Vec<(OddSample, usize)> = Vec::new();
    for sample in odd {
        match ways.iter_mut().find(|(known, _)| known.texts == sample.texts) {
            Some((_, count)) => *count += 1,
            None => ways.push((sample, 1)),
        }
    }
    ways.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    if ways.len() > MOST_WAYS {
        let all: Vec<_> = ways.iter().map(|(way, _)| way.texts.new.clone()).collect();
        if let Some(new) = in_varying_order(&ways[0].0.texts.old, &all).or_else(|| with_varying_words(&all)) {
            let (way, _) = ways.swap_remove(0);
            let remark = format!("the new version varies here, and the old one did not in {} sessions", samples.old);
            let remark = rarity(total, samples).unwrap_or(remark);
            return vec![Difference::of_texts(way.sample, Pair { new, ..way.texts }, Some(remark))];
        }
        let rest = &all[MOST_WAYS..];
        let remark =
            format!("{}, whose hash is {}", text::counted(rest.len(), "other way"), Hash::of_value(&rest).short());
        ways.truncate(MOST_WAYS);
        push_remark(&mut ways[MOST_WAYS - 1].0.texts.new, &remark);
    }
    let difference =
        |(way, count): (OddSample, usize)| Difference::of_texts(way.sample, way.texts, rarity(count, samples));
    ways.into_iter().map(difference).collect()
}

/// The old text with a remark, if the new ones all have its lines.
fn in_varying_order(old: &[u8], new: &[Vec<u8>]) -> Option<Vec<u8>> {
    let sorted = |text| lines(text).into_iter().sorted_unstable().collect_vec();
    let expected = sorted(old);
    new.iter().all(|text| sorted(text) == expected).then(|| ["‹in varying order›\n".as_bytes(), old].concat())
}

/// The first text with a description in place of each word that varies, if only a few single words do.
fn with_varying_words(texts: &[Vec<u8>]) -> Option<Vec<u8>> {
    let places = Places::new(Form::Text, Pair { old: texts, new: &[] });
    let mut marks = Vec::new();
    for (place, range) in places.ranges.iter().enumerate() {
        let values: Vec<_> = places.values(place).old.into_iter().collect::<Option<_>>()?;
        let is_one_word = |value: &&[u8]| !value.is_empty() && !value.iter().any(u8::is_ascii_whitespace);
        // A word that is the same in most samples is another change, which has to be seen as it is.
        let is_free = 2 * values.iter().unique().count() > values.len();
        if !is_free || !values.iter().all(is_one_word) {
            return None;
        }
        marks.push((without_padding(&texts[0], range.clone()), varying(values)));
    }
    Some(replaced(&texts[0], marks.into_iter()))
}
