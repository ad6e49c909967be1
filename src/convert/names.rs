//! The names of converted tests and grains. Verdicts go by a test's name, so a source keeps the one that it first got.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::files::{normalized, relative};
use super::source::Source;
use super::steps::Step;
use crate::model::Hash;
use crate::model::text::composed;
use crate::workspace::{Kind, Stamp, Workspace};

/// Starts the line of a test that names its source, from the workspace.
const SOURCE_LINE: &str = "# source: ";
const HASH_DIGITS: usize = 6;

/// The tests of one suite.
pub(super) struct Names<'a> {
    workspace: &'a Workspace,
    suite: &'a str,
    /// Those of earlier conversions, by the absolute paths of their sources.
    pub earlier: BTreeMap<PathBuf, &'a str>,
    /// Those given out now, in lower case, since some file systems make no difference.
    given: HashSet<String>,
}

impl<'a> Names<'a> {
    pub fn new(workspace: &'a Workspace, suite: &'a str) -> Self {
        let mut earlier = BTreeMap::new();
        for (name, test) in &workspace.universe.tests {
            let is_own = Path::new(name).starts_with(suite) && Stamp::is_for(&test.text, name) == Some(true);
            if let Some(source) = test.text.lines().find_map(|line| line.strip_prefix(SOURCE_LINE)).filter(|_| is_own) {
                earlier.insert(normalized(&workspace.root.join(source)), name.as_str());
            }
        }
        Self { workspace, suite, earlier, given: HashSet::new() }
    }

    /// The line that ties a test to `source`.
    pub fn source_line(&self, source: &Source) -> String {
        format!("{SOURCE_LINE}{}\n", relative(&source.path, &self.workspace.root).display())
    }

    /// The name of the test of `source`, without the suite's folder and without `.ts`. It is the path in its project.
    pub fn stem_for(&mut self, source: &Source) -> String {
        if let Some(name) = self.earlier.get(&source.path) {
            return Kind::Test.stem(&name[self.suite.len() + 1..]).to_owned();
        }
        let path = relative(&source.path, &source.project.root);
        let plain = plain_name(&path.with_extension(""));
        let with_ending = format!("{plain}-{}", plain_name(Path::new(path.extension().unwrap_or_default())));
        let hash = Hash::of(source.path.as_os_str().as_encoded_bytes()).short();
        let with_hash = format!("{plain}-{hash}");
        let stem = [plain, with_ending].into_iter().find(|stem| self.is_free(stem)).unwrap_or(with_hash);
        self.given.insert(stem.to_lowercase());
        stem
    }

    /// The name of a source that has gone is free again, so a project can move.
    fn is_free(&mut self, stem: &str) -> bool {
        let name = format!("{}/{stem}.ts", self.suite);
        let Some(test) = self.workspace.universe.tests.get(&name) else {
            return !self.given.contains(&stem.to_lowercase());
        };
        let Some(source) = test.text.lines().find_map(|line| line.strip_prefix(SOURCE_LINE)) else { return false };
        let source = normalized(&self.workspace.root.join(source));
        !source.exists() && self.earlier.remove(&source).is_some()
    }
}

/// `path` as a name that a test and a suite can hold.
fn plain_name(path: &Path) -> String {
    let plain_part = |part: &std::ffi::OsStr| {
        let part = composed(&part.to_string_lossy()).replace(|it: char| it.is_whitespace() || "\"'".contains(it), "-");
        match part.strip_prefix('.') {
            Some(rest) => format!("dot-{rest}"),
            None => part,
        }
    };
    path.iter().map(plain_part).collect::<Vec<_>>().join("/")
}

/// The names of the grains of one test. Each holds a hash of its text, and so stays when other commands come or go.
pub(super) struct GrainNames {
    folder: String,
    hashes: HashMap<String, String>,
}

impl GrainNames {
    pub fn new(folder: String) -> Self {
        Self { folder, hashes: HashMap::new() }
    }

    pub fn name_for(&mut self, step: &Step, text: &str) -> String {
        let hash = Hash::of(text.as_bytes()).short();
        let start = format!("{}/{}", self.folder, composed(&step.stem));
        let short = format!("{start}-{}.gr", &hash[..HASH_DIGITS]);
        if *self.hashes.entry(short.clone()).or_insert_with(|| hash.clone()) == hash {
            return short;
        }
        format!("{start}-{hash}.gr")
    }
}
