//! A version as it travels: its setup, its files by hash, and the hashes of what must be installed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::shipment::{VERSION, WORKSPACE, hash_of};
use crate::model::{Hash, Problem, Result};
use crate::session::{Setup, find_program};
use crate::subject::{is_systems, named_files};

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    setup: Setup,
    pub shipment: Hash,
    installed: Installed,
}

/// The files that do not travel, by their last names, since machines may keep a program in different folders.
type Installed = BTreeSet<(BString, Hash)>;

/// `setup` less the commands that run on the controller, so that what they name need not travel.
pub fn for_workers(setup: &Setup) -> Setup {
    let mut setup = setup.clone();
    setup.recipe.prepare.commands.clear();
    // What views execute counts towards a test's coverage.
    if setup.instruments.is_none() {
        setup.recipe.views.clear();
    }
    setup
}

impl Bundle {
    pub fn new(setup: Setup, shipment: Hash) -> Result<Self> {
        let installed = installed(&setup, !is_systems(Path::new(&setup.folder)))?;
        Ok(Self { setup, shipment, installed })
    }

    /// The setup that runs the shipment, which is in `folder`. Fails unless the same programs are installed here.
    pub fn settle(self, folder: &Path) -> Result<Setup> {
        let has_travelled = !is_systems(Path::new(&self.setup.folder));
        let version = if has_travelled { folder.join(VERSION) } else { self.setup.folder.clone().into() };
        let setup = self.setup.moved(&version, &folder.join(WORKSPACE))?;
        let here = installed(&setup, has_travelled)?;
        match self.installed.difference(&here).next() {
            Some((name, _)) if here.iter().any(|(own, _)| own == name) => {
                Err(Problem::new(format!("its `{name}` is not the same as the controller's")).into())
            }
            Some((name, _)) => Err(Problem::new(format!("it lacks `{name}`, which the controller has")).into()),
            None => Ok(setup),
        }
    }
}

/// What the commands use on this machine without its having travelled: what they still name once the folders that
/// travel are out of reach, the system's files that those link to, and the interpreters of scripts.
fn installed(setup: &Setup, version_travels: bool) -> Result<Installed> {
    let nowhere = Path::new("/dev/null/nowhere");
    let mut files =
        named_files(&setup.moved(if version_travels { nowhere } else { Path::new(&setup.folder) }, nowhere)?);
    for file in named_files(setup) {
        files.extend(
            file.canonicalize()
                .ok()
                .filter(|real| *real != file && real.is_file() && is_systems(real))
                .map(|_| file.clone()),
        );
        files.extend(interpreter(&file));
    }
    let all = files.iter().flat_map(|path| WalkDir::new(path).follow_links(true)).flatten();
    let named = |it: walkdir::DirEntry| Ok((it.file_name().as_bytes().into(), hash_of(it.path())?));
    all.filter(|entry| entry.file_type().is_file()).map(named).collect()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = Vec::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_until(b'\n', &mut line).ok()?;
    let mut words = line.strip_prefix(b"#!")?.to_str().ok()?.split_whitespace();
    find_program(words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?, crate::session::SYSTEM_PATH)
}
