//! The first commit that shows a difference. Each commit is built in a checkout of its own, once for all targets.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use super::history::{self, Commit, Culprit, short};
use super::leads::Lead;
use super::target::{Care, Sought, attempt, make_ready};
use super::{OnProgress, Progress, Target};
use crate::compare::{Change, Part};
use crate::model::{Ending, Problem, Result, Severity, Test, Trouble};
use crate::run::{Engine, Trial};
use crate::subject::{Located, Subject};

#[derive(Clone, Debug)]
pub struct Bisected {
    /// The title of the change that was looked for.
    pub change: String,
    /// Those of the test's other changes, which may come from other commits.
    pub others: Vec<String>,
    pub culprit: Culprit,
    /// The commits that could not be tried, each with the reason.
    pub skipped: Vec<(Commit, String)>,
    /// How many commits were looked at.
    pub tried: usize,
}

/// Bisects each target between two git versions, and notes the answers for reports. It fails as a whole if the
/// versions cannot be bisected, and for one target if that does not differ steadily.
pub async fn bisect(
    engine: &Engine,
    pair: &[Arc<Subject>; 2],
    targets: &[Target],
    progress: OnProgress<'_>,
) -> Result<Vec<Result<Bisected>>> {
    if pair[0].located.is_working_tree() {
        let problem = Problem::new("the working tree has no commits after it, so it cannot be the old version");
        return Err(problem.hint("name a revision first, as in `--versions HEAD~10,.`").into());
    }
    let commits = [commit_of(&pair[0])?, commit_of(&pair[1])?];
    let repo = engine.workspace.config.build.repo.as_deref().ok_or_else(|| Problem::new("`build.repo` is not set"))?;
    let forks = history::forks(repo, commits)?;
    let (mut answers, mut bisections) = (Vec::new(), HashMap::new());
    for target in targets {
        let bisection = match bisections.entry(&target.configuration) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let pair = target.ready_pair(engine, pair, progress).await?;
                let mut subjects = HashMap::new();
                if let Some(commit) = &pair[1].located.commit {
                    subjects.insert(commit.clone(), Ok(Arc::clone(&pair[1])));
                }
                place.insert(Bisection { engine, pair, repo, commits, forks: &forks, subjects, progress })
            }
        };
        answers.push(bisection.answer(target).await);
    }
    Ok(answers)
}

fn commit_of(subject: &Subject) -> Result<&str> {
    subject.located.last_commit().ok_or_else(|| {
        let kind = if subject.located.is_working_tree() { "not committed" } else { "a folder" };
        let cause = format!("version `{}` is {kind}, so it has no history to bisect", subject.name());
        Problem::new(cause).hint("name two revisions of `build.repo`").into()
    })
}

enum Probe {
    Shows,
    Lacks,
    Untestable(String),
}

/// The search in one configuration.
struct Bisection<'a> {
    engine: &'a Engine,
    pair: [Arc<Subject>; 2],
    repo: &'a Path,
    commits: [&'a str; 2],
    forks: &'a [String],
    /// By commit. A failed build is not tried again for the next target.
    subjects: HashMap<String, Result<Arc<Subject>>>,
    progress: OnProgress<'a>,
}

/// What is known so far about one target.
struct Bounds {
    bad: String,
    good: Vec<String>,
    skipped: Vec<(Commit, String)>,
    tried: usize,
}

impl Bisection<'_> {
    async fn answer(&mut self, target: &Target) -> Result<Bisected> {
        let pair = self.pair.clone();
        let (test, subjects) = (&target.test, [&*pair[0], &*pair[1]]);
        (self.progress)(Progress::Confirming(test.name.clone()));
        let sought = Sought::find(self.engine, subjects, target).await?;
        if pair[1].located.is_working_tree() {
            self.check_committed(test, &sought).await?;
        }
        self.check_forks(test, &sought).await?;
        for care in sought.care.and_more() {
            let Bounds { bad, good, skipped, tried } = self.search(test, &sought, *care).await?;
            (self.progress)(Progress::Confirming(short(&bad).to_owned()));
            if bad != self.commits[1] && !matches!(self.probe(&bad, test, &sought, Care::Confirm).await?, Probe::Shows)
            {
                continue;
            }
            let culprit = match <[Commit; 1]>::try_from(history::in_order(self.repo, &bad, &good)?) {
                Ok([commit]) => Culprit::Commit { patch: history::patch(self.repo, &commit.hash)?, commit },
                Err(range) => Culprit::Range(range),
            };
            Lead::note(&self.engine.workspace, subjects, target, &sought.change, |it| {
                it.culprit = Some(culprit.clone());
            })?;
            return Ok(Bisected { change: sought.change.title, others: sought.others, culprit, skipped, tried });
        }
        Err(Problem::new(format!("`{}` differs only sometimes on the commits between the versions", test.name)).into())
    }

    /// The search takes the last commit to show the difference that the working tree shows, which it need not.
    async fn check_committed(&mut self, test: &Test, sought: &Sought) -> Result<()> {
        let head = self.commits[1];
        let problem = match self.probe(head, test, sought, Care::Confirm).await? {
            Probe::Shows => return Ok(()),
            Probe::Lacks => Problem::new("no commit brought this difference: it comes from the uncommitted edits")
                .hint("`git status` lists them"),
            Probe::Untestable(reason) => {
                Problem::new(format!("{}, the last commit, cannot be tried: {reason}", short(head)))
            }
        };
        Err(problem.into())
    }

    /// The search takes the shared history to lack the difference, which it need not.
    async fn check_forks(&mut self, test: &Test, sought: &Sought) -> Result<()> {
        let [old, new] = self.pair.each_ref().map(|subject| subject.name().to_owned());
        for fork in self.forks {
            let (is_old, place) = (fork == self.commits[0], short(fork));
            let problem = match self.probe(fork, test, sought, Care::Confirm).await? {
                Probe::Lacks => continue,
                Probe::Untestable(_) if is_old => continue,
                Probe::Untestable(reason) => {
                    Problem::new(format!("{place}, where `{old}` and `{new}` part, cannot be tried: {reason}"))
                }
                Probe::Shows if is_old => Problem::new(format!(
                    "no commit brought this difference: the commit of `{old}` shows it too, with the settings of `{new}`"
                )),
                Probe::Shows => {
                    Problem::new(format!("{place}, where the versions part, already behaves as `{new}` does"))
                        .hint(format!("the change came on the way to `{old}`; bisect with `--versions {place},{old}`"))
                }
            };
            return Err(problem.into());
        }
        Ok(())
    }

    async fn search(&mut self, test: &Test, sought: &Sought, care: Care) -> Result<Bounds> {
        let [old, new] = self.commits.map(str::to_owned);
        let mut bounds = Bounds { bad: new, good: vec![old], skipped: Vec::new(), tried: 0 };
        let mut skips_in_a_row = 0;
        loop {
            let mut open = history::suspects(self.repo, &bounds.bad, &bounds.good)?;
            let left = open.len();
            open.retain(|hash| *hash != bounds.bad && bounds.skipped.iter().all(|(commit, _)| commit.hash != *hash));
            // A commit that is built already narrows the range for next to nothing. Broken commits come in
            // stretches, so each skip looks further from the middle.
            let built = open.iter().find(|hash| self.located(hash).is_built());
            let further = open.get(skips_in_a_row * skips_in_a_row * 2).or(open.first());
            let Some(hash) = built.or(further).cloned() else { return Ok(bounds) };
            (self.progress)(Progress::Bisecting { commit: short(&hash).to_owned(), left });
            bounds.tried += 1;
            let probe = self.probe(&hash, test, sought, care).await?;
            skips_in_a_row = if matches!(probe, Probe::Untestable(_)) { skips_in_a_row + 1 } else { 0 };
            match probe {
                Probe::Shows => bounds.bad = hash,
                Probe::Lacks => bounds.good.push(hash),
                Probe::Untestable(reason) => bounds.skipped.push((Commit::read(self.repo, &hash)?, reason)),
            }
        }
    }

    fn located(&self, hash: &str) -> Located {
        self.pair[1].located.at_commit(&self.engine.workspace, hash, short(hash))
    }

    async fn probe(&mut self, hash: &str, test: &Test, sought: &Sought, care: Care) -> Result<Probe> {
        if !self.subjects.contains_key(hash) {
            let subject = [Arc::new(Subject::new(&self.engine.workspace, self.located(hash))?)];
            let ready = make_ready(self.engine, &subject, self.progress).await;
            self.subjects.insert(hash.to_owned(), ready.map(|()| Arc::clone(&subject[0])));
        }
        let subject = match &self.subjects[hash] {
            Ok(subject) => subject,
            Err(trouble) => return Ok(Probe::Untestable(first_line(trouble))),
        };
        let trial = attempt(self.engine, [&self.pair[0], subject], test, care).await?;
        // The text in a frame may have gone on changing after the frame came.
        let is_it = if sought.change.severity == Severity::Layout { Change::is_like } else { Change::is_same };
        Ok(match sought.found_in(self.engine, &trial, is_it)? {
            Some(_) => Probe::Shows,
            None => obstacle(&trial, &sought.part).map_or(Probe::Lacks, Probe::Untestable),
        })
    }
}

fn first_line(trouble: &Trouble) -> String {
    trouble.0.first().and_then(|problem| problem.cause.lines().next()).unwrap_or_default().to_owned()
}

/// What kept a commit from getting as far as `part`, where the old version got further.
fn obstacle(trial: &Trial, part: &Part) -> Option<String> {
    let (old, new) = (&trial.samples.old[0], &trial.samples.new[0]);
    let is_before = match new.ending.stage() {
        Some(stage) => Part::start_of(stage) <= *part,
        None => matches!(new.ending, Ending::FailedToStart { .. }),
    };
    let is_own = !new.is_complete() && new.ending.to_string() != old.ending.to_string();
    (is_before && is_own).then(|| format!("the test ended early: {}", new.ending))
}
