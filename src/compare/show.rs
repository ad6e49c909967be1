//! Everything else that a tester may want to look at: whole transcripts, data directories, and what masks hide.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use super::binary::{dump, is_binary};
use super::data::{read_all, stand_in};
use super::judge::{Walk, output_parts, site};
use super::mask::matches;
use super::render::{Lens, end_line, exchanges_of, exchanges_text, own_text};
use super::{Comparer, Comparison, Focus, Part, Samples, Section, file_views};
use crate::model::{Entry, MaskTarget, Observation, Result, ViewOf};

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
    pub path: BString,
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
            let mut walk = Walk::new(*self, samples, true)?;
            walk.output();
            return Ok(walk.sections);
        }
        let (old, new) = (&samples.old[0], samples.new.get(shown).unwrap_or(&samples.new[0]));
        let section = |part: Part| {
            let (title, old, new) = (part.title(old), whole_text(old, &part, lens), whole_text(new, &part, lens));
            Section { part, title, old: old.into(), new: new.into(), remark: None }
        };
        Ok(output_parts(old, samples.focus).into_iter().map(section).collect())
    }

    /// As [`Self::output`], with no second look at the parts that `comparison` holds already.
    pub fn output_after(&self, samples: &Samples, comparison: &Comparison, lens: Lens) -> Result<Vec<Section>> {
        if lens != Lens::Masked || self.rules.has_numbered_masks() {
            return self.output(samples, comparison.shown, lens);
        }
        let (mut walk, mut known) = (Walk::new(*self, samples, true)?, comparison.differences.iter().peekable());
        for part in output_parts(&samples.old[0], samples.focus) {
            match known.next_if(|section| section.part == part) {
                Some(section) => walk.sections.push(section.clone()),
                None => walk.output_of(vec![part]),
            }
        }
        Ok(walk.sections)
    }

    /// One session from its banner to its ending, without masks.
    pub fn transcript(observation: &Observation) -> BString {
        let exchanges: Vec<_> = observation.exchanges().cloned().collect();
        let mut text = exchanges_text(&exchanges, Lens::Unmasked);
        end_line(&mut text);
        text.extend(format!("‹{}›\n", observation.ending.explained()).bytes());
        text.into()
    }

    /// The union of the data directories that two sessions left.
    pub fn data(&self, old: &Observation, new: &Observation) -> Result<Vec<DataEntry>> {
        let tree = |it: &Observation| self.contents.start_state(&it.start).map(|start| start.tree_after(&it.changes));
        let (old, new) = (tree(old)?, tree(new)?);
        let paths: BTreeSet<_> = old.keys().chain(new.keys()).filter(|path| !self.rules.ignore.matches(path)).collect();
        let entry =
            |path: &BString| DataEntry { path: path.clone(), old: old.get(path).cloned(), new: new.get(path).cloned() };
        Ok(paths.into_iter().map(entry).collect())
    }

    /// A session that stands for the start state of `observation`, to compare it with.
    pub fn at_start(observation: &Observation) -> Observation {
        Observation { changes: Default::default(), views: Default::default(), ..observation.clone() }
    }

    /// One path of two sessions' data directories, without masks.
    pub fn file(&self, old: &Observation, new: &Observation, path: &BString, form: FileForm) -> Result<Section> {
        let entry =
            |it: &Observation| Ok(self.contents.start_state(&it.start)?.entry_after(&it.changes, path).cloned());
        let entries: [Result<Option<Entry>>; 2] = [old, new].map(entry);
        let entries = entries.into_iter().collect::<Result<Vec<_>>>()?;
        let contents: Vec<_> = entries.iter().map(|entry| entry.as_ref().and_then(Entry::content)).collect();
        let views = [old, new].map(|it| it.views.get(&ViewOf::File(path.clone())).and_then(|view| view.text));
        let mut texts = match form {
            FileForm::View if stand_in(&views, &contents) => read_all(self.contents, &views, None)?,
            _ => read_all(self.contents, &contents, (form == FileForm::View).then_some(path))?,
        };
        if form == FileForm::Hex || (form == FileForm::View && texts.iter().any(|text| is_binary(text))) {
            texts = texts.iter().map(|bytes| dump(bytes)).collect();
        }
        let described = |side: usize| entries[side].as_ref().map_or("absent".into(), Entry::description);
        let is_file = contents.iter().any(Option::is_some);
        let remark = (described(0) != described(1) || !is_file).then(|| format!("{} → {}", described(0), described(1)));
        let part = Part::File(path.clone());
        let (new_text, old_text) = (texts.pop().unwrap_or_default(), texts.pop().unwrap_or_default());
        Ok(Section {
            title: part.title(old),
            part,
            old: old_text.into(),
            new: new_text.into(),
            remark: remark.map(crate::model::text::visible),
        })
    }

    /// Adds what each mask hides in `observation` to `uses`, which has one entry for each mask of the rules.
    pub fn count_mask_use(&self, observation: &Observation, uses: &mut [MaskUse]) -> Result<()> {
        const MOST_EXAMPLES: usize = 20;
        let outputs = [Part::Banner]
            .into_iter()
            .chain(output_parts(observation, Focus::Test))
            .filter(|part| *part != Part::Ending);
        let mut texts: Vec<_> = outputs.map(|part| (whole_text(observation, &part, Lens::Unmasked), part)).collect();
        for (path, content) in
            observation.changes.iter().filter_map(|(path, entry)| Some((path, entry.as_ref()?.content()?)))
        {
            let bytes = self.contents.blob(&content)?;
            texts.push((file_views::view(path, &bytes).unwrap_or(bytes), Part::File(path.clone())));
        }
        for (of, text) in observation.views.iter().filter_map(|(of, view)| Some((of.clone(), view.text?))) {
            let part = match of {
                ViewOf::File(path) => Part::File(path),
                ViewOf::Directory(name) => Part::View(name),
            };
            texts.push((self.contents.blob(&text)?, part));
        }
        for (mask, usage) in self.rules.masks.iter().zip(uses) {
            for (text, _) in texts.iter().filter(|(_, part)| site(observation, part).is_in(&mask.scope)) {
                usage.seen_bytes += text.len();
                let hidden: Vec<_> = match &mask.target {
                    MaskTarget::Text { pattern, .. } => matches(pattern, text).map(|range| &text[range]).collect(),
                    MaskTarget::Bytes(range) => text.get(range.clone()).into_iter().collect(),
                };
                usage.hidden_bytes += hidden.iter().map(|hidden| hidden.len()).sum::<usize>();
                let room = MOST_EXAMPLES.saturating_sub(usage.examples.len());
                usage.examples.extend(hidden.iter().take(room).map(|hidden| hidden.as_bstr().to_owned()));
            }
        }
        Ok(())
    }
}

/// The text of an output part, after any change of client before it.
fn whole_text(observation: &Observation, part: &Part, lens: Lens) -> Vec<u8> {
    let mut text = exchanges_text(exchanges_of(observation, part).0, lens);
    end_line(&mut text);
    text.extend(own_text(observation, part, lens));
    text
}
