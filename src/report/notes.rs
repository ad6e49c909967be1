//! A draft of release notes: a line for each cause, with its title, its note and its smallest example.

use itertools::Itertools;

use super::dossier::{Case, Detail, Diff};
use super::line::{Emphasis, ShownLine, Spelling};
use super::markdown_text::{code, link_or_prose};
use super::passages::ShownRow;
use super::text::pair_title;
use super::{Dossier, idle};
use crate::compare::RowKind;
use crate::model::text::{counted, one_line, shortened};
use crate::model::{Decision, Outcome, Pair, Side, Verdict};
use crate::triage::Group;

/// In order. A group stands under each verdict that any of its changes has.
const HEADINGS: [(Option<Verdict>, &str); 4] = [
    (Some(Verdict::Intended), "Changes"),
    (Some(Verdict::Known), "Known bugs"),
    (Some(Verdict::Regression), "Regressions"),
    (None, "Not decided yet"),
];

const DETAIL: Detail = Detail { spelling: Spelling::Readable, context: 0, most_lines: 12 };
/// Columns of an example's input, and of each line that it quotes.
const INPUT: usize = 120;
const QUOTE: usize = 80;
/// A quoted line starts no more than this many columns before its first change.
const LEAD: usize = 30;

pub(super) fn render(dossier: &Dossier) -> String {
    dossier.pairs().flat_map(|pair| blocks(dossier, pair)).join("\n\n") + "\n"
}

fn blocks(dossier: &Dossier, pair: usize) -> Vec<String> {
    let report = dossier.report;
    let mut blocks = vec![format!("# {}", code(&pair_title(&report.run.plan, pair)))];
    blocks.push(scope(dossier, pair));
    for (verdict, heading) in HEADINGS {
        let shares =
            dossier.groups(pair).filter_map(|group| group.share_with(verdict, &report.results, &report.verdicts));
        blocks.extend(list(heading, shares.map(|share| line(dossier, &share, verdict)).collect()));
    }
    let fixed = report.fixed.iter().filter(|fixed| fixed.pair == pair && dossier.is_whole());
    let fixed = fixed.map(|fixed| with_remarks(&fixed.decision.title, &[&fixed.decision]));
    blocks.extend(list("Fixed", fixed.collect()));
    blocks
}

/// What the notes rest on, and what they may lack.
fn scope(dossier: &Dossier, pair: usize) -> String {
    let report = dossier.report;
    if report.run.plan.is_single() {
        return "This run is of a single version, so nothing was compared.".to_owned();
    }
    if report.has_compared_nothing(pair) {
        return format!("**{}**", idle::NOTHING_COMPARED);
    }
    let tally = report.tally(pair);
    let missing = tally.of(Outcome::Error) + tally.of(Outcome::Skipped);
    let compared = counted(tally.total() - missing, "test");
    let mut words = match report.groups_of(pair).next() {
        Some(_) => format!("Drafted from {compared} of {}.", code(&report.run.plan.title())),
        None => format!("Nothing changed in {compared} of {}.", code(&report.run.plan.title())),
    };
    if tally.of(Outcome::Error) > 0 {
        words.push_str(&format!(" **{} ended in an error.**", counted(tally.of(Outcome::Error), "more test")));
    }
    if report.run.finished.is_none() {
        words.push_str(" **The run did not finish, so changes may be missing.**");
    }
    words
}

fn list(heading: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("## {heading}\n\n- {}", items.join("\n- ")))
}

fn with_remarks(title: &str, decisions: &[&Decision]) -> String {
    let remarks = decisions.iter().filter_map(|decision| sentence(decision)).unique().join(" ");
    if remarks.is_empty() { format!("{}.", code(title)) } else { format!("{}: {remarks}", code(title)) }
}

/// A verdict's note and link, with a full stop. `None` if it has neither.
fn sentence(decision: &Decision) -> Option<String> {
    let words = decision.note.iter().chain(&decision.link).unique().map(|it| link_or_prose(&one_line(it))).join(" ");
    let stop = if words.ends_with(['.', '!', '?']) { "" } else { "." };
    (!words.is_empty()).then(|| format!("{words}{stop}"))
}

/// `group` is cut down to the changes that have `verdict`.
fn line(dossier: &Dossier, group: &Group, verdict: Option<Verdict>) -> String {
    let report = dossier.report;
    let case = dossier.case(group, DETAIL);
    let mut decisions = group.decisions(&report.results, &report.verdicts);
    decisions.retain(|decision| Some(decision.verdict) == verdict);
    let mut line = with_remarks(&group.title, &decisions);
    line.push_str(&format!(" Example: {}", code(&shortened(&input(dossier, group, &case), INPUT))));
    if let Some(change) = first_change(&case.diff) {
        line.push_str(&format!(" {change}"));
    }
    format!("{line} ({}).", report.size_words(group))
}

/// What the smallest test sends, if that is short enough to quote. Otherwise the test's name.
fn input(dossier: &Dossier, group: &Group, case: &Case) -> String {
    let steps = case.example.iter().flat_map(|example| &example.steps);
    let sent =
        steps.flat_map(|step| step.file.as_ref().map_or(&step.sent[..], |file| std::slice::from_ref(&file.start)));
    let sent = sent.map(|line| line.trim()).filter(|line| !line.is_empty()).join("\n");
    if !sent.is_empty() && sent.len() <= INPUT {
        return sent;
    }
    let mut signatures = group.members[0].signatures(&dossier.report.results);
    let is_one_input = case.example.as_ref().is_some_and(|it| it.steps.iter().flat_map(|step| &step.sent).count() == 1);
    match signatures.find(|signature| !signature.input.is_empty()) {
        Some(signature) if is_one_input => signature.input.clone(),
        _ => case.test.to_owned(),
    }
}

/// ``gave `5`, and now gives `6` ``
fn first_change(diff: &Diff) -> Option<String> {
    let rows = diff.sections.iter().flat_map(|section| &section.passages).flatten();
    let changed: Vec<_> = rows.filter(|row| row.kind != RowKind::Equal).collect();
    let quote = |row: &ShownRow, side: Side| {
        let is_own = !row.owners[side].is_some_and(|owner| owner.is_other);
        row.lines[side].as_ref().filter(|_| is_own).and_then(quoted)
    };
    let first = changed.iter().find(|row| Side::BOTH.into_iter().any(|side| quote(row, side).is_some()))?;
    // An error that went and the answer that came in its place are in different channels.
    let unrelated = || changed.iter().filter(|row| row.kind == RowKind::Unrelated);
    let quotes = Pair::from_fn(|side| quote(first, side).or_else(|| unrelated().find_map(|row| quote(row, side))));
    let remark = remark(first).map(|remark| format!(" {}", code(remark)));
    Some(match (quotes.old, quotes.new) {
        (Some(old), Some(new)) if old == new => {
            format!("gives {new}{}", remark.as_deref().unwrap_or(" with other spacing, or in another place"))
        }
        (Some(old), Some(new)) => format!("gave {old}, and now gives {new}{}", remark.unwrap_or_default()),
        (Some(old), None) => format!("no longer gives {old}"),
        (None, new) => format!("now gives {}", new?),
    })
}

/// What the diff says of a row, such as the column or the colour that changed.
fn remark(row: &ShownRow) -> Option<&str> {
    let mut pieces = row.lines.new.iter().flat_map(|line| &line.pieces);
    pieces.find(|piece| piece.emphasis == Emphasis::Remark).map(|piece| piece.text.trim())
}

/// A line from a little before its first change, without its padding. `None` for a blank one.
fn quoted(line: &ShownLine) -> Option<String> {
    let pieces: Vec<_> = line.pieces.iter().filter(|piece| !piece.source.is_empty()).collect();
    let first_change =
        pieces.iter().position(|piece| matches!(piece.emphasis, Emphasis::Changed | Emphasis::Recoloured)).unwrap_or(0);
    let before: String = pieces[..first_change].iter().map(|piece| piece.text.as_str()).collect();
    let after: String = pieces[first_change..].iter().map(|piece| piece.text.as_str()).collect();
    let without_padding = |text: &str| text.split(' ').filter(|word| !word.is_empty()).join(" ");
    let mut text = without_padding(&format!("{before}{after}"));
    if text.chars().count() > QUOTE {
        let skipped = without_padding(&before).chars().count().saturating_sub(LEAD);
        if skipped > 0 {
            text = format!("…{}", text.chars().skip(skipped).collect::<String>());
        }
    }
    (!text.is_empty()).then(|| code(&shortened(&text, QUOTE)))
}
