//! Runs and their results.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::Store;
use super::encoding::{decode_stored, encode};
use super::writer::Write;
use crate::compare::{self, Comparison, Focus, Samples};
use crate::model::{
    Blame, Configuration, Context, Fingerprint, Hash, Manifest, Outcome, Problem, Result, Rules, Shards, Signature,
    text, unlabelled,
};

pub type RunId = i64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunVersion {
    pub name: String,
    /// The commit of a git version.
    pub commit: Option<String>,
    /// Changes when the version's folder, commit or commands are others.
    pub fingerprint: Option<String>,
}

/// What a run set out to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The suite, test or glob, as the tester named it.
    pub suite: String,
    pub versions: Vec<RunVersion>,
    /// A test counts once for each configuration.
    pub test_count: usize,
    /// In the order in which they run. Usually there are none.
    #[serde(default)]
    pub configurations: Vec<Configuration>,
    /// What has since been found about the options behind its groups, the latest first.
    #[serde(default)]
    pub blames: Vec<Blame>,
    /// The least number of sessions of each version for every test, if the tester gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<usize>,
    /// `None` for the whole suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shards: Option<Shards>,
}

impl Plan {
    /// `all`, or `all, shard 2 of 4`.
    pub fn title(&self) -> String {
        match &self.shards {
            Some(shards) => format!("{}, {shards}", self.suite),
            None => self.suite.clone(),
        }
    }

    /// The names of each pair. A single version has none, and its results stand under pair 0.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.versions.windows(2).map(|pair| (pair[0].name.as_str(), pair[1].name.as_str()))
    }

    /// The configuration that a result ran in, if any.
    pub fn configuration_of(&self, result: &TestResult) -> Option<&Configuration> {
        let tests = self.test_count.checked_div(self.configurations.len())?;
        self.configurations.get(result.position.checked_div(tests)?)
    }

    pub fn is_single(&self) -> bool {
        self.versions.len() == 1
    }

    /// How many results a finished run has, not counting findings.
    pub fn result_count(&self) -> usize {
        self.test_count * self.pairs().count().max(1)
    }

    /// `v1 → v2 → v3`.
    pub fn arrow(&self) -> String {
        self.versions.iter().map(|version| version.name.as_str()).collect::<Vec<_>>().join(" → ")
    }
}

#[derive(Clone, Debug)]
pub struct RunRecord {
    pub id: RunId,
    pub plan: Plan,
    pub started: Timestamp,
    /// `None` while it runs, and if it was stopped or killed.
    pub finished: Option<Timestamp>,
}

/// The observations behind a result. There is no new one in a run on a single version, and none at all if a
/// version could not be built.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleIds {
    pub focus: Focus,
    pub old: Vec<Hash>,
    pub new: Vec<Hash>,
    /// Whether, under the result's rules, the reruns showed just what the first of each side did.
    pub reruns_agree: bool,
    /// The changes that other tests of the run confirmed. `None` if that was not recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouched: Option<Vec<Fingerprint>>,
    /// `None` if they are not known, and for a finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<ResultInputs>,
    /// The one changed function that the test executes, where coverage shows that it is the only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_function: Option<String>,
}

/// What a result rests on. While that is as it was, the test need not run again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultInputs {
    /// Covers the test, and how each version is run.
    pub key: Hash,
    /// Of each version's start state and first session.
    pub manifests: Vec<Manifest>,
}

impl SampleIds {
    pub fn new(focus: Focus, old: Vec<Hash>, new: Vec<Hash>) -> Self {
        Self { focus, old, new, reruns_agree: false, vouched: None, inputs: None, changed_function: None }
    }

    /// The first of each side.
    pub fn firsts(&self) -> Self {
        let first = |ids: &[Hash]| ids.iter().take(1).copied().collect();
        Self::new(self.focus, first(&self.old), first(&self.new))
    }
}

/// One test on one pair, or a finding about the pair.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub pair: usize,
    /// The test's place in the suite, counting on through each configuration.
    pub position: usize,
    /// With the id of its configuration, if it has one.
    pub name: String,
    /// On a single version, `same` means that the session was complete.
    pub outcome: Outcome,
    /// One line of harmless text: the first difference, the cause of an error, or a note.
    pub summary: String,
    /// The ways in which it changed, if it differs.
    pub signatures: Vec<Signature>,
    /// The fingerprint of the rules that gave the outcome.
    pub rules: Hash,
    /// The revision of the comparer that gave it.
    #[serde(default)]
    pub comparer: u32,
    pub samples: SampleIds,
    /// How long one session took.
    pub elapsed: Duration,
}

impl TestResult {
    /// Whether it is about the banner or the start state, and not a test.
    pub fn is_finding(&self) -> bool {
        self.samples.focus != Focus::Test
    }

    /// Whether its sessions ran and never called the subject, as opposed to its being left out by a selection.
    pub fn is_idle(&self) -> bool {
        self.outcome == Outcome::Skipped && !self.samples.old.is_empty()
    }

    /// Puts it in place of the result of the same test on the same pair.
    pub fn replace_in(self, results: &mut [Self]) {
        if let Some(before) = results.iter_mut().find(|other| other.pair == self.pair && other.name == self.name) {
            *before = self;
        }
    }

    /// Whether a selection left it out.
    pub fn is_deselected(&self) -> bool {
        self.outcome == Outcome::Skipped && !self.is_idle()
    }

    pub fn manifests(&self) -> impl Iterator<Item = Manifest> {
        self.samples.inputs.iter().flat_map(|inputs| inputs.manifests.iter().copied())
    }

    pub fn test_name(&self) -> &str {
        unlabelled(&self.name).0
    }

    pub fn configuration_id(&self) -> Option<&str> {
        unlabelled(&self.name).1
    }

    /// Whether today's comparer gave the outcome, under the rules with this fingerprint.
    pub fn is_judged_by(&self, rules: Hash) -> bool {
        self.rules == rules && self.comparer == compare::REVISION
    }

    pub(super) fn insert(&self, database: &Connection, run: RunId) -> rusqlite::Result<()> {
        let row = params![
            run,
            self.pair as i64,
            self.name,
            self.position as i64,
            self.outcome.name(),
            self.summary,
            self.rules.0,
            encode(&self.samples),
            self.elapsed.as_micros() as i64,
            self.is_finding(),
            encode(&self.signatures),
            self.comparer,
        ];
        let statement = "INSERT OR REPLACE INTO results VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)";
        database.prepare_cached(statement)?.execute(row).map(drop)
    }

    pub(super) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let outcome = row.get_ref("outcome")?.as_str()?;
        let outcome = Outcome::ALL.into_iter().find(|known| known.name() == outcome);
        Ok(Self {
            pair: row.get::<_, u32>("pair")? as usize,
            position: row.get::<_, u32>("position")? as usize,
            name: row.get("name")?,
            outcome: outcome.ok_or_else(|| unreadable("unknown outcome"))?,
            summary: row.get("summary")?,
            signatures: decode_stored(row.get_ref("signatures")?.as_blob()?).map_err(unreadable)?,
            rules: Hash(row.get("rules")?),
            comparer: row.get("comparer")?,
            samples: decode_stored(row.get_ref("samples")?.as_blob()?).map_err(unreadable)?,
            elapsed: Duration::from_micros(row.get::<_, i64>("micros")?.unsigned_abs()),
        })
    }
}

fn unreadable(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Blob, error.into())
}

/// A past result of one test.
#[derive(Clone, Debug)]
pub struct Recent {
    pub run: RunRecord,
    pub result: TestResult,
}

impl Store {
    pub fn begin_run(&self, plan: &Plan, tests: &[&str]) -> Result<RunId> {
        let (plan, tests) = (serde_json::to_string(plan), serde_json::to_string(tests));
        let row = (
            Timestamp::now().as_millisecond(),
            plan.context("cannot encode a plan")?,
            tests.context("cannot encode a plan")?,
        );
        let statement = "INSERT INTO runs (started, plan, tests) VALUES (?1, ?2, ?3) RETURNING id";
        self.query(|database| database.query_one(statement, row, |row| row.get(0)))
    }

    pub fn replace_plan(&self, run: &RunRecord) -> Result<()> {
        let plan = serde_json::to_string(&run.plan).context("cannot encode a plan")?;
        self.query(|database| database.execute("UPDATE runs SET plan = ?2 WHERE id = ?1", (run.id, plan)).map(drop))
    }

    pub fn put_result(&self, run: RunId, result: TestResult) -> Result<()> {
        self.writer.push(Write::Result { run, result: Box::new(result) })
    }

    pub fn remove_results(&self, run: RunId, results: &[TestResult]) -> Result<()> {
        self.flush()?;
        self.query(|database| {
            let transaction = database.unchecked_transaction()?;
            for result in results {
                let statement = "DELETE FROM results WHERE run = ?1 AND pair = ?2 AND name = ?3";
                transaction.prepare_cached(statement)?.execute((run, result.pair as i64, &result.name))?;
            }
            transaction.commit()
        })
    }

    pub fn finish_run(&self, run: RunId) -> Result<()> {
        self.flush()?;
        let now = Timestamp::now().as_millisecond();
        self.query(|database| database.execute("UPDATE runs SET finished = ?2 WHERE id = ?1", (run, now)).map(drop))
    }

    /// The latest first.
    pub fn runs(&self) -> Result<Vec<RunRecord>> {
        let record = |row: &Row| {
            let time = |millisecond| Timestamp::from_millisecond(millisecond).map_err(unreadable);
            Ok(RunRecord {
                id: row.get(0)?,
                plan: serde_json::from_str(row.get_ref(1)?.as_str()?).map_err(unreadable)?,
                started: time(row.get(2)?)?,
                finished: row.get::<_, Option<i64>>(3)?.map(time).transpose()?,
            })
        };
        let query = "SELECT id, plan, started, finished FROM runs ORDER BY id DESC";
        self.query(|database| database.prepare_cached(query)?.query_map([], record)?.collect())
    }

    /// The run with this id, or the latest.
    pub fn run(&self, id: Option<RunId>) -> Result<RunRecord> {
        let run = self.runs()?.into_iter().find(|run| id.is_none_or(|id| id == run.id));
        run.ok_or_else(|| match id {
            Some(id) => Problem::new(format!("there is no run {id}")).hint("`gristmill runs` lists them").into(),
            None => {
                Problem::new("there is no run yet").hint("start one with `gristmill run all --versions OLD,NEW`").into()
            }
        })
    }

    /// The names of the tests that a run set out to do, in order.
    pub fn planned_tests(&self, run: RunId) -> Result<Vec<String>> {
        let names = |row: &Row| serde_json::from_str(row.get_ref(0)?.as_str()?).map_err(unreadable);
        self.query(|database| database.query_one("SELECT tests FROM runs WHERE id = ?1", [run], names))
    }

    /// Changes whenever the run, a name in it or any of its results does, and costs far less than reading those.
    pub fn run_stamp(&self, run: &RunRecord) -> Result<Hash> {
        let query = "SELECT count(*), max(rowid), (SELECT tests FROM runs WHERE id = ?1) FROM results WHERE run = ?1";
        let stamp = |row: &Row| {
            let count: i64 = row.get(0)?;
            let last_row: Option<i64> = row.get(1)?;
            let tests: Option<String> = row.get(2)?;
            let times = [Some(run.started), run.finished].map(|time| time.map(Timestamp::as_millisecond));
            Ok(Hash::of_value(&(run.id, &run.plan, times, count, last_row, tests)))
        };
        self.query(|database| database.query_one(query, [run.id], stamp))
    }

    /// A run's results as they were stored, by pair: findings first, then tests in the suite's order.
    pub fn stored_results(&self, run: RunId) -> Result<Vec<TestResult>> {
        let query = "SELECT * FROM results WHERE run = ?1 ORDER BY pair, is_finding DESC, position, name";
        self.query(|database| database.prepare_cached(query)?.query_map([run], TestResult::from_row)?.collect())
    }

    /// A run's results under `rules`. Those that other rules or another comparer gave are compared again, with no rerun, and kept.
    pub fn results(&self, run: RunId, rules: &Rules) -> Result<Vec<TestResult>> {
        let fingerprint = rules.fingerprint();
        let mut results = self.stored_results(run)?;
        for result in results.iter_mut().filter(|result| !result.is_judged_by(fingerprint)) {
            if self.reconsider(result, rules) {
                result.rules = fingerprint;
                result.comparer = compare::REVISION;
                // This only saves doing it again, so a store that cannot be written to can still be read.
                let _ = self.put_result(run, result.clone());
            }
        }
        Ok(results)
    }

    /// Gives `result` the outcome that it has under `rules`, without storing that. False if it cannot be read.
    pub fn reconsider(&self, result: &mut TestResult, rules: &Rules) -> bool {
        result.samples.reruns_agree = false;
        match self.comparison(result, rules) {
            Ok(None) => true,
            Ok(Some((samples, comparison))) => {
                result.signatures = comparison.signatures(&samples);
                (result.outcome, result.summary) = (comparison.outcome, comparison.summary());
                true
            }
            Err(trouble) => {
                (result.outcome, result.summary) = (Outcome::Error, text::one_line(&trouble.to_string()));
                false
            }
        }
    }

    /// The observations behind a result, if it has both sides.
    pub fn samples(&self, ids: &SampleIds) -> Result<Option<Samples>> {
        let load = |ids: &[Hash]| ids.iter().map(|id| self.observation(id).map(Arc::new)).collect::<Result<Vec<_>>>();
        let has_both = !ids.old.is_empty() && !ids.new.is_empty();
        has_both.then(|| Ok(Samples { focus: ids.focus, old: load(&ids.old)?, new: load(&ids.new)? })).transpose()
    }

    /// Everything that a result shows under `rules`, if it has both sides. Reruns that add nothing are left unread.
    pub fn comparison(&self, result: &TestResult, rules: &Rules) -> Result<Option<(Samples, Comparison)>> {
        let needs_all = !result.samples.reruns_agree || !result.is_judged_by(rules.fingerprint());
        let ids = if needs_all { &result.samples } else { &result.samples.firsts() };
        let Some(samples) = self.samples(ids)? else { return Ok(None) };
        let mut comparison = self.comparer(rules).compare(&samples)?;
        if needs_all {
            comparison.hold_to_evidence(&samples, result.samples.vouched.as_deref());
        }
        Ok(Some((samples, comparison)))
    }

    /// The last `count` results of the test `name`, the latest first.
    pub fn recent(&self, name: &str, count: usize) -> Result<Vec<Recent>> {
        let mut recent = Vec::new();
        for run in self.runs()? {
            for pair in (0..run.plan.pairs().count().max(1) as i64).rev() {
                let query = "SELECT * FROM results WHERE run = ?1 AND pair = ?2 AND name = ?3";
                let found: Vec<_> = self.query(|database| {
                    database.prepare_cached(query)?.query_map((run.id, pair, name), TestResult::from_row)?.collect()
                })?;
                recent.extend(found.into_iter().map(|result| Recent { run: run.clone(), result }));
            }
            if recent.len() >= count {
                break;
            }
        }
        recent.truncate(count);
        Ok(recent)
    }

    /// How long a session of each test or grain took, the last time that it ran among the last 20 runs.
    pub fn grain_times(&self) -> Result<HashMap<String, Duration>> {
        let query = "SELECT name, micros FROM results
                     WHERE run > (SELECT max(id) - 20 FROM runs) AND micros > 0 AND NOT is_finding ORDER BY run";
        let time = |row: &Row| Ok((row.get(0)?, Duration::from_micros(row.get::<_, i64>(1)?.unsigned_abs())));
        self.query(|database| database.prepare(query)?.query_map([], time)?.collect())
    }
}
