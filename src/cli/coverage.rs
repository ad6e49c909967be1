//! `gristmill coverage`

use std::io::Write;
use std::sync::Arc;

use clap::Args;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::context::{Invocation, tell};
use super::naming::{last_pair, versions_or};
use super::spread::{Spread, engine};
use crate::coverage::Function;
use crate::model::text::{counted, visible};
use crate::model::{Problem, Result, Test};
use crate::report::Status;
use crate::report::selection::{self, list};
use crate::run::{Covered, Covering, Engine, Options, Request};

/// Collects what each test executes on a version, and shows it; with two versions, shows what `--select` would run
#[derive(Args)]
pub(super) struct Coverage {
    /// A suite, a test, a grain or a glob
    #[arg(default_value = "all")]
    suite: String,
    /// The version, or an old one and a new one [default: the last but one that is listed]
    #[arg(long, value_name = "A[,B]", value_delimiter = ',')]
    versions: Vec<String>,
    /// List the tests that reach this function, given as NAME or FILE:NAME
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Collect again what is on record
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    spread: Spread,
}

/// The coverage of a suite on the first of its versions.
pub(super) struct Collected {
    pub engine: Arc<Engine>,
    pub request: Request,
    pub covered: Covered,
}

impl Collected {
    pub async fn new(invocation: &Invocation, suite: &str, versions: &[String], options: Options) -> Result<Self> {
        let workspace = invocation.workspace()?;
        let default = last_pair(&workspace).into_iter().take(1).collect();
        let request = Request::new(&workspace, suite, &versions_or(versions, default))?;
        let engine = Arc::new(engine(&workspace, options)?);
        let (version, bar) = (&request.subjects[0], ProgressBar::no_length());
        let progress = |step: Covering| match step {
            Covering::Building([]) => tell(&format!("building {} for coverage", visible(version.name()))),
            Covering::Building(_) | Covering::Tests { done: 0, .. } => {}
            Covering::Tests { done, total } => bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            }),
        };
        let covered = engine.cover(&version.located, &request.tests, progress).await;
        bar.finish_and_clear();
        Ok(Self { engine, request, covered: covered? })
    }

    fn tests(&self) -> impl Iterator<Item = (&Test, &crate::model::Coverage)> {
        self.request.tests.iter().enumerate().filter_map(|(index, test)| Some((test, self.covered.of(index)?)))
    }

    fn show_totals(&self, invocation: &Invocation) -> Result<()> {
        let (map, total, version) = (&self.covered.map, self.covered.total(), self.request.subjects[0].name());
        let [functions, blocks] = [&total.functions, &total.blocks].map(|bits| bits.count_ones(..));
        let test = |(test, coverage): (&Test, &crate::model::Coverage)| {
            let (functions, blocks) = (Vec::from_iter(coverage.functions.ones()), coverage.blocks.count_ones(..));
            json!({"name": test.name, "functions": functions, "blocks": blocks, "lacks": coverage.lack})
        };
        let named = |bit: usize| map.functions[bit].to_string();
        invocation.print(
            || {
                json!({
                    "version": version,
                    "reached": {"functions": functions, "blocks": blocks},
                    "functions": map.functions,
                    "blocks": map.block_count,
                    "start": Vec::from_iter(self.covered.start.functions.ones()),
                    "tests": self.tests().map(test).collect::<Value>(),
                })
            },
            |out| {
                match self.request.tests.len() {
                    1 => total.functions.ones().try_for_each(|bit| writeln!(out, "{}", visible(named(bit))))?,
                    _ => list(out, "No test reaches", total.functions.zeroes().map(named))?,
                }
                let lacking =
                    self.tests().filter_map(|(test, it)| Some(format!("{}: {}", test.name, it.lack.as_ref()?)));
                let start =
                    self.covered.start.lack.iter().map(|why| format!("the start state, and so all tests: {why}"));
                list(out, "These lack coverage, and are always selected", start.chain(lacking))?;
                let (tests, all) = (counted(self.request.tests.len(), "test"), map.functions.len());
                writeln!(
                    out,
                    "{tests} on {}: {functions} of {all} functions, {blocks} of {} blocks",
                    visible(version),
                    map.block_count
                )
            },
        )
    }

    fn show_function(&self, invocation: &Invocation, wanted: &str) -> Result<()> {
        let functions = &self.covered.map.functions;
        let is_wanted =
            |it: &Function| it.name == wanted || format!("/{}:{}", it.file, it.name).ends_with(&format!("/{wanted}"));
        let found: Vec<_> = (0..functions.len()).filter(|bit| is_wanted(&functions[*bit])).collect();
        if found.is_empty() {
            return Err(Problem::unknown("function", wanted, functions.iter().map(|it| it.name.as_str())).into());
        }
        let reaching = |bit| Vec::from_iter(self.covered.reaching(bit).map(|test| &self.request.tests[test].name));
        invocation.print(
            || json!({"functions": found.iter().map(|bit| json!({"function": functions[*bit], "tests": reaching(*bit)})).collect::<Value>()}),
            |out| {
                found.iter().try_for_each(|bit| {
                    let tests = reaching(*bit);
                    writeln!(out, "{}: {}", visible(functions[*bit].to_string()), counted(tests.len(), "test"))?;
                    tests.iter().try_for_each(|test| writeln!(out, "  {}", visible(test)))
                })
            },
        )
    }

    async fn show_selection(self, invocation: &Invocation) -> Result<()> {
        let subjects = [0, 1].map(|index| Arc::clone(&self.request.subjects[index]));
        let [old, new] = subjects.each_ref().map(|subject| &subject.located);
        let tests = &self.request.tests;
        let pair = self.engine.selection(&subjects, self.covered, tests).await?;
        invocation.print(
            || {
                let test = |(index, test): (usize, &Test)| json!({"name": test.name, "selected": pair.is_selected(index), "reason": pair.why(index)});
                let tests: Value = tests.iter().enumerate().map(test).collect();
                json!({"old": old.version.name, "new": new.version.name, "selection": selection::changes(&pair), "tests": tests})
            },
            |out| {
                tests.iter().enumerate().try_for_each(|(index, test)| selection::reason(out, &pair, index, &test.name))?;
                selection::overview(out, &visible(format!("{} → {}", old.version.name, new.version.name)), &pair)?;
                list(out, "Changed", pair.impact.functions.iter())
            },
        )
    }
}

impl Coverage {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        if self.versions.len() > 2 {
            return Err(Problem::new("`coverage` takes one version, or a pair").into());
        }
        let options = Options { fresh: self.fresh, ..self.spread.options() };
        let collected = Collected::new(invocation, &self.suite, &self.versions, options).await?;
        match (&self.function, self.versions.len()) {
            (Some(function), _) => collected.show_function(invocation, function)?,
            (None, 2) => collected.show_selection(invocation).await?,
            (None, _) => collected.show_totals(invocation)?,
        }
        Ok(Status::Clean)
    }
}
