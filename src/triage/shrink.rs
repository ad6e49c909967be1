//! The fewest grains, and the least of their corpus files, that show the same difference.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::excerpt::ShrunkFile;
use super::leads::{Example, Lead};
use super::reduce::reduce;
use super::shrink_file::shrink_file;
use super::target::{Care, Sought, attempt};
use super::{Excerpt, OnProgress, Progress, Target};
use crate::compare::Change;
use crate::model::text::counted;
use crate::model::{Problem, Result, Test, limits};
use crate::run::Engine;
use crate::subject::Subject;
use crate::workspace::read_start;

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
    // The grain that shows the change stays, and nothing after it can matter, unless a later step releases it.
    let last = sought.part.grain().filter(|_| !test.has_clients_together());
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
        let mut smallest = search.test_of(&kept);
        let files = search.shrink_files(&mut smallest, *care).await?;
        progress(Progress::Confirming(counted(kept.len(), "grain")));
        let trial = attempt(engine, subjects, &smallest, Care::Confirm).await?;
        let Some(change) = sought.found_in(engine, &trial, Change::is_like)? else { continue };
        let example = Example::new(&trial.samples, [&trial.comparison.differences[change.section]]);
        Lead::note(&engine.workspace, subjects, target, &sought.change, |lead| lead.smallest = Some(example))?;
        let setting = target.configuration.as_ref().map(|it| format!(", with {it}")).unwrap_or_default();
        let [old, new] = subjects.map(Subject::name);
        let comment = format!("From {}{setting}. {old} → {new}: {}", test.name, change.title);
        return Ok(Shrunk {
            test: Excerpt::new(&engine.workspace, "shrunk", &test.name, &kept, comment).with_files(files),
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
        let shows = self.shows_change(&self.test_of(&kept), care).await?;
        self.fewest.fetch_min(if shows { kept.len() } else { usize::MAX }, Ordering::Relaxed);
        let tried = self.tried.fetch_add(1, Ordering::Relaxed) + 1;
        (self.progress)(Progress::Shrinking { grains: self.fewest.load(Ordering::Relaxed), tried });
        Ok(shows)
    }

    async fn shows_change(&self, test: &Test, care: Care) -> Result<bool> {
        let trial = attempt(self.engine, self.subjects, test, care).await?;
        Ok(self.sought.found_in(self.engine, &trial, Change::is_like)?.is_some())
    }

    /// Cuts down the corpus file of each step of `test`, and gives those that became smaller.
    async fn shrink_files(&self, test: &mut Test, care: Care) -> Result<Vec<ShrunkFile>> {
        let mut shrunk = Vec::new();
        for step in 0..test.steps.len() {
            let Some(file) = test.steps[step].file.clone() else { continue };
            let whole = read_start(&self.engine.workspace.root, file.path(), limits::DATA_FILE as u64)?;
            let size_before = whole.len();
            let least = AtomicUsize::new(size_before);
            let check = async |bytes: Vec<u8>| {
                let size = bytes.len();
                let mut candidate = test.clone();
                candidate.steps[step].file = Some(Arc::new(file.holding(bytes)));
                let shows = self.shows_change(&candidate, care).await?;
                if shows {
                    least.fetch_min(size, Ordering::Relaxed);
                }
                let tried = self.tried.fetch_add(1, Ordering::Relaxed) + 1;
                (self.progress)(Progress::ShrinkingFile { bytes: least.load(Ordering::Relaxed), tried });
                Ok(shows)
            };
            let remains = shrink_file(whole, check).await?;
            if remains.bytes.len() < size_before {
                test.steps[step].file = Some(Arc::new(file.holding(remains.bytes.clone())));
                let original = file.path().to_owned();
                shrunk.push(ShrunkFile {
                    step,
                    original,
                    size_before,
                    bytes: remains.bytes,
                    is_least: remains.is_least,
                });
            }
        }
        Ok(shrunk)
    }
}
