//! Which data files are compared, and which file of each sample goes under which name.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};

use super::mask::{Masker, Site};
use super::{Contents, Focus, file_views};
use crate::model::{Entry, Hash, Result, Rules, ViewOf, unlike};

/// The path that one compared name has in each sample.
pub(super) type Paths = Vec<Option<BString>>;

impl Masker<'_> {
    pub fn entry(&self, path: &BString) -> Option<&Entry> {
        self.start.entry_after(&self.observation.changes, path)
    }

    /// The text of a view, if it was made and did not fail.
    pub fn view(&self, of: &ViewOf) -> Option<Hash> {
        self.observation.views.get(of)?.text
    }
}

/// The names to compare. A file that no session touched is a matter for the start state's finding, not for a test.
///
/// A name that holds a time, or anything else that is masked, goes under its masked form. Names that each occur in
/// only one sample go under numbers, once the old version has shown that it makes such names.
pub(super) fn names(
    samples: &[Masker],
    olds: usize,
    (focus, skips_equal): (Focus, bool),
    rules: &Rules,
) -> BTreeMap<BString, Paths> {
    let mut holders: BTreeMap<&BString, Vec<usize>> = BTreeMap::new();
    for sample in samples {
        let paths: Vec<_> = match focus {
            Focus::Test => sample.observation.changes.keys().collect(),
            Focus::StartState if skips_equal => unlike(&samples[0].start.tree, &sample.start.tree).collect(),
            Focus::StartState => sample.start.tree.keys().collect(),
            Focus::Banner => Vec::new(),
        };
        for path in paths.into_iter().filter(|path| !rules.ignore.matches(path)) {
            holders
                .entry(path)
                .or_insert_with(|| (0..samples.len()).filter(|at| samples[*at].entry(path).is_some()).collect());
        }
    }

    let mut names: BTreeMap<BString, Paths> = BTreeMap::new();
    let mut add = |name: BString, sample: usize, path: &BString| {
        // Two paths of one sample can have the same masked form.
        let mut numbered = std::iter::once(name.clone()).chain((2..).map(|count| format!("{name} ‹{count}›").into()));
        let free =
            numbered.find(|name| names.get(name).is_none_or(|paths| paths[sample].is_none())).unwrap_or_default();
        names.entry(free).or_insert_with(|| vec![None; samples.len()])[sample] = Some(path.clone());
    };
    for (path, holders) in &holders {
        for &sample in holders {
            let is_everywhere = holders.len() == samples.len();
            let name =
                if is_everywhere { path.to_vec() } else { samples[sample].key(path, Site::File(path.as_bstr())) };
            add(name.into(), sample, path);
        }
    }
    numbered_where_unique(names, samples.len(), olds)
}

fn numbered_where_unique(mut names: BTreeMap<BString, Paths>, samples: usize, olds: usize) -> BTreeMap<BString, Paths> {
    let only_holder =
        |paths: &Paths| paths.iter().position(Option::is_some).filter(|_| paths.iter().flatten().count() == 1);
    let makers: BTreeSet<_> = names.values().filter_map(only_holder).filter(|holder| *holder < olds).collect();
    if makers.len() < 2 {
        return names;
    }
    let unique: Vec<_> = names.extract_if(.., |_, paths| only_holder(paths).is_some()).collect();
    let mut counts = vec![0; samples];
    for (sample, path) in unique.into_iter().flat_map(|(_, paths)| paths.into_iter().enumerate()) {
        if path.is_some() {
            counts[sample] += 1;
            let name = format!("{VARYING_NAME}{}›", counts[sample]).into();
            names.entry(name).or_insert_with(|| vec![None; samples])[sample] = path;
        }
    }
    names
}

pub(super) const VARYING_NAME: &str = "‹varying name ";

/// The views of the whole directory that every sample has.
pub(super) fn directory_views<'a>(samples: &[Masker<'a>]) -> Vec<&'a ViewOf> {
    let views = samples[0].observation.views.keys().filter(|of| matches!(of, ViewOf::Directory(_)));
    views.filter(|of| samples.iter().all(|sample| sample.view(of).is_some())).collect()
}

/// Whether one of `views` is compared in place of the file's bytes.
pub(super) fn is_stood_for(samples: &[Masker], views: &[&ViewOf], paths: &Paths) -> bool {
    let stands_for =
        |of: &ViewOf, sample: &Masker, path| sample.observation.views[of].files.binary_search(path).is_ok();
    views.iter().any(|of| {
        samples.iter().zip(paths).all(|(sample, path)| path.as_ref().is_none_or(|path| stands_for(of, sample, path)))
    })
}

/// Whether a file's `views` take the place of its `contents`, which they do only if every sample of it has one.
pub(super) fn stand_in(views: &[Option<Hash>], contents: &[Option<Hash>]) -> bool {
    contents.iter().zip(views).all(|(content, view)| content.is_some() == view.is_some())
}

/// The blobs, with nothing for one that is absent. If the file `viewed` has a built-in view in all, that instead.
pub(super) fn read_all(
    contents: &dyn Contents,
    hashes: &[Option<Hash>],
    viewed: Option<&BString>,
) -> Result<Vec<Vec<u8>>> {
    let read = |hash: &Option<Hash>| hash.map_or(Ok(Vec::new()), |hash| contents.blob(&hash));
    let blobs = hashes.iter().map(read).collect::<Result<Vec<_>>>()?;
    let view =
        |(bytes, hash): (&Vec<u8>, &Option<Hash>)| hash.map_or(Some(Vec::new()), |_| file_views::view(viewed?, bytes));
    Ok(blobs.iter().zip(hashes).map(view).collect::<Option<_>>().unwrap_or(blobs))
}
