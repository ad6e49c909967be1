//! Walks the parts of some samples, and gathers what each one shows.

mod files;
mod origin;
mod output;
mod screens;
mod start;
mod varying_names;

use std::ops::Range;

use itertools::Itertools;

use self::start::AtStart;
use super::binary::{Binary, dump};
use super::channels::is_unremarkable;
use super::edits::Form;
use super::mask::{Masker, Site, conformed};
use super::noise::{EarlierValues, Evidence, Judgement, Shown, judge};
use super::proposal::proposals;
use super::render::push_remark;
use super::{Comparer, Doubt, Focus, Noise, Part, Samples, Section};
use crate::model::{Observation, Pair, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Differences,
    /// The parts that do not differ too, to be shown.
    Everything,
}

pub(super) struct Walk<'a> {
    comparer: Comparer<'a>,
    focus: Focus,
    /// One for each sample, the old ones first.
    samples: Vec<Masker<'a>>,
    /// The first old one.
    first: &'a Observation,
    olds: usize,
    wanted: Wanted,
    /// Whether equal bytes can be passed over. They cannot if they are to be shown, or hold ids to be numbered.
    skips_equal: bool,
    earlier_values: EarlierValues,
    pub sections: Vec<Section>,
    pub noise: Vec<Noise>,
    pub doubt: Doubt,
    pub shown: Option<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(comparer: Comparer<'a>, samples: &'a Samples, wanted: Wanted) -> Result<Self> {
        let masker =
            |it: &'a Observation| Ok(Masker::new(comparer.rules, it, comparer.contents.start_state(&it.start)?));
        Ok(Self {
            comparer,
            focus: samples.focus,
            samples: samples.all().map(|observation| masker(observation)).collect::<Result<_>>()?,
            first: &samples.old[0],
            olds: samples.old.len(),
            wanted,
            skips_equal: wanted == Wanted::Differences && !comparer.rules.has_numbered_masks(),
            earlier_values: EarlierValues::default(),
            sections: Vec::new(),
            noise: Vec::new(),
            doubt: Doubt::default(),
            shown: None,
        })
    }

    fn can_skip<T: PartialEq>(&self, all: &[T]) -> bool {
        self.skips_equal && all.iter().all(|one| *one == all[0])
    }

    /// Judges a part that the subject wrote, as one text for each sample.
    fn judge_under_rules(&mut self, part: Part, texts: Vec<Vec<u8>>, start: AtStart) {
        if !self.can_skip(&texts) {
            let texts = self.masked(&part, texts);
            let start = start.map(|start| self.masked_at_start(&part, start));
            self.judge_apart_from(start, Form::Text, texts, |walk, texts| walk.judge_texts(part, &texts));
        }
    }

    /// The texts after masks, in which whatever the rules excuse reads as it does in the first.
    fn masked(&mut self, part: &Part, texts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let site = Site::of(self.first, part);
        // Most reruns of the old version repeat the reference, and a long text is costly to mask.
        let repeats: Vec<_> = texts.iter().skip(1).map(|text| self.skips_equal && *text == texts[0]).collect();
        let mut samples = self.samples.iter_mut().zip(texts);
        let reference = samples.next().map(|(sample, text)| sample.mask(text, site)).unwrap_or_default();
        let tolerances: Vec<_> = self.comparer.rules.tolerances.iter().filter(|it| site.is_in(&it.scope)).collect();
        let mut others = Vec::new();
        for ((sample, text), is_repeat) in samples.zip(repeats) {
            others.push(if is_repeat {
                reference.text.clone()
            } else {
                let mut masked = sample.mask(text, site);
                let objections = reference.objections_to(&masked);
                self.doubt.needs_later_clock |= objections.has_other_source;
                masked.text = objections.added_to(masked.text);
                conformed(&reference, masked, &tolerances, &self.comparer.rules.secrets)
            });
        }
        [reference.text].into_iter().chain(others).collect()
    }

    /// Judges texts to which no more rules apply.
    fn judge_texts(&mut self, part: Part, texts: &[Vec<u8>]) {
        let judgement = self.judge(&part, Form::Text, texts);
        self.record_texts(part, texts, judgement);
    }

    fn record_texts(&mut self, part: Part, texts: &[Vec<u8>], judgement: Judgement) {
        if self.wanted == Wanted::Everything && judgement.differences.is_empty() {
            self.show_equal(part.clone(), judgement.marked.clone().unwrap_or_else(|| texts[0].clone()));
        }
        let noise = self.noisy_pair(texts).map(|shown| shown.map(|sample| texts[sample].clone()));
        let noise = noise.map(|shown| self.noise_in(&part, Form::Text, texts, &judgement, shown));
        self.noise.extend(noise);
        self.record(&part, judgement, |_, _| Pair::default());
    }

    fn judge_bytes(&mut self, part: Part, contents: Vec<Vec<u8>>) {
        let site = Site::of(self.first, &part);
        let rules = self.comparer.rules;
        // They are borrowed while the walk takes notes.
        let samples = std::mem::take(&mut self.samples);
        let files: Vec<_> =
            contents.into_iter().zip(&samples).map(|(bytes, it)| Binary::new(bytes, it, rules, site)).collect();
        let texts: Vec<_> = files.iter().map(|file| files[0].conformed(file)).collect();
        self.doubt.needs_later_clock |= files[0].has_met_other_source();
        let judgement = self.judge(&part, Form::Binary, &texts);
        if self.wanted == Wanted::Everything && judgement.differences.is_empty() {
            self.show_equal(part.clone(), dump(&texts[0]));
        }
        if let Some(Pair { old, new }) = self.noisy_pair(&texts) {
            let shown = files[old].excerpts(&files[new], &files[old].conformed(&files[new]), &[]);
            self.noise.push(self.noise_in(&part, Form::Binary, &texts, &judgement, shown));
        }
        self.record(&part, judgement, |sample, noise| files[0].excerpts(&files[sample], &texts[sample], noise));
        drop(files);
        self.samples = samples;
    }

    fn judge(&mut self, part: &Part, form: Form, texts: &[Vec<u8>]) -> Judgement {
        if texts.iter().all_equal() {
            return Judgement::default();
        }
        let (old, new) = texts.split_at(self.olds);
        let origin = &origin::of(self.first, part);
        judge(form, Pair { old, new }, &mut Evidence { origin, earlier_values: &mut self.earlier_values })
    }

    fn show_equal(&mut self, part: Part, text: Vec<u8>) {
        if !is_unremarkable(&part, &text) {
            self.sections.push(Section::of(self.first, part, Pair { old: text.clone(), new: text }));
        }
    }

    /// If the old version varies, a sample of each version that shows it.
    fn noisy_pair(&self, texts: &[Vec<u8>]) -> Option<Pair<usize>> {
        let other_old = texts[..self.olds].iter().position(|text| *text != texts[0])?;
        Some(match (self.olds..texts.len()).find(|sample| texts[*sample] != texts[0]) {
            Some(new) => Pair { old: 0, new },
            None => Pair { old: other_old, new: self.olds },
        })
    }

    fn noise_in(
        &self,
        part: &Part,
        form: Form,
        texts: &[Vec<u8>],
        judgement: &Judgement,
        shown: Pair<Vec<u8>>,
    ) -> Noise {
        let kinds = texts[..self.olds].iter().unique().count();
        let remark = format!("{} sessions of the old version gave {kinds} different results", self.olds);
        let can_be_ruled = match part {
            Part::Ending | Part::Entry(_) => false,
            Part::Output(_, channel) => channel.is_printed(),
            Part::Banner | Part::File(_) | Part::View(_) => true,
        };
        let proposals = can_be_ruled.then(|| proposals(form, &texts[0], judgement, Site::of(self.first, part)));
        let evidence = Section { remark: Some(remark), ..Section::of(self.first, part.clone(), shown) };
        Noise { evidence, proposals: proposals.unwrap_or_default() }
    }

    /// `hex` shows a binary sample beside the reference, apart from some noisy bytes.
    fn record(&mut self, part: &Part, judgement: Judgement, hex: impl Fn(usize, &[Range<usize>]) -> Pair<Vec<u8>>) {
        for difference in judgement.differences {
            let mut texts = match difference.shown {
                Shown::Texts(texts) => texts,
                Shown::Bytes { noise } => hex(self.olds + difference.sample, &noise),
            };
            if texts.old == texts.new {
                // The new version is stuck on the very bytes that the reference happened to have.
                push_remark(&mut texts.new, "never varies");
            }
            self.sections.push(Section { remark: difference.remark, ..Section::of(self.first, part.clone(), texts) });
            self.shown = self.shown.or(Some(difference.sample));
        }
        self.doubt.add(judgement.doubt);
    }
}
