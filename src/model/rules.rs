//! The tester's rules for comparing. Their order never matters.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::bytes::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Area, FileName, Hash, Rectangle, Secrets, text};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Rules {
    pub masks: Vec<Mask>,
    pub unordered: Vec<Unordered>,
    pub tolerances: Vec<Tolerance>,
    /// Files that are never compared.
    pub ignore: Globs,
    /// Left out where there are none, so that stored outcomes keep the hash that they know the rules by.
    #[serde(skip_serializing_if = "ViewedLive::is_empty")]
    pub viewed_live: ViewedLive,
    pub compared: Compared,
    /// Rules apply to what the subject wrote, so they need to know what the stand-ins for passwords stand for.
    #[serde(skip)]
    pub secrets: Secrets,
}

/// The entries of the data directory that live views stand for. They are neither compared nor stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewedLive {
    pub is_everything: bool,
    pub files: Globs,
}

impl ViewedLive {
    pub fn is_empty(&self) -> bool {
        !self.is_everything && self.files.is_empty()
    }

    pub fn covers(&self, path: &[u8]) -> bool {
        self.is_everything || self.files.matches(path)
    }
}

/// The table `[compare]`: what counts, beyond the output, the exits and the data directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compared {
    pub home: bool,
    pub temporary: bool,
    /// Those files in the home folder that are histories or caches by their names.
    pub histories: bool,
    /// The owners, extended attributes and hard links of files.
    pub attributes: bool,
    /// The white space in JSON files.
    pub json_layout: bool,
    /// The state in which a grain or a client leaves the terminal.
    pub terminal: bool,
    pub server_log: bool,
    /// Crashes of processes other than the client, the server's own first ones, and a command's subject.
    pub other_processes: bool,
}

impl Default for Compared {
    fn default() -> Self {
        Self {
            home: true,
            temporary: true,
            histories: false,
            attributes: true,
            json_layout: false,
            terminal: true,
            server_log: true,
            other_processes: true,
        }
    }
}

/// Where programs keep what was typed, and what they can work out again, below the home folder.
static HISTORIES: LazyLock<Globs> = LazyLock::new(|| {
    let globs = [
        "/.cache",
        "/.*history",
        "/.*history.tmp",
        "/.*hist",
        "/.*hst",
        "/.*hsts",
        "/.viminfo",
        ".local/s{hare,tate}/**/*history",
        ".local/s{hare,tate}/**/*hst",
        ".config/*/**/{history,history.txt,history.sqlite*,*_history,.*history}",
        ".ipython/*/history.sqlite*",
    ];
    Globs::new(globs.map(str::to_owned).into()).expect("valid globs")
});

impl Compared {
    /// Whether the entry at `path` in `area` counts, unless it is ignored by name.
    pub fn covers(&self, area: Area, path: &[u8]) -> bool {
        match area {
            Area::Data | Area::Beside => true,
            Area::Home => self.home && (self.histories || !HISTORIES.matches(path)),
            Area::Temporary => self.temporary,
        }
    }
}

impl Rules {
    pub fn with_secrets(mut self, secrets: Secrets) -> Self {
        let masks = self.masks.iter_mut().map(|mask| &mut mask.scope);
        let unordered = self.unordered.iter_mut().map(|rule| &mut rule.scope);
        let tolerances = self.tolerances.iter_mut().map(|rule| &mut rule.scope);
        for scope in masks.chain(unordered).chain(tolerances) {
            scope.secrets = secrets.clone();
        }
        Self { secrets, ..self }
    }

    pub fn ignores(&self, file: &FileName) -> bool {
        !self.compared.covers(file.area, &self.secrets.reveal(&file.path))
            || self.ignore.matches(self.secrets.reveal(&file.label()))
            || (file.area == Area::Data && self.viewed_live.covers(&self.secrets.reveal(&file.path)))
    }

    /// Changes when the rules do, so that stored outcomes are known to be stale.
    pub fn fingerprint(&self) -> Hash {
        Hash::of_value(self)
    }

    /// If it has, how one text is masked depends on those before it.
    pub fn has_numbered_masks(&self) -> bool {
        self.masks.iter().any(|mask| matches!(mask.target, MaskTarget::Text { numbered: true, .. }))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Mask {
    /// What stands in place of the masked text.
    pub label: String,
    pub target: MaskTarget,
    pub scope: Scope,
    /// Its line in `gristmill.toml`.
    #[serde(skip)]
    pub line: usize,
}

impl Mask {
    /// What it hides, as the tester wrote it.
    pub fn source(&self) -> String {
        match &self.target {
            MaskTarget::Text { pattern, .. } => pattern.as_str().to_owned(),
            MaskTarget::Bytes(range) => format!("[{}, {}]", range.start, range.end),
            MaskTarget::Cells(rectangle) => rectangle.to_string(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub enum MaskTarget {
    Text {
        /// Hides the group named `mask`, or else the whole match.
        #[serde(serialize_with = "as_source")]
        pattern: Regex,
        /// Equal texts get equal numbers, so that a broken identity shows.
        numbered: bool,
    },
    /// Offsets in a binary file.
    Bytes(Range<usize>),
    /// A part of a screen.
    Cells(Rectangle),
}

/// Lines whose order does not count.
#[derive(Clone, Debug, Serialize)]
pub struct Unordered {
    /// Each run of matching lines is sorted.
    #[serde(serialize_with = "as_source")]
    pub pattern: Regex,
    pub scope: Scope,
    /// Left out where there is none, so that such a rule keeps the hash that stored outcomes know it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stretch: Option<Stretch>,
}

/// The lines that follow one which matches `after`, up to the next that matches either.
#[derive(Clone, Debug, Serialize)]
pub struct Stretch {
    #[serde(serialize_with = "as_source")]
    pub after: Regex,
    #[serde(serialize_with = "as_source")]
    pub until: Regex,
}

impl Unordered {
    /// For each of `lines`, whether its order does not count.
    pub fn covers(&self, lines: &[impl AsRef<[u8]>]) -> Vec<bool> {
        let mut is_inside = self.stretch.is_none();
        let mut covered = Vec::with_capacity(lines.len());
        for line in lines.iter().map(AsRef::as_ref) {
            match &self.stretch {
                Some(stretch) if stretch.after.is_match(line) => {
                    is_inside = true;
                    covered.push(false);
                }
                Some(stretch) if stretch.until.is_match(line) => {
                    is_inside = false;
                    covered.push(false);
                }
                _ => covered.push(is_inside && self.pattern.is_match(line)),
            }
        }
        covered
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    pub scope: Scope,
}

impl Tolerance {
    pub fn allows(&self, old: f64, new: f64) -> bool {
        let allowed = self.absolute.max(self.relative * old.abs().max(new.abs()));
        // The slack keeps 1.1 within 0.1 of 1.0, which binary fractions alone would not.
        (old - new).is_finite() && (old - new).abs() <= allowed * (1.0 + 1e-9)
    }
}

/// Where a rule applies: everywhere, unless grains or files are named.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Scope {
    pub grains: Globs,
    pub files: Globs,
    #[serde(skip)]
    secrets: Secrets,
}

impl Scope {
    pub fn new(grains: Globs, files: Globs) -> Self {
        Self { grains, files, secrets: Secrets::default() }
    }

    /// Whether it names `file`, as that is shown or as the subject named it.
    pub fn has_file(&self, file: &FileName) -> bool {
        let label = file.label();
        self.files.matches(&label) || (!self.secrets.is_empty() && self.files.matches(self.secrets.reveal(&label)))
    }

    pub fn is_everywhere(&self) -> bool {
        self.grains.is_empty() && self.files.is_empty()
    }
}

fn as_source<S: Serializer>(regex: &Regex, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(regex.as_str())
}

/// Globs over relative paths, as in `.gitignore`: one with no `/` matches a name at any depth, and one that matches
/// a folder matches all that it holds.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Globs {
    sources: Vec<String>,
    #[serde(skip)]
    set: GlobSet,
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Globs {
    pub fn new(sources: Vec<String>) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for source in &sources {
            let source = source.trim_end_matches('/');
            let anchored = match source.strip_prefix("./").or_else(|| source.strip_prefix('/')) {
                Some(rest) => rest.to_owned(),
                None if source.contains('/') => source.to_owned(),
                None => format!("**/{source}"),
            };
            for glob in [format!("{anchored}/**"), anchored] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        Ok(Self { set: set.build()?, sources })
    }

    /// Matches where either does.
    pub fn or(self, other: &Self) -> Self {
        Self::new([self.sources.as_slice(), &other.sources].concat()).unwrap_or(self)
    }

    /// The same globs, for the names of tests.
    pub fn composed(self) -> Self {
        let sources = self.sources.iter().map(|source| text::composed(source).into_owned());
        Self::new(sources.collect()).unwrap_or(self)
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn matches(&self, path: impl AsRef<[u8]>) -> bool {
        !self.is_empty() && self.set.is_match(path.as_ref().to_path_lossy())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_history_beside_the_settings_is_left_out_and_the_settings_are_not() {
        let is_covered = |path: &str| Compared::default().covers(Area::Home, path.as_bytes());
        for path in [".config/tool/history", ".config/tool/repl/sql_history"] {
            assert!(!is_covered(path), "{path}");
        }
        for path in [".config/tool/history.conf", ".config/git-history/rc", ".config/history/rc", "school/history"] {
            assert!(is_covered(path), "{path}");
        }
    }

    #[test]
    fn globs_follow_the_habits_of_gitignore() {
        let globs = Globs::new(vec!["*.log".into(), "cache/".into(), "a/*.tmp".into()]).unwrap();
        for path in ["x.log", "deep/x.log", "cache", "in/cache/x", "a/x.tmp"] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["x.logs", "b/a/x.tmp", "a/b/x.tmp"] {
            assert!(!globs.matches(path), "{path}");
        }
    }
}
