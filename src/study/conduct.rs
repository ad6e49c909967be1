//! Carrying a study out: every suite, at every granularity, with every seed, on every pair.

use std::num::NonZeroUsize;
use std::sync::Arc;

use itertools::Itertools;

use super::measure::{Bench, Measurement, Pair};
use super::metrics::{judge, mean};
use super::{Design, Fault, OrderRow, Results, Setting, SubsetRow, Technique};
use crate::coverage::Ordering;
use crate::model::{Context, Result, Test};
use crate::run::{Covered, Engine, Strategy};
use crate::subject::{Located, Subject, locate, locate_all};
use crate::workspace::{Composition, Grouping, StepLine, Workspace};

#[derive(Clone, Debug)]
pub enum Progress {
    /// `done` of `total` measurements are made, and the one that `doing` names is next.
    Measuring { done: usize, total: usize, doing: String },
    /// The results so far, which are saved.
    Saved(Results),
}

/// One set of tests on every pair.
struct Round {
    seed: u64,
    tests: Vec<Test>,
    measurements: Vec<Measurement>,
    covered: Vec<Arc<Covered>>,
}

/// Dropping the future stops the study. What was measured is taken up by the next try, unless that `is_fresh`.
pub async fn conduct(
    engine: &Arc<Engine>,
    design: &Design,
    is_fresh: bool,
    progress: impl Fn(Progress),
) -> Result<Results> {
    if design.is_of_configurations {
        return super::configurations::conduct(engine, design, progress).await;
    }
    let pairs = pairs(&engine.workspace, design)?;
    let total = design.suites.len() * design.granularities.len() * design.seeds.len() * pairs.len();
    let (mut results, mut done) = (Results { study: design.name.clone(), ..Results::default() }, 0);
    let settings: Vec<_> = itertools::iproduct!(&design.suites, design.granularities.iter().copied()).collect();
    for (suite, granularity) in settings {
        let mut rounds: Vec<Round> = Vec::new();
        for &seed in &design.seeds {
            let tests = tests(&engine.workspace, suite, granularity, seed)?;
            let is_repeat = rounds.iter().any(|round| round.tests == tests);
            let mut round = Round { seed, tests, measurements: Vec::new(), covered: Vec::new() };
            for (index, pair) in pairs.iter().enumerate() {
                let size = granularity.map(|size| format!(" at granularity {size}")).unwrap_or_default();
                let doing = format!("{suite}{size}, {} → {}", pair.subjects[0].name(), pair.subjects[1].name());
                progress(Progress::Measuring { done, total, doing });
                let covered = match pairs[..index].iter().position(|it| Arc::ptr_eq(&it.subjects[0], &pair.subjects[0]))
                {
                    Some(earlier) => Arc::clone(&round.covered[earlier]),
                    None => {
                        let covered = engine.cover(&pair.subjects[0].located, &round.tests, |_| {}).await?;
                        // A study's tests are all taken to have been there on the old version.
                        Arc::new(Covered { is_new: vec![false; round.tests.len()], ..covered })
                    }
                };
                let bench = Bench { engine, design, pair, tests: &round.tests, covered: &covered };
                round.measurements.push(bench.measurement(is_fresh && !is_repeat).await?);
                round.covered.push(covered);
                done += 1;
            }
            rounds.push(round);
        }
        for title in pairs.iter().map(|pair| &pair.title).unique() {
            let granularity = granularity.map(NonZeroUsize::get);
            let setting = Setting { suite: suite.clone(), granularity, pair: title.clone() };
            let members: Vec<_> = (0..pairs.len()).filter(|index| pairs[*index].title == *title).collect();
            add_rows(&mut results, design, setting, &members, &rounds);
        }
        results.is_complete = done == total;
        results.save(&engine.workspace)?;
        progress(Progress::Saved(results.clone()));
    }
    Ok(results)
}

fn pairs(workspace: &Workspace, design: &Design) -> Result<Vec<Pair>> {
    let subject = |located: Located| Subject::new(workspace, located).map(Arc::new);
    let pair = |title, subjects, is_patch| Pair { title, subjects, is_patch, impact: Default::default() };
    let versions = locate_all(workspace, &design.versions)?.into_iter().map(subject).collect::<Result<Vec<_>>>()?;
    let real = |two: &[Arc<Subject>]| {
        pair(format!("{} → {}", two[0].name(), two[1].name()), [0, 1].map(|it| two[it].clone()), false)
    };
    let mut pairs: Vec<_> = versions.windows(2).map(real).collect();
    if let Some((base, files)) = &design.patches {
        let base = subject(locate(workspace, base)?)?;
        let title = format!("{} + patches", base.name());
        for file in files {
            let (name, patch) = (file.file_name().unwrap_or_default(), std::fs::read(file).cannot("read", file)?);
            let patched = subject(base.located.patched(workspace, &name.to_string_lossy(), patch.into())?)?;
            pairs.push(pair(title.clone(), [Arc::clone(&base), patched], true));
        }
    }
    let selecting = Strategy { select: true, ..Strategy::default() };
    pairs.iter().try_for_each(|pair| selecting.check(workspace, &pair.subjects)).map(|()| pairs)
}

/// The suite's tests, or its grains regrouped as `gristmill compose` does.
fn tests(workspace: &Workspace, suite: &str, granularity: Option<NonZeroUsize>, seed: u64) -> Result<Vec<Test>> {
    let Some(granularity) = granularity else { return workspace.tests(suite) };
    let grouping = if granularity.get() == 1 { Grouping::InOrder } else { Grouping::Random { seed } };
    let test = |(steps, number): (&Vec<StepLine>, usize)| match &steps[..] {
        [step] if step.user.is_none() && !step.is_together && granularity.get() == 1 => workspace.test(&step.grain),
        _ => workspace.test_of_steps(&format!("{suite}×{granularity}/{number}"), steps),
    };
    Composition::new(workspace, "study", suite, granularity, grouping)?.tests.iter().zip(1..).map(test).collect()
}

/// The rows of the pairs `members`, as means over them and over the seeds. Their faults are added up.
fn add_rows(results: &mut Results, design: &Design, setting: Setting, members: &[usize], rounds: &[Round]) {
    let all = || rounds.iter().flat_map(|round| members.iter().map(|index| &round.measurements[*index]));
    let average = |of: &dyn Fn(&Measurement) -> f64| mean(all().map(of)).unwrap_or(0.0);
    let total = |of: &dyn Fn(&Measurement) -> usize| all().map(of).sum::<usize>() as f64 / rounds.len() as f64;
    let faults = total(&|it| it.faults.iter().filter(|(_, exposing)| !exposing.is_clear()).count());
    let tests = rounds[0].tests.len();
    for (index, subset) in design.subsets().into_iter().enumerate() {
        let found = |it: &Measurement| it.faults.iter().filter(|(_, by)| !by.is_disjoint(&it.subsets[index].0)).count();
        results.subsets.push(SubsetRow {
            setting: setting.clone(),
            technique: Technique::Subset(subset).to_string(),
            tests,
            share: average(&|it| it.subsets[index].0.count_ones(..) as f64) / tests as f64,
            seconds: average(&|it| it.subsets[index].1.as_secs_f64()),
            seconds_for_all: average(&|it| it.subsets[0].1.as_secs_f64()),
            faults_found: total(&found),
            faults,
            edited_functions: average(&|it| it.edited_count as f64),
            errors: total(&|it| it.errors),
            unexplained: all().find_map(|it| it.unexplained.clone()),
        });
    }
    for technique in &design.techniques {
        let Technique::Order { order, by_cost } = *technique else { continue };
        let earliness = rounds.iter().flat_map(|round| {
            let ordering = Ordering { order, by_cost, level: design.level, seed: round.seed };
            members.iter().flat_map(move |index| judge(ordering, &round.measurements, *index, &round.covered[*index]))
        });
        results.orders.push(OrderRow {
            setting: setting.clone(),
            technique: technique.to_string(),
            apfd: mean(earliness),
        });
    }
    // Other groupings have no names that a run would know.
    if setting.granularity.is_none_or(|size| size == 1) {
        for (name, exposing) in members.iter().flat_map(|index| &rounds[0].measurements[*index].faults) {
            let tests = exposing.ones().map(|test| rounds[0].tests[test].name.clone()).collect();
            results.matrix.push(Fault { setting: setting.clone(), name: name.clone(), tests });
        }
    }
}
