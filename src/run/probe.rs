//! Watching a program start, to propose the patterns of its prompts.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::record::ready;
use crate::compare::transcript_of;
use crate::model::{
    Context, Ending, Exchange, Grain, Input, Places, Problem, Result, Sent, Stage, Step, Trouble, text,
};
use crate::session::{Pace, SessionPlan, Watching, observe, propose_prompt};
use crate::store::Store;
use crate::subject::locate_all;
use crate::terminal::last_visible_line;
use crate::workspace::Workspace;
use crate::workspace::config::Prompt;
use crate::workspace::init::{self, Plan};

/// Any unfinished line. The session also checks that the subject waits for input there.
const ANY_PROMPT: &str = r"\S.*$";
/// Most languages take this for the start of something, and the rest for a harmless mistake.
const UNFINISHED: &str = "(";

/// What one version showed.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub version: String,
    /// Everything up to its first prompt, and that too.
    pub banner: Vec<u8>,
    /// The last line of that.
    pub prompt: String,
    places: Places,
    /// What it showed in the middle of a command.
    continuation: Option<String>,
}

/// Starts each version of `plan` in a sandbox, and fills in the patterns that the plan leaves open.
pub async fn probe(root: &Path, plan: &mut Plan, on_build: impl Fn(&[u8]) + Sync) -> Result<Vec<Sighting>> {
    let open = Plan { prompt: ANY_PROMPT.to_owned(), followups: Vec::new(), ..plan.clone() };
    let workspace = Arc::new(open.workspace(root).map_err(without_places)?);
    let watching = workspace.config.versions.iter().map(|version| watch(&workspace, &version.name, &on_build));
    let sightings = futures_util::future::try_join_all(watching).await.map_err(without_places)?;
    let prompts = distinct(sightings.iter().map(|it| pattern(&it.prompt, &it.places)));
    if plan.prompt.is_empty() {
        plan.prompt = prompts.join("|");
        // A prompt that names its version would make every test differ.
        let texts = sightings.iter().map(|it| {
            let port = it.places.port.map(|port| port.to_string()).unwrap_or_default();
            it.prompt.replace(&it.places.sandbox, "").replace(&port, "")
        });
        let bare = prompts.iter().map(|prompt| prompt.trim_end_matches('$')).collect::<Vec<_>>().join("|");
        plan.mask = (distinct(texts).len() > 1).then_some(bare);
    }
    if plan.followups.is_empty() {
        plan.followups = distinct(sightings.iter().filter_map(Sighting::followup));
    }
    Ok(sightings)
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
    fn followup(&self) -> Option<String> {
        let line = self.continuation.as_deref()?;
        let is_prompt = Prompt::new(&pattern(&self.prompt, &self.places)).ok()?.start_in(line.as_bytes()).is_some();
        (!is_prompt).then(|| match line.find("...") {
            // What stands before the dots often tells what was left open.
            Some(dots) if dots > 0 => pattern(&line[dots..], &self.places),
            _ => format!("^{}", pattern(line, &self.places)),
        })
    }
}

async fn watch(workspace: &Arc<Workspace>, version: &str, on_build: impl Fn(&[u8]) + Sync) -> Result<Sighting> {
    // The folder is not a workspace yet, and may never be one.
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (engine, subject) = ready(workspace, Store::open(scratch.path())?, version, on_build).await?;
    let start = subject.start(0, &engine.pool, &engine.files).await?;
    let mut sandbox = engine.pool.lease(&subject.setup, Some(&start), Pace::Crowded, Watching::Off).await?;
    let (inputs, timeout) = (vec![Input::Line(UNFINISHED.to_owned())], Some(Duration::from_secs(2)));
    let steps = [Step::new(Arc::new(Grain { inputs, timeout, ..Grain::default() }), Arc::default())];
    let user = &steps[0].user;
    let plan =
        SessionPlan { setup: &subject.setup, start: &start, store: &engine.store, user, steps: &steps, live: None };
    let left = observe(&mut sandbox, plan).await?;
    if let Ending::FailedToStart { reason, .. } = &left.ending {
        let hint =
            "a tool with no prompt of its own takes the preset `cli`, and a client of a server the preset `server`";
        return Err(Problem::new(format!("version `{version}` did not start: {reason}")).hint(hint).into());
    }
    let has_answered = left.ending.stage() != Some(Stage::Grain(0));
    Ok(Sighting {
        version: version.to_owned(),
        banner: transcript_of(&left.banner),
        prompt: last_line(&left.banner),
        continuation: has_answered.then(|| last_line(&left.grains[0].exchanges)),
        places: left.places,
    })
}

fn last_line(exchanges: &[Exchange]) -> String {
    let typed = exchanges.iter().enumerate().filter(|(index, exchange)| *index == 0 || exchange.sent != Sent::Nothing);
    let last = typed.filter_map(|(_, exchange)| exchange.printed()).next_back();
    text::visible(last.map(|printed| last_visible_line(&printed.bytes)).unwrap_or_default())
}

/// A prompt that shows the current folder is to match in any folder.
fn pattern(line: &str, places: &Places) -> String {
    let Some((before, after)) = line.split_once(&places.sandbox) else { return propose_prompt(line) };
    let after = after.strip_prefix("/data").unwrap_or(after);
    format!("{}.*{}", propose_prompt(before).strip_suffix('$').unwrap_or_default(), propose_prompt(after))
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut texts: Vec<_> = texts.collect();
    texts.dedup();
    texts
}
