//! A run as one HTML page, with no script and nothing to fetch. Maud escapes all that is put in it.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::dossier::{Case, Detail};
use super::html_diff::diff;
use super::text::{counts, pair_title};
use super::{Dossier, groups, idle, renewals};
use crate::model::text::{counted, one_line, visible, visible_lines};
use crate::model::{Outcome, Pair};
use crate::triage::{Culprit, Group, Renewal};

/// So many tests of a group come with their diff. All are named.
const MOST_DIFFS: usize = 100;

pub(super) fn render(dossier: &Dossier) -> String {
    let run = &dossier.report.run;
    let title = visible(format!("Run {} of {}", run.id, run.plan.title()));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) ": " (visible(run.plan.arrow())) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                p.dim { "Started " (run.started.strftime("%Y-%m-%d %H:%M UTC")) }
                @if run.finished.is_none() { p.fails { "This run did not finish, so tests are missing." } }
                @for index in dossier.pairs() { (overview(dossier, index)) }
                @for index in dossier.pairs() { @for it in dossier.groups(index) { (group(dossier, it)) } }
            }
        }
    };
    page.into_string() + "\n"
}

fn overview(dossier: &Dossier, pair: usize) -> Markup {
    let report = dossier.report;
    html! {
        h2 { (pair_title(&report.run.plan, pair)) " " span.dim { (counts(report, pair)) } }
        @if report.has_compared_nothing(pair) { p { span.fails { (idle::NOTHING_COMPARED) } " " (idle::ADVICE) } }
        table.groups {
            @for group in dossier.groups(pair) {
                tr {
                    td { (mark(dossier, group)) }
                    td.count { (report.size_words(group)) }
                    td.dim.severity { (group.severity.name()) }
                    td { a href={ "#group-" (group.number) } { code { (group.title) } } " " (verdict(dossier, group)) }
                }
            }
        }
        @for fixed in report.fixed.iter().filter(|fixed| fixed.pair == pair && dossier.is_whole()) {
            p {
                span.passes { "✓ fixed" } " The known bug " code { (one_line(&fixed.decision.title)) }
                " is gone from " (counted(fixed.tests.len(), "test")) "."
            }
        }
        @if dossier.is_whole() && report.renewals_of(pair).next().is_some() {
            h3 { (renewals::GLYPH) " Verdicts that need renewal" }
            p { (renewals::ADVICE) }
            ul { @for it in report.renewals_of(pair) { (renewal(it)) } }
        }
        @for outcome in [Outcome::Error, Outcome::Noisy, Outcome::Skipped] {
            @let results = dossier.others(pair, outcome);
            @if !results.is_empty() {
                details open[outcome == Outcome::Error] {
                    summary { (outcome.glyph()) " " (results.len()) " " (outcome.name()) }
                    ul { @for it in results { li { code { (visible(&it.name)) } " " span.dim { (it.summary) } } } }
                }
            }
        }
    }
}

fn renewal(renewal: &Renewal) -> Markup {
    let decision = &renewal.decision;
    html! {
        li {
            code { (one_line(&decision.title)) } " " span.verdict { (decision.verdict.to_string()) }
            @for remark in renewals::remarks(renewal) { (quoted(&remark)) }
            details {
                summary { (counted(renewal.tests.len(), "test")) }
                @for test in &renewal.tests { div.named { code { (visible(test)) } } }
            }
        }
    }
}

/// A verdict's note or link.
fn quoted(remark: &str) -> Markup {
    html! {
        blockquote {
            @if groups::is_web_link(remark) { a href=(remark) rel="noreferrer" { (remark) } } @else { (remark) }
        }
    }
}

fn mark(dossier: &Dossier, group: &Group) -> Markup {
    html! { @if dossier.report.standing_of(group).failing() > 0 { span.fails { "✗" } } @else { span.passes { "✓" } } }
}

fn verdict(dossier: &Dossier, group: &Group) -> Markup {
    html! { @if let Some(words) = groups::verdict_words(dossier.report, group) { span.verdict { (words) } } }
}

fn group(dossier: &Dossier, group: &Group) -> Markup {
    let report = dossier.report;
    let (old, new) = report.run.plan.pairs().nth(group.pair).unwrap_or_default();
    let versions = Pair { old, new }.map(visible);
    html! {
        section id={ "group-" (group.number) } {
            h3 { (mark(dossier, group)) " " (group.number) ". " code { (group.title) } " " (verdict(dossier, group)) }
            @for remark in groups::remarks(report, group) { (quoted(&remark)) }
            @if let Some(words) = report.dependence_words(group) { p { (words) } }
            (evidence(dossier.case(group, Detail::READABLE), &versions))
            details {
                summary { (report.size_words(group)) }
                @for (index, member) in group.members.iter().enumerate() {
                    @let name = html! {
                        code { (visible(&report.results[member.result].name)) } " "
                        @if let Some(it) = member.verdict(&report.results, &report.verdicts) { span.verdict { (it.to_string()) } }
                    };
                    @if index < MOST_DIFFS {
                        details { summary { (name) } (diff(&dossier.share(member, Detail::READABLE), &versions)) }
                    } @else {
                        div.named { (name) }
                    }
                }
            }
        }
    }
}

fn evidence(mut case: Case, versions: &Pair<String>) -> Markup {
    if case.is_shrunk {
        case.diff.drop_scripts();
    }
    html! {
        p { @if case.is_shrunk { "Shrunk from " } @else { "Simplest example: " } code { (visible(case.test)) } }
        @if let Some(script) = case.script().filter(|_| case.is_shrunk) { pre { (script) } }
        (diff(&case.diff, versions))
        @match case.culprit {
            Some(Culprit::Commit { commit, patch }) => details {
                summary { "It first shows in commit " code { (commit.line()) } }
                pre { (visible_lines(format!("{}\n\n{patch}", commit.message).replace('\t', "    "))) }
            },
            Some(Culprit::Range(commits)) => {
                p { "It first shows in one of these commits, of which only the last could be tried:" }
                ul { @for commit in commits { li { code { (commit.line()) } } } }
            },
            None => {},
        }
    }
}
