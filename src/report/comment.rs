//! A run as one Markdown comment for a pull request, which always fits.

use itertools::Itertools;

use super::dossier::Detail;
use super::line::Spelling;
use super::markdown_text::{code, fenced, link_or_prose};
use super::text::{counts, pair_title};
use super::{Dossier, Report, Status, groups, idle};
use crate::model::Outcome;
use crate::model::text::{counted, shortened};
use crate::store::TestResult;
use crate::triage::Group;

/// GitHub takes this many characters. Bytes are counted, which are never fewer.
const LIMIT: usize = 65_536;
/// Kept free for the line that says what is left out.
const CLOSING: usize = 200;
/// By this a job finds its earlier comment, to replace it.
const MARKER: &str = "<!-- gristmill -->";

const DETAIL: Detail = Detail { spelling: Spelling::Readable, context: 2, most_lines: 24 };
const MOST_EXAMPLES: usize = 50;
const MOST_ERRORS: usize = 10;
const MOST_REMARKS: usize = 3;
/// In bytes. A larger example is left out.
const LARGEST_EXAMPLE: usize = 12_000;
/// Columns of a name, a title or a note.
const LONGEST_TEXT: usize = 300;

/// A paragraph or a list. Those of a lower rank get room first.
struct Block<'a> {
    text: String,
    rank: Rank,
    group: Option<&'a Group>,
    is_shown: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Summary,
    Failing,
    Passing,
}

impl Block<'_> {
    fn new(rank: Rank, text: String) -> Self {
        Self { text, rank, group: None, is_shown: false }
    }
}

pub(super) fn render(dossier: &Dossier) -> String {
    let mut blocks = vec![Block::new(Rank::Summary, format!("{MARKER}\n### {}", headline(dossier.report)))];
    for pair in dossier.pairs() {
        blocks.push(Block::new(Rank::Summary, summary(dossier, pair)));
        blocks.extend(errors(dossier, pair).map(|text| Block::new(Rank::Summary, text)));
        blocks.extend(dossier.groups(pair).map(|group| of_group(dossier.report, group)).sorted_by_key(|it| it.rank));
        blocks.extend(verdict_news(dossier, pair).map(|text| Block::new(Rank::Summary, text)));
    }
    fit(dossier, &mut blocks);
    let mut texts: Vec<_> = blocks.iter().filter(|block| block.is_shown).map(|block| block.text.as_str()).collect();
    let closing = closing(&blocks);
    texts.extend(closing.as_deref());
    texts.join("\n\n") + "\n"
}

/// Chooses the blocks to show, and gives examples to as many groups as there is room for.
fn fit(dossier: &Dossier, blocks: &mut [Block]) {
    const GAP: usize = "\n\n".len();
    let mut by_rank: Vec<_> = blocks.iter_mut().sorted_by_key(|block| block.rank).collect();
    let mut room = LIMIT - CLOSING;
    // Very many titles must not crowd out every example.
    let kept_for_examples = LIMIT / 4;
    for block in &mut by_rank {
        let kept = if block.rank == Rank::Summary { 0 } else { kept_for_examples };
        if block.text.len() + GAP + kept > room {
            break;
        }
        room -= block.text.len() + GAP;
        block.is_shown = true;
    }
    for block in by_rank.into_iter().filter(|block| block.is_shown && block.group.is_some()).take(MOST_EXAMPLES) {
        let example = block.group.map(|group| example(dossier, group)).unwrap_or_default();
        if example.len() <= room.min(LARGEST_EXAMPLE) {
            room -= example.len();
            block.text.push_str(&example);
        }
    }
}

fn closing(blocks: &[Block]) -> Option<String> {
    let left_out: Vec<_> = blocks.iter().filter(|block| !block.is_shown).collect();
    if left_out.is_empty() {
        return None;
    }
    let groups = counted(left_out.iter().filter(|block| block.group.is_some()).count(), "more group");
    let failing = left_out.iter().filter(|block| block.rank == Rank::Failing).count();
    let pairs = if left_out.iter().any(|block| block.rank == Rank::Summary) { ", nor for every pair" } else { "" };
    Some(format!("There is no room for {groups} ({failing} failing){pairs}. `gristmill report --html` has them all."))
}

fn headline(report: &Report) -> String {
    let errors = report.results.iter().filter(|result| result.outcome == Outcome::Error).count();
    let failing = report.groups.iter().filter(|group| report.standing_of(group).failing() > 0).count();
    let has_compared = report.results.iter().any(|result| !result.is_finding() && result.outcome != Outcome::Skipped);
    let words = match report.status() {
        _ if report.run.finished.is_none() => "the run did not finish".to_owned(),
        Status::Trouble if errors > 0 => format!("{} ended in an error", counted(errors, "test")),
        Status::Trouble | Status::Interrupted => "nothing was compared".to_owned(),
        Status::Differences => format!("{} of changes to look at", counted(failing, "group")),
        Status::Clean if !has_compared => "no test ran".to_owned(),
        Status::Clean if report.run.plan.is_single() => "one version ran, and nothing was compared".to_owned(),
        Status::Clean if report.groups.is_empty() => "nothing differs".to_owned(),
        Status::Clean => "every change is intended or known".to_owned(),
    };
    let outcome = match report.status() {
        Status::Clean => Outcome::Same,
        Status::Differences => Outcome::Differs,
        Status::Trouble | Status::Interrupted => Outcome::Error,
    };
    format!("{} Gristmill: {words}", outcome.glyph())
}

/// What became of the tests of one pair. All but `old_from_cache` add up to the tests that were planned.
#[derive(Default)]
struct Attendance {
    ran: usize,
    /// Of those that ran.
    old_from_cache: usize,
    /// Their results are of an earlier round of watch mode.
    kept: usize,
    not_selected: usize,
    idle: usize,
    errors: usize,
    not_reached: usize,
}

impl Attendance {
    fn of(dossier: &Dossier, pair: usize) -> Self {
        let report = dossier.report;
        let not_reached = report.run.plan.test_count.saturating_sub(report.tally(pair).total());
        let mut all = Self { not_reached, ..Self::default() };
        for result in report.of_pair(pair).filter(|result| !result.is_finding()) {
            all.count(dossier, result);
        }
        all
    }

    fn count(&mut self, dossier: &Dossier, result: &TestResult) {
        let samples = &result.samples;
        if result.is_deselected() {
            self.not_selected += 1;
        } else if result.is_idle() {
            self.idle += 1;
        } else if result.outcome == Outcome::Error {
            self.errors += 1;
        } else if samples.new.last().or(samples.old.last()).is_some_and(|session| dossier.is_from_before(session)) {
            self.kept += 1;
        } else {
            self.ran += 1;
            if samples.old.iter().all(|session| dossier.is_from_before(session)) {
                self.old_from_cache += 1;
            }
        }
    }

    fn in_words(&self, planned: usize) -> String {
        let mut words = format!("**{} of {} ran**", self.ran, counted(planned, "test"));
        if self.old_from_cache > 0 {
            words.push_str(&format!(", {} with the old version's session from the cache", self.old_from_cache));
        }
        let rest = [
            (self.kept, "wholly from the cache"),
            (self.not_selected, "not selected"),
            (self.idle, "never called the subject"),
            (self.errors, "ended in an error"),
            (self.not_reached, "not reached"),
        ];
        for (count, what) in rest.into_iter().filter(|(count, _)| *count > 0) {
            words.push_str(&format!("; {count} {what}"));
        }
        words
    }
}

fn short_code(text: &str) -> String {
    code(&shortened(text, LONGEST_TEXT))
}

fn summary(dossier: &Dossier, pair: usize) -> String {
    let report = dossier.report;
    let plan = &report.run.plan;
    let mut words = format!(
        "{} on {}: {}. Outcomes: {}.",
        short_code(&plan.title()),
        short_code(&pair_title(plan, pair)),
        Attendance::of(dossier, pair).in_words(plan.test_count),
        counts(report, pair)
    );
    if report.has_compared_nothing(pair) {
        words.push_str(&format!(" **{}** {}", idle::NOTHING_COMPARED, idle::ADVICE));
    }
    words
}

/// Many tests tend to end in the same error, which is told once.
fn errors(dossier: &Dossier, pair: usize) -> Option<String> {
    let results = dossier.others(pair, Outcome::Error);
    let sizes = results.iter().counts_by(|result| &result.summary);
    let mut lines = Vec::new();
    for result in results.iter().unique_by(|result| &result.summary).take(MOST_ERRORS) {
        let more = sizes[&result.summary] - 1;
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        lines.push(format!("- Error in {}{more}: {}", short_code(&result.name), short_code(&result.summary)));
    }
    if sizes.len() > MOST_ERRORS {
        lines.push(format!("- … and {}", counted(sizes.len() - MOST_ERRORS, "other error")));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// The known bugs that are gone, and the verdicts that need renewal.
fn verdict_news(dossier: &Dossier, pair: usize) -> Option<String> {
    const MOST_TITLES: usize = 5;
    let report = dossier.report;
    let fixed: Vec<_> = report.fixed.iter().filter(|it| it.pair == pair).map(|it| &it.decision.title).collect();
    let to_renew: Vec<_> = report.renewals_of(pair).map(|it| &it.decision.title).collect();
    let mut lines = Vec::new();
    for (heading, titles) in [("Known bugs that are fixed", fixed), ("Verdicts that need renewal", to_renew)] {
        let mut named: Vec<_> = titles.iter().take(MOST_TITLES).map(|title| short_code(title)).collect();
        if titles.len() > MOST_TITLES {
            named.push(format!("and {} more", titles.len() - MOST_TITLES));
        }
        if !named.is_empty() && dossier.is_whole() {
            lines.push(format!("- {heading}: {}", named.join(", ")));
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn of_group<'a>(report: &Report, group: &'a Group) -> Block<'a> {
    let fails = report.standing_of(group).failing() > 0;
    let glyph = if fails { Outcome::Differs.glyph() } else { Outcome::Same.glyph() };
    let verdict = groups::verdict_words(report, group).unwrap_or_else(|| "new".to_owned());
    let size = report.size_words(group);
    let mut text = format!("{glyph} **{}.** {} ({size}, {verdict})", group.number, short_code(&group.title));
    let remarks = groups::remarks(report, group);
    for remark in remarks.iter().unique().take(MOST_REMARKS) {
        let shown = shortened(remark, LONGEST_TEXT);
        // A link that was cut would lead elsewhere.
        let shown = if shown == *remark { link_or_prose(remark) } else { code(&shown) };
        text.push_str(&format!(" · {shown}"));
    }
    Block { group: Some(group), ..Block::new(if fails { Rank::Failing } else { Rank::Passing }, text) }
}

fn example(dossier: &Dossier, group: &Group) -> String {
    let mut case = dossier.case(group, DETAIL);
    let notes: String = case.diff.notes.drain(..).map(|note| format!("\n\n{}", link_or_prose(&note))).collect();
    let source = if case.is_shrunk { "Shrunk from" } else { "From" };
    let diff = fenced("diff", &case.diff.text());
    format!(
        "\n\n<details><summary>Smallest example</summary>\n\n{source} {}:\n\n{diff}{notes}\n\n</details>",
        short_code(case.test)
    )
}
