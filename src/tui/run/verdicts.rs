//! Keeping the Run tab in step with verdicts, and with the names of tests that they go by.

use std::sync::Arc;

use super::RunTab;
use crate::model::Result;
use crate::triage::verdict_of;
use crate::tui::Cx;

impl RunTab {
    /// Gives the rows the verdicts as they are now, unless they have those.
    pub(super) fn follow_verdicts(&mut self, cx: &mut Cx<Self>) {
        let verdicts = Arc::clone(&cx.catalog.verdicts);
        let Some(board) = self.board.as_mut().filter(|board| !Arc::ptr_eq(&board.verdicts, &verdicts)) else { return };
        board.verdicts = Arc::clone(&verdicts);
        let mut judgements = board.judgements();
        let judge = move |_: &_| {
            for judgement in &mut judgements {
                judgement.verdict = verdict_of(&judgement.result, &verdicts);
            }
            judgements
        };
        cx.latest("verdicts", judge, |tab, judgements, cx| {
            let Some(board) = &mut tab.board else { return };
            for judgement in judgements {
                board.adopt(judgement);
            }
            if tab.hides_same {
                tab.list_rows(tab.key());
            }
            tab.follow(cx);
        });
    }

    /// Reads the run again if one of its tests has been renamed. Out of sight, that waits until the tab is shown.
    pub(super) fn follow_names(&mut self, cx: &mut Cx<Self>) {
        let is_at_rest = self.active.is_none() && !self.is_reading;
        let Some(board) = self.board.as_ref().filter(|_| is_at_rest && cx.is_current_tab()) else { return };
        let id = board.run.id;
        let results = Arc::clone(&cx.results);
        let read = move |_: &_| results.existing()?.map(|store| store.planned_tests(id)).transpose();
        cx.latest("names", read, move |tab, names: Result<_>, cx| {
            // A run that has been removed since stays as it is shown.
            let Ok(Some(names)) = names else { return };
            let Some(board) = tab.board.as_ref().filter(|board| board.run.id == id) else { return };
            if tab.active.is_none() && !tab.is_reading && !board.tests.iter().map(|row| &row.name).eq(&names) {
                tab.show_run(Some(id), cx);
            }
        });
    }
}
