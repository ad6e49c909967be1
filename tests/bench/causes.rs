//! How well groups match the causes of real releases, on the labelled sets of `tests/causes`.
//!
//! A set names two releases, which are looked for as `GRISTMILL_VERSIONS/PACKAGE/VERSION`. Each of its causes has
//! grains that differ for that cause alone. A cause is *right* if its grains make one group that holds nothing else,
//! and *named* if that group's title also holds one of its words.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use gristmill::model::Fingerprint;
use serde::Deserialize;

use crate::project::Project;

#[derive(Deserialize)]
struct Set {
    package: String,
    old: String,
    new: String,
    settings: String,
    cause: BTreeMap<String, Cause>,
}

#[derive(Deserialize)]
struct Cause {
    words: Vec<String>,
    grains: Vec<String>,
}

#[derive(Deserialize)]
struct Group {
    title: String,
    tests: BTreeSet<String>,
}

pub fn causes() {
    let versions = PathBuf::from(std::env::var_os("GRISTMILL_VERSIONS").expect("GRISTMILL_VERSIONS names a folder"));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/causes");
    let files: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    for file in files {
        let set: Set = toml::from_str(&fs::read_to_string(file).unwrap()).unwrap();
        score(&set, &versions.join(&set.package));
    }
}

/// It says nothing, so that only what the subject did can guide the grouping.
fn name_of(grain: &str) -> String {
    Fingerprint::of(&grain).to_string()
}

fn score(set: &Set, releases: &Path) {
    let groups = groups_of(set, releases);
    let mut right = 0;
    let mut named = 0;
    for (name, cause) in &set.cause {
        let tests: BTreeSet<_> = cause.grains.iter().map(|grain| format!("{}.gr", name_of(grain))).collect();
        let own: Vec<_> = groups.iter().filter(|group| !group.tests.is_disjoint(&tests)).collect();
        let is_right = matches!(own.as_slice(), [only] if only.tests == tests);
        let holds = |word: &String| own[0].title.to_lowercase().contains(&word.to_lowercase());
        let is_named = is_right && cause.words.iter().any(holds);
        right += usize::from(is_right);
        named += usize::from(is_named);
        if !is_named {
            println!("  {name}: {}", own.iter().map(|group| group.title.as_str()).collect::<Vec<_>>().join(" | "));
        }
    }
    println!("{} {} → {}: {} causes, {right} right, {named} named", set.package, set.old, set.new, set.cause.len());
}

fn groups_of(set: &Set, releases: &Path) -> Vec<Group> {
    let project = Project::empty();
    let version = |name: &str| format!("[[version]]\nname = '{name}'\npath = '{}'\n", releases.join(name).display());
    project.write("gristmill.toml", version(&set.old) + &version(&set.new) + &set.settings);
    for grain in set.cause.values().flat_map(|cause| &cause.grains) {
        project.grain(&name_of(grain), format!("{grain}\n"));
    }
    let (run, _) = project.json(&["run", "all"]);
    serde_json::from_value(run["pairs"][0]["groups"].clone()).unwrap()
}
