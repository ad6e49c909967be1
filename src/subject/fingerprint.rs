//! Telling quickly whether a version's files have changed, by their sizes and times.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::Located;
use crate::model::{Hash, Placeholder, Places, User, Values};
use crate::session::{Setup, find_program};
use crate::workspace::STATE_FOLDER;
use crate::workspace::config::Environment;

/// A folder with more entries than this is not cached.
const MOST_ENTRIES: usize = 25_000;
/// A file's times move in ticks, so a second write in the same tick would not show.
const TICK: Duration = Duration::from_millis(12);

/// The kinds of file that a command reads rather than writes.
const INPUTS: [&str; 20] = [
    "sh", "bash", "py", "pl", "rb", "js", "lua", "tcl", "sql", "vim", "jar", "so", "toml", "conf", "cfg", "ini",
    "json", "yaml", "yml", "rc",
];

/// The version's folder, the fixture, and the programs, scripts and libraries that the commands name.
pub(super) fn roots(located: &Located, setup: &Setup) -> Vec<PathBuf> {
    // A build is Gristmill's own, and its folder is named for all that went into it.
    let folder = (!located.is_built_by_gristmill()).then(|| located.folder.clone());
    let notes = setup.instruments.iter().flat_map(|instruments| instruments.folders.clone());
    let outside = named_files(setup).into_iter().chain(notes).filter(|path| !path.starts_with(&located.folder));
    folder.into_iter().chain(setup.recipe.prepare.fixture.clone()).chain(outside).collect()
}

/// Covers all that is below the [`roots`].
pub(super) fn of_files(located: &Located, setup: &Setup) -> Option<Hash> {
    /// Files that are still being written after this many looks are not cached.
    const LOOKS: usize = 5;
    let roots = roots(located, setup);
    for _ in 0..LOOKS {
        let begun = SystemTime::now();
        let (hash, newest) = of_trees(&roots)?;
        // A time far ahead comes from another clock, not from a write that has just happened.
        if newest + TICK < begun || newest > SystemTime::now() + TICK {
            return Some(located.working_tree_hash().map_or(hash, |tree| Hash::of_value(&(hash, tree))));
        }
        std::thread::sleep(TICK);
    }
    None
}

/// The hash of what is below `roots`, through links, and when the last of it changed.
fn of_trees(roots: &[PathBuf]) -> Option<(Hash, SystemTime)> {
    let (mut hasher, mut newest) = (blake3::Hasher::new(), SystemTime::UNIX_EPOCH);
    for root in roots {
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != STATE_FOLDER && entry.file_name() != ".git");
        for (count, entry) in entries.enumerate() {
            if count > MOST_ENTRIES {
                return None;
            }
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((it, entry)) => {
                    let stamp = (it.is_file()).then(|| {
                        [it.ino() as i64, it.size() as i64, it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()]
                    });
                    postcard::to_io(&(entry.path().as_os_str().as_encoded_bytes(), it.mode(), stamp), &mut hasher)
                        .ok()?;
                    let changed = Duration::new(it.ctime().try_into().unwrap_or(0), it.ctime_nsec() as u32);
                    newest = newest.max(SystemTime::UNIX_EPOCH + if it.is_file() { changed } else { Duration::ZERO });
                }
                Err(error) => drop(hasher.update(error.to_string().as_bytes())),
            }
        }
    }
    Some((Hash(*hasher.finalize().as_bytes()), newest))
}

/// The programs, scripts and libraries that the commands name.
pub fn named_files(setup: &Setup) -> Vec<PathBuf> {
    let (recipe, values) = (&setup.recipe, values_of(setup));
    let commands = [&recipe.client.command].into_iter().chain(recipe.server.as_ref().map(|server| &server.command));
    let search_path = setup.search_path(&values, &Environment::new());
    let programs = commands.filter_map(|command| find_program(command.fill(&values).first()?, &search_path));

    let library_paths = recipe.env.iter().filter(|(name, _)| name.ends_with("PATH") || name.ends_with("LIB"));
    let library_folders =
        library_paths.flat_map(|(_, value)| std::env::split_paths(&value.fill(&values)).collect::<Vec<_>>());
    let found = programs
        .chain(named_paths(setup).into_iter().filter(|path| is_input(path)))
        .chain(library_folders.filter(|it| !is_systems(it)));
    let mut files: Vec<_> = found.filter(|path| path.is_absolute()).collect();
    files.sort();
    files.dedup();
    files
}

fn values_of(setup: &Setup) -> Values {
    setup.values(&Places::default(), &User::default()).with(Placeholder::Data, "{data}")
}

/// Every word of a command or a variable, as a path, whether or not it is one.
pub fn named_paths(setup: &Setup) -> Vec<PathBuf> {
    // Spaces in these two must not cut a path in two.
    let marked = values_of(setup).with(Placeholder::Workspace, "/\0workspace").with(Placeholder::Version, "/\0version");
    let words = setup.recipe.templates().flat_map(|template| {
        let filled = template.fill(&marked);
        let pieces = filled.split(|it: char| it.is_whitespace() || "'\"=:;<>|&(),".contains(it));
        let unmarked =
            |piece: &str| piece.replace("/\0workspace", &setup.workspace).replace("/\0version", &setup.folder);
        pieces.chain([filled.as_str()]).map(|piece| PathBuf::from(unmarked(piece))).collect::<Vec<_>>()
    });
    words.collect()
}

/// Whether `path` belongs to the system, as what a package installs does.
pub fn is_systems(path: &Path) -> bool {
    path == Path::new("/") || ["/usr", "/bin", "/sbin", "/lib"].iter().any(|system| path.starts_with(system))
}

fn is_input(path: &Path) -> bool {
    let is_known_kind = path.extension().is_some_and(|extension| INPUTS.iter().any(|known| extension == *known));
    path.is_absolute() && path.metadata().is_ok_and(|it| it.is_file() && (is_known_kind || it.mode() & 0o111 != 0))
}
