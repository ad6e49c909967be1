//! Running the workspace's views in a sandbox.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::secrets::secrets_of;
use super::{Sandbox, SessionPlan, Setup, Surroundings};
use crate::model::{Changes, Hash, Observation, Placeholder, Result, Tree, ViewOf, ViewText};
use crate::store::Store;
use crate::workspace::config::View;

/// One run of a view's command.
pub struct ViewTask<'a> {
    pub view: &'a View,
    pub of: ViewOf,
    /// Those that it stands for.
    pub files: Vec<BString>,
}

#[derive(Clone)]
pub struct ViewResult {
    pub(super) text: ViewText,
    pub(super) failure: Option<String>,
}

impl ViewResult {
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn file_in(self, observation: &mut Observation, of: ViewOf) {
        let consequence = if self.text.shows_ignored { "" } else { ", so bytes are compared" };
        observation.notes.extend(self.failure.map(|failure| format!("a view failed{consequence}: {failure}")));
        observation.views.insert(of, self.text);
    }
}

/// The runs of the views of `setup` that bear on any of `paths` in `tree`.
pub fn view_tasks<'a>(setup: &'a Setup, tree: &Tree, paths: &BTreeSet<BString>) -> Vec<ViewTask<'a>> {
    let is_file = |path: &&BString| tree.get(*path).is_some_and(|entry| entry.content().is_some());
    let mut tasks = Vec::new();
    let mut viewed = BTreeSet::new();
    for view in &setup.recipe.views {
        let covers = |path: &&BString| view.covers(&setup.secrets.reveal(path));
        if view.is_per_file() {
            // A name that is not UTF-8 cannot be passed on.
            for path in paths.iter().filter(covers).filter(is_file).filter(|path| path.is_utf8()) {
                if viewed.insert(path) {
                    tasks.push(ViewTask { view, of: ViewOf::File(path.clone()), files: vec![path.clone()] });
                }
            }
        } else if paths.iter().any(|path| covers(&path)) {
            let gone = paths.iter().filter(|path| !tree.contains_key(*path));
            let files: BTreeSet<_> = tree.keys().filter(is_file).chain(gone).filter(covers).cloned().collect();
            tasks.push(ViewTask { view, of: ViewOf::Directory(view.name.clone()), files: files.into_iter().collect() });
        }
    }
    tasks
}

impl Sandbox {
    /// Runs one view on the data directory as it is. Call [`Self::tidy`] after the last.
    pub async fn run_view(
        &mut self,
        surroundings: Surroundings<'_>,
        task: &ViewTask<'_>,
        store: &Store,
    ) -> Result<ViewResult> {
        let Surroundings { setup, places, user } = surroundings;
        let begun = Timestamp::now();
        let file = match &task.of {
            ViewOf::File(path) => {
                let path = setup.secrets.reveal(path);
                format!("{}/{}", setup.values(places, user).get(Placeholder::Data), path.as_bstr())
            }
            ViewOf::Directory(_) => String::new(),
        };
        let line = &task.view.command;
        let printed = self.run_line(surroundings, line, &file, setup.recipe.prepare.timeout).await?;
        // In a pipeline, a tool that cannot read its file leaves no other sign.
        let printed = printed.and_then(|printed| match printed.complaint {
            None => Ok(printed.output),
            Some(complaint) => Err(format!("`{}` wrote to standard error\n{complaint}", line.source)),
        });
        let made = setup.period_since(begun);
        let mut text = ViewText { text: None, files: task.files.clone(), made, shows_ignored: false, is_live: false };
        if let Ok(output) = &printed {
            // The text serves every session that left the same bytes, so it must not name the sandbox that made it.
            let output = output.replace(&places.sandbox, "{sandbox}");
            let output = secrets_of(setup, [user]).hide(output).into_owned();
            let hash = Hash::of(&output);
            store.put_blob(hash, output, None)?;
            text.text = Some(hash);
        }
        Ok(ViewResult { text, failure: printed.err() })
    }

    /// Runs the views of the `ignored` files that a session has just changed, which cannot be done later.
    pub(super) async fn view_ignored(
        &mut self,
        surroundings: Surroundings<'_>,
        ignored: &Changes,
        plan: SessionPlan<'_>,
        observation: &mut Observation,
    ) -> Result<()> {
        let views = &plan.setup.recipe.views;
        if !ignored.keys().any(|path| views.iter().any(|view| view.covers(&plan.setup.secrets.reveal(path)))) {
            return Ok(());
        }
        let mut changes = observation.changes.clone();
        changes.extend(ignored.clone());
        let tree = plan.start.state.tree_after(&changes);
        for task in view_tasks(plan.setup, &tree, &ignored.keys().cloned().collect()) {
            let mut result = self.run_view(surroundings, &task, plan.store).await?;
            result.text.shows_ignored = true;
            result.file_in(observation, task.of);
        }
        self.tidy(plan.setup, plan.store).await
    }
}
