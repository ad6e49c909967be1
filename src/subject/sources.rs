//! A version's instrumented twin, and the files from which a change to it is judged.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::{Located, Subject};
use crate::coverage::{Sources, is_c_family};
use crate::inputs::is_compiled;
use crate::model::{Context, Hash, Problem, Result};
use crate::session::Instruments;
use crate::workspace::{STATE_FOLDER, Workspace};

/// What compilers leave beside the sources.
const PRODUCTS: [&str; 9] = ["o", "lo", "a", "la", "d", "gcno", "gcda", "profraw", "rlib"];

impl Located {
    /// Whether the workspace names a way to get its coverage.
    pub fn has_coverage(&self) -> bool {
        let own = &self.version.coverage;
        if self.is_built_by_gristmill() { own.command.is_some() } else { own.instrumented.is_some() }
    }

    /// Its folder as a manifest names it, once it is built.
    pub fn real_folder(&self) -> std::path::PathBuf {
        self.folder.canonicalize().unwrap_or_else(|_| self.folder.clone())
    }

    /// The same version, as built for coverage.
    pub fn instrumented(&self, workspace: &Workspace) -> Result<Subject> {
        let (mut twin, own) = (self.clone(), &self.version.coverage);
        let mut folders = Vec::new();
        if self.is_built_by_gristmill() {
            let hint = "set `command` under [coverage], such as \"make CFLAGS='--coverage -O0'\"";
            let command = own.command.clone().ok_or_else(|| self.lacks("a build for coverage").hint(hint))?;
            twin = self.built_by(workspace, command);
        } else {
            twin.folder = self.named_folder("instrumented", own.instrumented.as_deref())?;
            folders.extend(own.objects.as_deref().map(|it| self.named_folder("objects", Some(it))).transpose()?);
        }
        folders.push(twin.folder.clone());
        let instruments = Instruments::new(folders, workspace.config.coverage.uninstrumented.clone());
        Subject::with_instruments(workspace, twin, Some(Arc::new(instruments)))
    }

    /// Where its sources are, once it is built.
    pub fn source_folder(&self) -> Result<std::path::PathBuf> {
        if self.is_built_by_gristmill() {
            return Ok(self.folder.clone());
        }
        self.named_folder("source", self.version.coverage.source.as_deref())
    }

    fn lacks(&self, what: &str) -> Problem {
        let problem = Problem::new(format!("version `{}` does not name {what}", self.version.name));
        Problem { location: self.version.location.clone().map(Box::new), ..problem }
    }

    fn named_folder(&self, key: &str, folder: Option<&Path>) -> Result<std::path::PathBuf> {
        let hint = format!("set `{key}` in its [[version]]");
        let folder = folder.ok_or_else(|| self.lacks(&format!("its `{key}` folder")).hint(hint))?;
        folder.canonicalize().cannot(&format!("open the `{key}` folder"), folder)
    }

    /// Its files, once it is built. Those of a git version are what git tracks and the C that the build generated.
    /// Those of another are its source folder, less what a compiler made.
    pub fn sources(&self, workspace: &Workspace) -> Result<Sources> {
        let (root, ignore) = (self.source_folder()?, &workspace.config.coverage.ignore);
        let mut sources = Sources::default();
        let mut tracked = self.is_built_by_gristmill().then(|| self.source_files()).transpose()?;
        for (path, name) in files(&root)? {
            let is_wanted = match &mut tracked {
                Some(tracked) => tracked.remove(&name).is_some() || is_c_family(&name),
                None => !is_product(&path),
            };
            if is_wanted && !ignore.matches(name.as_bytes()) {
                sources.add(name, self.contents(&path)?);
            }
        }
        // What is tracked but is no file here, such as a submodule, is known by its entry.
        for (name, entry) in tracked.into_iter().flatten().filter(|(name, _)| !ignore.matches(name.as_bytes())) {
            sources.add_data(name, entry.as_bytes());
        }
        Ok(sources)
    }

    /// A hash of the programs in its folder.
    pub fn programs(&self) -> Result<Hash> {
        let programs = files(&self.folder)?.into_iter().filter(|(path, _)| is_compiled(path));
        let hashes = programs.map(|(path, name)| Ok((name, Hash::of(&fs::read(&path).cannot("read", &path)?))));
        Ok(Hash::of_value(&hashes.collect::<Result<Vec<_>>>()?))
    }

    /// A file's bytes, less the path of this version, with a mark if it can be executed.
    fn contents(&self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = fs::read(path).cannot("read", path)?.replace(self.folder.as_os_str().as_encoded_bytes(), "");
        bytes.extend(path.metadata().is_ok_and(|it| it.mode() & 0o100 != 0).then_some(b'\n'));
        Ok(bytes)
    }
}

/// The files below `root`, through links, each with its relative name.
fn files(root: &Path) -> Result<Vec<(std::path::PathBuf, String)>> {
    let is_cache = |entry: &walkdir::DirEntry| entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || entry.file_name() != ".git" && entry.file_name() != STATE_FOLDER && !is_cache(entry)
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into_owned();
                found.push((entry.into_path(), name));
            }
            // A link that leads nowhere, or in a circle, holds nothing.
            Err(error) if !error.path().is_some_and(Path::is_symlink) => return Err(error).cannot("list", root),
            _ => {}
        }
    }
    Ok(found)
}

fn is_product(path: &Path) -> bool {
    path.extension().is_some_and(|extension| PRODUCTS.iter().any(|known| extension == *known)) || is_compiled(path)
}
