//! Running the workspace's views on what a session left. That is done afterwards, and only where bytes differ.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::Subject;
use crate::compare::Contents;
use crate::model::{Hash, Observation, Places, Result, Tree, ViewOf, ViewText};
use crate::session::{Pace, Pool, Sandbox, Start, state_after};
use crate::store::Store;
use crate::workspace::config::View;

/// One run of a view's command.
struct Task<'a> {
    view: &'a View,
    of: ViewOf,
    files: Vec<BString>,
    /// The same for the same view of the same bytes.
    key: Hash,
}

impl Subject {
    /// `observation` with the views that bear on any of `paths`, if it lacked some.
    pub async fn with_views(
        &self,
        observation: &Observation,
        paths: &BTreeSet<BString>,
        pool: &Pool,
        store: &Store,
    ) -> Result<Option<Observation>> {
        let start = store.start_state(&observation.start)?;
        let mut tasks = self.tasks(&start.tree_after(&observation.changes), paths);
        tasks.retain(|task| !observation.views.contains_key(&task.of));
        if tasks.is_empty() {
            return Ok(None);
        }
        let (mut viewed, mut bench) = (observation.clone(), None);
        for task in tasks {
            let known = self.views.lock().get(&task.key).cloned();
            let (text, failure) = match known {
                Some(known) => known,
                None => {
                    let (sandbox, left) = match &mut bench {
                        Some(bench) => bench,
                        None => {
                            let Observation { changes, places, period, .. } = observation;
                            let left = Start::passing(
                                observation.start,
                                state_after(&start, changes, places, *period, store)?,
                            );
                            bench.insert((pool.lease(Some(&left), Pace::Crowded).await?, left))
                        }
                    };
                    self.run_view(&task, left, sandbox, store).await?
                }
            };
            self.views.lock().insert(task.key, (text.clone(), failure.clone()));
            viewed.views.insert(task.of, text);
            viewed.notes.extend(failure.map(|failure| format!("a view failed, so bytes are compared: {failure}")));
        }
        if let Some((sandbox, _)) = bench {
            sandbox.give_back();
        }
        Ok(Some(viewed))
    }

    fn tasks<'a>(&'a self, tree: &Tree, paths: &BTreeSet<BString>) -> Vec<Task<'a>> {
        let mut tasks: Vec<Task> = Vec::new();
        for view in &self.setup.recipe.views {
            let covers = |path: &&BString| view.files.is_empty() || view.files.matches(path);
            let is_file = |path: &&BString| tree.get(*path).is_some_and(|entry| entry.content().is_some());
            if view.is_per_file() {
                // A name that is not UTF-8 cannot be passed on.
                for path in paths.iter().filter(covers).filter(is_file).filter(|path| path.is_utf8()) {
                    let (of, key) = (ViewOf::File(path.clone()), Hash::of_value(&(&view.name, path, &tree[path])));
                    let is_first_view = tasks.iter().all(|task| task.of != of);
                    tasks.extend(is_first_view.then(|| Task { view, of, files: vec![path.clone()], key }));
                }
            } else if paths.iter().any(|path| covers(&path)) {
                let files = tree.keys().filter(covers).filter(is_file).cloned().collect();
                let key = Hash::of_value(&(&view.name, tree));
                tasks.push(Task { view, of: ViewOf::Directory(view.name.clone()), files, key });
            }
        }
        tasks
    }

    /// The view of the state that a session `left`, and why it failed if it did.
    async fn run_view(
        &self,
        task: &Task<'_>,
        left: &Start,
        sandbox: &mut Sandbox,
        store: &Store,
    ) -> Result<(ViewText, Option<String>)> {
        // Each view gets the data afresh, since a tool that reads a file may also change it.
        let begun = Timestamp::now();
        let places = sandbox.reset(&self.setup, left, store)?;
        let data = self.setup.values(&places, &self.default_user).get(crate::model::Placeholder::Data).to_owned();
        let file = if let ViewOf::File(path) = &task.of { format!("{data}/{path}") } else { String::new() };
        let timeout = self.setup.recipe.prepare.timeout;
        let printed =
            sandbox.run_line(&self.setup, &task.view.command, (&places, &self.default_user, &file), timeout).await?;
        sandbox.sweep().await?;
        // This tells the sandbox what to put back for the next session.
        sandbox.changes(&self.setup.ignore, store)?.ok();
        let text = printed.as_ref().ok().map(|text| keep_text(text, &places, store)).transpose()?;
        Ok((ViewText { text, files: task.files.clone(), made: self.setup.period_since(begun) }, printed.err()))
    }
}

/// The text serves every session that left the same bytes, so it must not name the sandbox that made it.
fn keep_text(text: &[u8], places: &Places, store: &Store) -> Result<Hash> {
    let text = text.replace(&places.sandbox, "{sandbox}");
    let hash = Hash::of(&text);
    store.put_blob(hash, text, None).map(|()| hash)
}
