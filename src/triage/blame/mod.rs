//! Whether a group depends on the configuration, and if so on which option values.

mod dependence;
mod search;
mod wording;

use std::sync::Arc;

pub use dependence::{Dependence, dependence};
use futures_util::future::try_join_all;
use parking_lot::Mutex;

use self::search::Condition;
use super::Group;
use super::target::make_ready;
use crate::model::{Blame, Cause, Configuration, Fingerprint, Outcome, Problem, Result, Test};
use crate::run::{Configurable, Engine, Request};
use crate::spec::model::{Kind, Row};
use crate::store::{Plan, RunRecord, TestResult};
use crate::subject::Subject;

/// A group with more causes than this is given those that were found first.
const MOST_CAUSES: usize = 4;

impl Group {
    /// What was found when the group was traced to its options, if it was.
    pub fn blame<'a>(&self, plan: &'a Plan, results: &[TestResult]) -> Option<&'a Blame> {
        let has = |pattern| self.members.iter().any(|member| member.patterns(results).contains(pattern));
        plan.blames.iter().find(|blame| blame.pair == self.pair && has(&blame.pattern))
    }
}

/// Finds, by running, the fewest option values that bring on a group, and keeps the answer in the run's plan.
pub async fn trace(engine: &Engine, run: &mut RunRecord, results: &[TestResult], group: &Group) -> Result<()> {
    let request = tokio::task::block_in_place(|| Request::resume(&engine.workspace, &engine.store, Some(run.id)))?;
    let pair = (&Configurable::load(&engine.workspace)?, &request.subjects[group.pair..][..2]);
    let blame = blame(engine, pair, (group, &run.plan, results)).await?;
    run.plan.blames.insert(0, blame);
    engine.store.replace_plan(run)
}

/// `subjects` are the group's pair, in no configuration.
async fn blame(
    engine: &Engine,
    (configurable, subjects): (&Configurable, &[Arc<Subject>]),
    (group, plan, results): (&Group, &Plan, &[TestResult]),
) -> Result<Blame> {
    let example = &results[group.members[0].result];
    if example.is_finding() {
        return Err(Problem::new(format!("{} is not a test, and cannot be traced", example.test_name())).into());
    }
    make_ready(engine, subjects, &|_| {}).await?;
    let patterns: Vec<_> = group.members.iter().flat_map(|member| member.patterns(results)).collect();
    let whole_row = |result: &TestResult| row_of(configurable, plan.configuration_of(result)?);
    let members = || group.members.iter().map(|member| &results[member.result]);
    let (mut conditions, mut causes) = (Vec::<Condition>::new(), Vec::new());
    let is_explained = |conditions: &[Condition], result: &TestResult| {
        whole_row(result).is_some_and(|row| conditions.iter().any(|condition| condition.holds(&row)))
    };
    while let Some(result) = members().find(|it| !is_explained(&conditions, it)).filter(|_| causes.len() < MOST_CAUSES)
    {
        let row = whole_row(result).ok_or_else(|| {
            Problem::new(format!("the configuration of {} is not a whole row of the model", result.name))
                .hint("run again with `--sample pairwise`")
        })?;
        let test = engine.workspace.test(result.test_name())?;
        let alike = results.iter().filter(|it| it.pair == group.pair && it.test_name() == test.name);
        let clean = alike.filter(|it| it.outcome != Outcome::Error && !members().any(|member| member.name == it.name));
        let clean: Vec<_> = clean.filter_map(whole_row).collect();
        let trials =
            Trials { engine, configurable, subjects, test: &test, patterns: &patterns, known: Mutex::default() };
        let Some(condition) = search::find(&configurable.model, row, &clean, &trials).await? else { break };
        let terms = wording::terms(&configurable.model, &condition);
        causes.push(Cause { terms, tried: trials.known.lock().len(), test: test.name.clone() });
        conditions.push(condition);
    }
    let is_complete = members().all(|result| is_explained(&conditions, result));
    Ok(Blame { pair: group.pair, pattern: patterns[0], causes, is_complete })
}

/// `None` if it leaves out an option, or no longer fits the model.
fn row_of(configurable: &Configurable, configuration: &Configuration) -> Option<Row> {
    let cells = configurable.cells(configuration);
    let absent = configurable.model.cells().filter(|cell| configurable.model.value(*cell).kind == Kind::Absent);
    let mut row = vec![None; configurable.model.factors.len()];
    absent.chain(cells).for_each(|(factor, level)| row[factor] = Some(level));
    row.into_iter().collect::<Option<Row>>().filter(|row| configurable.model.allows(row))
}

/// One test on one pair, in whatever configurations the search asks for.
struct Trials<'a> {
    engine: &'a Engine,
    configurable: &'a Configurable,
    subjects: &'a [Arc<Subject>],
    test: &'a Test,
    patterns: &'a [Fingerprint],
    known: Mutex<Vec<(Row, bool)>>,
}

impl Trials<'_> {
    async fn shows_in(&self, row: &Row) -> Result<bool> {
        if let Some((_, shows)) = self.known.lock().iter().find(|(known, _)| known == row) {
            return Ok(*shows);
        }
        let configuration = self.configurable.configurations(std::slice::from_ref(row)).remove(0);
        let subjects = self.configurable.configure(self.subjects, configuration).subjects;
        make_ready(self.engine, &subjects, &|_| {}).await?;
        let trial = self.engine.try_pair(&subjects[0], &subjects[1], self.test).await?;
        let changes = trial.comparison.changes(&trial.samples);
        let shows = trial.comparison.outcome == Outcome::Differs && changes.iter().any(|it| it.has_any(self.patterns));
        self.known.lock().push((row.clone(), shows));
        Ok(shows)
    }
}

impl search::Oracle for Trials<'_> {
    async fn shows(&self, rows: &[Row]) -> Result<Vec<bool>> {
        try_join_all(rows.iter().map(|row| self.shows_in(row))).await
    }
}
