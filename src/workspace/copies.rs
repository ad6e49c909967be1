//! Files that were copied into the workspace for its tests. They cannot bear a stamp, so an index beside their folder
//! holds the hash that each was written with.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use super::{Update, Workspace, read_text};
use crate::model::text::visible;
use crate::model::{Hash, Problem, Result, limits};

/// The folder of the workspace that holds all copies.
pub const COPIES_FOLDER: &str = "files";
const INDEX_HEADING: &str = "# The files that gristmill copied. One that no longer has its hash is never replaced.\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileCopy {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

impl FileCopy {
    /// Stands for the bytes and the executable bit.
    fn hash(&self) -> String {
        let mode = if self.is_executable { "x" } else { "-" };
        format!("{}{mode}", Hash::of(&self.bytes).short())
    }
}

/// The copies that one folder should hold.
#[derive(Debug)]
pub(super) struct Copies {
    /// From the workspace's root.
    folder: PathBuf,
    /// By their paths from `folder`.
    files: BTreeMap<String, FileCopy>,
    /// The paths below which no copy is stale.
    spared: HashSet<PathBuf>,
}

impl Copies {
    pub fn new(name: &str) -> Self {
        Self { folder: Path::new(COPIES_FOLDER).join(name), files: BTreeMap::new(), spared: HashSet::new() }
    }

    pub fn spare(&mut self, path: &Path) {
        self.spared.insert(path.to_owned());
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn add(&mut self, path: &Path, copy: FileCopy) -> Result<(), Problem> {
        let refusal = |reason: &str| {
            Problem::new(format!("{} cannot be copied: {reason}", visible(path.as_os_str().as_encoded_bytes())))
        };
        let Some(name) = path.to_str().filter(|name| !name.contains(char::is_control)) else {
            return Err(refusal("its name is not plain UTF-8 text"));
        };
        if !is_copy_name(path) {
            return Err(refusal("it lies outside the folder, or in a `.git`"));
        }
        if copy.bytes.len() > limits::WORKSPACE_FILE {
            return Err(refusal(&format!("it is larger than {}", limits::mebibytes(limits::WORKSPACE_FILE))));
        }
        self.files.insert(name.to_owned(), copy);
        Ok(())
    }

    /// `staying_grains` are the texts of the grains that are not written anew, which may still name a stale copy.
    pub fn plan(&self, workspace: &Workspace, staying_grains: &[&str], update: &mut Update) -> Result<()> {
        let index_file = self.folder.with_added_extension("copies");
        let has_index = workspace.root.join(&index_file).exists();
        let seen_index = if has_index { Some(read_text(&workspace.root, &index_file)?) } else { None };
        let mut index = parse_index(seen_index.as_deref().unwrap_or_default());
        self.remove_stale(workspace, staying_grains, &mut index, update)?;
        for (name, copy) in &self.files {
            let file = self.folder.join(name);
            match find(workspace, &file, index.get(name)) {
                Found::Intact(found) | Found::Edited(Some(found)) if found == *copy => {}
                Found::Edited(_) => {
                    update.edited.push(file);
                    continue;
                }
                Found::Nothing | Found::Intact(_) => {
                    update.edit.write_copy(workspace, &file, copy)?;
                    update.written += 1;
                }
            }
            index.insert(name.clone(), copy.hash());
        }
        if !index.is_empty() {
            update.edit.write(workspace, &index_file, seen_index.as_deref(), &index_text(&index))?;
        } else if has_index {
            update.edit.discard(workspace, &index_file)?;
        }
        Ok(())
    }

    fn remove_stale(
        &self,
        workspace: &Workspace,
        staying_grains: &[&str],
        index: &mut Index,
        update: &mut Update,
    ) -> Result<()> {
        let is_spared = |name: &str| Path::new(name).ancestors().any(|path| self.spared.contains(path));
        let is_stale = |name: &&String| !self.files.contains_key(*name) && !is_spared(name);
        let stale: Vec<_> = index.keys().filter(is_stale).cloned().collect();
        let mentioned = self.mentioned_paths(staying_grains);
        for name in stale {
            let file = self.folder.join(&name);
            if matches!(find(workspace, &file, index.get(&name)), Found::Intact(_)) {
                if file.ancestors().any(|path| mentioned.contains(path)) {
                    update.in_use.push(file);
                    continue;
                }
                update.edit.discard(workspace, &file)?;
                update.removed += 1;
            }
            index.remove(&name);
        }
        Ok(())
    }

    /// The copies and folders of copies that these grains spell out.
    fn mentioned_paths<'a>(&self, grains: &[&'a str]) -> HashSet<&'a Path> {
        let folder = self.folder.to_string_lossy();
        let mut paths = HashSet::new();
        for text in grains {
            for (start, _) in text.match_indices(&*folder) {
                // A space may be part of the path, or end it.
                let rest = text[start..].split(['\n', '\r', '"', '\'']).next().unwrap_or_default();
                paths.insert(Path::new(rest));
                paths.extend(rest.split_whitespace().next().map(Path::new));
            }
        }
        paths
    }
}

/// What git finds in a `.git` may be run, so nothing is written there.
fn is_copy_name(path: &Path) -> bool {
    let is_plain = |component: Component| matches!(component, Component::Normal(name) if name != ".git");
    path.file_name().is_some() && path.components().all(is_plain)
}

/// The hash of each copy, by its path.
type Index = BTreeMap<String, String>;

/// A line that cannot be read vouches for no file, which then counts as edited.
fn parse_index(text: &str) -> Index {
    let entries = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    let entries = entries.filter(|(_, name)| is_copy_name(Path::new(name)));
    entries.map(|(hash, name)| (name.to_owned(), hash.to_owned())).collect()
}

fn index_text(index: &Index) -> String {
    let mut text = INDEX_HEADING.to_owned();
    for (name, hash) in index {
        let _ = writeln!(text, "{hash} {name}");
    }
    text
}

/// What is where a copy belongs.
enum Found {
    Nothing,
    /// The file as it was written.
    Intact(FileCopy),
    /// Anything else, with its content if it can be read.
    Edited(Option<FileCopy>),
}

fn find(workspace: &Workspace, file: &Path, written_hash: Option<&String>) -> Found {
    if workspace.root.join(file).is_symlink() {
        return Found::Edited(None);
    }
    match super::edit::read_copy(&workspace.root, file) {
        Ok(None) => Found::Nothing,
        Ok(Some(found)) if written_hash == Some(&found.hash()) => Found::Intact(found),
        Ok(Some(found)) => Found::Edited(Some(found)),
        Err(_) => Found::Edited(None),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::workspace::{WantedFiles, WrittenBy, save};

    fn update(root: &Path, files: &[(&str, &[u8], bool)]) -> Update {
        let workspace = Workspace::load(root).unwrap();
        let mut wanted = WantedFiles::new(WrittenBy::Capture, "make");
        for (name, bytes, is_executable) in files {
            wanted
                .add_copy(Path::new(name), FileCopy { bytes: bytes.to_vec(), is_executable: *is_executable })
                .unwrap();
        }
        let update = wanted.plan(&workspace, "Copied".to_owned()).unwrap();
        update.edit.apply(&workspace).unwrap();
        update
    }

    #[test]
    fn copies_are_brought_up_to_date_unless_they_were_edited_or_are_named() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        save(&root, Path::new("gristmill.toml"), "").unwrap();
        let copies = root.join("files/make");
        let names = ["changed", "edited", "stale/x", "named/x", "run"];
        assert_eq!(update(&root, &names.map(|name| (name, &b"\xff1"[..], false))).written, 5);
        fs::write(copies.join("edited"), "mine").unwrap();
        save(&root, Path::new("universe/grains/mine.gr"), "cat \"$workspace/files/make/named\"/*\n").unwrap();

        let files = [("changed", &b"\xff2"[..], false), ("edited", b"2", false), ("run", b"\xff1", true)];
        let second = update(&root, &files);
        assert_eq!(second.edited, [Path::new("files/make/edited")]);
        assert_eq!(second.in_use, [Path::new("files/make/named/x")]);
        assert_eq!(fs::read(copies.join("changed")).unwrap(), b"\xff2");
        assert_eq!(fs::read(copies.join("edited")).unwrap(), b"mine");
        assert_ne!(fs::metadata(copies.join("run")).unwrap().permissions().mode() & 0o100, 0);
        assert!(!copies.join("stale").exists());
        assert!(update(&root, &files).edit.is_empty());

        second.edit.reversed().apply(&Workspace::load(&root).unwrap()).unwrap();
        assert_eq!(fs::metadata(copies.join("run")).unwrap().permissions().mode() & 0o100, 0);
        assert_eq!(fs::read(copies.join("stale/x")).unwrap(), b"\xff1");
    }
}
