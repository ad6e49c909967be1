//! The one stream of events that feeds the screen, the progress bar and the reports.

use std::sync::Arc;

use crate::coverage::Decisions;
use crate::model::{Outcome, Result, Trouble};
use crate::session::Live;
use crate::store::{RunRecord, TestResult};

#[derive(Clone, Debug)]
pub enum Event {
    /// The first event, unless the run cannot be stored.
    Planned { run: RunRecord, tests: Vec<String> },
    /// Raw output of the build of the version with this index. It is empty when the build starts.
    Building { version: usize, output: Vec<u8> },
    /// The version could not be built or prepared, so its tests end as `error`.
    Unusable { version: usize, trouble: Trouble },
    /// Something that the tester should know about the whole run, as one line of harmless text. It comes once.
    Notice(String),
    /// Coverage is being collected on the version with this index. Its instrumented build comes first, at none done.
    Covering { version: usize, done: usize, total: usize },
    /// The tests are being run on the version with this index, to learn which files they look up.
    Learning { version: usize, done: usize, total: usize },
    /// Why each test is run or skipped, if the run selects.
    Selected(Arc<Decisions>),
    /// Builds and start states are done, and tests begin. `kept` is what still holds of a run that is resumed.
    Ready { kept: Vec<TestResult> },
    /// `lives` has a window for each version, if the run is watched. The versions run one after another, oldest first.
    Started { position: usize, lives: Vec<Live> },
    /// A test has its outcome on one pair, or there is a finding. It can be opened at once.
    Finished(TestResult),
    /// All tests have a result, and some get more sessions in the light of the others.
    LookingAgain { tests: usize },
    /// The result of such a test. It replaces one that had the outcome `before`.
    Revised { before: Outcome, result: TestResult },
    /// How the workers stand, whenever that changes. A local run has none.
    Workers(Vec<super::WorkerState>),
    /// The last event. What finished is on disk, and nothing that the run started is alive, unless a stop found its
    /// threads busy.
    Ended(Result<End>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Finished,
    Stopped,
}
