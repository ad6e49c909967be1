//! Which files are compared, which file of each sample goes under which name, and what stands for its bytes.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;

use super::file_views::{self, FileSample};
use super::mask::{Masker, Site};
use super::{Comparer, Focus};
use crate::model::{Area, Entry, FileName, Hash, Result, Rules, ViewOf, unlike};

/// The file that one compared name stands for in each sample.
pub(super) type Files = Vec<Option<FileName>>;

const LOG_SUFFIX: &[u8] = b"-wal";
/// SQLite's index into a log, which holds nothing of its own.
const LOG_INDEX_SUFFIX: &[u8] = b"-shm";

impl Masker<'_> {
    /// Outside the data directory, only what preparing or the session changed is known.
    pub fn entry(&self, file: &FileName) -> Option<&Entry> {
        match file.area {
            Area::Data => self.start.entry_after(&self.observation.changes, &file.path),
            Area::Home => self.observation.home.get(&file.path).or(self.start.home.get(&file.path))?.as_ref(),
            area => self.observation.changes_in(area).get(&file.path)?.as_ref(),
        }
    }

    pub fn entry_at_start(&self, file: &FileName) -> Option<&Entry> {
        match file.area {
            Area::Data => self.start.tree.get(&file.path),
            Area::Home => self.start.home.get(&file.path)?.as_ref(),
            Area::Temporary | Area::Beside => None,
        }
    }

    pub fn view_at_start(&self, of: &ViewOf) -> Option<Hash> {
        let live = if let ViewOf::Directory(name) = of { self.start.live_views.get(name) } else { None };
        self.observation.start_views.get(of).or(live).copied()
    }

    pub fn content(&self, file: &FileName) -> Option<Hash> {
        self.entry(file)?.content()
    }

    /// The text of a view, if it was made and did not fail.
    pub fn view(&self, of: &ViewOf) -> Option<Hash> {
        self.observation.views.get(of)?.text
    }

    /// The text of the workspace's view of one file.
    pub fn view_of_file(&self, file: &FileName) -> Option<Hash> {
        self.view(&ViewOf::File(file.path.clone())).filter(|_| file.area == Area::Data)
    }

    /// The files that the session changed in any way. A change to a log is one to its database.
    fn touched(&self) -> Vec<FileName> {
        let mut files: Vec<_> = self.observation.attributes.keys().cloned().collect();
        for area in Area::ALL {
            files.extend(self.observation.changes_in(area).keys().map(|path| area.file(path.clone())));
        }
        let databases: Vec<_> = files.iter().filter_map(database_of).filter(|it| self.entry(it).is_some()).collect();
        files.extend(databases);
        files
    }

    /// Whether the session has anything to say about `file`.
    fn holds(&self, file: &FileName) -> bool {
        self.entry(file).is_some() || self.observation.attributes.contains_key(file) || self.has_removed(file)
    }

    /// Whether it removed something that Gristmill had put outside the data directory, and that `entry` never knew of.
    pub fn has_removed(&self, file: &FileName) -> bool {
        let is_in_start_state = match file.area {
            Area::Data => true,
            Area::Home => self.start.home.contains_key(&file.path),
            Area::Temporary | Area::Beside => false,
        };
        !is_in_start_state && self.observation.changes_in(file.area).get(&file.path) == Some(&None)
    }
}

/// The database that `file` would belong to, if it is named as SQLite names a log or its index.
pub(super) fn database_of(file: &FileName) -> Option<FileName> {
    let path = file.path.strip_suffix(LOG_SUFFIX).or_else(|| file.path.strip_suffix(LOG_INDEX_SUFFIX))?;
    Some(file.area.file(path))
}

pub(super) fn log_of(database: &FileName) -> FileName {
    database.area.file([&database.path, LOG_SUFFIX].concat())
}

/// The names to compare. A file that no session touched is a matter for the start state's finding, not for a test.
///
/// A name that holds a time, or anything else that is masked, goes under its masked form.
pub(super) fn names(samples: &[Masker], focus: Focus, skips_equal: bool, rules: &Rules) -> BTreeMap<FileName, Files> {
    let mut holders: BTreeMap<FileName, Vec<usize>> = BTreeMap::new();
    for sample in samples {
        let in_data = |path: &BString| Area::Data.file(path.clone());
        let mut files: Vec<_> = match focus {
            Focus::Test => sample.touched(),
            Focus::StartState if skips_equal => {
                unlike(&samples[0].start.tree, &sample.start.tree).map(in_data).collect()
            }
            Focus::StartState => sample.start.tree.keys().map(in_data).collect(),
            Focus::Banner => Vec::new(),
        };
        if focus == Focus::StartState {
            files.extend(sample.start.home.keys().map(|path| Area::Home.file(path.clone())));
        }
        files.retain(|file| !rules.ignores(file));
        for file in files {
            let holding = |file: &FileName| (0..samples.len()).filter(|at| samples[*at].holds(file)).collect();
            holders.entry(file).or_insert_with_key(holding);
        }
    }

    let mut names: BTreeMap<FileName, Files> = BTreeMap::new();
    for (file, holders) in &holders {
        for &sample in holders {
            let is_everywhere = holders.len() == samples.len();
            let path =
                if is_everywhere { file.path.to_vec() } else { samples[sample].key(&file.path, Site::File(file)) };
            // Two files of one sample can have the same masked form.
            let numbered = (2..).map(|count| [&path, format!(" ‹{count}›").as_bytes()].concat());
            let mut candidates = [path.clone()].into_iter().chain(numbered).map(|path| file.area.file(path));
            let is_free = |name: &FileName| names.get(name).is_none_or(|files| files[sample].is_none());
            let name = candidates.find(is_free).expect("the numbers never end");
            names.entry(name).or_insert_with(|| vec![None; samples.len()])[sample] = Some(file.clone());
        }
    }
    names
}

/// The views of the whole directory that every sample has.
pub(super) fn directory_views<'a>(samples: &[Masker<'a>]) -> Vec<&'a ViewOf> {
    let views = samples[0].observation.views.keys().filter(|of| matches!(of, ViewOf::Directory(_)));
    views.filter(|of| samples.iter().all(|sample| sample.view(of).is_some())).collect()
}

/// The live views to compare. Where every session of one version was cut short before them, its ending says so.
pub(super) fn live_views<'a>(samples: &[Masker<'a>], olds: usize) -> BTreeSet<&'a ViewOf> {
    let made_by = |side: &[Masker<'a>]| -> BTreeSet<&'a ViewOf> {
        let views = side.iter().flat_map(|sample| &sample.observation.views);
        views.filter(|(_, view)| view.is_live).map(|(of, _)| of).collect()
    };
    let (old, new) = samples.split_at(olds);
    &made_by(old) & &made_by(new)
}

/// The views that are all that shows some ignored file, in any sample.
pub(super) fn views_of_ignored<'a>(samples: &[Masker<'a>]) -> BTreeSet<&'a ViewOf> {
    let views = samples.iter().flat_map(|sample| &sample.observation.views);
    views.filter(|(_, view)| view.shows_ignored).map(|(of, _)| of).collect()
}

/// Whether one of `views` is compared in place of the file's bytes.
pub(super) fn is_stood_for(samples: &[Masker], views: &[&ViewOf], files: &Files) -> bool {
    let stands_for = |of: &ViewOf, sample: &Masker, file: &FileName| {
        file.area == Area::Data && sample.observation.views[of].files.binary_search(&file.path).is_ok()
    };
    views.iter().any(|of| {
        samples.iter().zip(files).all(|(sample, file)| file.as_ref().is_none_or(|file| stands_for(of, sample, file)))
    })
}

/// The blobs that make up one sample of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stored {
    pub content: Option<Hash>,
    log: Option<Hash>,
    /// The workspace's view of it.
    view: Option<Hash>,
}

impl Stored {
    pub fn of(sample: &Masker, file: &FileName) -> Self {
        Self { content: sample.content(file), log: sample.content(&log_of(file)), view: sample.view_of_file(file) }
    }

    pub fn at_start(sample: &Masker, file: &FileName) -> Self {
        let content = |file: &FileName| sample.entry_at_start(file).and_then(Entry::content);
        let view = sample.view_at_start(&ViewOf::File(file.path.clone())).filter(|_| file.area == Area::Data);
        Self { content: content(file), log: content(&log_of(file)), view }
    }
}

/// What is compared of each sample of a file. That of an absent one is empty.
pub(super) struct Readings {
    pub texts: Vec<Vec<u8>>,
    /// Whether they are views that cover the file's write-ahead log too.
    pub cover_log: bool,
}

impl Comparer<'_> {
    pub(super) fn blob_or_nothing(&self, hash: Option<Hash>) -> Result<Vec<u8>> {
        hash.map_or(Ok(Vec::new()), |hash| self.contents.blob(&hash))
    }

    /// The workspace's views of the file if every sample has one, or else its built-in views, or else its bytes.
    pub(super) fn read_file(&self, name: &FileName, stored: &[Stored]) -> Result<Readings> {
        if stored.iter().all(|it| it.content.is_some() == it.view.is_some()) {
            let texts = stored.iter().map(|it| self.blob_or_nothing(it.view)).collect::<Result<_>>()?;
            return Ok(Readings { texts, cover_log: false });
        }
        let read = |it: &Stored| {
            let Some(content) = it.content else { return Ok(None) };
            Ok(Some(FileSample { bytes: self.contents.blob(&content)?, log: self.blob_or_nothing(it.log)? }))
        };
        let samples = stored.iter().map(read).collect::<Result<Vec<_>>>()?;
        if let Some(texts) = file_views::views_as_written(&name.path, &samples, self.rules) {
            let cover_log = samples.iter().all(|sample| sample.as_ref().is_some_and(file_views::reads_log));
            return Ok(Readings { texts, cover_log });
        }
        let texts = samples.into_iter().map(|sample| sample.map(|sample| sample.bytes).unwrap_or_default()).collect();
        Ok(Readings { texts, cover_log: false })
    }
}
