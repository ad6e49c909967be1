//! The walk through what sessions printed, and how they ended.

use itertools::Itertools;

use super::{Walk, Wanted};
use crate::compare::banner::without_changes_of_banner;
use crate::compare::binary::is_binary;
use crate::compare::channels::{
    StageRecord, is_comparable, is_screen, output_parts, parts_of, stages, stream_bytes, text_of,
};
use crate::compare::mask::{Masker, Site};
use crate::compare::render::{Lens, quoted};
use crate::compare::{Channel, Focus, Part};
use crate::model::{Observation, Pair};

impl<'a> Walk<'a> {
    pub fn output(&mut self) {
        let first = self.first;
        let compared = &self.comparer.rules.compared;
        let sessions = self.observations().collect_vec();
        if self.focus != Focus::Test {
            return self.output_of(output_parts(&sessions, self.focus, compared));
        }
        let mut parts = Vec::new();
        for stage in stages(first) {
            if !self.skips_equal || !self.observations().map(|it| StageRecord::of(it, stage)).all_equal() {
                parts.extend(parts_of(&sessions, stage, compared));
            }
        }
        parts.push(Part::Ending);
        self.output_of(parts);
    }

    pub fn output_of(&mut self, parts: Vec<Part>) {
        let mut are_logs_equal = None;
        for part in parts {
            if !is_comparable(&part, self.observations()) {
                continue;
            }
            if part.channel() == Some(Channel::ServerLog)
                && *are_logs_equal.get_or_insert_with(|| self.are_logs_equal())
            {
                self.show_log(part);
            } else if is_screen(self.first, &part) {
                self.screen_part(part);
            } else {
                self.output_part(part);
            }
        }
    }

    fn observations(&self) -> impl Iterator<Item = &'a Observation> + Clone {
        self.samples.iter().map(|sample| sample.observation)
    }

    fn text(&self, observation: &Observation, part: &Part) -> Vec<u8> {
        text_of(observation, part, Lens::Masked, &self.comparer.rules.compared)
    }

    fn output_part(&mut self, part: Part) {
        let streams: Option<Vec<_>> = self.observations().map(|it| stream_bytes(it, &part)).collect();
        if let Some(mut streams) = streams.filter(|streams| streams.iter().any(|bytes| is_binary(bytes))) {
            self.cut_alike(&part, &mut streams);
            if !self.can_skip(&streams) {
                self.judge_bytes(part, streams);
            }
            return;
        }
        let mut texts: Vec<_> = self.observations().map(|it| self.text(it, &part)).collect();
        self.cut_alike(&part, &mut texts);
        if self.can_skip(&texts) {
            return;
        }
        // No rule may hide how a process ended, or what it left the terminal in.
        if part != Part::Ending && part.channel().is_none_or(Channel::is_printed) {
            texts = self.masked(&part, texts);
        }
        if part.channel() == Some(Channel::Login) {
            self.undo_changes_of_banner(&part, &mut texts);
        }
        self.judge_texts(part, &texts);
    }

    /// Where Gristmill stopped every session in this part, how far each got is luck.
    fn cut_alike(&self, part: &Part, texts: &mut [Vec<u8>]) {
        let is_printed = part.channel().is_some_and(Channel::is_printed);
        if is_printed && self.observations().all(|it| it.ending.cut_at() == part.stage()) {
            let shortest = texts.iter().map(Vec::len).min().unwrap_or(0);
            for text in texts {
                text.truncate(shortest);
            }
        }
    }

    fn undo_changes_of_banner(&self, part: &Part, logins: &mut [Vec<u8>]) {
        let site = Site::of(self.first, part);
        let banner = |sample: &Masker| sample.key(&self.text(sample.observation, &Part::Banner), site);
        let first_banner = banner(&self.samples[0]);
        let Some((first_login, others)) = logins.split_first_mut() else { return };
        for (login, sample) in others.iter_mut().zip(&self.samples[1..]) {
            if login != first_login {
                let banners = Pair { old: first_banner.as_slice(), new: &banner(sample) };
                *login = without_changes_of_banner(Pair { old: first_login, new: login }, banners);
            }
        }
    }

    /// Whether the servers logged the same over the whole test. Which grain a late line falls to is luck.
    fn are_logs_equal(&self) -> bool {
        let whole = |sample: &Masker| {
            let logs = sample.observation.grains.iter().filter(|grain| !grain.background.server_log.is_empty());
            bstr::concat(logs.map(|it| sample.key(&quoted(&it.background.server_log), Site::ServerLog(&it.name))))
        };
        self.first.grains.len() > 1
            && !self.comparer.rules.has_numbered_masks()
            && self.samples.iter().map(whole).all_equal()
    }

    fn show_log(&mut self, part: Part) {
        if self.wanted == Wanted::Everything {
            let text = self.samples[0].key(&self.text(self.first, &part), Site::of(self.first, &part));
            self.show_equal(part, text);
        }
    }
}
