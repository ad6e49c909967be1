//! Running the workspace's views on what a session left. That is done afterwards, and only where bytes differ.

use std::collections::BTreeSet;

use bstr::BString;

use super::Subject;
use crate::compare::Contents;
use crate::model::{Hash, Observation, Result, Tree, ViewOf};
use crate::session::{Pace, Pool, Start, Surroundings, ViewTask, Watching, state_after, view_tasks};
use crate::store::Store;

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
        let tree = start.tree_after(&observation.changes);
        let mut tasks = view_tasks(&self.setup, &tree, paths);
        tasks.retain(|task| !observation.views.contains_key(&task.of));
        if tasks.is_empty() {
            return Ok(None);
        }
        let mut viewed = observation.clone();
        let mut unknown = Vec::new();
        for task in tasks {
            let known = self.views.lock().get(&key_of(&task, &tree)).cloned();
            match known {
                Some(known) => known.file_in(&mut viewed, task.of),
                None => unknown.push(task),
            }
        }
        if unknown.is_empty() {
            return Ok(Some(viewed));
        }
        let Observation { changes, places, period, .. } = observation;
        let files = self.stored_files(store);
        let left = Start::passing(observation.start, state_after(&start, changes, places, *period, files)?);
        let mut sandbox = pool.lease(&self.setup, Some(&left), Pace::Crowded, Watching::Off).await?;
        for task in unknown {
            let key = key_of(&task, &tree);
            // Another test may have made it while this one waited for a sandbox.
            let known = self.views.lock().get(&key).cloned();
            let result = match known {
                Some(known) => known,
                None => {
                    // Each view gets the data afresh, since a tool that reads a file may also change it.
                    let places = sandbox.reset(&self.setup, &left, store)?;
                    let surroundings = Surroundings { setup: &self.setup, places: &places, user: &self.default_user };
                    let result = sandbox.run_view(surroundings, &task, store).await?;
                    sandbox.tidy(&self.setup, store).await?;
                    result
                }
            };
            self.views.lock().insert(key, result.clone());
            result.file_in(&mut viewed, task.of);
        }
        sandbox.give_back();
        Ok(Some(viewed))
    }
}

/// The same for the same view of the same bytes.
fn key_of(task: &ViewTask, tree: &Tree) -> Hash {
    match &task.of {
        ViewOf::File(path) => Hash::of_value(&(&task.view.name, path, tree.get(path))),
        ViewOf::Directory(_) => Hash::of_value(&(&task.view.name, tree, &task.files)),
    }
}
