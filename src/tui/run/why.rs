//! What selection decided in a run, and why.

use std::sync::Arc;

use super::RunTab;
use crate::coverage::{Decisions, PairSelection};
use crate::model::text::{counted, one_line};
use crate::tui::Cx;
use crate::tui::overlay::{Choice, Picker};

pub(super) fn announce(decisions: &Decisions, cx: &mut Cx<RunTab>) {
    let sum = |of: fn(&PairSelection) -> usize| decisions.iter().map(of).sum::<usize>();
    let (selected, all) = (sum(PairSelection::selected_count), sum(|pair| pair.reasons.len()));
    let remark = match (sum(|pair| pair.impact.unexplained.len()), sum(|pair| pair.unreached().count())) {
        (0, 0) => String::new(),
        (0, unreached) => format!("; no test reaches {}", counted(unreached, "changed function")),
        (unexplained, _) => format!("; coverage cannot explain {}", counted(unexplained, "change")),
    };
    let key = cx.keymap.label("run.why");
    cx.notify(format!("Selected {selected} of {all}{remark}. {key} says why"));
}

impl RunTab {
    pub(super) fn explain(&mut self, cx: &mut Cx<Self>) {
        let Some(run) = self.board.as_ref().map(|board| board.run.id) else { return };
        let results = Arc::clone(&cx.results);
        let read = move |_: &_| {
            let store = results.existing().ok()??;
            store.flush().ok()?;
            let names = store.planned_tests(run).ok()?;
            Some(store.decisions(run)?.iter().flat_map(|pair| lines(pair, &names)).collect())
        };
        cx.latest("why", read, |_, lines: Option<Vec<String>>, cx| match lines {
            Some(lines) => {
                let picker = Picker::new("Why", lines.iter().map(|line| Choice::new(line)).collect());
                cx.pick(picker, move |_, index, cx| cx.notify(&lines[index]));
            }
            None => cx.notify("This run did not select, so every test was run"),
        });
    }
}

fn lines(pair: &PairSelection, names: &[String]) -> Vec<String> {
    let unreached = pair.unreached().map(|function| format!("no test reaches {function}"));
    let mut tests: Vec<_> = names.iter().enumerate().collect();
    tests.sort_by_key(|(position, _)| !pair.is_selected(*position));
    let tests = tests.into_iter().map(|(position, name)| format!("{name}: {}", pair.why(position)));
    pair.impact.unexplained.iter().cloned().chain(unreached).chain(tests).map(|line| one_line(&line)).collect()
}
