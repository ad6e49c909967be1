//! Globs over a workspace's files, as `#@ each:` and `#@ with:` give them. They match as a shell's do, `**` goes to
//! any depth, and a folder stands for all that is below it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::{DirEntry, WalkDir};

use super::STATE_FOLDER;
use super::files::is_plain_relative;
use crate::model::text::{composed, visible};
use crate::model::{Problem, limits};

/// In `#@ with:`, it stands for the folder of the corpus file.
const OWN_FOLDER: &str = "{folder}";
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

#[derive(Clone, Debug)]
pub struct FileGlob {
    pub written: String,
    /// The folder or file that it starts with, before any special character. Relative to the workspace.
    pub base: PathBuf,
    /// For the rest of a path. Without one, everything below `base` matches.
    matcher: Option<GlobMatcher>,
    /// The most parts that `matcher` can match.
    depth: usize,
    /// It ends in a slash.
    matches_only_folders: bool,
    takes_hidden: bool,
}

/// What a glob found. The paths are relative to the workspace, and in order.
#[derive(Debug, Default)]
pub struct Matches {
    pub files: Vec<PathBuf>,
    /// Those that were listed to find them.
    pub folders: Vec<PathBuf>,
    /// Links that match, and lead to nothing.
    pub broken_links: Vec<PathBuf>,
}

/// Fails unless `written` names something below the workspace.
pub(super) fn check_inside(written: &str) -> Result<(), Problem> {
    if is_plain_relative(Path::new(written)) && !written.starts_with(['~', '$']) {
        return Ok(());
    }
    let hint = "give a path from the workspace's folder; for files elsewhere, make a link there with `ln -s`";
    Err(Problem::new(format!("`{written}` is not inside the workspace")).hint(hint))
}

/// Whether a glob of `#@ with:` depends on the corpus file.
pub(super) fn starts_at_own_folder(written: &str) -> bool {
    Path::new(written).starts_with(OWN_FOLDER)
}

impl FileGlob {
    /// `folder` is what `{folder}` stands for, where it may be used.
    pub fn parse(written: &str, folder: Option<&Path>) -> Result<Self, Problem> {
        let mut base = PathBuf::new();
        let mut pattern = written;
        if let Ok(mut rest) = Path::new(written).strip_prefix(OWN_FOLDER) {
            let no_folder =
                || Problem::new("`{folder}` has a value only in `#@ with:`, in a grain that has `#@ each:`");
            base.push(folder.ok_or_else(no_folder)?);
            while let Some(after) = rest.strip_prefix("..").ok().filter(|_| base.pop()) {
                rest = after;
            }
            pattern = rest.to_str().filter(|rest| !rest.is_empty()).unwrap_or(".");
        }
        check_inside(pattern)
            .map_err(|problem| Problem { cause: problem.cause.replace(pattern, written), ..problem })?;
        let parts: Vec<_> = pattern.split('/').filter(|part| !["", "."].contains(part)).collect();
        let fixed_count = parts.iter().take_while(|part| !part.contains(SPECIAL)).count();
        let (fixed, rest) = parts.split_at(fixed_count);
        base.extend(fixed);
        if rest.is_empty() {
            return Ok(Self {
                written: written.to_owned(),
                base,
                matcher: None,
                depth: usize::MAX,
                matches_only_folders: false,
                takes_hidden: false,
            });
        }
        let glob = GlobBuilder::new(&composed(&rest.join("/"))).literal_separator(true).build();
        let glob = glob.map_err(|error| Problem::new(format!("bad glob `{written}`: {}", error.kind())))?;
        Ok(Self {
            written: written.to_owned(),
            base,
            matcher: Some(glob.compile_matcher()),
            depth: if rest.contains(&"**") { usize::MAX } else { rest.len() },
            matches_only_folders: written.ends_with('/'),
            takes_hidden: rest.iter().any(|part| part.starts_with('.')),
        })
    }

    /// Whether a file at `path`, from the workspace, would be among its matches.
    pub fn matches(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.base) else { return false };
        if below.iter().any(|name| self.passes_over(name)) {
            return false;
        }
        self.matcher.is_none()
            || below.ancestors().skip(usize::from(self.matches_only_folders)).any(|it| self.is_match(it))
    }

    fn is_match(&self, below: &Path) -> bool {
        let Some(matcher) = &self.matcher else { return true };
        let is_match = matcher.is_match(below) || below.to_str().is_some_and(|text| matcher.is_match(&*composed(text)));
        is_match && below != Path::new("")
    }

    /// Editors keep their locks and swap files under hidden names.
    fn passes_over(&self, name: &std::ffi::OsStr) -> bool {
        let is_hidden = name.as_encoded_bytes().starts_with(b".");
        (is_hidden && !self.takes_hidden) || name == STATE_FOLDER || name == ".git"
    }

    /// The plain files that match in the workspace at `root`. Links are followed.
    pub fn find(&self, root: &Path) -> Result<Matches, Problem> {
        let mut matches = Matches::default();
        let top = root.join(&self.base);
        let is_wanted = |entry: &DirEntry| {
            let below = entry.path().strip_prefix(&top).unwrap_or(entry.path());
            let is_dead_end = entry.depth() == self.depth && entry.file_type().is_dir() && !self.is_match(below);
            entry.depth() == 0 || !(self.passes_over(entry.file_name()) || is_dead_end)
        };
        for entry in WalkDir::new(&top).follow_links(true).into_iter().filter_entry(is_wanted) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) if error.io_error().is_some_and(is_absence) => {
                    let link = error.path().filter(|path| path.is_symlink()).and_then(|it| it.strip_prefix(root).ok());
                    matches.broken_links.extend(link.filter(|link| self.matches(link)).map(Path::to_owned));
                    continue;
                }
                Err(error) => return Err(Problem::new(visible(format!("cannot list the files: {error}")))),
            };
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            if entry.file_type().is_dir() {
                matches.folders.push(path.to_owned());
            } else if entry.file_type().is_file() && self.matches(path) {
                matches.files.push(path.to_owned());
            }
            if matches.files.len().max(matches.folders.len()) > limits::CORPUS_FILES {
                let cause = format!("this glob goes through more than {} files or folders", limits::CORPUS_FILES);
                return Err(Problem::new(cause).hint("narrow it, or split it among several grains"));
            }
        }
        matches.files.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        Ok(matches)
    }
}

fn is_absence(error: &std::io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::save;

    #[test]
    fn a_glob_matches_as_in_a_shell() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["a.c", "in/b.c", "in/.b.c", "in/b.h", "in/deep/c.c", "in/e\u{301}.x", ".gristmill/d.c"] {
            save(&root, Path::new(file), "").unwrap();
        }
        std::os::unix::fs::symlink("..", root.join("in/up")).unwrap();
        std::os::unix::fs::symlink("gone", root.join("in/dangling.c")).unwrap();
        let found = |glob: &str| {
            let files = FileGlob::parse(glob, Some(Path::new("in/deep"))).unwrap().find(&root).unwrap().files;
            files.iter().map(|file| file.to_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(found("*.c"), "a.c");
        assert_eq!(found("**/*.c"), "a.c in/b.c in/deep/c.c");
        assert_eq!(found("./in/*.{c,h}"), "in/b.c in/b.h");
        assert_eq!(found("in/.*"), "in/.b.c");
        assert_eq!(found("in/\u{e9}*"), "in/e\u{301}.x");
        assert_eq!(found("in/deep/"), "in/deep/c.c");
        assert_eq!(found("{folder}/../*.h"), "in/b.h");
        assert_eq!(found("a.c/*"), "");
        for whole_folder in ["in/*/", "in/d*", "in/{deep,other}", "{folder}", "{folder}/", "{folder}/*"] {
            assert_eq!(found(whole_folder), "in/deep/c.c", "{whole_folder}");
        }
        let broken_links = |glob| FileGlob::parse(glob, None).unwrap().find(&root).unwrap().broken_links;
        assert_eq!(broken_links("in/*.c"), [Path::new("in/dangling.c")]);
        assert!(broken_links("in/*.h").is_empty());
    }

    #[test]
    fn no_glob_leaves_the_workspace() {
        for glob in ["../*.c", "/etc/*", "in/../../*", "~/*.c", "{folder}/../../*"] {
            let problem = FileGlob::parse(glob, Some(Path::new("in"))).unwrap_err();
            assert_eq!(problem.cause, format!("`{glob}` is not inside the workspace"));
        }
    }
}
