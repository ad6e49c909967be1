//! Judging one part across all samples: where the old version disagrees with itself is noise, and the rest counts.

use std::ops::Range;

use super::align::slices;
use super::edits::{Edit, Form, cut_at_edges, edits, merged};
use super::evidence::{Doubt, Habit, Shape, chance_of_one_side};
use super::tokens::{lines, tokens};
use crate::model::Hash;

/// Samples of each version for noise with few values, and the most that are taken to settle a suspicion.
const FEW_VALUED_PAIRS: usize = 24;
const MOST_PAIRS: usize = 96;
/// The most samples taken to see whether the old version ever does what the new one did.
const MOST_PAIRS_FOR_ODDITY: usize = 32;
const MOST_OLDS: usize = 256;
/// Chances of luck: below the first a sign is followed up, and below the others it is believed.
const SUSPICIOUS: f64 = 0.05;
const ODDITY_PROVEN: f64 = 1e-4;
const DRIFT_PROVEN: f64 = 1e-6;

/// A stretch of the reference in which the old version varies.
pub(super) struct Place {
    pub range: Range<usize>,
    pub shape: Shape,
}

pub(super) struct Judgement {
    pub places: Vec<Place>,
    /// The old version prints the same lines in varying order.
    pub is_reordering: bool,
    pub dissent: Option<Dissent>,
    pub doubt: Doubt,
}

/// A new sample that the old version's noise does not explain.
pub(super) struct Dissent {
    /// Counted among the new samples.
    pub sample: usize,
    /// The places where it agrees with the old version: their bytes in the reference and in the sample.
    pub excused: Vec<Edit>,
    pub remark: Option<String>,
}

/// One sample, cut at the places.
struct Reading {
    /// Its bytes in each place, unless an edit crosses the place's edge.
    values: Vec<Option<Range<usize>>>,
    /// Whether it departs from the reference outside the places.
    strays: bool,
}

fn read(places: &[Range<usize>], edits: &[Edit]) -> Reading {
    let mut reading = Reading { values: Vec::with_capacity(places.len()), strays: false };
    let mut edits = edits.iter().peekable();
    // The last offsets that are known to correspond.
    let (mut at, mut with) = (0, 0);
    for place in places {
        let is_inside = |edit: &Edit| place.start <= edit.at.start && edit.at.end <= place.end;
        while let Some(edit) = edits.next_if(|edit| edit.at.start < place.start) {
            reading.strays = true;
            (at, with) = (edit.at.end, edit.with.end);
        }
        let start = place.start.checked_sub(at).map(|distance| with + distance);
        while let Some(edit) = edits.next_if(|edit| is_inside(edit)) {
            (at, with) = (edit.at.end, edit.with.end);
        }
        let is_crossed = edits.peek().is_some_and(|edit| edit.at.start < place.end);
        reading.values.push(start.filter(|_| !is_crossed).map(|start| start..with + place.end - at));
    }
    reading.strays |= edits.next().is_some();
    reading
}

/// Judges the masked texts `new` against `old`, the first of which is the reference.
pub(super) fn judge(form: Form, old: &[Vec<u8>], new: &[Vec<u8>]) -> Judgement {
    let reference = &old[0];
    if old.iter().all(|text| text == reference) {
        return judge_against_steady(form, reference, old.len(), new);
    }
    let old_edits: Vec<_> = old.iter().map(|text| edits(form, reference, text)).collect();
    let ranges = merged(old_edits.iter().flatten().map(|edit| edit.at.clone()).collect());
    let old_readings: Vec<_> = old_edits.iter().map(|edits| read(&ranges, edits)).collect();
    let new_edits = |text| match form {
        Form::Text => edits(form, reference, text),
        Form::Binary => cut_at_edges(edits(form, reference, text), &ranges),
    };
    let new_readings: Vec<_> = new.iter().map(|text| read(&ranges, &new_edits(text))).collect();

    let invariant = Invariant::of(form, old);
    let mut is_odd: Vec<_> =
        new.iter().zip(&new_readings).map(|(text, it)| it.strays || !invariant.holds(text)).collect();
    let mut objections = vec![Vec::new(); new.len()];
    let (mut places, mut drift, mut pairs) = (Vec::new(), None, Doubt::NOISY_PAIRS);
    for (place, range) in ranges.iter().enumerate() {
        let old_values: Vec<_> = values_at(place, old, &old_readings).into_iter().flatten().collect();
        let habit = Habit::new(form, &old_values);
        places.push(Place { range: range.clone(), shape: Shape::of_all(&old_values) });
        let new_values = values_at(place, new, &new_readings);
        for sample in (0..new.len()).filter(|sample| !new_values[*sample].is_some_and(|value| habit.admits(value))) {
            is_odd[sample] = true;
            objections[sample].push(place);
        }
        let Some(new_values) = new_values.into_iter().collect::<Option<Vec<_>>>() else { continue };
        let suspicion = habit.suspicion(&new_values);
        // With many places, one of them is bound to look odd.
        let chance = suspicion.chance * ranges.len() as f64;
        if chance < DRIFT_PROVEN {
            for of_sample in &mut objections {
                of_sample.push(place);
            }
            let shown =
                (suspicion.sample..new.len()).chain(0..).take(new.len()).find(|it| new_values[*it] != old_values[0]);
            drift = drift.or(Some((shown, habit.described_beside(&new_values))));
        } else if chance < SUSPICIOUS || suspicion.chance < ODDITY_PROVEN {
            pairs = pairs.max((new.len() * 2).min(MOST_PAIRS));
        } else if habit.has_few_values() {
            pairs = pairs.max(FEW_VALUED_PAIRS);
        }
    }

    let odd = is_odd.iter().filter(|is_odd| **is_odd).count();
    let dissent = |sample: usize, remark| {
        let values = new_readings[sample].values.iter().zip(&ranges).enumerate();
        let agreed = values.filter(|(place, _)| objections[sample].binary_search(place).is_err());
        let excused = agreed.filter_map(|(_, (with, at))| Some(Edit { at: at.clone(), with: with.clone()? }));
        // A broken invariant lies in no one place, so all of them must show.
        let excused = excused.filter(|_| new_readings[sample].strays || !objections[sample].is_empty()).collect();
        Dissent { sample, excused, remark }
    };
    let dissent = match (is_odd.iter().position(|is_odd| *is_odd), drift) {
        (Some(sample), _) => Some(dissent(sample, unsteady_remark(odd, new.len(), old.len()))),
        (None, Some((sample, remark))) => Some(dissent(sample.unwrap_or(0), Some(remark))),
        (None, None) => None,
    };
    let doubt = Doubt::Open { pairs, olds: pairs }.and(doubt_about_oddity(odd, new.len(), old.len()));
    Judgement { places, is_reordering: matches!(invariant, Invariant::Lines(_)), dissent, doubt }
}

fn values_at<'a>(place: usize, texts: &'a [Vec<u8>], readings: &[Reading]) -> Vec<Option<&'a [u8]>> {
    texts.iter().zip(readings).map(|(text, reading)| Some(&text[reading.values[place].clone()?])).collect()
}

fn judge_against_steady(form: Form, reference: &[u8], olds: usize, new: &[Vec<u8>]) -> Judgement {
    let odd = new.iter().filter(|text| *text != reference).count();
    let first_odd = new.iter().position(|text| text != reference);
    let is_steady = new.iter().all(|text| *text == new[0]);
    let doubt = match first_odd {
        None => Doubt::Settled,
        Some(_) if is_steady => steady_doubt(form, reference, &new[0]),
        Some(_) => doubt_about_oddity(odd, new.len(), olds),
    };
    let remark = unsteady_remark(odd, new.len(), olds).or_else(|| {
        (!is_steady).then(|| format!("the new version varies here, and the old one was steady in {olds} sessions"))
    });
    let dissent = first_odd.map(|sample| Dissent { sample, excused: Vec::new(), remark });
    Judgement { places: Vec::new(), is_reordering: false, dissent, doubt }
}

fn steady_doubt(form: Form, old: &[u8], new: &[u8]) -> Doubt {
    const MOST_EDITS: usize = 8;
    const LONGEST_EDIT: usize = 100;
    let edits = edits(form, old, new);
    let is_small =
        edits.len() <= MOST_EDITS && edits.iter().all(|edit| edit.at.len().max(edit.with.len()) <= LONGEST_EDIT);
    let changed: Vec<_> =
        edits.iter().take(MOST_EDITS).map(|edit| (&old[edit.at.clone()], &new[edit.with.clone()])).collect();
    Doubt::Steady { is_small, signature: Hash::of_value(&changed) }
}

/// `odd` of the `news` did what none of the `olds` has done, yet.
fn doubt_about_oddity(odd: usize, news: usize, olds: usize) -> Doubt {
    if odd == 0 || chance_of_one_side(odd, news, olds) < ODDITY_PROVEN {
        return Doubt::Settled;
    }
    let more = |samples: usize, most: usize| (samples * 2).clamp(Doubt::NOISY_PAIRS, most);
    Doubt::Open { pairs: more(news, MOST_PAIRS_FOR_ODDITY), olds: more(olds, MOST_OLDS) }
}

fn unsteady_remark(odd: usize, news: usize, olds: usize) -> Option<String> {
    (odd < news)
        .then(|| format!("the new version did this in {odd} of {news} sessions, and the old one in none of {olds}"))
}

/// What stays the same in a text whose order varies.
enum Invariant<'a> {
    None,
    Lines(Vec<&'a [u8]>),
    Tokens(Vec<&'a [u8]>),
}

impl<'a> Invariant<'a> {
    fn of(form: Form, old: &'a [Vec<u8>]) -> Self {
        let candidates =
            (form == Form::Text).then(|| [Self::Lines(sorted_lines(&old[0])), Self::Tokens(sorted_tokens(&old[0]))]);
        let holds_for_all = |invariant: &Self| old.iter().all(|text| invariant.holds(text));
        candidates.into_iter().flatten().find(holds_for_all).unwrap_or(Self::None)
    }

    fn holds(&self, text: &[u8]) -> bool {
        match self {
            Self::None => true,
            Self::Lines(lines) => sorted_lines(text) == *lines,
            Self::Tokens(tokens) => sorted_tokens(text) == *tokens,
        }
    }
}

fn sorted_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = lines(text);
    lines.sort_unstable();
    lines
}

fn sorted_tokens(text: &[u8]) -> Vec<&[u8]> {
    let mut tokens = slices(text, &tokens(text).collect::<Vec<_>>());
    tokens.sort_unstable();
    tokens
}
