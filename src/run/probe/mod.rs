//! Watching a program start and end, to propose how a workspace speaks to it.

mod patterns;
mod trial;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use self::patterns::Local;
use self::trial::{ANY_PROMPT, Continuation, Trial, WayOut, last_line};
use super::record::ready;
use crate::compare::transcript_of;
use crate::model::{Context, Places, Problem, Result, Trouble};
use crate::store::Store;
use crate::subject::locate_all;
use crate::workspace::Workspace;
use crate::workspace::config::Prompt;
use crate::workspace::init::{self, Answer, Known, Plan, Preset};

/// What one version showed.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub version: String,
    /// Everything up to its first prompt, and that too.
    pub banner: Vec<u8>,
    /// The last line of that.
    pub prompt: String,
    places: Places,
    continuation: Option<Continuation>,
    way_out: WayOut,
}

/// Starts each version of `plan` in a sandbox, and fills in what the plan leaves open. There are no sightings of a
/// full-screen program, whose plan gets that preset.
pub async fn probe(root: &Path, plan: &mut Plan, on_build: impl Fn(&[u8]) + Sync) -> Result<Vec<Sighting>> {
    let open = Plan { prompt: ANY_PROMPT.to_owned(), followups: Vec::new(), ..plan.clone() };
    let workspace = Arc::new(open.workspace(root).map_err(without_places)?);
    let known = plan.known();
    let may_be_full_screen = !known.as_ref().is_some_and(Known::has_prompt);
    let versions = workspace.config.versions.iter();
    let watching = versions.map(|version| watch(&workspace, &version.name, may_be_full_screen, &on_build));
    let watched = futures_util::future::try_join_all(watching).await.map_err(without_places)?;
    let Some(sightings) = watched.into_iter().collect::<Option<Vec<_>>>() else {
        plan.preset = Preset::Screen;
        return Ok(Vec::new());
    };
    let known = known.unwrap_or_default();
    if plan.prompt.is_empty() {
        propose_prompt(plan, &sightings, &known);
    }
    plan.quit = sightings.iter().find_map(|it| it.way_out.quit.clone());
    plan.logout = sightings.iter().filter_map(Sighting::logout).dedup().collect();
    if plan.followups.is_empty() {
        let seen = sightings.iter().filter_map(|it| it.followup(&known));
        // A grain may ask to leave, too.
        let questions = plan.logout.iter().map(|answer| answer.expect.clone());
        plan.followups =
            known.followups.iter().map(|it| it.to_string()).chain(seen).chain(questions).unique().collect();
    }
    Ok(sightings)
}

fn propose_prompt(plan: &mut Plan, sightings: &[Sighting], known: &Known) {
    let seen: Vec<_> = sightings.iter().map(|it| it.local().prompt(&it.prompt)).dedup().collect();
    let fitting = known.prompt.filter(|pattern| sightings.iter().all(|it| start_of(pattern, &it.prompt).is_some()));
    plan.prompt = fitting.map_or_else(|| seen.join("|"), str::to_owned);
    // A prompt that names its version would make every test differ.
    let mut texts = sightings.iter().map(|it| {
        let port = it.places.port.map(|port| port.to_string()).unwrap_or_default();
        it.local().left_out_of(&it.prompt).replace(&port, "")
    });
    if !texts.all_equal() {
        plan.mask = Some(seen.iter().map(|prompt| prompt.trim_end_matches('$')).join("|"));
    }
}

/// Writes the `gristmill.toml` of `plan`, provided that it is sound and its versions exist.
pub fn set_up(root: &Path, plan: &Plan) -> Result<()> {
    let workspace = plan.workspace(root).map_err(without_places)?;
    locate_all(&workspace, &workspace.config.default_versions()).map_err(without_places)?;
    init::create(root, &plan.text(root)?)
}

/// The file that the problems point into has not been written.
fn without_places(trouble: Trouble) -> Trouble {
    Trouble(trouble.0.into_iter().map(|problem| Problem { location: None, ..problem }).collect())
}

impl Sighting {
    fn local(&self) -> Local {
        Local::new(&self.places.sandbox)
    }

    fn followup(&self, known: &Known) -> Option<String> {
        let Continuation { line, follows_output } = self.continuation.as_ref()?;
        let local = self.local();
        // A continuation may end like the prompt. So may a prompt that tells of an error, but that follows a complaint.
        let is_prompt = start_of(&local.prompt(&self.prompt), line).is_some_and(|start| start == 0 || *follows_output);
        let is_known = known.followups.iter().any(|pattern| start_of(pattern, line).is_some());
        (!is_prompt && !is_known).then(|| local.continuation(line, &self.prompt))
    }

    fn logout(&self) -> Option<Answer> {
        let question = self.way_out.question.as_ref()?;
        Some(Answer { expect: self.local().prompt(&question.line), send: question.answer.to_owned() })
    }
}

/// Where `pattern` finds a prompt in `line`.
fn start_of(pattern: &str, line: &str) -> Option<usize> {
    Prompt::new(pattern).ok()?.start_in(line.as_bytes())
}

/// None if the version is full-screen.
async fn watch(
    workspace: &Arc<Workspace>,
    version: &str,
    may_be_full_screen: bool,
    on_build: impl Fn(&[u8]) + Sync,
) -> Result<Option<Sighting>> {
    // The folder is not a workspace yet, and may never be one.
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (engine, subject) = ready(workspace, Store::open(scratch.path())?, version, on_build).await?;
    let trial = Trial { engine: &engine, subject: &subject };
    if may_be_full_screen && trial.is_full_screen().await? {
        return Ok(None);
    }
    let first = trial.start().await?;
    let prompt = last_line(&first.banner);
    let pattern = Local::new(&first.places.sandbox).prompt(&prompt);
    Ok(Some(Sighting {
        version: version.to_owned(),
        banner: transcript_of(&first.banner),
        continuation: trial.continuation().await?,
        way_out: trial.way_out(&first, |line| start_of(&pattern, line).is_some()).await?,
        prompt,
        places: first.places,
    }))
}
