//! Deciding, once the versions are built, which tests of a run to skip and in which order to run the rest.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{Covered, Covering, DifferingFiles, Engine, Event};
use crate::coverage::{
    Candidate, Choice, Decisions, Impact, Level, Map, Order, Ordering, OtherChange, PairSelection, Selector,
    is_always_run, minimize,
};
use crate::inputs::is_compiled;
use crate::model::{Context, Coverage, Hash, Manifest, Pair, Problem, Result, Test, Trouble};
use crate::subject::{Located, Subject};
use crate::workspace::Workspace;

const RUN_DIFFERENTLY: &str = "the versions are run with different commands or environments";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strategy {
    /// Skip the tests that the change cannot reach.
    pub select: bool,
    pub ordering: Ordering,
    /// By the name of a test or a grain, the faults of a matrix that it exposes.
    pub faults: HashMap<String, FixedBitSet>,
}

impl Strategy {
    /// Whether the coverage of `old` is needed.
    fn needs_coverage(&self, old: &Located) -> bool {
        (self.select && old.has_coverage()) || self.ordering.order.needs_coverage()
    }

    /// Whether the functions that change after `old` must be known.
    fn needs_changes(&self, old: &Located) -> bool {
        (self.select && old.has_coverage()) || self.ordering.order == Order::Changed
    }

    /// Reports what the versions lack for it, before anything is built.
    pub fn check(&self, workspace: &Workspace, subjects: &[Arc<Subject>]) -> Result<()> {
        if (self.select || self.ordering.order == Order::Changed) && subjects.len() < 2 {
            let problem = Problem::new("with one version, nothing has changed");
            return Err(problem.hint("name two: `--versions OLD,NEW`").into());
        }
        let mut troubles = Vec::new();
        for (index, old) in subjects.iter().enumerate().take(subjects.len().max(2) - 1) {
            if self.needs_coverage(&old.located) {
                troubles.extend(old.located.instrumented(workspace).err());
            }
            if self.needs_changes(&old.located) {
                troubles.extend(subjects[index..].iter().take(2).filter_map(|it| it.located.source_folder().err()));
            }
        }
        Trouble::unless_empty(troubles.into_iter().flat_map(|trouble| trouble.0).dedup().collect())
    }

    /// What the matrix says of the test or, failing that, of its grains.
    fn faults_of(&self, test: &Test) -> FixedBitSet {
        let of_grains =
            || test.steps.iter().filter_map(|step| self.faults.get(&step.grain.name)).flat_map(|it| it.ones());
        self.faults.get(&test.name).cloned().unwrap_or_else(|| of_grains().collect())
    }
}

impl DifferingFiles {
    /// Coverage, if there is any, spares the tests that run a program which differs but none of its changes.
    pub fn select(&self, covered: Option<&Covered>, impact: Impact, tests: &[Test]) -> PairSelection {
        let nothing = Coverage::default();
        let choices = tests.iter().enumerate().map(|(position, test)| Choice {
            test,
            files: &self.tests[position],
            coverage: covered.and_then(|covered| covered.of(position)).unwrap_or(&nothing),
            is_new: covered.is_some_and(|covered| covered.is_new[position]),
        });
        Selector::new(impact, covered.map_or(&nothing, |covered| &covered.start), self.start.clone()).select(choices)
    }
}

impl Covered {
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
    /// By pair and test, the manifest of the old session from which the selection was made.
    pub learned: Vec<Vec<Option<Manifest>>>,
}

/// The coverage of an old version, and the functions that differ in the next.
struct Reach {
    covered: Covered,
    impact: Impact,
}

/// The selection for one pair, with the manifests that it was made from.
struct Selected {
    selection: PairSelection,
    manifests: Vec<Option<Manifest>>,
}

impl Selected {
    fn everything(tests: &[Test], why: &str) -> Self {
        Self { selection: PairSelection::everything(tests.len(), why.to_owned()), manifests: Vec::new() }
    }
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
        let mut selection = Vec::new();
        let mut learned = Vec::new();
        let mut first = None;
        for pair in 0..if strategy.select { subjects.len() - 1 } else { 1 } {
            let is_ready = readiness.iter().skip(pair).take(2).all(Result::is_ok);
            let reach =
                if is_ready { self.learn(strategy, tests, (pair, &subjects[pair..]), &tell).await } else { Ok(None) };
            if strategy.select {
                let progress = |done, total| tell(Event::Learning { version: pair, done, total });
                let versions = Pair { old: &subjects[pair], new: &subjects[pair + 1] };
                let selected = if is_ready {
                    self.select(versions, &reach, tests, progress).await?
                } else {
                    Selected::everything(tests, "a version cannot be run")
                };
                selection.push(selected.selection);
                learned.push(selected.manifests);
            }
            match reach {
                Ok(reach) => first = first.or(reach),
                Err(trouble) if !strategy.select && strategy.ordering.order.needs_coverage() => return Err(trouble),
                Err(_) => {}
            }
        }
        let changed = first.as_ref().map(|reach| reach.impact.bits());
        let covered = first.map(|reach| reach.covered);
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
        Ok(Schedule { order, selection: strategy.select.then(|| Arc::new(selection)), learned })
    }

    async fn select(
        self: &Arc<Self>,
        subjects: Pair<&Arc<Subject>>,
        reach: &Result<Option<Reach>>,
        tests: &[Test],
        progress: impl Fn(usize, usize),
    ) -> Result<Selected> {
        let old = &subjects.old.located;
        if Hash::of_value(&old.version.recipe) != Hash::of_value(&subjects.new.located.version.recipe) {
            return Ok(Selected::everything(tests, RUN_DIFFERENTLY));
        }
        let reach = match reach {
            Ok(reach) => reach.as_ref().filter(|_| old.has_coverage()),
            Err(trouble) if old.has_coverage() => {
                return Ok(Selected::everything(tests, &format!("there is no coverage: {trouble}")));
            }
            Err(_) => None,
        };
        let files = self.differing_files(subjects, reach.is_some(), tests, progress).await?;
        let impact = reach.map(|reach| reach.impact.clone()).unwrap_or_default();
        let selection = files.select(reach.map(|reach| &reach.covered), impact, tests);
        Ok(Selected { selection, manifests: files.manifests })
    }

    /// What `--select` decides for a pair, which it makes ready. `covered` is of the old version.
    pub async fn selection(
        self: &Arc<Self>,
        subjects: &[Arc<Subject>; 2],
        covered: Covered,
        tests: &[Test],
    ) -> Result<PairSelection> {
        self.make_ready(subjects, |_, _| {}).await.into_iter().collect::<Result<()>>()?;
        let impact = self.impact(subjects.each_ref().map(|subject| &subject.located), &covered.map).await?;
        let reach = Ok(Some(Reach { covered, impact }));
        Ok(self.select(subjects.each_ref().into(), &reach, tests, |_, _| {}).await?.selection)
    }

    /// As much as `strategy` has use for about the first of `subjects`, and about its change to the next.
    async fn learn(
        self: &Arc<Self>,
        strategy: &Strategy,
        tests: &[Test],
        (version, subjects): (usize, &[Arc<Subject>]),
        tell: impl Fn(Event) + Sync,
    ) -> Result<Option<Reach>> {
        let (old, is_auto) = (&subjects[0].located, strategy.ordering.order == Order::Auto);
        let progress = |step: Covering| match step {
            Covering::Building([]) => {}
            Covering::Building(output) => tell(Event::Building { version, output: output.to_vec() }),
            Covering::Tests { done, total } => tell(Event::Covering { version, done, total }),
        };
        let covered = if strategy.needs_coverage(old) {
            Some(self.cover(old, tests, progress).await?)
        } else if is_auto && subjects.len() > 1 && tests.len() > 1 {
            Covered::on_record(&self.workspace, &self.store, old, tests)
        } else {
            None
        };
        let Some(covered) = covered else { return Ok(None) };
        let impact = match subjects.get(1).filter(|_| strategy.needs_changes(old) || is_auto) {
            Some(new) => self.impact([old, &new.located], &covered.map).await?,
            None => Impact::default(),
        };
        Ok(Some(Reach { covered, impact }))
    }
}

fn impact(workspace: &Workspace, [old, new]: [&Located; 2], map: &Map) -> Result<Impact> {
    let (before, after) = (old.sources(workspace)?, new.sources(workspace)?);
    let looked_up = old.looked_up_by_build();
    let bears_on_build = |change: OtherChange| {
        let Some(looked_up) = &looked_up else { return !change.is_paper };
        let path = Path::new(change.path);
        // A program that is kept among the sources differs for no reason that coverage knows.
        looked_up.has(path)
            || (change.comes_or_goes && !change.is_paper && (looked_up.notices(path) || change.is_named_in_code))
            || is_compiled(&old.folder.join(path))
    };
    let mut impact = Impact::between(&before, &after, map, bears_on_build);
    for name in before.changed_code(&after) {
        if looked_up.as_ref().is_some_and(|looked_up| looked_up.is_read_by_others(Path::new(name))) {
            impact.unexplained.push(format!("{name} changed, and more than a compiler reads it in the build"));
        }
    }
    let differs = |of: &dyn Fn(&Located) -> Hash| of(old) != of(new);
    let why = if old.is_built_by_gristmill() != new.is_built_by_gristmill() {
        Some("Gristmill builds only one of the versions")
    } else if old.is_built_by_gristmill() && differs(&|it| Hash::of_value(&it.version.build_command)) {
        Some("the versions are built by different commands")
    } else if differs(&|it| Hash::of_value(&it.version.recipe)) {
        Some(RUN_DIFFERENTLY)
    } else if !old.is_built_by_gristmill() && before.has_same_code(&after) && old.programs()? != new.programs()? {
        Some("the programs differ, though their code does not")
    } else {
        None
    };
    impact.unexplained.splice(0..0, why.map(str::to_owned));
    Ok(impact)
}
