//! The places in which the old version varies, in a text whose lines keep their positions, and each sample's values.

use std::ops::Range;

use crate::compare::edits::{Edit, Form, cut_at_edges, edits, merged};
use crate::model::Pair;

pub(super) struct Places<'a> {
    form: Form,
    pub texts: Pair<&'a [Vec<u8>]>,
    /// In the first old sample, which is the reference.
    pub ranges: Vec<Range<usize>>,
    pub readings: Pair<Vec<Reading>>,
}

/// One sample, cut at the places.
pub(super) struct Reading {
    /// Its bytes in each place, unless an edit crosses the place's edge.
    pub values: Vec<Option<Range<usize>>>,
    /// Where in the reference it departs from that outside the places.
    pub strays: Vec<usize>,
}

impl<'a> Places<'a> {
    pub fn new(form: Form, texts: Pair<&'a [Vec<u8>]>) -> Self {
        let reference = &texts.old[0];
        let old_edits: Vec<_> = texts.old.iter().map(|text| edits(form, reference, text)).collect();
        let varying = old_edits.iter().flatten().map(|edit| edit.at.clone());
        let ranges = match form {
            Form::Text => merged(varying.map(|range| with_padding(reference, range)).collect()),
            Form::Binary => merged(varying.collect()),
        };
        let new_edits = |text| match form {
            Form::Text => edits(form, reference, text),
            Form::Binary => cut_at_edges(edits(form, reference, text), &ranges),
        };
        let readings = Pair {
            old: old_edits.iter().map(|edits| read(&ranges, edits)).collect(),
            new: texts.new.iter().map(|text| read(&ranges, &new_edits(text))).collect(),
        };
        Self { form, texts, ranges, readings }
    }

    /// The value of each sample that has one in this place, without its padding.
    pub fn values(&self, place: usize) -> Pair<Vec<Option<&'a [u8]>>> {
        Pair::from_fn(|side| {
            let value = |(text, reading): (&'a Vec<u8>, &Reading)| {
                let range = reading.values[place].clone()?;
                Some(&text[if self.form == Form::Text { without_padding(text, range) } else { range }])
            };
            self.texts[side].iter().zip(&self.readings[side]).map(value).collect()
        })
    }
}

/// A column's padding gives way to a longer value, which the samples so far may not have had.
fn with_padding(text: &[u8], range: Range<usize>) -> Range<usize> {
    let before = text[..range.start].iter().rev().take_while(|byte| **byte == b' ').count();
    let after = text[range.end..].iter().take_while(|byte| **byte == b' ').count();
    let padding = |spaces: usize| if spaces > 1 { spaces } else { 0 };
    range.start - padding(before)..range.end + padding(after)
}

pub(super) fn without_padding(text: &[u8], range: Range<usize>) -> Range<usize> {
    let value = &text[range.clone()];
    let before = value.iter().take_while(|byte| **byte == b' ').count();
    if before == value.len() {
        return range;
    }
    let after = value.iter().rev().take_while(|byte| **byte == b' ').count();
    range.start + before..range.end - after
}

fn read(places: &[Range<usize>], edits: &[Edit]) -> Reading {
    let mut reading = Reading { values: Vec::with_capacity(places.len()), strays: Vec::new() };
    let mut edits = edits.iter().peekable();
    // The last offsets that are known to correspond.
    let mut known = Pair { old: 0, new: 0 };
    for place in places {
        while let Some(edit) = edits.next_if(|edit| edit.at.start < place.start) {
            reading.strays.push(edit.at.start);
            known = Pair { old: edit.at.end, new: edit.with.end };
        }
        let start = place.start.checked_sub(known.old).map(|distance| known.new + distance);
        while let Some(edit) = edits.next_if(|edit| edit.at.end <= place.end) {
            known = Pair { old: edit.at.end, new: edit.with.end };
        }
        let is_crossed = edits.peek().is_some_and(|edit| edit.at.start < place.end);
        let value = start.filter(|_| !is_crossed).map(|start| start..known.new + place.end - known.old);
        reading.values.push(value);
    }
    reading.strays.extend(edits.map(|edit| edit.at.start));
    reading
}

/// `text` with each of the sorted `ranges` replaced.
pub(in crate::compare) fn replaced<R: AsRef<[u8]>>(
    text: &[u8],
    ranges: impl Iterator<Item = (Range<usize>, R)>,
) -> Vec<u8> {
    let mut marked = Vec::with_capacity(text.len());
    let mut copied = 0;
    for (range, replacement) in ranges {
        marked.extend_from_slice(&text[copied..range.start]);
        marked.extend_from_slice(replacement.as_ref());
        copied = range.end;
    }
    marked.extend_from_slice(&text[copied..]);
    marked
}
