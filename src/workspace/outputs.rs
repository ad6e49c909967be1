//! Files that the tester names for a report or an export. None of them may be one of the workspace's own.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::config::Origin;
use super::file_glob::starts_at_own_folder;
use super::{
    CONFIG_FILE, FileGlob, Kind, STATE_FOLDER, STUDIES_FOLDER, VERDICTS_FILE, Workspace, list_files, spec_name,
};
use crate::model::{Context, Grain, Problem, Result};

/// Among a version's files, only one with such an extension can be an earlier report.
const REPORT_EXTENSIONS: [&str; 7] = ["csv", "gristmill", "html", "json", "md", "svg", "xml"];
/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

impl Workspace {
    /// Fails if writing `file` would replace a file that the workspace is read from, or make one, by whatever name.
    pub fn check_output(&self, file: &Path) -> Result<()> {
        let real = real_path(&std::path::absolute(file).cannot("write", file)?);
        match self.role_by_path(&real).or_else(|| self.role_by_identity(&real)) {
            Some(role) => {
                let problem = Problem::new(format!("{} would be written as {role}", file.display()));
                Err(problem.hint("name another file; nothing was written").into())
            }
            None => Ok(()),
        }
    }

    /// What the file at the path `real`, which has no link in it, is or would be to the workspace.
    fn role_by_path(&self, real: &Path) -> Option<String> {
        let below = |folder: &Path| real.strip_prefix(real_path(&self.root.join(folder))).ok();
        if let Some(file) = self.single_files().find(|file| real_path(&self.root.join(file)) == real) {
            return Some(format!("the workspace's {}", file.display()));
        }
        if below(Path::new(STATE_FOLDER)).is_some() {
            return Some(format!("a file of the store in {STATE_FOLDER}"));
        }
        for kind in [Kind::Grain, Kind::Test, Kind::Suite] {
            let name = below(self.config.paths.folder_of(kind)).map(Path::to_string_lossy);
            if name.is_some_and(|name| kind.name_of(&name).is_some()) {
                return Some(format!("a {} of the workspace", kind.noun()));
            }
        }
        if below(&self.config.paths.specs).is_some_and(|name| spec_name(&name.to_string_lossy()).is_some()) {
            return Some("a spec of the workspace".to_owned());
        }
        if below(Path::new(STUDIES_FOLDER)).is_some_and(|name| study_name(&name.to_string_lossy()).is_some()) {
            return Some("a study of the workspace".to_owned());
        }
        if let Some(grain) = self.universe.grains.values().find(|grain| self.is_copied_for(&grain.value, real)) {
            return Some(format!("a file that {} reads", grain.value.name));
        }
        // A folder that holds the whole workspace holds its reports too.
        let is_in = |folder: &Path| below(folder).is_some() && !self.root.starts_with(real_path(folder));
        let recipes = self.config.versions.iter().map(|version| &version.recipe).chain([&self.config.recipe]);
        if recipes.filter_map(|recipe| recipe.prepare.fixture.as_deref()).any(is_in) {
            return Some("a file of the fixture".to_owned());
        }
        let may_be_report = real.extension().is_some_and(|it| REPORT_EXTENSIONS.iter().any(|known| it == *known));
        if may_be_report || !real.is_file() {
            return None;
        }
        let mut versions = self.config.versions.iter();
        let version = versions.find(|version| matches!(&version.origin, Origin::Folder(folder) if is_in(folder)))?;
        Some(format!("a file of the version `{}`", version.name))
    }

    /// Whether a directive of `grain` takes in the file at `real`, or would if it were there.
    fn is_copied_for(&self, grain: &Grain, real: &Path) -> bool {
        let files = &grain.files;
        let corpus = self.universe.corpora.get(&grain.name).into_iter().flat_map(|corpus| corpus.files.values());
        let own_folders: BTreeSet<_> = corpus.map(|file| files.folder_of(file)).collect();
        let takes_in = |written: &String, folder: Option<&Path>| {
            let Ok(glob) = FileGlob::parse(written, folder) else { return false };
            let below = real.strip_prefix(real_path(&self.root.join(&glob.base)));
            below.is_ok_and(|below| glob.matches(&glob.base.join(below)))
        };
        let is_beside = |glob: &String| own_folders.iter().any(|folder| takes_in(glob, Some(folder)));
        files.each.iter().chain(&files.with).any(|glob| takes_in(glob, None))
            || files.with.iter().filter(|glob| starts_at_own_folder(glob)).any(is_beside)
            || files.folders.iter().any(|folder| real.starts_with(real_path(&self.root.join(folder))))
    }

    /// The file of the workspace that is the very same as `real`, through a hard link or a link that leads to it.
    fn role_by_identity(&self, real: &Path) -> Option<String> {
        let identity = |path: &Path| fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
        let wanted = identity(real)?;
        let paths = &self.config.paths;
        // A folder that cannot be listed is reported by the commands that read it.
        let mut problems = Vec::new();
        let mut listed = list_files(&self.root, &paths.specs, &mut problems, spec_name);
        listed.extend(list_files(&self.root, Path::new(STUDIES_FOLDER), &mut problems, study_name));
        for kind in [Kind::Grain, Kind::Test, Kind::Suite] {
            listed.extend(list_files(&self.root, paths.folder_of(kind), &mut problems, |file| kind.name_of(file)));
        }
        let of_corpora = self.universe.corpora.values().flat_map(|corpus| corpus.files.values()).map(|it| it.path());
        let mut files = self.single_files().chain(listed.iter().map(|(_, file)| file.as_path())).chain(of_corpora);
        let same = files.find(|file| identity(&self.root.join(file)) == Some(wanted))?;
        Some(format!("the workspace's {}", same.display()))
    }

    fn single_files(&self) -> impl Iterator<Item = &Path> {
        let model = self.config.configurations.as_ref().map(|delivery| delivery.model.as_path());
        [Path::new(CONFIG_FILE), Path::new(VERDICTS_FILE)].into_iter().chain(model)
    }
}

fn study_name(file: &str) -> Option<&str> {
    file.strip_suffix(".toml")
}

/// The absolute `path` with no link or `..` in it. Unlike with `canonicalize`, its end need not exist, nor that of a link.
fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    let mut links_left = MOST_LINKS;
    push_resolved(&mut real, path, &mut links_left);
    real
}

fn push_resolved(real: &mut PathBuf, path: &Path, links_left: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                real.pop();
            }
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => match fs::read_link(real.join(name)) {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    push_resolved(real, &target, links_left);
                }
                _ => real.push(name),
            },
        }
    }
}
