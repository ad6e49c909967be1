//! Whether a group shows in every configuration of a run, for the suite and for each of its tests.

use std::collections::HashSet;
use std::fmt::{self, Display};

use crate::model::Outcome;
use crate::store::{Plan, TestResult};
use crate::triage::Group;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    /// The configurations in which some test shows the group.
    pub showing: usize,
    /// Those, and the ones in which all of its tests were compared without showing it.
    pub judged: usize,
    /// Whether some test shows it in one configuration and not in another.
    pub varies_by_test: bool,
}

impl Dependence {
    /// Whether the suite as a whole misses the group in some configuration.
    pub fn varies_for_suite(&self) -> bool {
        self.showing < self.judged
    }
}

impl Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { showing, judged, .. } = self;
        match (self.varies_for_suite(), self.varies_by_test) {
            (true, _) => write!(f, "depends on configuration: in {showing} of {judged}"),
            (false, true) => write!(f, "in all {judged} configurations, though which tests show it depends on them"),
            (false, false) => write!(f, "independent of configuration: the same tests in all {judged}"),
        }
    }
}

/// `None` unless at least two configurations tell anything about the group.
pub fn dependence(group: &Group, plan: &Plan, results: &[TestResult]) -> Option<Dependence> {
    if plan.configurations.len() < 2 {
        return None;
    }
    let members = || group.members.iter().map(|member| &results[member.result]);
    let tests: HashSet<_> = members().map(TestResult::test_name).collect();
    let shown: HashSet<_> = members().map(|result| (result.test_name(), result.configuration_id())).collect();
    let known = results.iter().filter(|result| result.pair == group.pair && result.outcome != Outcome::Error);
    let compared: HashSet<_> = known.map(|result| (result.test_name(), result.configuration_id())).collect();
    let started: HashSet<_> = compared.iter().map(|(_, id)| *id).collect();
    // A finding is looked for in every configuration that starts, and is stored only where there is one.
    let findings: HashSet<_> = members().filter(|result| result.is_finding()).map(TestResult::test_name).collect();
    let mut dependence = Dependence { showing: 0, judged: 0, varies_by_test: false };
    for id in started {
        let shows = |test: &&str| shown.contains(&(*test, id));
        let misses = |test: &&str| !shows(test) && (findings.contains(test) || compared.contains(&(*test, id)));
        dependence.showing += usize::from(tests.iter().any(shows));
        dependence.judged += usize::from(tests.iter().any(shows) || tests.iter().all(misses));
        dependence.varies_by_test |= tests.iter().any(misses);
    }
    Some(dependence).filter(|dependence| dependence.judged > 1)
}
