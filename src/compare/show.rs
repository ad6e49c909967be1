//! Everything else that a tester may want to look at: whole transcripts, data directories, and what masks hide.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::binary::{dump, is_binary};
use super::channels::{is_comparable, is_screen, is_unremarkable, output_parts, screen_of, text_of};
use super::data::Stored;
use super::mask::{Masker, Site, matches};
use super::render::{Lens, push_remark, transcript_of};
use super::walk::{Walk, Wanted};
use super::{Channel, Comparer, Comparison, Focus, Part, Samples, Screens, Section};
use crate::model::{Area, Entry, FileName, MaskTarget, Observation, Pair, Result, ViewOf, text};
use crate::terminal::ScreenText;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileChange {
    Added,
    Removed,
    /// In its bytes, its type or its permissions. Masks and views may still excuse that.
    Changed,
    Unchanged,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataEntry {
    pub file: FileName,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl DataEntry {
    pub fn change(&self) -> FileChange {
        match (&self.old, &self.new) {
            (None, _) => FileChange::Added,
            (_, None) => FileChange::Removed,
            (old, new) if old == new => FileChange::Unchanged,
            _ => FileChange::Changed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileForm {
    /// Its view if it has one, or else text or hex, as fits.
    View,
    Text,
    Hex,
}

/// How much of some observations one mask hides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MaskUse {
    pub hidden_bytes: usize,
    /// The size of all the text that it was applied to.
    pub seen_bytes: usize,
    /// A few of the different texts that it hid.
    pub examples: BTreeSet<BString>,
}

impl Comparer<'_> {
    /// All the output of both versions, part by part, whether it differs or not. `shown` is the sample of the new
    /// version for the lenses that show just one.
    pub fn output(&self, samples: &Samples, shown: usize, lens: Lens) -> Result<Vec<Section>> {
        if lens == Lens::Masked {
            let mut walk = Walk::new(*self, samples, Wanted::Everything)?;
            walk.output();
            return Ok(walk.sections);
        }
        let sessions = Pair { old: &*samples.old[0], new: samples.new.get(shown).unwrap_or(&samples.new[0]) };
        let compared = &self.rules.compared;
        let mut sections = Vec::new();
        for part in output_parts(&[sessions.old, sessions.new], samples.focus, compared) {
            let texts = sessions.map(|session| text_of(session, &part, lens, compared));
            let is_worth_showing = texts.old != texts.new || !is_unremarkable(&part, &texts.old);
            if is_worth_showing && is_comparable(&part, [sessions.old, sessions.new].into_iter()) {
                let shown = sessions.map(|session| screen_of(session, &part).cloned());
                let screens = is_screen(sessions.old, &part).then(|| Arc::new(Screens { shown, noise: Vec::new() }));
                sections.push(Section { screens, ..Section::of(sessions.old, part, texts) });
            }
        }
        Ok(sections)
    }

    /// As [`Self::output`], with no second look at the parts that `comparison` holds already.
    pub fn output_after(&self, samples: &Samples, comparison: &Comparison, lens: Lens) -> Result<Vec<Section>> {
        if lens != Lens::Masked || self.rules.has_numbered_masks() {
            return self.output(samples, comparison.shown, lens);
        }
        let known: Vec<_> = comparison.differences.iter().filter(|section| section.part.is_output()).collect();
        let sessions: Vec<_> = samples.all().map(|session| &**session).collect();
        let mut parts = output_parts(&sessions, samples.focus, &self.rules.compared);
        parts.retain(|part| known.binary_search_by(|section| section.part.cmp(part)).is_err());
        let mut walk = Walk::new(*self, samples, Wanted::Everything)?;
        walk.output_of(parts);
        let mut sections = walk.sections;
        sections.extend(known.into_iter().cloned());
        sections.sort_by(|one, other| one.part.cmp(&other.part));
        Ok(sections)
    }

    /// One session from its banner to its ending, without masks.
    pub fn transcript(observation: &Observation) -> BString {
        let exchanges: Vec<_> = observation.exchanges().cloned().collect();
        let mut text = transcript_of(&exchanges);
        let backgrounds = observation.grains.iter().map(|grain| &grain.background).chain([&observation.stopping]);
        for ended in backgrounds.flat_map(|background| &background.exits) {
            push_remark(&mut text, &format!("{} {}", ended.process.words(), ended.exit));
        }
        push_remark(&mut text, &observation.ending.explained());
        text.into()
    }

    fn masker<'a>(&'a self, observation: &'a Observation) -> Result<Masker<'a>> {
        Ok(Masker::new(self.rules, observation, self.contents.start_state(&observation.start)?))
    }

    /// The union of the files that two sessions left, in order.
    pub fn data(&self, old: &Observation, new: &Observation) -> Result<Vec<DataEntry>> {
        let sessions = Pair { old: self.masker(old)?, new: self.masker(new)? };
        let mut files = BTreeSet::new();
        for session in sessions.iter() {
            files.extend(session.start.tree.keys().map(|path| Area::Data.file(path.clone())));
            files.extend(session.start.home.keys().map(|path| Area::Home.file(path.clone())));
            for area in Area::ALL {
                files.extend(session.observation.changes_in(area).keys().map(|path| area.file(path.clone())));
            }
        }
        let entry = |file: FileName| {
            let Pair { old, new } = sessions.as_ref().map(|session| session.entry(&file).cloned());
            (old.is_some() || new.is_some()).then_some(DataEntry { file, old, new })
        };
        Ok(files.into_iter().filter(|file| !self.rules.ignores(file)).filter_map(entry).collect())
    }

    /// One file of two sessions, without masks.
    pub fn file(&self, old: &Observation, new: &Observation, file: &FileName, form: FileForm) -> Result<Section> {
        let sessions = Pair { old: self.masker(old)?, new: self.masker(new)? };
        let stored = [Stored::of(&sessions.old, file), Stored::of(&sessions.new, file)];
        let mut texts = match form {
            FileForm::View => self.read_file(file, &stored)?.texts,
            FileForm::Text | FileForm::Hex => {
                stored.iter().map(|it| self.blob_or_nothing(it.content)).collect::<Result<_>>()?
            }
        };
        if form == FileForm::Hex || (form == FileForm::View && texts.iter().any(|text| is_binary(text))) {
            texts = texts.iter().map(|bytes| dump(bytes)).collect();
        }
        let mut texts = texts.into_iter();
        let texts = Pair::from_fn(|_| texts.next().unwrap_or_default());
        let described = sessions.as_ref().map(|it| it.entry(file).map_or("absent".into(), Entry::description));
        let is_file = stored.iter().any(|it| it.content.is_some());
        let remark =
            (described.old != described.new || !is_file).then(|| format!("{} → {}", described.old, described.new));
        Ok(Section { remark: remark.map(text::visible), ..Section::of(old, Part::File(file.clone()), texts) })
    }

    /// Each part of `observation` that masks apply to, with its text.
    fn maskable_texts(&self, observation: &Observation) -> Result<Vec<(Vec<u8>, Part)>> {
        let compared = &self.rules.compared;
        let mut parts = output_parts(&[observation], Focus::Test, compared);
        parts.retain(|part| part.channel().is_some_and(Channel::is_printed));
        parts.push(Part::Banner);
        let text = |part: &Part| match screen_of(observation, part) {
            Some(screen) => screen.text().into_bytes(),
            None => text_of(observation, part, Lens::Unmasked, compared),
        };
        let mut texts: Vec<_> = parts.into_iter().map(|part| (text(&part), part)).collect();
        let session = self.masker(observation)?;
        for area in Area::ALL {
            for file in observation.changes_in(area).keys().map(|path| area.file(path.clone())) {
                let readings = self.read_file(&file, &[Stored::of(&session, &file)])?;
                texts.push((readings.texts.concat(), Part::File(file)));
            }
        }
        for (of, view) in &observation.views {
            let part = match of {
                ViewOf::File(path) if observation.changes.contains_key(path) => continue,
                ViewOf::File(path) => Part::File(Area::Data.file(path.clone())),
                ViewOf::Directory(name) => Part::View(name.clone()),
            };
            texts.push((self.blob_or_nothing(view.text)?, part));
        }
        Ok(texts)
    }

    /// Adds what each mask hides in `observation` to `uses`, which has one entry for each mask of the rules.
    pub fn count_mask_use(&self, observation: &Observation, uses: &mut [MaskUse]) -> Result<()> {
        const MOST_EXAMPLES: usize = 20;
        let texts = self.maskable_texts(observation)?;
        for (mask, usage) in self.rules.masks.iter().zip(uses) {
            for (text, part) in texts.iter().filter(|(_, part)| Site::of(observation, part).is_in(&mask.scope)) {
                usage.seen_bytes += text.len();
                let hidden: Vec<_> = match &mask.target {
                    MaskTarget::Text { pattern, .. } => matches(pattern, text).map(|range| &text[range]).collect(),
                    MaskTarget::Bytes(range) => text.get(range.clone()).into_iter().collect(),
                    MaskTarget::Cells(rectangle) => {
                        let Some(screen) = screen_of(observation, part) else { continue };
                        let placed = ScreenText::in_rows(screen);
                        rectangle
                            .strips(screen)
                            .iter()
                            .filter_map(|strip| Some(&text[placed.bytes_of(strip)?]))
                            .collect()
                    }
                };
                usage.hidden_bytes += hidden.iter().map(|hidden| hidden.len()).sum::<usize>();
                let room = MOST_EXAMPLES.saturating_sub(usage.examples.len());
                usage.examples.extend(hidden.iter().take(room).map(|hidden| hidden.as_bstr().to_owned()));
            }
        }
        Ok(())
    }
}
