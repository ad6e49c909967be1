//! A study of configurations: the default, a random sample, a covering array, and six prioritized orders.
//!
//! A fault is a group. Each pair is one stored run, in every configuration that any of the techniques asks for.

mod metrics;
mod plots;
mod tables;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::metrics::Matrix;
use super::{Design, Progress, Results};
use crate::model::{Configuration, Outcome, Problem, Result};
use crate::run::{Configurable, Engine, Event, Request, Run};
use crate::spec::covering::{Weights, regenerate, reorder};
use crate::spec::model::{Cell, Row};
use crate::store::{RunId, TestResult};
use crate::triage::{SampleKind, groups};

/// A sample with no order of its own is judged in this many random ones.
const SHUFFLES: usize = 50;
const BUDGETS: [usize; 3] = [5, 10, 15];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub pairs: Vec<PairFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairFigures {
    pub old: String,
    pub new: String,
    pub run: RunId,
    pub faults: usize,
    /// Tests that could not be compared, over all configurations.
    pub errors: usize,
    /// The default, the covering array and the random sample.
    pub samples: [SampleFigures; 3],
    /// The p-values of the rank-sum test between the covering array and the random sample.
    pub p_fc: Option<f64>,
    pub p_ncf: Option<f64>,
    pub budgets: Vec<usize>,
    pub orders: Vec<OrderFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleFigures {
    pub sample: String,
    pub configurations: usize,
    pub faults_found: usize,
    /// One for each configuration. There is no `bc` without an instrumented build.
    pub bc: Vec<f64>,
    pub fc: Vec<f64>,
    /// One for every two configurations.
    pub caf: Vec<f64>,
    pub cat: Vec<f64>,
    /// One for each random order.
    pub ncf: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderFigures {
    pub technique: String,
    /// One for each budget.
    pub napfd: Vec<f64>,
}

struct Study<'a> {
    engine: &'a Arc<Engine>,
    configurable: Configurable,
    request: &'a Request,
    seed: u64,
    rows: Vec<Row>,
    samples: [(&'static str, Vec<Configuration>); 3],
    /// What each configuration of the array found in the pair before.
    earlier: Option<Vec<(Vec<Cell>, BTreeSet<usize>)>>,
}

/// Saves the results after each pair. A study that was stopped starts again, with the cache's help.
pub(super) async fn conduct(engine: &Arc<Engine>, design: &Design, progress: impl Fn(Progress)) -> Result<Results> {
    let (request, seed) = (&Request::new(&engine.workspace, &design.suites[0], &design.versions)?, design.seeds[0]);
    let configurable = Configurable::load(&engine.workspace)?;
    let (rows, random) =
        (SampleKind::Covering(2).rows(&configurable.model, seed)?, SampleKind::Random.rows(&configurable.model, seed)?);
    let samples = [
        ("default", vec![Configuration::default()]),
        ("array", configurable.configurations(&rows)),
        ("random", configurable.configurations(&random)),
    ];
    let mut study = Study { engine, configurable, request, seed, rows, samples, earlier: None };
    let (mut results, total) =
        (Results { study: design.name.clone(), ..Results::default() }, design.versions.len() - 1);
    for (done, pair) in design.versions.windows(2).enumerate() {
        progress(Progress::Measuring { done, total, doing: pair.join(" → ") });
        let figures = study.pair(done).await?;
        results.configurations.get_or_insert_default().pairs.push(figures);
        results.is_complete = done + 1 == total;
        results.save(&engine.workspace)?;
        progress(Progress::Saved(results.clone()));
    }
    Ok(results)
}

impl Study<'_> {
    async fn pair(&mut self, pair: usize) -> Result<PairFigures> {
        let blocks = self.blocks(pair).await?;
        let orders = self.orders(&blocks)?;
        let all = self.samples.iter().map(|it| &it.1).chain(orders.iter().map(|it| &it.1)).flatten().cloned().collect();
        let (run, results) = self.run(pair, all).await?;
        let (groups, tests) = (groups(&results), self.request.tests.len());
        let mut matrices = HashMap::<&str, Matrix>::new();
        for (fault, group) in groups.iter().enumerate() {
            for result in group.members.iter().map(|member| &results[member.result]) {
                // A finding is the same for every test.
                let showing = (0..tests).filter(|test| result.is_finding() || *test == result.position % tests);
                let matrix = matrices.entry(result.configuration_id().unwrap_or_default()).or_default();
                matrix.extend(showing.map(|test| (fault, test)));
            }
        }
        let matrix =
            |configuration: &Configuration| matrices.get(configuration.id().as_str()).cloned().unwrap_or_default();
        let found = |all: &[Configuration]| all.iter().map(|it| metrics::found(&matrix(it))).collect_vec();
        let faults = groups.len();

        let samples = self.samples.each_ref().map(|(sample, configurations)| {
            let (matrices, found) = (configurations.iter().map(matrix).collect_vec(), found(configurations));
            // Shares of no faults mean nothing, and nor does the number of configurations that it takes to find none.
            let matrices = if faults > 0 { matrices } else { Vec::new() };
            let faults_found = found.iter().flatten().unique().count();
            let orders = if faults_found > 0 { self.shuffles(&found) } else { Vec::new() };
            let couples = || matrices.iter().tuple_combinations();
            let covered = configurations.iter().filter_map(|it| blocks.get(it));
            SampleFigures {
                sample: (*sample).to_owned(),
                configurations: configurations.len(),
                faults_found,
                bc: covered.map(|(blocks, count)| metrics::percentage(blocks.len(), *count)).collect(),
                fc: matrices.iter().map(|matrix| metrics::coverage(matrix, faults)).collect(),
                caf: couples().map(|(one, other)| metrics::across_faults(one, other, faults)).collect(),
                cat: couples().map(|(one, other)| metrics::across_tests(one, other, tests)).collect(),
                ncf: orders.iter().map(|order| metrics::needed(order) as f64).collect(),
            }
        });
        let budgets =
            BUDGETS.into_iter().filter(|budget| *budget < self.rows.len()).chain([self.rows.len()]).collect_vec();
        let judged = |technique: &str, orders: &[Vec<&BTreeSet<usize>>]| {
            let total = |budget| orders.iter().map(|order| metrics::napfd(order, faults, budget)).sum::<f64>();
            let napfd = budgets.iter().map(|budget| total(*budget) / orders.len() as f64).collect();
            OrderFigures { technique: technique.to_owned(), napfd }
        };
        let unordered = self.samples.iter().map(|(name, all)| judged(name, &self.shuffles(&found(all))));
        let ordered = orders.iter().map(|(name, all)| judged(name, &[found(all).iter().collect()]));
        let orders = unordered.chain(ordered).collect();

        let array = &self.samples[1].1;
        self.earlier = Some(array.iter().map(|it| self.configurable.cells(it)).zip(found(array)).collect());
        let [old, new] = [pair, pair + 1].map(|version| self.request.subjects[version].name().to_owned());
        let errors = results.iter().filter(|result| result.outcome == Outcome::Error).count();
        let [_, array, random] = &samples;
        let (p_fc, p_ncf) = (metrics::rank_sum(&array.fc, &random.fc), metrics::rank_sum(&array.ncf, &random.ncf));
        Ok(PairFigures { old, new, run, faults, errors, samples, p_fc, p_ncf, budgets, orders })
    }

    /// What each configuration of the samples covers on the old version, if that has an instrumented build.
    async fn blocks(&self, pair: usize) -> Result<HashMap<Configuration, (BTreeSet<usize>, usize)>> {
        let (old, mut blocks) = (&self.request.subjects[pair], HashMap::new());
        if old.located.instrumented(&self.engine.workspace).is_ok() {
            for configuration in self.samples.iter().flat_map(|(_, all)| all) {
                let covered =
                    self.engine.blocks_in(&self.configurable, (old, configuration), &self.request.tests).await?;
                blocks.insert(configuration.clone(), covered);
            }
        }
        Ok(blocks)
    }

    /// Those of the six orders whose weights can be had before the pair is run.
    fn orders(
        &self,
        blocks: &HashMap<Configuration, (BTreeSet<usize>, usize)>,
    ) -> Result<Vec<(String, Vec<Configuration>)>> {
        let model = &self.configurable.model;
        let covered = self.samples[1].1.iter().map(|it| Some((self.configurable.cells(it), blocks.get(it)?.0.clone())));
        let weightings = [
            ("coverage", covered.collect::<Option<Vec<_>>>().map(|it| Weights::of_findings(model, &it))),
            ("faults", self.earlier.as_ref().map(|it| Weights::of_findings(model, it))),
            ("spec", Some(Weights::of_spec(model))),
        ];
        let mut orders = Vec::new();
        for (name, weights) in weightings.iter().filter_map(|(name, weights)| Some((name, weights.as_ref()?))) {
            orders.push((format!("reorder-{name}"), reorder(self.rows.clone(), weights, self.seed)));
            orders.push((format!("regenerate-{name}"), regenerate(model, weights, self.seed)?));
        }
        Ok(orders.into_iter().map(|(name, rows)| (name, self.configurable.configurations(&rows))).collect())
    }

    async fn run(&self, pair: usize, configurations: Vec<Configuration>) -> Result<(RunId, Vec<TestResult>)> {
        let Engine { workspace, store, options, .. } = &**self.engine;
        let versions = self.request.subjects[pair..][..2].iter().map(|subject| subject.name().to_owned()).collect_vec();
        let request = Request::of_tests(workspace, &self.request.suite, Ok(self.request.tests.clone()), &versions)?;
        let request = request.in_configurations(&self.configurable, configurations)?;
        let mut run = Run::start(Arc::clone(workspace), Arc::clone(store), request, options.clone());
        let mut id = None;
        while let Some(event) = run.events.recv().await {
            match event {
                Event::Planned { run, .. } => id = Some(run.id),
                Event::Unusable { trouble, .. } | Event::Ended(Err(trouble)) => return Err(trouble),
                _ => {}
            }
        }
        let id = id.ok_or_else(|| Problem::new("the run ended unexpectedly"))?;
        Ok((id, store.stored_results(id)?))
    }

    fn shuffles<'f>(&self, found: &'f [BTreeSet<usize>]) -> Vec<Vec<&'f BTreeSet<usize>>> {
        let (mut rng, mut order) = (fastrand::Rng::with_seed(self.seed), found.iter().collect_vec());
        let shuffled = |_| {
            rng.shuffle(&mut order);
            order.clone()
        };
        (0..SHUFFLES).map(shuffled).collect()
    }
}
