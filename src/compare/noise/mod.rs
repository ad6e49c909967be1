//! Judging one part across all samples: where the old version disagrees with itself is noise, and the rest counts.
//!
//! Two things make a difference. An *oddity* is something plainly foreign that a new sample did and no old one, and
//! counts even once. A *sign* is any feature that the versions have unequally often, and counts once it is proved.

mod doubt;
mod earlier;
mod fixed;
mod kinds;
mod loose;
mod naming;
mod numeral;
mod order;
mod places;
mod relations;
mod seconds;
mod shape;
mod signs;
mod ways;
mod wording;

use std::ops::Range;

pub use doubt::{Doubt, Hint, SteadyChange};
pub(super) use earlier::EarlierValues;
use itertools::Itertools;
pub(super) use kinds::Kinds;
pub use naming::Origin;
pub(super) use places::replaced;
pub use signs::chance_of_one_side;

use self::fixed::Findings;
use self::order::{Keys, Layout};
use self::ways::{MOST_WAYS, OddSample, ways};
use super::edits::Form;
use super::render::push_remark;
use crate::model::{Outcome, Pair};

/// What a part is judged with, apart from its texts.
pub(super) struct Evidence<'a> {
    pub origin: &'a Origin,
    pub earlier_values: &'a mut EarlierValues,
}

#[derive(Default)]
pub(super) struct Judgement {
    pub differences: Vec<Difference>,
    /// Where the first old sample varies, if its lines keep their positions.
    pub places: Vec<Place>,
    /// That sample with a mark for its noise, if it is text and has any.
    pub marked: Option<Vec<u8>>,
    /// The old version prints the same lines in varying order.
    pub is_shuffled: bool,
    pub doubt: Doubt,
}

#[derive(Clone)]
pub(super) struct Place {
    pub range: Range<usize>,
    pub kinds: Kinds,
}

/// One way in which the new version differs, that the old version's noise does not explain.
pub(super) struct Difference {
    /// A new sample that shows it.
    pub sample: usize,
    pub shown: Shown,
    pub remark: Option<String>,
}

pub(super) enum Shown {
    /// They are not equal.
    Texts(Pair<Vec<u8>>),
    /// The first old sample and the new one, apart from the bytes that are noise.
    Bytes { noise: Vec<Range<usize>> },
}

impl Difference {
    fn of_texts(sample: usize, mut texts: Pair<Vec<u8>>, remark: Option<String>) -> Self {
        if texts.old == texts.new {
            push_remark(&mut texts.new, "varies in another way");
        }
        Self { sample, shown: Shown::Texts(texts), remark }
    }

    fn of_bytes(sample: usize, noise: Vec<Range<usize>>, remark: Option<String>) -> Self {
        Self { sample, shown: Shown::Bytes { noise }, remark }
    }
}

/// Judges the masked samples of one part.
pub(super) fn judge(form: Form, texts: Pair<&[Vec<u8>]>, evidence: &mut Evidence) -> Judgement {
    if texts.old.iter().all_equal() {
        return judge_against_steady(form, texts, evidence.origin);
    }
    let mut whole = judge_against_noise(form, texts, evidence);
    let again = |texts: Pair<&[Vec<u8>]>| {
        judge_against_noise(
            form,
            texts,
            &mut Evidence { origin: evidence.origin, earlier_values: &mut EarlierValues::default() },
        )
    };
    seconds::without_odd_draws(texts, &mut whole, again).unwrap_or(whole)
}

fn judge_against_noise(form: Form, texts: Pair<&[Vec<u8>]>, evidence: &mut Evidence) -> Judgement {
    if form == Form::Binary {
        return Findings::new(form, texts, evidence).into_judgement_of_bytes();
    }
    match Layout::of(texts.old) {
        Layout::Fixed => Findings::new(form, texts, evidence).into_judgement_of_text(),
        Layout::Shuffled(keys) => judge_shuffled(&keys, texts, evidence),
        Layout::Loose => loose::judge(texts, evidence),
    }
}

fn judge_against_steady(form: Form, texts: Pair<&[Vec<u8>]>, origin: &Origin) -> Judgement {
    let reference = &texts.old[0];
    let odd: Vec<_> = texts.new.iter().positions(|text| text != reference).collect();
    let mut judgement = Judgement::default();
    if odd.is_empty() {
        return judgement;
    }
    let samples = texts.map(<[_]>::len);
    if texts.new.iter().all_equal() {
        judgement.doubt.steady_changes = origin.steady_changes(form, Pair { old: reference, new: &texts.new[0] });
        let shown = match form {
            Form::Text => Shown::Texts(Pair { old: reference.clone(), new: texts.new[0].clone() }),
            Form::Binary => Shown::Bytes { noise: Vec::new() },
        };
        judgement.differences.push(Difference { sample: 0, shown, remark: None });
        return judgement;
    }
    judgement.doubt.rarest_oddity = Some(rarest_stray(form, texts));
    judgement.differences = match form {
        Form::Text => {
            let beside = |sample: usize| Pair { old: reference.clone(), new: texts.new[sample].clone() };
            ways(odd.into_iter().map(|sample| OddSample { sample, texts: beside(sample) }).collect(), samples)
        }
        Form::Binary => {
            let count = |sample: usize| odd.iter().filter(|other| texts.new[**other] == texts.new[sample]).count();
            let difference = |sample| Difference::of_bytes(sample, Vec::new(), wording::rarity(count(sample), samples));
            odd.iter().unique_by(|sample| &texts.new[**sample]).take(MOST_WAYS).map(|it| difference(*it)).collect()
        }
    };
    judgement
}

/// In how many new samples the rarest departure from a steady old version occurs.
fn rarest_stray(form: Form, texts: Pair<&[Vec<u8>]>) -> usize {
    let places = places::Places::new(form, Pair { old: &texts.old[..1], new: texts.new });
    let strays = places.readings.new.iter().flat_map(|reading| {
        // Random bytes and shuffled words agree with the reference here and there, so whole lines are counted.
        let line_of =
            |at: &usize| if form == Form::Text { naming::lines_around(&texts.old[0], &(*at..*at)).start } else { 0 };
        reading.strays.iter().map(line_of).dedup()
    });
    order::counted(strays).into_values().min().unwrap_or(1)
}

fn judge_shuffled(keys: &Keys, texts: Pair<&[Vec<u8>]>, evidence: &mut Evidence) -> Judgement {
    let reference = keys.sorted(&texts.old[0]);
    let reordered = texts.map(|texts| texts.iter().map(|text| keys.reordered(&reference, text)).collect_vec());
    let mut findings = Findings::new(Form::Text, reordered.as_ref().map(Vec::as_slice), evidence);
    findings.doubt.noisy_places.push(evidence.origin.whole());
    let notes = keys.unlike_relations(texts, &mut findings.doubt);
    findings.notes.old.extend(notes.old);
    findings.notes.new.extend(notes.new);
    let mut judgement = findings.into_judgement_of_text();
    for difference in &mut judgement.differences {
        let earlier = difference.remark.take().map(|remark| format!("{remark}; ")).unwrap_or_default();
        difference.remark = Some(format!("{earlier}the lines come in varying order, and are sorted here"));
    }
    Judgement { is_shuffled: true, places: Vec::new(), marked: None, ..judgement }
}

/// The outcome of some texts, each the only part of its sample, and what is still open. It serves simulations.
pub fn judge_alone(texts: Pair<&[Vec<u8>]>, origin: &Origin) -> (Outcome, Doubt) {
    let form = if texts.old[0].contains(&0) { Form::Binary } else { Form::Text };
    let mut judgement = judge(form, texts, &mut Evidence { origin, earlier_values: &mut EarlierValues::default() });
    judgement.doubt.tidy();
    let outcome = if !judgement.differences.is_empty() {
        Outcome::Differs
    } else if texts.old.iter().all_equal() {
        Outcome::Same
    } else {
        Outcome::Noisy
    };
    (outcome, judgement.doubt)
}
