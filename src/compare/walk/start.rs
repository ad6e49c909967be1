//! What a test's files and views held at its start, for taking out what the start states already differ in.

use itertools::Itertools;

use super::Walk;
use crate::compare::data::{Files, Stored};
use crate::compare::edits::Form;
use crate::compare::mask::{Masker, Site};
use crate::compare::render::quoted;
use crate::compare::start_difference::take_out;
use crate::compare::{Focus, Part};
use crate::model::{Area, Entry, FileName, Pair, Result, Side, ViewOf};

const REMARK: &str = "what the start states already differ in is left out";

/// One part of the two start states, if it is not the same in both.
pub(super) type AtStart = Option<Pair<Vec<u8>>>;

impl<'a> Walk<'a> {
    fn first_index(&self, side: Side) -> usize {
        Pair { old: 0, new: self.olds }[side]
    }

    fn first_of(&self, side: Side) -> &Masker<'a> {
        &self.samples[self.first_index(side)]
    }

    fn starts_differ(&self) -> bool {
        let starts = Pair::from_fn(|side| self.first_of(side).observation.start);
        self.focus == Focus::Test && starts.old != starts.new
    }

    pub(super) fn entry_at_start(&self, files: &Files) -> AtStart {
        let described = |side| {
            let file = files[self.first_index(side)].as_ref();
            let entry = file.and_then(|file| self.first_of(side).entry_at_start(file));
            [&entry.map_or("absent".into(), Entry::description), &b"\n"[..]].concat()
        };
        let texts = self.starts_differ().then(|| Pair::from_fn(described)).filter(|texts| texts.old != texts.new)?;
        // An empty file reads as an absent one does, so only its entry can show that it was emptied.
        let is_changed = |(sample, file): (&Masker, &Option<FileName>)| {
            file.as_ref().is_some_and(|file| sample.entry(file) != sample.entry_at_start(file))
        };
        let is_emptied = |(sample, file): (&Masker, &Option<FileName>)| {
            matches!(file.as_ref().and_then(|file| sample.entry(file)), Some(Entry::File { size: 0, .. }))
        };
        let has_emptied = self.samples.iter().zip(files).any(|it| is_changed(it) && is_emptied(it));
        (!has_emptied || files.iter().all(Option::is_some)).then_some(texts)
    }

    pub(super) fn file_at_start(&self, name: &FileName, files: &Files) -> Result<AtStart> {
        if !self.starts_differ() {
            return Ok(None);
        }
        let original = self.original_of(name);
        let stored = Side::BOTH.map(|side| {
            let file = original.as_ref().or(files[self.first_index(side)].as_ref()).unwrap_or(name);
            Stored::at_start(self.first_of(side), file)
        });
        if stored.iter().all_equal() {
            return Ok(None);
        }
        let mut texts = self.comparer.read_file(name, &stored)?.texts.into_iter();
        Ok(Some(Pair::from_fn(|_| texts.next().unwrap_or_default())))
    }

    /// The file of the start state that both versions copied or moved to `name`, if they did.
    fn original_of(&self, name: &FileName) -> Option<FileName> {
        let sessions = Pair::from_fn(|side| self.first_of(side));
        let Pair { old: Some(old), new: Some(new) } = sessions.map(|session| session.content(name)) else {
            return None;
        };
        let had =
            |side: Side, path, content| sessions[side].start.tree.get(path).and_then(Entry::content) == Some(content);
        let mut paths = sessions.old.start.tree.keys();
        let path = paths.find(|path| had(Side::Old, *path, old) && had(Side::New, *path, new))?;
        Some(Area::Data.file(path.clone()))
    }

    pub(super) fn view_at_start(&self, of: &ViewOf) -> Result<AtStart> {
        let views = Pair::from_fn(|side| self.first_of(side).view_at_start(of));
        let Pair { old: Some(old), new: Some(new) } = views else { return Ok(None) };
        if !self.starts_differ() || old == new {
            return Ok(None);
        }
        Ok(Some(Pair { old: self.comparer.contents.blob(&old)?, new: self.comparer.contents.blob(&new)? }))
    }

    /// A part of the start states as it would be compared.
    pub(super) fn masked_at_start(&self, part: &Part, start: Pair<Vec<u8>>) -> Pair<Vec<u8>> {
        let site = Site::of(self.first, part);
        Pair::from_fn(|side| self.first_of(side).sorted_key(quoted(&start[side]).into_owned(), site))
    }

    /// Judges `texts` with `judge`, less what `start` differs in.
    pub(super) fn judge_apart_from(
        &mut self,
        start: AtStart,
        form: Form,
        mut texts: Vec<Vec<u8>>,
        judge: impl FnOnce(&mut Self, Vec<Vec<u8>>),
    ) {
        let Some(start) = start.filter(|_| !texts.iter().all_equal()) else { return judge(self, texts) };
        let whole = texts.clone();
        let (old, new) = texts.split_at_mut(self.olds);
        take_out(form, start.as_ref().map(Vec::as_slice), Pair { old, new });
        let is_partial = texts != whole;
        let earlier = self.sections.len();
        judge(self, texts);
        for section in self.sections[earlier..].iter_mut().filter(|_| is_partial) {
            section.remark =
                Some(section.remark.take().map_or(REMARK.to_owned(), |other| format!("{other}; {REMARK}")));
        }
    }
}
