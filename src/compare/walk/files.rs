//! The walk through the files that sessions left, and their views.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use itertools::Itertools;

use super::Walk;
use super::start::AtStart;
use super::varying_names::{VARYING_NAME, take_varying};
use crate::compare::binary::is_binary;
use crate::compare::data::{
    Files, Stored, database_of, directory_views, is_stood_for, live_views, names, views_of_ignored,
};
use crate::compare::edits::Form;
use crate::compare::mask::Masker;
use crate::compare::render::quoted;
use crate::compare::{Focus, Part};
use crate::model::{Area, Entry, FileName, Result, ViewOf};

/// The first name that the walk has met in each of one sample's groups of hard links.
pub(super) type FirstNames = BTreeMap<u64, FileName>;

impl Walk<'_> {
    pub fn files(&mut self) -> Result<()> {
        let views = directory_views(&self.samples);
        // A database comes before its log, by their names.
        let mut viewed_with_log = BTreeSet::new();
        let mut first_names = vec![FirstNames::new(); self.samples.len()];
        let mut names = names(&self.samples, self.focus, self.skips_equal, self.comparer.rules);
        let listings = Area::ALL.map(|area| take_varying(&mut names, area, &self.samples, self.olds));
        for (name, files) in names {
            self.entry(&name, &files, &mut first_names);
            let is_covered = database_of(&name).is_some_and(|database| viewed_with_log.contains(&database));
            if is_covered || is_stood_for(&self.samples, &views, &files) {
                continue;
            }
            if self.file(&name, &files)? {
                viewed_with_log.insert(name);
            }
        }
        for listing in listings.into_iter().flatten() {
            self.listing(&listing, &views)?;
        }
        let mut whole = views_of_ignored(&self.samples);
        whole.extend(views);
        whole.extend(live_views(&self.samples, self.olds));
        whole.into_iter().try_for_each(|of| self.view(of))?;
        if self.focus == Focus::StartState {
            self.live_views_at_start()?;
        }
        Ok(())
    }

    fn live_views_at_start(&mut self) -> Result<()> {
        let names: BTreeSet<_> = self.samples.iter().flat_map(|it| it.start.live_views.keys().cloned()).collect();
        for name in names {
            let views: Vec<_> = self.samples.iter().map(|it| it.start.live_views.get(&name).copied()).collect();
            if !self.can_skip(&views) {
                let texts = views.into_iter().map(|view| self.comparer.blob_or_nothing(view)).collect::<Result<_>>()?;
                self.judge_contents(Part::View(name), texts, None);
            }
        }
        Ok(())
    }

    fn entry(&mut self, name: &FileName, files: &Files, first_names: &mut [FirstNames]) {
        let mut texts = Vec::new();
        for ((sample, file), first_names) in self.samples.iter().zip(files).zip(first_names) {
            texts.push(self.description(sample, name, file.as_ref(), first_names));
        }
        if texts.iter().all_equal() {
            return;
        }
        // No rule may hide a change of permissions. Names and the targets of links do take masks.
        let is_link = |(sample, file): (&Masker, &Option<FileName>)| {
            matches!(file.as_ref().and_then(|file| sample.entry(file)), Some(Entry::Link { .. }))
        };
        let part = Part::Entry(name.clone());
        let start = self.entry_at_start(files);
        if name.path.starts_with_str(VARYING_NAME) || self.samples.iter().zip(files).any(is_link) {
            self.judge_under_rules(part, texts, start);
        } else {
            self.judge_apart_from(start, Form::Text, texts, |walk, texts| walk.judge_texts(part, &texts));
        }
    }

    pub(super) fn description(
        &self,
        sample: &Masker,
        name: &FileName,
        file: Option<&FileName>,
        first_names: &mut FirstNames,
    ) -> Vec<u8> {
        let Some(file) = file else { return b"absent\n".to_vec() };
        let mut text = Vec::new();
        if name.path.starts_with_str(VARYING_NAME) {
            text.extend([b"named ", file.path.as_slice(), b"\n"].concat());
        }
        match sample.entry(file) {
            Some(entry) => text.extend_from_slice(&entry.description()),
            None if sample.has_removed(file) => text.extend(b"removed"),
            None => text.extend(b"absent"),
        }
        text.push(b'\n');
        let attributes = sample.observation.attributes.get(file).filter(|_| self.comparer.rules.compared.attributes);
        if let Some(attributes) = attributes {
            let first_name = attributes.link_group.map(|group| &*first_names.entry(group).or_insert(name.clone()));
            text.extend(attributes.description(first_name.filter(|first| *first != name)).bytes());
        }
        quoted(&text).into_owned()
    }

    /// Judges a file's content. True if that has dealt with the write-ahead log beside it too.
    fn file(&mut self, name: &FileName, files: &Files) -> Result<bool> {
        let stored = |(sample, file): (&Masker, &Option<FileName>)| file.as_ref().map(|file| Stored::of(sample, file));
        let stored: Vec<_> = self.samples.iter().zip(files).map(|it| stored(it).unwrap_or_default()).collect();
        if self.can_skip(&stored) || stored.iter().all(|it| it.content.is_none()) {
            return Ok(false);
        }
        let readings = self.comparer.read_file(name, &stored)?;
        let start = self.file_at_start(name, files)?;
        self.judge_contents(Part::File(name.clone()), readings.texts, start);
        Ok(readings.cover_log)
    }

    /// Judges a view that stands for no one file that is compared.
    fn view(&mut self, of: &ViewOf) -> Result<()> {
        let views: Vec<_> = self.samples.iter().map(|it| it.observation.views.get(of).map(|view| view.text)).collect();
        if self.can_skip(&views) {
            return Ok(());
        }
        let text = |view| match view {
            Some(None) => Ok(b"(the view failed)\n".to_vec()),
            view => self.comparer.blob_or_nothing(view.flatten()),
        };
        let texts = views.into_iter().map(text).collect::<Result<_>>()?;
        let part = match of {
            ViewOf::Directory(name) => Part::View(name.clone()),
            ViewOf::File(path) => Part::File(Area::Data.file(path.clone())),
        };
        let start = self.view_at_start(of)?;
        self.judge_contents(part, texts, start);
        Ok(())
    }

    fn judge_contents(&mut self, part: Part, contents: Vec<Vec<u8>>, start: AtStart) {
        if contents.iter().any(|bytes| is_binary(bytes)) {
            self.judge_apart_from(start, Form::Binary, contents, |walk, contents| walk.judge_bytes(part, contents));
        } else {
            self.judge_under_rules(part, contents.iter().map(|text| quoted(text).into_owned()).collect(), start);
        }
    }
}
