//! A run's progress, on standard error: a bar on a terminal, and a few lines anywhere else.

use std::collections::HashSet;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::context::tell;
use crate::model::{Tally, text};
use crate::report::render_trouble;
use crate::run::{Event, WorkerState};
use crate::store::Plan;
use crate::subject::WAITING_FOR_BUILD;

/// It turns by itself, and is cleared when it is dropped.
pub(super) fn spinner() -> ProgressBar {
    let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

pub(super) struct Progress {
    bar: ProgressBar,
    versions: Vec<String>,
    tally: Tally,
    /// What has been said about workers.
    told: HashSet<String>,
}

impl Progress {
    pub fn new() -> Self {
        Self { bar: ProgressBar::new_spinner(), versions: Vec::new(), tally: Tally::default(), told: HashSet::new() }
    }

    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Planned { run, .. } => self.begin(&run.plan),
            Event::Building { version, output } if output.is_empty() => {
                self.bar.suspend(|| tell(&format!("building {}", self.versions[*version])));
            }
            Event::Building { output, .. } if output == WAITING_FOR_BUILD.as_bytes() => {
                self.bar.suspend(|| tell(WAITING_FOR_BUILD.trim_end()));
            }
            Event::Unusable { trouble, .. } => self.bar.suspend(|| tell(&render_trouble(trouble))),
            Event::Notice(notice) => self.bar.suspend(|| tell(notice)),
            Event::Covering { version, done, total } => {
                if *done == 0 {
                    self.bar.suspend(|| tell(&format!("collecting the coverage of {}", self.versions[*version])));
                }
                self.bar.set_message(format!("coverage of {done}/{total} tests"));
            }
            Event::Learning { version, done, total } => {
                if *done == 0 {
                    self.bar.suspend(|| tell(&format!("learning which files {} looks up", self.versions[*version])));
                }
                self.bar.set_message(format!("files of {done}/{total} tests"));
            }
            Event::Ready { kept } => {
                self.tally = kept.iter().filter(|result| !result.is_finding()).map(|result| result.outcome).collect();
                self.bar.set_position(self.tally.total() as u64);
                let template = "{bar:30.green/dim} {pos}/{len}  {msg}  {eta} left";
                self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
                self.bar.set_message("");
                self.bar.reset_eta();
            }
            Event::Finished(result) if !result.is_finding() => {
                self.tally.add(result.outcome, 1);
                if !self.bar.is_hidden() {
                    self.bar.set_position(self.tally.total() as u64);
                    self.bar.set_message(self.tally.to_string());
                }
            }
            Event::LookingAgain { tests } => {
                self.bar.set_message(format!("{}; looking again at {}", self.tally, text::counted(*tests, "test")));
            }
            Event::Revised { before, result } => self.tally.revise(*before, result.outcome),
            Event::Workers(workers) => {
                let news = workers.iter().filter_map(WorkerState::concern).filter(|it| self.told.insert(it.clone()));
                news.for_each(|line| self.bar.suspend(|| tell(&line)));
            }
            Event::Ended(_) => self.bar.finish_and_clear(),
            Event::Building { .. } | Event::Selected(_) | Event::Started { .. } | Event::Finished(_) => {}
        }
    }

    fn begin(&mut self, plan: &Plan) {
        self.versions = plan.versions.iter().map(|version| text::visible(&version.name)).collect();
        self.bar.set_length(plan.result_count() as u64);
        self.bar.set_message("getting the versions ready");
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }
}
