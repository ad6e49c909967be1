//! The walk through the screens that sessions showed.

use std::sync::Arc;

use itertools::Itertools;

use super::Walk;
use crate::compare::channels::{screen_of, text_of_screen};
use crate::compare::edits::Form;
use crate::compare::mask::Site;
use crate::compare::screens::{MaskedScreen, Release, Screens, areas_around, varying_cells};
use crate::compare::{Area, Part, ProposedCells, ProposedRule, Section};
use crate::model::Pair;
use crate::terminal::Screen;

impl Walk<'_> {
    pub(super) fn screen_part(&mut self, part: Part) {
        let seen: Vec<_> = self.samples.iter().map(|sample| screen_of(sample.observation, &part)).collect();
        if self.can_skip(&seen) {
            return;
        }
        let screens = self.masked_screens(&part);
        let texts: Vec<_> = screens.iter().map(|screen| text_of_screen(screen.as_ref())).collect();
        let first_section = self.sections.len();
        let first_noise = self.noise.len();
        let judgement = self.judge(&part, Form::Text, &texts);
        let shown_samples = judgement.differences.iter().map(|difference| difference.sample).collect_vec();
        self.record_texts(part.clone(), &texts, judgement);

        let old: Vec<_> = screens[..self.olds].iter().flatten().collect();
        let noise = varying_cells(&old);
        let drawn = |samples: Pair<usize>| {
            Some(Arc::new(Screens { shown: samples.map(|sample| screens[sample].clone()), noise: noise.clone() }))
        };
        let olds = self.olds;
        // A section that shows no difference has no sample of its own.
        let shown_samples = shown_samples.into_iter().map(|sample| olds + sample).chain([0]);
        for (section, new) in self.sections[first_section..].iter_mut().zip(shown_samples) {
            section.screens = drawn(Pair { old: 0, new });
        }
        if let Some(samples) = self.noisy_pair(&texts) {
            let first_screens = self.samples[..olds].iter().filter_map(|it| screen_of(it.observation, &Part::Banner));
            let noise_at_start = varying_cells(&first_screens.collect_vec());
            // What varies from the first screen on is no matter of one grain.
            let proposal = |area: Area| {
                let site = if area.holds_any(&noise_at_start) { Site::Elsewhere } else { Site::of(self.first, &part) };
                ProposedRule::Cells(ProposedCells::new(area, site))
            };
            let found = &mut self.noise[first_noise];
            found.proposals = areas_around(&noise, &old).into_iter().map(proposal).collect();
            found.evidence = Section { screens: drawn(samples), ..found.evidence.clone() };
        }
    }

    /// The screen of each sample after masks, in which whatever the rules excuse looks as it does in the first.
    fn masked_screens(&mut self, part: &Part) -> Vec<Option<Screen>> {
        let site = Site::of(self.first, part);
        let releases = Release::of(Pair { old: self.first, new: self.samples[self.olds].observation });
        let mut masked = Vec::new();
        for (index, sample) in self.samples.iter_mut().enumerate() {
            let release = if index < self.olds { &releases.old } else { &releases.new };
            let screen = screen_of(sample.observation, part);
            masked.push(screen.map(|screen| MaskedScreen::new(screen, sample, site, release)));
        }
        let tolerances: Vec<_> = self.comparer.rules.tolerances.iter().filter(|it| site.is_in(&it.scope)).collect();
        let conformed = |sample: &MaskedScreen| match &masked[0] {
            Some(reference) => reference.conformed(sample, &tolerances),
            None => sample.screen.clone(),
        };
        masked.iter().map(|sample| sample.as_ref().map(conformed)).collect()
    }
}
