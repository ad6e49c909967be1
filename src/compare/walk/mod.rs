//! Walks the parts of some samples, and gathers what each one shows.

mod files;
mod output;

use std::collections::HashSet;
use std::ops::Range;

use super::binary::{Binary, dump};
use super::channels::is_unremarkable;
use super::edits::Form;
use super::mask::{Masker, Site, conformed};
use super::noise::{Dissent, Judgement, judge};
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
    olds: usize,
    wanted: Wanted,
    /// Whether equal bytes can be passed over. They cannot if they are to be shown, or hold ids to be numbered.
    skips_equal: bool,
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
            olds: samples.old.len(),
            wanted,
            skips_equal: wanted == Wanted::Differences && !comparer.rules.has_numbered_masks(),
            sections: Vec::new(),
            noise: Vec::new(),
            doubt: Doubt::Settled,
            shown: None,
        })
    }

    fn first(&self) -> &'a Observation {
        self.samples[0].observation
    }

    fn can_skip<T: PartialEq>(&self, all: &[T]) -> bool {
        self.skips_equal && all.iter().all(|one| *one == all[0])
    }

    /// Judges a part that the subject wrote, as one text for each sample.
    fn judge_under_rules(&mut self, part: Part, texts: Vec<Vec<u8>>) {
        if !self.can_skip(&texts) {
            let texts = self.masked(&part, texts);
            self.judge_texts(part, &texts);
        }
    }

    /// The texts after masks, in which whatever the rules excuse reads as it does in the first.
    fn masked(&mut self, part: &Part, texts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let site = Site::of(self.first(), part);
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
                conformed(&reference, sample.mask(text, site), &tolerances, &self.comparer.rules.secrets)
            });
        }
        [reference.text].into_iter().chain(others).collect()
    }

    /// Judges texts to which no more rules apply.
    fn judge_texts(&mut self, part: Part, texts: &[Vec<u8>]) {
        let sides = |sample: usize, dissent: Option<&Dissent>| {
            let excused = dissent.map_or(&[][..], |dissent| &dissent.excused);
            Pair {
                old: with_noise_marks(&texts[0], excused.iter().map(|edit| edit.at.clone())),
                new: with_noise_marks(&texts[sample], excused.iter().map(|edit| edit.with.clone())),
            }
        };
        let judgement = judge(Form::Text, &texts[..self.olds], &texts[self.olds..]);
        let found = self.found(&part, Form::Text, texts, &judgement, sides);
        if self.wanted == Wanted::Everything && judgement.dissent.is_none() {
            let places = judgement.places.iter().map(|place| place.range.clone());
            self.show_equal(part, with_noise_marks(&texts[0], places));
        }
        self.record(found, &judgement);
    }

    fn judge_bytes(&mut self, part: Part, contents: Vec<Vec<u8>>) {
        let site = Site::of(self.first(), &part);
        let rules = self.comparer.rules;
        let files: Vec<_> =
            contents.into_iter().zip(&self.samples).map(|(bytes, it)| Binary::new(bytes, it, rules, site)).collect();
        let texts: Vec<_> = files.iter().map(|file| files[0].conformed(file)).collect();
        let sides = |sample: usize, dissent: Option<&Dissent>| {
            let in_place = dissent.iter().flat_map(|dissent| &dissent.excused).filter(|edit| edit.at == edit.with);
            files[0].excerpts(&files[sample], &texts[sample], &in_place.map(|edit| edit.at.clone()).collect::<Vec<_>>())
        };
        let judgement = judge(Form::Binary, &texts[..self.olds], &texts[self.olds..]);
        let found = self.found(&part, Form::Binary, &texts, &judgement, sides);
        if self.wanted == Wanted::Everything && judgement.dissent.is_none() {
            self.show_equal(part, dump(&texts[0]));
        }
        self.record(found, &judgement);
    }

    fn show_equal(&mut self, part: Part, text: Vec<u8>) {
        if !is_unremarkable(&part, &text) {
            self.sections.push(Section::of(self.first(), part, Pair { old: text.clone(), new: text }));
        }
    }

    /// What a judgement stands for. `sides` gives the texts of the reference and of a sample.
    fn found(
        &self,
        part: &Part,
        form: Form,
        texts: &[Vec<u8>],
        judgement: &Judgement,
        sides: impl Fn(usize, Option<&Dissent>) -> Pair<Vec<u8>>,
    ) -> Found {
        let section = |sides, remark| Section { remark, ..Section::of(self.first(), part.clone(), sides) };
        let difference = judgement.dissent.as_ref().map(|dissent| {
            let mut section = section(sides(self.olds + dissent.sample, Some(dissent)), dissent.remark.clone());
            if !section.differs() {
                // The new version is stuck on the very value that the reference happened to show.
                push_remark(&mut section.new, "never varies");
            }
            section
        });
        let noise = texts[..self.olds].iter().position(|text| *text != texts[0]).map(|other| {
            let kinds = texts[..self.olds].iter().collect::<HashSet<_>>().len();
            let remark = format!("{} sessions of the old version gave {kinds} different results", self.olds);
            let can_be_ruled = match part {
                Part::Ending | Part::Entry(_) => false,
                Part::Output(_, channel) => channel.is_printed(),
                Part::Banner | Part::File(_) | Part::View(_) => true,
            };
            let proposals = can_be_ruled.then(|| proposals(form, &texts[0], judgement, Site::of(self.first(), part)));
            Noise { evidence: section(sides(other, None), Some(remark)), proposals: proposals.unwrap_or_default() }
        });
        Found { difference, noise }
    }

    fn record(&mut self, found: Found, judgement: &Judgement) {
        self.sections.extend(found.difference);
        self.noise.extend(found.noise);
        self.shown = self.shown.or(judgement.dissent.as_ref().map(|dissent| dissent.sample));
        self.doubt = self.doubt.and(judgement.doubt);
    }
}

/// What one part shows.
struct Found {
    difference: Option<Section>,
    noise: Option<Noise>,
}

fn with_noise_marks(text: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Vec<u8> {
    let mut marked = Vec::with_capacity(text.len());
    let mut copied = 0;
    for range in ranges {
        marked.extend_from_slice(&text[copied..range.start]);
        marked.extend("‹noise›".bytes());
        if text[range.clone()].ends_with(b"\n") {
            marked.push(b'\n');
        }
        copied = range.end;
    }
    marked.extend_from_slice(&text[copied..]);
    marked
}
