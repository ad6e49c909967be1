//! A run as JUnit XML: a suite for each pair, and a case for each test and finding.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::text::pair_title;
use super::{Dossier, idle};
use crate::model::text::{one_line, visible};
use crate::model::{Context, Outcome, Result};
use crate::store::TestResult;

pub(super) fn render(dossier: &Dossier) -> Result<String> {
    let report = dossier.report;
    let mut document = quick_junit::Report::new(visible(report.run.plan.title()));
    for pair in report.pairs() {
        let (mut suite, standing) = (TestSuite::new(pair_title(&report.run.plan, pair)), report.standing(pair));
        let fixed = report.fixed.iter().filter(|fixed| fixed.pair == pair).map(|fixed| fixed.tests.len()).sum();
        let counts = [
            ("new", standing.new),
            ("regression", standing.regression),
            ("known", standing.known),
            ("intended", standing.intended),
            ("fixed", fixed),
            ("renewals", report.renewals_of(pair).count()),
            ("noisy", report.tally(pair).of(Outcome::Noisy)),
        ];
        suite.add_properties(counts.map(|(name, count)| (name.to_owned(), count.to_string())));
        suite.add_test_cases(report.of_pair(pair).map(|result| case(dossier, result)));
        if report.run.finished.is_none() {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message("the run did not finish, so tests are missing");
            suite.add_test_case(TestCase::new("(unfinished)", status));
        }
        if report.has_compared_nothing(pair) {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(idle::NOTHING_COMPARED).set_description(idle::ADVICE);
            suite.add_test_case(TestCase::new("(nothing compared)", status));
        }
        suite.set_time(report.of_pair(pair).map(|result| result.elapsed).sum());
        document.add_test_suite(suite);
    }
    document.to_string().context("cannot write JUnit XML")
}

fn case(dossier: &Dossier, result: &TestResult) -> TestCase {
    let report = dossier.report;
    let (verdict, fails) = (report.verdict(result), report.fails(result));
    let diff = (result.outcome == Outcome::Differs).then(|| dossier.diff(result).text());
    let mut status = match result.outcome {
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Outcome::Skipped => TestCaseStatus::skipped(),
        _ if fails => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::success(),
    };
    status.set_message(&result.summary).set_type(verdict.map_or(result.outcome.name(), |verdict| verdict.name()));
    status.set_description(diff.as_ref().unwrap_or(&result.summary));
    let passes = matches!(status, TestCaseStatus::Success { .. });
    let mut case = TestCase::new(visible(&result.name), status);
    case.set_classname(pair_title(&report.run.plan, result.pair)).set_time(result.elapsed);
    if passes && result.outcome != Outcome::Same {
        let word = verdict.map_or(result.outcome.to_string(), |verdict| verdict.to_string());
        case.set_system_out(format!("{word}: {}", diff.unwrap_or_else(|| one_line(&result.summary))));
    }
    case.add_properties(verdict.map(|verdict| ("verdict", verdict.name())));
    case
}
