//! Masked times that are written alike, and yet are not the same reading of the clock.
//!
//! One text often cannot tell: a date may be the same in two zones, and a second may belong both to the prepare step
//! and to the session. So each time has all the meanings that fit it, and two agree if they share one.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::clock::{Meanings, Reading};

/// Each time is held against this many before it.
const ORDER_REACH: usize = 16;
/// Times that lay further apart than this, in nanoseconds, do not come together by chance.
const CLEAR_GAP: i64 = 1_000_000_000;

/// A time in a masked text.
#[derive(Clone, Debug)]
pub(super) struct Stamp {
    /// The offset of the mark that closes its label.
    pub label_end: usize,
    pub reading: Reading,
}

/// A masked text and its times, in order.
#[derive(Clone, Copy)]
pub(super) struct Stamped<'a> {
    pub text: &'a [u8],
    pub stamps: &'a [Stamp],
}

/// What is wrong with some times of a sample.
#[derive(Default)]
pub(super) struct Objections {
    /// Each goes at the end of a label.
    remarks: Vec<(usize, &'static str)>,
    /// Whether one version has the prepare step's time, and the other the session's.
    pub has_other_source: bool,
}

impl Objections {
    /// Holds each time of `sample` against the one that stands in the same place of `reference`. The sample's session
    /// took `session_ns`.
    pub fn find(reference: Stamped, sample: Stamped, session_ns: i64) -> Self {
        let mut objections = Self::default();
        let pairs = paired(reference, sample);
        for (index, (old, new)) in pairs.iter().enumerate() {
            let earlier = pairs[..index].iter().rev().take(ORDER_REACH);
            let mut orders = earlier.filter_map(|(old_before, new_before)| {
                let old_gap = gap(old_before.reading.moment.as_ref()?, old.reading.moment.as_ref()?);
                let new_gap = gap(new_before.reading.moment.as_ref()?, new.reading.moment.as_ref()?);
                let could_differ = new.reading.meanings.is_only_of_session() && old_gap.abs() < session_ns;
                if old_gap.signum() * new_gap.signum() < 0 {
                    Some(", out of order")
                } else {
                    (new_gap == 0 && old_gap.abs() >= CLEAR_GAP && could_differ).then_some(", the same as before")
                }
            });
            let meanings = [old, new].map(|stamp| stamp.reading.meanings);
            objections.has_other_source |= !meanings[0].shares_source(meanings[1]);
            if let Some(remark) = unlike_meaning(meanings[0], meanings[1]).or_else(|| orders.next()) {
                objections.remarks.push((new.label_end, remark));
            }
        }
        objections
    }

    pub fn added_to(&self, text: Vec<u8>) -> Vec<u8> {
        if self.remarks.is_empty() {
            return text;
        }
        super::noise::replaced(&text, self.remarks.iter().map(|(at, remark)| (*at..*at, remark)))
    }
}

fn unlike_meaning(old: Meanings, new: Meanings) -> Option<&'static str> {
    if !old.shares_source(new) {
        Some(if new.is_only_of_session() { ", of the session" } else { ", of the prepare step" })
    } else if !old.shares_zone(new) {
        Some(", in another zone")
    } else {
        (!old.shares_dial(new)).then_some(", with the other of 12 and 24 hours")
    }
}

/// From the end of one stretch to the start of the other: negative if `next` is the earlier, and 0 if they overlap.
pub(super) fn gap(first: &Range<i64>, next: &Range<i64>) -> i64 {
    if first.end <= next.start {
        (next.start - first.end).max(1)
    } else if next.end <= first.start {
        (next.end - first.start).min(-1)
    } else {
        0
    }
}

/// The times that stand at the same offset of equal lines.
fn paired<'a>(reference: Stamped<'a>, sample: Stamped<'a>) -> Vec<(&'a Stamp, &'a Stamp)> {
    if reference.stamps.is_empty() || sample.stamps.is_empty() {
        return Vec::new();
    }
    if reference.text == sample.text {
        return reference.stamps.iter().zip(sample.stamps).collect();
    }
    let mut unused: HashMap<_, Vec<_>> = HashMap::new();
    for stamp in reference.stamps.iter().rev() {
        unused.entry(surroundings(reference.text, stamp)).or_default().push(stamp);
    }
    let pair = |stamp| Some((unused.get_mut(&surroundings(sample.text, stamp))?.pop()?, stamp));
    sample.stamps.iter().filter_map(pair).collect()
}

/// Its line up to its label's end, or the last of that.
fn surroundings<'a>(text: &'a [u8], stamp: &Stamp) -> &'a [u8] {
    const REACH: usize = 200;
    let before = &text[stamp.label_end.saturating_sub(REACH)..stamp.label_end];
    &before[before.rfind_byte(b'\n').map_or(0, |newline| newline + 1)..]
}
