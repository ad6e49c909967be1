//! A study as its file describes it. `docs/studies.md` has every key.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itertools::Itertools;

use crate::coverage::{Level, Order};
use crate::model::{Problem, Result, Trouble};
use crate::workspace::{Section, TomlReader, Workspace, read_text, save};

pub const FOLDER: &str = crate::workspace::STUDIES_FOLDER;
const BY_COST: &str = "/cost";
const TEMPLATE: &str = r#"description = "What selection gains at each granularity."
suites = ["all"]
granularities = [1, 4, 16, 64]
techniques = ["safe", "edited", "written", "random", "additional", "changed"]
seeds = [1]
repeats = 1
"#;
const MOST_REPEATS: usize = 100;

/// A way to run fewer tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, serde::Serialize)]
pub enum Subset {
    RetestAll,
    /// What `run --select` runs.
    Safe,
    /// The Empire paper's: the tests that executed a function whose own text changed, or that was deleted.
    Edited,
    Minimized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Technique {
    Subset(Subset),
    Order { order: Order, by_cost: bool },
}

impl Technique {
    fn all() -> impl Iterator<Item = Self> {
        let orders = |by_cost| Order::value_variants().iter().map(move |&order| Self::Order { order, by_cost });
        let subsets = Subset::value_variants().iter().copied().map(Self::Subset);
        subsets.chain(orders(false)).chain(orders(true))
    }

    fn named(name: String) -> Result<Self, Problem> {
        let names: Vec<_> = Self::all().map(|technique| technique.to_string()).collect();
        let found = Self::all().find(|technique| technique.to_string() == name);
        found.ok_or_else(|| Problem::unknown("technique", &name, names.iter().map(String::as_str)))
    }
}

impl Display for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, by_cost) = match self {
            Self::Subset(subset) => (subset.to_possible_value(), false),
            Self::Order { order, by_cost } => (order.to_possible_value(), *by_cost),
        };
        write!(f, "{}{}", value.as_ref().map_or("", |value| value.get_name()), if by_cost { BY_COST } else { "" })
    }
}

#[derive(Clone, Debug)]
pub struct Design {
    pub name: String,
    pub description: String,
    pub suites: Vec<String>,
    /// `None` leaves a suite's tests as they are.
    pub granularities: Vec<Option<NonZeroUsize>>,
    /// Each is compared with the one before.
    pub versions: Vec<String>,
    /// The version that they apply to, and the patches.
    pub patches: Option<(String, Vec<PathBuf>)>,
    pub techniques: Vec<Technique>,
    pub level: Level,
    pub seeds: Vec<u64>,
    pub repeats: usize,
    /// It compares samples and orders of configurations, and has one suite, one seed and no techniques.
    pub is_of_configurations: bool,
}

impl Design {
    /// The names of the workspace's studies.
    pub fn names(workspace: &Workspace) -> Vec<String> {
        let files = files_in(&workspace.root.join(FOLDER), &["toml"]);
        files.iter().filter_map(|file| Some(file.file_stem()?.to_str()?.to_owned())).collect()
    }

    pub fn file(name: &str) -> PathBuf {
        Path::new(FOLDER).join(format!("{name}.toml"))
    }

    /// The study that `name`, or the name of its file, stands for.
    pub fn known_name(workspace: &Workspace, name: &str) -> Result<String> {
        let name = name.strip_suffix(".toml").map_or(name, |path| path.rsplit('/').next().unwrap_or(path));
        let names = Self::names(workspace);
        match names.iter().find(|known| *known == name) {
            Some(name) => Ok(name.clone()),
            None if names.is_empty() => {
                let hint = format!("describe it in {}", Self::file(name).display());
                Err(Problem::new(format!("there is no study `{name}`")).hint(hint).into())
            }
            None => Err(Problem::unknown("study", name, names.iter().map(String::as_str)).into()),
        }
    }

    /// Writes a study to start from.
    pub fn create(workspace: &Workspace, name: &str) -> Result<()> {
        let file = Self::file(name);
        if workspace.root.join(&file).exists() {
            return Err(Problem::new(format!("there is already a study `{name}`")).into());
        }
        save(&workspace.root, &file, TEMPLATE)
    }

    pub fn load(workspace: &Workspace, name: &str) -> Result<Self> {
        let name = Self::known_name(workspace, name)?;
        let file = Self::file(&name);
        let text = read_text(&workspace.root, &file)?;
        let (design, problems) = TomlReader::read(&file, &text, |top| Self::read(workspace, name, top));
        Trouble::unless_empty(problems).map(|()| design)
    }

    fn read(workspace: &Workspace, name: String, top: &mut Section) -> Self {
        let first_problem =
            |trouble: Trouble| trouble.0.into_iter().next().unwrap_or(Problem::new("it cannot be used"));
        let suite = |name: String| workspace.test_names(&name).map(drop).map(|()| name).map_err(first_problem);
        let version = |name: String| crate::subject::locate(workspace, &name).map(|_| name);
        let (suites, mut versions) = (top.each("suites", suite), top.each("versions", version));
        let files = top.parsed("patches", |folder: PathBuf| {
            match files_in(&workspace.root.join(&folder), &["patch", "diff"]) {
                files if files.is_empty() => {
                    Err(Problem::new(format!("there is no .patch file in {}", folder.display())))
                }
                files => Ok(files),
            }
        });
        let listed = workspace.config.default_versions();
        let base = top.parsed("base", version).or_else(|| versions.last().or(listed.last()).cloned());
        if !top.has("patches") && !top.has("versions") {
            versions = workspace.config.versions.iter().map(|version| version.name.clone()).collect();
        }
        if !top.has("patches") && versions.len() < 2 {
            top.report("versions", Problem::new("a study needs two versions, or a folder of `patches`"));
        }
        if files.is_some() && base.is_none() {
            top.require("base");
        }
        for key in ["suites", "granularities", "techniques", "seeds"].into_iter().filter(|key| top.is_empty_list(key)) {
            top.report(key, Problem::new(format!("`{key}` is empty")).hint("leave it out for the default"));
        }
        let is_of_configurations = top.get("configurations").unwrap_or(false);
        let seeds = top.get("seeds").unwrap_or_else(|| vec![1]);
        if is_of_configurations {
            let others = ["granularities", "patches", "base", "techniques", "level", "repeats"];
            for key in others.into_iter().filter(|key| top.has(key)) {
                top.report(key, Problem::new(format!("a study of configurations has no `{key}`")).hint("remove it"));
            }
            for (key, _) in [("suites", suites.len()), ("seeds", seeds.len())].into_iter().filter(|it| it.1 > 1) {
                top.report(key, Problem::new(format!("a study of configurations takes just one of `{key}`")));
            }
        }
        let mut techniques = top.each("techniques", Technique::named);
        if techniques.is_empty() {
            let orders = [Order::Written, Order::Random, Order::Additional, Order::Changed];
            techniques.push(Technique::Subset(Subset::Safe));
            techniques.extend(orders.map(|order| Technique::Order { order, by_cost: false }));
        }
        // It is what the others are measured against.
        techniques.insert(0, Technique::Subset(Subset::RetestAll));
        let level = |name: String| {
            Level::from_str(&name, false).map_err(|_| Problem::unknown("level", &name, ["functions", "blocks"]))
        };
        let repeats = top.parsed("repeats", |repeats: usize| match repeats {
            1..=MOST_REPEATS => Ok(repeats),
            _ => Err(Problem::new(format!("`repeats` must be from 1 to {MOST_REPEATS}"))),
        });
        let granularities = top.get::<Vec<NonZeroUsize>>("granularities");
        Self {
            name,
            description: top.get("description").unwrap_or_default(),
            suites: if suites.is_empty() { vec!["all".to_owned()] } else { suites.into_iter().unique().collect() },
            granularities: granularities.map_or(vec![None], |sizes| sizes.into_iter().unique().map(Some).collect()),
            versions,
            patches: base.zip(files),
            techniques: techniques.into_iter().unique_by(Technique::to_string).collect(),
            level: top.parsed("level", level).unwrap_or_default(),
            seeds,
            repeats: repeats.unwrap_or(1),
            is_of_configurations,
        }
    }

    pub(super) fn subsets(&self) -> Vec<Subset> {
        let subset = |technique: &Technique| if let Technique::Subset(it) = technique { Some(*it) } else { None };
        self.techniques.iter().filter_map(subset).collect()
    }
}

fn files_in(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_wanted =
        |path: &PathBuf| path.is_file() && extensions.iter().any(|it| path.extension() == Some(it.as_ref()));
    let mut files: Vec<_> = paths.filter(is_wanted).collect();
    files.sort();
    files
}
