//! `[configurations]`: where the model is, and how option values reach the subject.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::config::{Recipe, Version, WrittenFile};
use super::files::is_plain_relative;
use super::{Section, read_text};
use crate::model::{Configuration, Location, Problem, Result, Template, Trouble};

#[derive(Clone, Debug)]
pub struct Delivery {
    /// Relative to the workspace.
    pub model: PathBuf,
    /// Runs of words that stand or fall together.
    client_args: Vec<Vec<String>>,
    server_args: Vec<Vec<String>>,
    /// Each is a name and a value.
    env: Vec<Vec<String>>,
    /// Its contents are those of the template.
    file: Option<WrittenFile>,
    /// By version, the options that it does not have.
    missing: BTreeMap<String, Vec<String>>,
    /// Of `model`, and of `missing`.
    locations: [Location; 2],
}

pub(super) fn read(root: &Path, section: &mut Section, has_server: bool) -> Option<Delivery> {
    let words = |source: String| shlex::split(&source).ok_or_else(|| Problem::new("a quote here is never closed"));
    let (client_args, server_args) = (section.each("client_args", words), section.each("server_args", words));
    if !has_server && !server_args.is_empty() {
        section.report("server_args", Problem::new("there is no [server] to give them to"));
    }
    let env = section.entries("env", |name, value: String| Ok(vec![name.to_owned(), value]));
    let file = section.optional_table("file", |file| {
        let place = file.require("path").parsed("path", place);
        let read = |template: PathBuf| read_text(root, &template).map_err(|mut trouble| trouble.0.remove(0));
        let contents = file.require("template").parsed("template", read)?;
        place.map(|(path, is_in_home)| WrittenFile { path, is_in_home, contents })
    });
    let missing =
        section.entries("missing", |version, options| Ok((version.to_owned(), options))).into_iter().collect();
    let (model, locations) =
        (section.require("model").get("model")?, ["model", "missing"].map(|key| section.location(key)));
    Some(Delivery { model, client_args, server_args, env, file: file.flatten(), missing, locations })
}

fn place(written: String) -> Result<(String, bool), Problem> {
    let path = written.strip_prefix("~/").unwrap_or(&written);
    let is_plain = is_plain_relative(Path::new(path)) && path.split('/').all(|part| !["", "."].contains(&part));
    if !is_plain {
        return Err(Problem::new("this must be a file in the data directory, or below `~/`"));
    }
    Ok((path.to_owned(), path.len() < written.len()))
}

/// `{name}`, but not the shell's `${name}`.
static BRACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{[^{}]*\}|\{([^{}]+)\}").expect("a valid regex"));

fn mentions(text: &str) -> impl Iterator<Item = &str> {
    BRACES.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

fn is_for_each(name: &str) -> bool {
    name == "option" || name == "value"
}

/// `texts` filled in: once, or once for each option if they hold `{option}` or `{value}`, or not at all if they name
/// one of `options` that has no value.
fn filled(texts: &[impl AsRef<str>], options: &[&str], configuration: &Configuration) -> Vec<Vec<String>> {
    let names = || texts.iter().flat_map(|text| mentions(text.as_ref()));
    if names().any(|name| options.contains(&name) && configuration.get(name).is_none()) {
        return Vec::new();
    }
    let fill = |each: Option<&(String, String)>| {
        let value = |found: &Captures| match (found.get(1).map(|name| name.as_str()), each) {
            (Some("option"), Some((option, _))) => option.clone(),
            (Some("value"), Some((_, value))) => value.clone(),
            (name, _) => name.and_then(|name| configuration.get(name)).unwrap_or(&found[0]).to_owned(),
        };
        texts.iter().map(|text| BRACES.replace_all(text.as_ref(), &value).into_owned()).collect()
    };
    if names().any(is_for_each) { configuration.0.iter().map(Some).map(fill).collect() } else { vec![fill(None)] }
}

impl Delivery {
    /// Fails if one of the model's `options` would never reach the subject: its values would all look the same.
    pub fn check(&self, options: &[&str], versions: &[Version]) -> Result<()> {
        let words = self.client_args.iter().chain(&self.server_args).chain(&self.env).flatten();
        let texts = words.chain(self.file.as_ref().map(|file| &file.contents));
        let named: Vec<_> = texts.flat_map(|text| mentions(text)).collect();
        let unused =
            options.iter().filter(|option| !named.contains(option) && !named.contains(&"value")).map(|option| {
                Problem::new(format!("the option `{option}` never reaches the subject"))
                    .hint(format!("write `{{{option}}}` in `client_args`, `server_args`, `env` or the file's template"))
            });
        let reserved = options.iter().filter(|option| is_for_each(option));
        let reserved = reserved.map(|option| Problem::new(format!("an option cannot be named `{option}`")));
        let unknown = self.missing.values().flatten().filter(|option| !options.contains(&option.as_str()));
        let unknown = unknown.map(|option| Problem::unknown("option", option, options.iter().copied()));
        let listed = || versions.iter().map(|version| version.name.as_str());
        let unlisted = self.missing.keys().filter(|name| listed().all(|listed| listed != *name));
        let of_missing = unknown.chain(unlisted.map(|it| Problem::unknown("version", it, listed())));
        let of_model = unused.chain(reserved).map(|problem| problem.at(self.locations[0].clone()));
        Trouble::unless_empty(of_model.chain(of_missing.map(|problem| problem.at(self.locations[1].clone()))).collect())
    }

    /// How to run `version` in `configuration`, less the options that it does not have. Values stay text.
    pub fn recipe(&self, version: &Version, options: &[&str], configuration: &Configuration) -> Recipe {
        let mut own = configuration.clone();
        own.0.retain(|(option, _)| self.missing.get(&version.name).is_none_or(|missing| !missing.contains(option)));
        let all = |runs: &[Vec<String>]| runs.iter().flat_map(|texts| filled(texts, options, &own)).collect::<Vec<_>>();
        let mut recipe = version.recipe.clone();
        recipe.client.command.append(all(&self.client_args).concat());
        for variable in all(&self.env) {
            recipe.server.iter_mut().for_each(|server| drop(server.env.remove(&variable[0])));
            recipe.env.insert(variable[0].clone(), Template::literal(&variable[1]));
        }
        recipe.server.iter_mut().for_each(|server| server.command.append(all(&self.server_args).concat()));
        recipe.file = self.file.as_ref().map(|file| {
            let lines = file.contents.lines().flat_map(|line| filled(&[line], options, &own).concat());
            WrittenFile { contents: lines.map(|line| line + "\n").collect(), ..file.clone() }
        });
        recipe
    }
}
