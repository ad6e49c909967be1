//! The fewest grains that show the same difference, and the grains that a crash kept from running.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::leads::{Example, Lead};
use super::reduce::reduce;
use super::target::{Care, Sought, attempt, stopping_grain};
use super::{OnProgress, Progress, Target};
use crate::compare::{Change, Part};
use crate::model::text::{counted, one_line};
use crate::model::{Problem, Result, Test};
use crate::run::{Engine, Selection};
use crate::store::{Plan, Store, TestResult};
use crate::subject::Subject;
use crate::workspace::{Edit, Kind, StepLine, Workspace};

/// Some of the steps of a test, as a new test that is not saved yet.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// What it is called unless the tester names it, without an extension.
    stem: String,
    comment: String,
    directives: BTreeSet<String>,
    pub steps: Vec<StepLine>,
}

impl Excerpt {
    fn new(workspace: &Workspace, folder: &str, test: &str, kept: &[usize], comment: String) -> Self {
        let (lines, stem) = (workspace.step_lines(test), Kind::Grain.stem(Kind::Test.stem(test)));
        let stem = format!("{folder}/{}", stem.strip_prefix(&format!("{folder}/")).unwrap_or(stem));
        let directives = workspace.inherited_directives().remove(test).unwrap_or_default();
        Self { stem, comment, directives, steps: kept.iter().filter_map(|index| lines.get(*index).cloned()).collect() }
    }

    /// Plans to save it, and gives its name. With no `name` it takes a free one, or that of an earlier copy of
    /// itself, in which case the edit is empty.
    pub fn edit(&self, workspace: &Workspace, name: Option<&str>) -> Result<(String, Edit)> {
        let head = [format!("# {}", one_line(&self.comment))].into_iter().chain(self.directives.iter().cloned());
        let text: String = head.chain(self.steps.iter().map(StepLine::to_string)).map(|line| line + "\n").collect();
        let held = |name: &str| workspace.source(Kind::Test, name).map(|(_, text)| text);
        let numbered = (2..).map(|number| format!("{}-{number}", self.stem));
        let mut names = [self.stem.clone()].into_iter().chain(numbered).map(|name| Kind::Test.full_name(&name));
        let name = name.map(|name| Kind::Test.full_name(name));
        let name = name.or_else(|| names.find(|name| held(name).is_none_or(|held| held == text))).unwrap_or_default();
        match held(&name) == Some(&text) {
            true => Ok((name.clone(), Edit::new(format!("{name} is saved already")))),
            false => Edit::create(workspace, Kind::Test, &name, &text).map(|edit| (name, edit)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The title of the change that was kept.
    pub change: String,
    /// Those of the test's other changes, which may be gone.
    pub others: Vec<String>,
    pub test: Excerpt,
    /// The granularity before.
    pub from: usize,
    pub candidates: usize,
}

/// Shrinks a test of the workspace on a pair, which it makes ready, and notes the answer for reports.
pub async fn shrink(
    engine: &Engine,
    pair: &[Arc<Subject>; 2],
    target: &Target,
    progress: OnProgress<'_>,
) -> Result<Shrunk> {
    let pair = target.ready_pair(engine, pair, progress).await?;
    let (test, subjects) = (&target.test, [&*pair[0], &*pair[1]]);
    progress(Progress::Confirming(test.name.clone()));
    let sought = Sought::find(engine, subjects, target).await?;
    // The grain that shows the change stays, and nothing after it can matter.
    let last = if let Part::Grain(index) = sought.part { Some(index) } else { None };
    let search = Search {
        engine,
        subjects,
        test,
        sought: &sought,
        last,
        progress,
        tried: 0.into(),
        fewest: test.granularity().into(),
    };
    for care in sought.care.and_more() {
        let mut kept =
            reduce((0..last.unwrap_or(test.granularity())).collect(), |kept| search.shows(kept, *care)).await?;
        kept.extend(last);
        progress(Progress::Confirming(counted(kept.len(), "grain")));
        let trial = attempt(engine, subjects, &search.test_of(&kept), Care::Confirm).await?;
        let Some(change) = sought.found_in(engine, &trial, Change::is_like)? else { continue };
        let example = Example::new(&trial.samples, [&trial.comparison.differences[change.section]]);
        Lead::note(&engine.workspace, subjects, target, &sought.change, |lead| lead.smallest = Some(example))?;
        let setting = target.configuration.as_ref().map(|it| format!(", with {it}")).unwrap_or_default();
        let [old, new] = subjects.map(Subject::name);
        let comment = format!("From {}{setting}. {old} → {new}: {}", test.name, change.title);
        return Ok(Shrunk {
            test: Excerpt::new(&engine.workspace, "shrunk", &test.name, &kept, comment),
            change: change.title,
            others: sought.others.clone(),
            from: test.granularity(),
            candidates: search.tried.load(Ordering::Relaxed),
        });
    }
    let cause =
        format!("`{}` differs only sometimes: its shrunk form did not show “{}” again", test.name, sought.change.title);
    Err(Problem::new(cause).into())
}

struct Search<'a> {
    engine: &'a Engine,
    subjects: [&'a Subject; 2],
    test: &'a Test,
    sought: &'a Sought,
    /// The step that ends every candidate.
    last: Option<usize>,
    progress: OnProgress<'a>,
    tried: AtomicUsize,
    fewest: AtomicUsize,
}

impl Search<'_> {
    fn test_of(&self, kept: &[usize]) -> Test {
        Test { name: self.test.name.clone(), steps: kept.iter().map(|index| self.test.steps[*index].clone()).collect() }
    }

    async fn shows(&self, mut kept: Vec<usize>, care: Care) -> Result<bool> {
        kept.extend(self.last);
        if kept.is_empty() {
            return Ok(false);
        }
        let trial = attempt(self.engine, self.subjects, &self.test_of(&kept), care).await?;
        let shows = self.sought.found_in(self.engine, &trial, Change::is_like)?.is_some();
        self.fewest.fetch_min(if shows { kept.len() } else { usize::MAX }, Ordering::Relaxed);
        let tried = self.tried.fetch_add(1, Ordering::Relaxed) + 1;
        (self.progress)(Progress::Shrinking { grains: self.fewest.load(Ordering::Relaxed), tried });
        Ok(shows)
    }
}

/// If a session of this result ended in mid-test: the test without the grain that ended it, so that the later grains
/// run, in the state that the earlier ones leave.
pub fn past_crash(workspace: &Workspace, store: &Store, result: &TestResult) -> Result<Option<Excerpt>> {
    let Some(samples) = store.samples(&result.samples)? else { return Ok(None) };
    let (grains, name) = (&samples.old[0].grains, result.test_name());
    let Some(crashed) = stopping_grain(&samples).filter(|index| index + 1 < grains.len()) else { return Ok(None) };
    if !workspace.test(name)?.steps.iter().map(|step| &step.grain.name).eq(grains.iter().map(|grain| &grain.name)) {
        return Err(Problem::new(format!("`{name}` has changed since it ran")).hint("run it again").into());
    }
    let kept: Vec<_> = (0..grains.len()).filter(|index| *index != crashed).collect();
    let comment = format!("{name} without grain {}, {}, which ended its session.", crashed + 1, grains[crashed].name);
    Ok(Some(Excerpt::new(workspace, "past-crash", name, &kept, comment)))
}

/// A run of `suite` as `result` was run: on its pair, and in its configuration.
pub fn run_like(plan: &Plan, result: &TestResult, suite: String) -> Selection {
    let versions = plan.versions.iter().skip(result.pair).take(2).map(|version| version.name.clone()).collect();
    let configurations = Vec::from_iter(plan.configuration_of(result).cloned());
    Selection { suite, versions, configurations, ..Selection::default() }
}
