//! Running the views that ask the server, after the clients have gone and before it stops.

use super::Session;
use crate::model::{Result, ViewOf, ViewText};
use crate::session::{Surroundings, ViewResult, ViewTask};

impl Session<'_> {
    /// A session that was cut short gets none, since it is incomplete anyway and its server may hang.
    pub(super) async fn run_live_views(&mut self) -> Result<()> {
        let setup = self.plan.setup;
        if !self.observation.has_ended_well() {
            return Ok(());
        }
        for view in &setup.recipe.live_views {
            let task = ViewTask { view, of: ViewOf::Directory(view.name.clone()), files: Vec::new() };
            let state = &mut self.state;
            let surroundings = Surroundings { setup, places: &state.places, user: self.plan.user };
            let ViewResult { text, failure } = state.sandbox.run_view(surroundings, &task, self.plan.store).await?;
            if let Some(failure) = failure {
                self.observation.notes.push(format!("the live view `{}` failed: {failure}", view.name));
            }
            self.observation.views.insert(task.of, ViewText { is_live: true, ..text });
        }
        Ok(())
    }
}
