//! Running the workspace's views on what a session left. That is done afterwards, and only where bytes differ.

use std::collections::BTreeSet;

use bstr::BString;

use super::Subject;
use crate::compare::Contents;
use crate::model::{Hash, Observation, Result, Tree, ViewOf};
use crate::session::{Pace, Pool, Start, Surroundings, ViewTask, Watching, state_after, view_tasks};
use crate::store::Store;

/// The files whose bytes are not the same in all the sessions that are compared.
pub struct UnequalFiles {
    pub at_end: BTreeSet<BString>,
    pub at_start: BTreeSet<BString>,
}

impl Subject {
    /// `observation` with the views that bear on `paths`, if it lacked some.
    pub async fn with_views(
        &self,
        observation: &Observation,
        paths: &UnequalFiles,
        pool: &Pool,
        store: &Store,
    ) -> Result<Option<Observation>> {
        let viewed = self.with_views_of(observation, &paths.at_end, pool, store).await?;
        let latest = viewed.as_ref().unwrap_or(observation);
        // A view of the directory shows every file, and any other only its own.
        let has_directory_view = latest.views.keys().any(|of| matches!(of, ViewOf::Directory(_)));
        let is_shown = |path: &&BString| {
            let in_directory_view = || self.setup.recipe.views.iter().any(|it| !it.is_per_file() && it.covers(path));
            latest.views.contains_key(&ViewOf::File((*path).clone())) || (has_directory_view && in_directory_view())
        };
        let shown = paths.at_start.iter().filter(is_shown).cloned().collect();
        let Some(opening) = self.with_views_of(&latest.opening(), &shown, pool, store).await? else {
            return Ok(viewed);
        };
        let mut start_views = latest.start_views.clone();
        start_views.extend(opening.views.into_iter().filter_map(|(of, view)| Some((of, view.text?))));
        if start_views == latest.start_views {
            return Ok(viewed);
        }
        Ok(Some(Observation { start_views, ..latest.clone() }))
    }

    async fn with_views_of(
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
