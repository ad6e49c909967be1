//! A version in a configuration is one more subject: the same build, with option values in its commands.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Engine, Request};
use crate::model::{Configuration, Hash, Problem, Result, Test, labelled, limits};
use crate::spec::model::{Cell, Kind, Model, Row, cells_of};
use crate::store::{Plan, RunId, RunVersion, Store};
use crate::subject::Subject;
use crate::workspace::{Delivery, Workspace, read_leniently};

/// A workspace's model, and the way from its rows to subjects.
#[derive(Clone)]
pub struct Configurable {
    pub model: Model,
    delivery: Delivery,
}

/// The versions of a run in one configuration.
#[derive(Clone)]
pub struct Configured {
    pub configuration: Configuration,
    pub subjects: Vec<Arc<Subject>>,
}

impl Configurable {
    pub fn load(workspace: &Workspace) -> Result<Self> {
        let delivery = workspace.config.configurations.clone().ok_or_else(|| {
            Problem::new("this workspace has no configurations")
                .hint("set `model` under [configurations] in gristmill.toml")
        })?;
        let model = Model::parse(&delivery.model, &read_leniently(&workspace.root, &delivery.model)?)?;
        let this = Self { model, delivery };
        this.delivery.check(&this.options(), &workspace.config.versions).map(|()| this)
    }

    fn options(&self) -> Vec<&str> {
        self.model.factors.iter().map(|factor| factor.name.as_str()).collect()
    }

    pub fn configurations(&self, rows: &[Row]) -> Vec<Configuration> {
        let configuration = |(row, names): (&Row, Vec<&str>)| {
            let given = cells_of(row).zip(names).filter(|(cell, _)| self.model.value(*cell).kind != Kind::Absent);
            Configuration(
                given.map(|((factor, _), name)| (self.model.factors[factor].name.clone(), name.to_owned())).collect(),
            )
        };
        rows.iter().zip(self.model.names(rows)).map(configuration).collect()
    }

    /// A configuration that sets only these.
    pub fn partial(&self, cells: &[Cell]) -> Configuration {
        let given = BTreeSet::from_iter(cells).into_iter().filter(|cell| self.model.value(**cell).kind != Kind::Absent);
        let setting =
            |cell: &Cell| (self.model.factors[cell.0].name.clone(), self.model.value(*cell).name().to_owned());
        Configuration(given.map(setting).collect())
    }

    /// Those of its values that the model has, for the model may have changed since.
    pub fn cells(&self, configuration: &Configuration) -> Vec<Cell> {
        let cell = |(option, value): &(String, String)| {
            let factor = self.model.factor(option).ok()?;
            Some((factor, self.model.factors[factor].level(value).ok()?))
        };
        configuration.0.iter().filter_map(cell).collect()
    }

    pub fn configure(&self, subjects: &[Arc<Subject>], configuration: Configuration) -> Configured {
        let options = self.options();
        let configured = |subject: &Arc<Subject>| {
            Arc::new(subject.with_recipe(self.delivery.recipe(&subject.located.version, &options, &configuration)))
        };
        Configured { subjects: subjects.iter().map(configured).collect(), configuration }
    }
}

impl Request {
    /// Runs every test in each of these, in this order. One that is there twice runs once.
    pub fn in_configurations(self, configurable: &Configurable, mut all: Vec<Configuration>) -> Result<Self> {
        let mut seen = BTreeSet::new();
        all.retain(|configuration| seen.insert(configuration.0.clone()));
        if all.len() > limits::CONFIGURATIONS {
            let cause = format!("this is {} configurations, and the limit is {}", all.len(), limits::CONFIGURATIONS);
            return Err(Problem::new(cause).hint("set a `--budget`").into());
        }
        if all.iter().map(Configuration::id).collect::<BTreeSet<_>>().len() < all.len() {
            return Err(Problem::new("two of these configurations have the same id")
                .hint("try another `--seed`")
                .into());
        }
        let configured = all.into_iter().map(|configuration| configurable.configure(&self.subjects, configuration));
        Ok(Self { configured: configured.collect(), ..self })
    }

    /// The versions for each pass through the tests, with the id of their configuration if they have one.
    pub(super) fn passes(&self) -> Vec<(Option<String>, &[Arc<Subject>])> {
        if self.configured.is_empty() {
            vec![(None, &self.subjects)]
        } else {
            self.configured.iter().map(|it| (Some(it.configuration.id()), it.subjects.as_slice())).collect()
        }
    }

    /// By position: every test in the first configuration, then in the second, and so on.
    pub(super) fn names(&self) -> Vec<String> {
        let of_pass =
            |(id, _): (Option<String>, _)| self.tests.iter().map(move |test| name_in(&test.name, id.as_deref()));
        self.passes().into_iter().flat_map(of_pass).collect()
    }

    /// Stores what a run of it sets out to do.
    pub(super) fn begin(&self, store: &Store, repeat: Option<usize>) -> Result<RunId> {
        let configurations: Vec<_> = self.configured.iter().map(|it| it.configuration.clone()).collect();
        let test_count = self.tests.len() * configurations.len().max(1);
        let plan = Plan {
            suite: self.suite.clone(),
            versions: self.records(),
            test_count,
            configurations,
            blames: Vec::new(),
            repeat,
            shards: self.shards.clone(),
        };
        store.begin_run(&plan, &self.names().iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// What a run records about its versions. A fingerprint covers how each configuration reaches the version.
    pub(super) fn records(&self) -> Vec<RunVersion> {
        let record = |(index, subject): (usize, &Arc<Subject>)| {
            let keys: Vec<_> =
                self.configured.iter().map(|configured| configured.subjects[index].record().fingerprint).collect();
            if keys.is_empty() {
                return subject.record();
            }
            RunVersion { fingerprint: Some(Hash::of_value(&keys).short()), ..subject.record() }
        };
        self.subjects.iter().enumerate().map(record).collect()
    }
}

pub(super) fn name_in(name: &str, id: Option<&str>) -> String {
    id.map_or_else(|| name.to_owned(), |id| labelled(name, id))
}

impl Engine {
    /// The blocks that `tests` execute on `version` in a configuration, and the number of blocks that it has.
    pub async fn blocks_in(
        self: &Arc<Self>,
        configurable: &Configurable,
        (version, configuration): (&Arc<Subject>, &Configuration),
        tests: &[Test],
    ) -> Result<(BTreeSet<usize>, usize)> {
        let configured = configurable.configure(std::slice::from_ref(version), configuration.clone());
        let covered = self.cover(&configured.subjects[0].located, tests, |_| {}).await?;
        Ok((covered.total().blocks.ones().collect(), covered.map.block_count))
    }
}
