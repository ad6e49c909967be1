//! Checking out submodules: from the tester's own copies where those have the commit, and otherwise from their URLs.

use std::path::{Component, Path};

use super::{Checkout, Tracked, own_command};
use crate::model::{Context, Problem, Result, Trouble, text};
use crate::session::remove;
use crate::subject::git::{self, Settings};
use crate::subject::repository::Repository;

pub(super) fn check_out(checkout: &Checkout, entries: &[&Tracked]) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let mut declared = Settings::new();
    if checkout.folder.join(".gitmodules").exists() {
        declared = git::settings(own_command(&checkout.folder).args(["config", "--file", ".gitmodules"]))?;
    }
    for entry in entries {
        let submodule = Submodule { checkout, entry, name: name_of(&declared, &entry.path) };
        submodule.check_out(&declared).map_err(|trouble| submodule.named_in(trouble))?;
    }
    Ok(())
}

/// The name that `.gitmodules` gives to the submodule at `path`, or else that path.
fn name_of(declared: &Settings, path: &Path) -> String {
    let mut keys = declared.iter().filter(|(_, value)| Path::new(value) == path).map(|(key, _)| key);
    let name = keys.find_map(|key| key.strip_prefix("submodule.")?.strip_suffix(".path"));
    name.map_or_else(|| path.to_string_lossy().into_owned(), str::to_owned)
}

struct Submodule<'a> {
    /// Of the repository that holds it.
    checkout: &'a Checkout<'a>,
    entry: &'a Tracked,
    name: String,
}

impl Submodule<'_> {
    fn check_out(&self, declared: &Settings) -> Result<()> {
        let source = match self.local_copy() {
            Some(source) => source,
            None if self.is_unwanted(declared) => return Ok(()),
            None => self.fetch()?,
        };
        super::check_out(&source, &self.entry.object, &self.checkout.folder.join(&self.entry.path))
    }

    fn key(&self, setting: &str) -> String {
        format!("submodule.{}.{setting}", self.name)
    }

    /// Whether `git submodule update` is told to pass it over.
    fn is_unwanted(&self, declared: &Settings) -> bool {
        let key = self.key("update");
        self.checkout.settings.get(&key).or(declared.get(&key)).is_some_and(|update| update == "none")
    }

    /// A repository of the tester's that has the commit. Git keeps that of a submodule that has since been removed.
    fn local_copy(&self) -> Option<Repository> {
        let parent = self.checkout.source;
        let mut copies = Vec::new();
        if let Some(work_tree) = &parent.work_tree {
            copies.push(Repository::nested(&work_tree.join(&self.entry.path)));
        }
        let is_plain_name = Path::new(&self.name).components().all(|part| matches!(part, Component::Normal(_)));
        if is_plain_name {
            for folder in [&parent.git_folder, &parent.common_folder] {
                copies.push(Repository::stored(&folder.join("modules").join(&self.name)));
            }
        }
        copies.into_iter().flatten().find(|copy| copy.commit_of(&self.entry.object).is_some())
    }

    /// Has git clone it into the checkout, under git's own rules for which URLs may be used.
    fn fetch(&self) -> Result<Repository> {
        let mut git = git::command(&self.checkout.folder);
        git.arg("-c").arg(format!("remote.origin.url={}", self.parent_url()));
        if let Some(url) = self.checkout.settings.get(&self.key("url")) {
            git.arg("-c").arg(format!("{}={url}", self.key("url")));
        }
        git.args(["--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--checkout", "--"]);
        git.arg(&self.entry.path).env("GIT_LFS_SKIP_SMUDGE", "1");
        git::output(&mut git).map_err(|trouble| self.out_of_reach(&trouble))?;
        let folder = self.checkout.folder.join(&self.entry.path);
        let clone = Repository::nested(&folder)?;
        // Its files are written again, with the checks that git's own checkout lacks.
        remove(&folder).cannot("remove", &folder)?;
        Ok(Repository { work_tree: None, ..clone })
    }

    /// What a relative URL starts from.
    fn parent_url(&self) -> String {
        let Checkout { source, settings, .. } = self.checkout;
        let any_remote = settings.iter().find(|(key, _)| key.starts_with("remote.") && key.ends_with(".url"));
        match settings.get("remote.origin.url").or(any_remote.map(|(_, url)| url)) {
            Some(url) => url.clone(),
            None => source.work_tree.as_ref().unwrap_or(&source.git_folder).to_string_lossy().into_owned(),
        }
    }

    fn out_of_reach(&self, trouble: &Trouble) -> Problem {
        let cause = format!("its commit {} is not here, and cannot be fetched: {trouble}", self.entry.object);
        let hint = format!(
            "run `git submodule update --init --recursive`, or fetch that commit in the submodule; if the build does \
             not need it, run `git config {} none`",
            text::visible(self.key("update"))
        );
        Problem::new(cause).hint(hint)
    }

    fn named_in(&self, mut trouble: Trouble) -> Trouble {
        let path = text::visible(self.entry.path.as_os_str().as_encoded_bytes());
        for problem in &mut trouble.0 {
            problem.cause = format!("submodule {path}: {}", problem.cause);
        }
        trouble
    }
}
