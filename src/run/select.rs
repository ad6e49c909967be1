//! Deciding, once the versions are built, which tests of a run to skip and in which order to run the rest.

use std::collections::HashMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{Covered, Covering, Engine, Event};
use crate::coverage::{
    Candidate, Choice, Decisions, Impact, Level, Map, Order, Ordering, PairSelection, Selector, is_always_run, minimize,
};
use crate::model::{Context, Hash, Problem, Result, Test, Trouble};
use crate::subject::{Located, Subject};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strategy {
    /// Skip the tests that the change cannot reach.
    pub select: bool,
    pub ordering: Ordering,
    /// By the name of a test or a grain, the faults of a matrix that it exposes.
    pub faults: HashMap<String, FixedBitSet>,
}

impl Strategy {
    fn needs_coverage(&self) -> bool {
        self.select || self.ordering.order.needs_coverage()
    }

    fn needs_changes(&self) -> bool {
        self.select || self.ordering.order == Order::Changed
    }

    /// Reports what the versions lack for it, before anything is built.
    pub fn check(&self, workspace: &Workspace, subjects: &[Arc<Subject>]) -> Result<()> {
        if self.needs_changes() && subjects.len() < 2 {
            let problem = Problem::new("with one version, nothing has changed");
            return Err(problem.hint("name two: `--versions OLD,NEW`").into());
        }
        let versions = || subjects.iter().map(|subject| &subject.located);
        let olds = versions().take(if self.needs_coverage() { subjects.len().max(2) - 1 } else { 0 });
        let twins = olds.filter_map(|version| version.instrumented(workspace).err());
        let sources = versions().filter(|_| self.needs_changes()).filter_map(|version| version.source_folder().err());
        Trouble::unless_empty(twins.chain(sources).flat_map(|trouble| trouble.0).collect())
    }

    /// What the matrix says of the test or, failing that, of its grains.
    fn faults_of(&self, test: &Test) -> FixedBitSet {
        let of_grains =
            || test.steps.iter().filter_map(|step| self.faults.get(&step.grain.name)).flat_map(|it| it.ones());
        self.faults.get(&test.name).cloned().unwrap_or_else(|| of_grains().collect())
    }
}

impl Covered {
    /// A test with no coverage counts as new.
    pub fn select(&self, impact: Impact, tests: &[Test]) -> PairSelection {
        let nothing = Default::default();
        let choices = tests.iter().enumerate().map(|(position, test)| Choice {
            test,
            coverage: self.of(position).unwrap_or(&nothing),
            is_new: self.is_new[position],
        });
        Selector::new(impact, &self.start).select(choices)
    }

    /// The positions of the fewest tests that cover what all do, and whether no fewer can. A test that lacks
    /// coverage or is tagged `always` stays.
    pub fn minimize(&self, tests: &[Test], level: Level) -> (Vec<usize>, bool) {
        let can_go =
            |index: &usize| self.of(*index).is_some_and(|it| it.lack.is_none()) && !is_always_run(&tests[*index]);
        let (optional, mut kept): (Vec<_>, Vec<_>) = (0..tests.len()).partition(can_go);
        let bits = |index: &usize| self.of(*index).map(|it| level.of(it));
        let given: FixedBitSet = kept.iter().filter_map(bits).flat_map(FixedBitSet::ones).collect();
        let sets: Vec<FixedBitSet> = optional.iter().filter_map(bits).map(|set| set ^ &(set & &given)).collect();
        let (chosen, is_smallest) = minimize(&Vec::from_iter(&sets));
        kept.extend(chosen.into_iter().map(|index| optional[index]));
        kept.sort_unstable();
        (kept, is_smallest)
    }
}

/// The positions of a run's tests in the order to run them, and which of them to skip.
pub(super) struct Schedule {
    pub order: Vec<usize>,
    pub selection: Option<Arc<Decisions>>,
}

impl Engine {
    /// What the change from `old` to `new`, which must be built, can reach. `map` is of `old`.
    pub async fn impact(&self, [old, new]: [&Located; 2], map: &Map) -> Result<Impact> {
        let (workspace, old, new, map) = (Arc::clone(&self.workspace), old.clone(), new.clone(), map.clone());
        tokio::task::spawn_blocking(move || impact(&workspace, [&old, &new], &map))
            .await
            .context("cannot compare the sources")?
    }

    pub(super) async fn schedule(
        self: &Arc<Self>,
        (strategy, tests): (&Strategy, &[Test]),
        (subjects, readiness): (&[Arc<Subject>], &[Result<()>]),
        tell: impl Fn(Event) + Sync,
    ) -> Result<Schedule> {
        let (mut selection, mut first) = (Vec::new(), None);
        for pair in 0..if strategy.select { subjects.len() - 1 } else { 1 } {
            let known = if readiness.iter().skip(pair).take(2).all(Result::is_ok) {
                self.learn(strategy, tests, (pair, &subjects[pair..]), &tell).await
            } else {
                Err(Problem::new("a version cannot be run").into())
            };
            match known {
                Ok(Some((covered, impact))) => {
                    let changed = impact.bits();
                    selection.extend(strategy.select.then(|| covered.select(impact, tests)));
                    first.get_or_insert((covered, changed));
                }
                Err(trouble) if strategy.select => {
                    selection.push(PairSelection::everything(tests.len(), format!("there is no coverage: {trouble}")));
                }
                Err(trouble) if strategy.needs_coverage() && readiness.iter().all(Result::is_ok) => {
                    return Err(trouble);
                }
                _ => {}
            }
        }
        let (covered, changed) = first.unzip();
        let recency = self.store.recent_differences()?;
        let times = if strategy.ordering.by_cost { self.store.grain_times()? } else { HashMap::new() };
        let candidates = tests.iter().enumerate().map(|(position, test)| {
            let recorded = covered.as_ref().and_then(|covered| covered.tests[position].as_ref());
            Candidate {
                coverage: recorded.map(|recorded| &recorded.coverage),
                faults: strategy.faults_of(test),
                recency: recency.get(&test.name).copied().unwrap_or(0.0),
                cost: recorded.map(|recorded| recorded.elapsed).or(times.get(&test.name).copied()),
            }
        });
        let order = strategy.ordering.apply(&candidates.collect::<Vec<_>>(), &changed.unwrap_or_default());
        Ok(Schedule { order, selection: strategy.select.then(|| Arc::new(selection)) })
    }

    /// As much as `strategy` has use for about the first of `subjects`, and about its change to the next.
    async fn learn(
        self: &Arc<Self>,
        strategy: &Strategy,
        tests: &[Test],
        (version, subjects): (usize, &[Arc<Subject>]),
        tell: impl Fn(Event) + Sync,
    ) -> Result<Option<(Covered, Impact)>> {
        let (old, is_auto) = (&subjects[0].located, strategy.ordering.order == Order::Auto);
        let progress = |step: Covering| match step {
            Covering::Building([]) => {}
            Covering::Building(output) => tell(Event::Building { version, output: output.to_vec() }),
            Covering::Tests { done, total } => tell(Event::Covering { version, done, total }),
        };
        let covered = if strategy.needs_coverage() {
            Some(self.cover(old, tests, progress).await?)
        } else if is_auto && subjects.len() > 1 && tests.len() > 1 {
            Covered::on_record(&self.workspace, &self.store, old, tests)
        } else {
            None
        };
        let Some(covered) = covered else { return Ok(None) };
        let impact = match subjects.get(1).filter(|_| strategy.needs_changes() || is_auto) {
            Some(new) => self.impact([old, &new.located], &covered.map).await?,
            None => Impact::default(),
        };
        Ok(Some((covered, impact)))
    }
}

fn impact(workspace: &Workspace, [old, new]: [&Located; 2], map: &Map) -> Result<Impact> {
    let (before, after) = (old.sources(workspace)?, new.sources(workspace)?);
    let mut impact = Impact::between(&before, &after, map);
    let differs = |of: &dyn Fn(&Located) -> Hash| of(old) != of(new);
    let why = if old.is_built_by_gristmill() != new.is_built_by_gristmill() {
        Some("Gristmill builds only one of the versions")
    } else if old.is_built_by_gristmill() && differs(&|it| Hash::of_value(&it.version.build_command)) {
        Some("the versions are built by different commands")
    } else if differs(&|it| Hash::of_value(&it.version.recipe)) {
        Some("the versions are run with different commands or environments")
    } else if !old.is_built_by_gristmill() && before.has_same_code(&after) && old.programs()? != new.programs()? {
        Some("the programs differ, though their code does not")
    } else {
        None
    };
    impact.unexplained.splice(0..0, why.map(str::to_owned));
    Ok(impact)
}
