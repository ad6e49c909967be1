//! A run as Markdown for a bug report. Whatever came from a subject, a file or git stands in a code span or block.

use super::dossier::{Case, Detail};
use super::markdown_text::{code, fenced, link_or_code};
use super::text::{counts, pair_title};
use super::{Dossier, groups, idle, renewals};
use crate::model::Outcome;
use crate::model::text::{counted, visible_lines};
use crate::triage::{Culprit, Group, Renewal};

/// How many tests one list names.
const MOST_NAMES: usize = 20;

pub(super) fn render(dossier: &Dossier) -> String {
    let (report, mut blocks) = (dossier.report, Vec::new());
    for pair in dossier.pairs() {
        let state = if report.run.finished.is_some() { "" } else { ", unfinished" };
        blocks.push(format!("# {}", code(&pair_title(&report.run.plan, pair))));
        blocks.push(format!(
            "Run {} of {}{state}: {}.",
            report.run.id,
            code(&report.run.plan.title()),
            counts(report, pair)
        ));
        if report.has_compared_nothing(pair) {
            blocks.push(format!("**{}** {}", idle::NOTHING_COMPARED, idle::ADVICE));
        }
        dossier.groups(pair).for_each(|it| blocks.extend(group(dossier, it)));
        let fixed = report.fixed.iter().filter(|fixed| fixed.pair == pair && dossier.is_whole());
        let fixed = fixed.map(|it| format!("{}, in {}", code(&it.decision.title), counted(it.tests.len(), "test")));
        blocks.extend(list("Known bugs that are fixed", fixed.collect()));
        let to_renew = report.renewals_of(pair).filter(|_| dossier.is_whole()).map(renewal).collect();
        if let Some(listed) = list("Verdicts that need renewal", to_renew) {
            blocks.push(listed);
            blocks.push(renewals::ADVICE.to_owned());
        }
        for (outcome, heading) in [(Outcome::Error, "Errors"), (Outcome::Noisy, "Noisy"), (Outcome::Skipped, "Skipped")]
        {
            let mut results = dossier.others(pair, outcome);
            // What a selection left out is no news.
            results.retain(|result| outcome != Outcome::Skipped || result.is_idle());
            blocks.extend(list(
                heading,
                results.iter().map(|it| format!("{}: {}", code(&it.name), code(&it.summary))).collect(),
            ));
        }
    }
    blocks.join("\n\n") + "\n"
}

fn group(dossier: &Dossier, group: &Group) -> Vec<String> {
    let (report, case) = (dossier.report, dossier.case(group, Detail::EXACT));
    let verdict = groups::verdict_words(report, group).unwrap_or_else(|| "none yet".to_owned());
    let mut blocks = vec![
        format!("## {}. {}", group.number, code(&group.title)),
        format!("{}. Severity: {}. Verdict: {verdict}.", report.size_words(group), group.severity.name()),
    ];
    blocks.extend(report.dependence_words(group).map(|words| code(&words)));
    for remark in groups::remarks(report, group) {
        blocks.push(format!("> {}", link_or_code(&remark)));
    }
    blocks.extend(evidence(case));
    let names: Vec<_> = report.tests_of(group).into_iter().map(code).collect();
    if names.len() > 1 {
        blocks.push(format!("Shown by {}.", some_of(names).join(", ")));
    }
    blocks
}

fn renewal(renewal: &Renewal) -> String {
    let decision = &renewal.decision;
    let names = some_of(renewal.tests.iter().map(|test| code(test)).collect());
    let mut item = format!("{} ({}), in {}", code(&decision.title), decision.verdict, names.join(", "));
    for remark in renewals::remarks(renewal) {
        item.push_str("; ");
        item.push_str(&link_or_code(&remark));
    }
    item
}

fn evidence(mut case: Case) -> Vec<String> {
    let mut blocks = Vec::new();
    if let Some(script) = case.script() {
        blocks.push(format!(
            "The smallest test{} {}:",
            if case.is_shrunk { ", shrunk from" } else { " is" },
            code(case.test)
        ));
        blocks.push(fenced("text", &script));
        case.diff.drop_scripts();
    }
    blocks.push(fenced("diff", &case.diff.text()));
    match case.culprit {
        Some(Culprit::Commit { commit, patch }) => blocks.extend([
            format!("It first shows in commit {}:", code(&commit.hash)),
            fenced("text", &visible_lines(&commit.message)),
            fenced("diff", &visible_lines(patch.replace('\t', "    "))),
        ]),
        Some(Culprit::Range(commits)) => blocks.extend([
            "It first shows in one of these commits, of which only the last could be tried:".to_owned(),
            fenced("text", &commits.iter().map(|commit| commit.line()).collect::<Vec<_>>().join("\n")),
        ]),
        None => {}
    }
    blocks
}

fn list(heading: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("## {heading}\n\n- {}", some_of(items).join("\n- ")))
}

fn some_of(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MOST_NAMES {
        let more = items.split_off(MOST_NAMES).len();
        items.push(format!("and {more} more"));
    }
    items
}
