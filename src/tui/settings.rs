//! The tester's own settings and themes, under `$XDG_CONFIG_HOME/gristmill`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml_edit::{DocumentMut, Value};

use super::keys::Keymap;
use super::screens;
use super::theme::{self, Theme};
use crate::model::{Context, Problem, Result};
use crate::workspace::{TomlReader, read_text, save, set_keeping_comments};

const FILE: &str = "settings.toml";

#[derive(Clone)]
pub(super) struct Settings {
    pub themes: Vec<(String, Theme)>,
    /// An index into `themes`.
    pub chosen: usize,
    pub mouse: bool,
    pub keymap: Keymap,
    pub problems: Vec<Problem>,
}

pub(super) fn folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".config")))?.join("gristmill"))
}

impl Settings {
    /// Whatever is wrong keeps its default, and is listed in `problems`.
    pub fn load(folder: Option<&Path>) -> Self {
        let mut problems = Vec::new();
        let mut themes = theme::built_in();
        for file in folder.map(theme_files).unwrap_or_default() {
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let (theme, found) = Theme::read(&file, &text_of(&file, &mut problems), &themes);
            problems.extend(found);
            themes.retain(|(known, _)| *known != name);
            themes.push((name, theme));
        }
        let file = folder.map(|folder| folder.join(FILE)).filter(|file| file.exists());
        let text = file.as_ref().map(|file| text_of(file, &mut problems)).unwrap_or_default();
        let ((chosen, mouse, keymap), found) = TomlReader::read(&file.unwrap_or_default(), &text, |top| {
            let chosen = top.parsed("theme", |name: String| theme::position(&name, &themes));
            (chosen, top.get("mouse"), top.table("keys", |keys| Keymap::read(&screens::groups(), keys)))
        });
        problems.extend(found);
        let is_colourless = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let named = |name| theme::position(name, &themes).ok();
        let chosen = if is_colourless { named("monochrome") } else { chosen.or(named("dark")) };
        Self { chosen: chosen.unwrap_or(0), themes, mouse: mouse.unwrap_or(true), keymap, problems }
    }

    pub fn theme(&self) -> &Theme {
        &self.themes[self.chosen].1
    }
}

fn theme_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.join("themes")).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    files
}

fn text_of(file: &Path, problems: &mut Vec<Problem>) -> String {
    read_text(Path::new("/"), file).map_err(|trouble| problems.extend(trouble.0)).unwrap_or_default()
}

/// Sets one key of the settings file, and keeps the rest as it is written.
pub(super) fn remember(folder: &Path, key: &str, value: Value) -> Result<()> {
    fs::create_dir_all(folder).cannot("make", folder)?;
    // Settings are often a link into a repository of dot-files.
    let file = folder.join(FILE).canonicalize().or_else(|_| folder.canonicalize().map(|folder| folder.join(FILE)));
    let file = file.cannot("open", folder)?;
    let text = if file.exists() { read_text(Path::new("/"), &file)? } else { String::new() };
    let mut document: DocumentMut = text.parse().cannot("change", &file)?;
    set_keeping_comments(&mut document[key], value);
    save(Path::new("/"), file.strip_prefix("/").unwrap_or(&file), document.to_string())
}
