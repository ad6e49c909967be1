//! Drawing the Triage tab.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::TriageTab;
use super::docket::{Docket, Entry, Topic};
use crate::model::text::{counted, one_line, visible};
use crate::model::{Outcome, Verdict};
use crate::report::text::{counts, pair_title};
use crate::report::{idle, renewals};
use crate::triage::{Culprit, Standing};
use crate::tui::Canvas;
use crate::tui::canvas::{WIDE, padded, split_top, two_panes};
use crate::tui::theme::Theme;
use crate::tui::widget::{paragraph, trouble_lines};

/// In a narrow window, what is known of an entry takes no more rows than this.
const NARROW_FACTS: usize = 3;

impl TriageTab {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(docket) = self.docket.clone().filter(|docket| !docket.entries.is_empty()) else {
            return self.view_nothing(canvas, area);
        };
        if area.width >= WIDE {
            let [left, viewer] = two_panes(area, 31);
            let facts = self.facts(canvas, left.width.saturating_sub(4), true);
            let [list, about] = split_top(left, left.height - (facts.len() as u16 + 2).max(9).min(left.height / 2));
            self.view_list(&docket, canvas, list);
            let about = padded(canvas.pane(about, "About", false));
            canvas.lines(about, facts);
            return self.viewer.view(canvas, viewer, self.is_in_viewer);
        }
        let facts = self.facts(canvas, area.width.saturating_sub(2), false);
        let [list, rest] = split_top(area, (self.len() + 2).min(usize::from(area.height / 3).max(3)) as u16);
        let [about, viewer] = split_top(rest, facts.len().min(NARROW_FACTS).min(usize::from(rest.height / 3)) as u16);
        self.view_list(&docket, canvas, list);
        canvas.lines(padded(about), facts);
        self.viewer.view(canvas, viewer, self.is_in_viewer);
    }

    fn view_nothing(&self, canvas: &mut Canvas, area: Rect) {
        let inner = canvas.pane(area, "Triage", true);
        let next = [("global.tab-3", "start a run"), ("triage.import", "import a run from a file")];
        match (&self.trouble, &self.docket) {
            (Some(trouble), _) => {
                canvas.lines(padded(inner), trouble_lines(trouble, padded(inner).width, canvas.theme));
            }
            (None, Some(docket)) if docket.report.pairs().any(|pair| docket.report.has_compared_nothing(pair)) => {
                let why = format!("{} {}", idle::NOTHING_COMPARED, idle::ADVICE);
                canvas.empty(inner, &why, &[("global.tab-3", "see the tests"), ("triage.past", "open a past run")]);
            }
            (None, Some(docket)) => {
                let run = &docket.report.run;
                let counts: Vec<_> = docket.report.pairs().map(|pair| counts(&docket.report, pair)).collect();
                let so_far = if run.finished.is_some() { "" } else { " so far" };
                let why = format!(
                    "Nothing needs a look{so_far} in run {}, {}: {}.",
                    run.id,
                    run.plan.arrow(),
                    counts.join("; ")
                );
                canvas.empty(
                    inner,
                    &visible(why),
                    &[
                        next[0],
                        ("triage.past", "open a past run"),
                        ("global.hunt", "hunt for differences that no test shows"),
                    ],
                );
            }
            (None, None) if self.is_reading => {}
            (None, None) => {
                canvas.empty(inner, "Nothing has run yet. A run's differences are listed here by cause.", &next);
            }
        }
    }

    fn view_list(&mut self, docket: &Docket, canvas: &mut Canvas, area: Rect) {
        let (theme, report) = (canvas.theme, &docket.report);
        let inner = canvas.pane(area, docket.summary.as_str(), !self.is_in_viewer);
        let state = if report.run.finished.is_some() { "" } else { ", unfinished" };
        let pair = self.current().map_or(0, |(_, entry, _)| entry.pair);
        canvas.pane_note(area, &format!("run {}{state} · {}", report.run.id, pair_title(&report.run.plan, pair)));
        let is_proposing = self.is_proposing(canvas.shared.workspace().config.rules.fingerprint());
        let digits = report.run.plan.test_count.to_string().len().min(4);
        let mut list = std::mem::take(&mut self.list);
        list.view(canvas, inner, self.len(), !self.is_in_viewer, |row| {
            let (index, member) = self.place(row);
            let entry = &docket.entries[index];
            let (glyph, word) = state_of(entry, member, theme);
            let mut spans = match member {
                Some(member) => {
                    let name = visible(&report.results[entry.results[member]].name);
                    vec![" ".repeat(digits + 3).into(), glyph, " ".into(), name.into()]
                }
                None => {
                    let title = match entry.topic {
                        Topic::Noise(None) if is_proposing => Span::styled("noise", theme.muted),
                        Topic::Noise(_) => Span::styled(entry.title.as_str(), theme.muted),
                        _ => docket.short_title(entry).into(),
                    };
                    vec![glyph, Span::styled(format!(" {:>digits$}  ", entry.results.len()), theme.muted), title]
                }
            };
            if report.pairs().len() > 1 && member.is_none() {
                let version = visible(&report.run.plan.versions[entry.pair + 1].name);
                spans.insert(2, Span::styled(format!("{version} "), theme.tag));
            }
            (spans.into(), word.into())
        });
        self.list = list;
    }

    /// What is known of the entry under the cursor. Unless `is_full`, only what its row does not tell.
    fn facts(&self, canvas: &Canvas, columns: u16, is_full: bool) -> Vec<Line<'static>> {
        let Some((_, entry, _)) = self.current() else { return Vec::new() };
        let (theme, plain) = (canvas.theme, Style::new());
        let key = |action| canvas.shared.keymap.label(action);
        let tests = counted(entry.results.len(), "test");
        let mut facts = Vec::new();
        match &entry.topic {
            Topic::Group { standing, remarks, lead, .. } => {
                if is_full {
                    facts.extend([(entry.title.clone(), theme.heading), (format!("{tests}: {standing}"), theme.muted)]);
                }
                facts.extend(remarks.iter().map(|remark| (remark.clone(), plain)));
                facts.extend(lead.smallest.iter().map(|grains| (format!("Needs {}", grains.join(", ")), theme.test)));
                facts.extend(lead.culprit.iter().map(|culprit| match culprit {
                    Culprit::Commit { commit, .. } => (format!("Since {}", commit.line()), theme.accent),
                    Culprit::Range(commits) => (format!("Since one of {} commits", commits.len()), theme.accent),
                }));
                if self.is_traceable() {
                    facts
                        .push((format!("Press {} to find the options behind it.", key("triage.trace")), theme.warning));
                }
                if self.viewer.has_unrun_grains() {
                    facts.push((
                        format!("Some grains never ran. Press {} to run them.", key("triage.past-crash")),
                        theme.warning,
                    ));
                }
            }
            Topic::Renewal { verdict, remarks } => {
                if is_full {
                    facts.push((entry.title.clone(), theme.heading));
                }
                facts.push((format!("This verdict, {verdict}, needs renewal in {tests}."), theme.warning));
                facts.push(("Give it again on its group if the change is still the same.".to_owned(), theme.muted));
                facts.extend(remarks.iter().map(|remark| (remark.clone(), plain)));
            }
            Topic::Error if is_full => {
                facts.extend([
                    (entry.title.clone(), theme.heading),
                    (format!("{tests} could not be compared."), theme.muted),
                ]);
            }
            Topic::Error => {}
            Topic::Fixed(_) => {
                facts.extend(is_full.then(|| (entry.title.clone(), theme.heading)));
                let text = format!(
                    "This known bug is gone from {tests}. Press {} to take its verdict back.",
                    key("triage.clear")
                );
                facts.push((text, theme.success));
            }
            Topic::Noise(None) => facts.push((format!("The old version differs from itself in {tests}."), theme.muted)),
            Topic::Noise(Some(proposal)) => {
                let affected = counted(proposal.effect.affected.len(), "test");
                facts.push((
                    format!("Press {} to adopt this rule, which affects {affected}.", key("triage.adopt")),
                    plain,
                ));
                if !proposal.effect.hidden.is_empty() {
                    let hidden = counted(proposal.effect.hidden.len(), "test");
                    facts.push((format!("It would hide a difference in {hidden}."), theme.warning));
                }
                if is_full {
                    facts.extend(proposal.rule.lines().map(|line| (visible(line), theme.mask)));
                } else {
                    facts.push((one_line(proposal.rule.trim()), theme.mask));
                }
            }
        }
        facts.into_iter().flat_map(|(text, style)| paragraph(&text, columns, style)).collect()
    }
}

/// The glyph of an entry or of one of its tests, and the word at the end of its row.
fn state_of(entry: &Entry, member: Option<usize>, theme: &Theme) -> (Span<'static>, Span<'static>) {
    let of = |outcome: Outcome| Span::styled(outcome.glyph(), theme.outcome(outcome));
    let judged = |standing: Standing| {
        let glyph = match standing.verdict() {
            Some(Verdict::Regression) => Span::styled("▼", theme.differs),
            Some(Verdict::Known) => Span::styled("◆", theme.warning),
            _ if standing.failing() == 0 => of(Outcome::Same),
            _ => of(Outcome::Differs),
        };
        let mixed = || if standing.is_judged() { standing.to_string() } else { String::new() };
        (glyph, standing.verdict().map_or_else(mixed, |verdict| verdict.to_string()))
    };
    let (glyph, word) = match &entry.topic {
        Topic::Group { standing, verdicts, .. } => {
            judged(member.map_or(*standing, |at| Standing::from_iter([verdicts[at]])))
        }
        Topic::Renewal { .. } => (Span::styled(renewals::GLYPH, theme.warning), "renew".to_owned()),
        Topic::Error => (of(Outcome::Error), String::new()),
        Topic::Fixed(_) => (of(Outcome::Same), "fixed".to_owned()),
        Topic::Noise(_) => (of(Outcome::Noisy), String::new()),
    };
    // A test's name needs the room, and its glyph says the same.
    (glyph, Span::styled(if member.is_some() { String::new() } else { word }, theme.muted))
}
