//! Drawing the Triage tab.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::about::Extent;
use super::layout::{Places, Wanted};
use super::list::{Topic, TriageList};
use super::rows::{Current, Opening};
use super::{Focus, TriageTab};
use crate::model::Outcome;
use crate::model::text::{counted, shortened_in_middle, visible};
use crate::report::text::{counts, pair_title};
use crate::report::{idle, renewals};
use crate::triage::ListedBy;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::{Scroll, trouble_lines};

/// Where panes are stacked, what is known of an entry takes no more rows than this until it has the focus.
const BRIEF_ROWS: usize = 3;

impl TriageTab {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(list) = self.list.clone().filter(|list| !list.entries.is_empty()) else {
            return self.view_nothing(canvas, area);
        };
        // By all of the pair's entries, so that the panes stay where they are while a filter is typed.
        let entries = list.entries.iter().filter(|entry| entry.whole.group.pair == self.pair).count();
        let rows = self.rows.len().max(entries).max(2) + usize::from(self.finder.is_active());
        match self.sizes.places(area, &Wanted { rows, title_columns: list.longest_title }) {
            Places::Wide { list: place, about, viewer } => {
                self.view_list(&list, canvas, place);
                self.view_about(canvas, about);
                self.view_case(canvas, viewer);
            }
            Places::Stacked { list: place, rest } if self.focus == Focus::About => {
                self.view_list(&list, canvas, place);
                self.view_about(canvas, rest);
            }
            Places::Stacked { list: place, rest } => {
                self.view_list(&list, canvas, place);
                let lines = self.about_lines(canvas, padded(rest).width, Extent::Brief);
                let [about, viewer] = split_top(rest, (lines.len().min(BRIEF_ROWS) as u16).min(rest.height / 3));
                canvas.lines(padded(about), lines);
                self.about = Scroll::default();
                self.view_case(canvas, viewer);
            }
        }
    }

    fn view_case(&mut self, canvas: &mut Canvas, area: Rect) {
        let is_focused = self.focus == Focus::Viewer;
        match self.ending(canvas.shared).filter(|_| self.rows.is_empty()) {
            Some(ending) => {
                let inner = canvas.pane(area, "", is_focused);
                canvas.empty(inner, &ending, &[]);
            }
            None => self.viewer.view(canvas, area, is_focused),
        }
    }

    fn view_about(&mut self, canvas: &mut Canvas, area: Rect) {
        let is_focused = self.focus == Focus::About;
        let inner = canvas.pane(area, "About", is_focused);
        let extent = if is_focused || self.about.top > 0 { Extent::Whole } else { Extent::Summary };
        let lines = self.about_lines(canvas, padded(inner).width, extent);
        if !is_focused && lines.len() > usize::from(inner.height) {
            canvas.pane_note(area, &format!("{} shows it all", canvas.shared.keymap.label("triage.about")));
        }
        self.about.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }

    fn view_nothing(&self, canvas: &mut Canvas, area: Rect) {
        let inner = canvas.pane(area, "Triage", true);
        let next = [("global.tab-3", "start a run"), ("triage.import", "import a run from a file")];
        match (&self.trouble, &self.list) {
            (Some(trouble), _) => {
                canvas.lines(padded(inner), trouble_lines(trouble, padded(inner).width, canvas.theme));
            }
            (None, Some(list)) if list.report.pairs().any(|pair| list.report.has_compared_nothing(pair)) => {
                let why = format!("{} {}", idle::NOTHING_COMPARED, idle::ADVICE);
                canvas.empty(inner, &why, &[("global.tab-3", "see the tests"), ("triage.past", "open a past run")]);
            }
            (None, Some(list)) => {
                let run = &list.report.run;
                let counts: Vec<_> = list.report.pairs().map(|pair| counts(&list.report, pair)).collect();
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
            (None, None) if self.is_reading => canvas.empty(inner, "Reading the run…", &[]),
            (None, None) => {
                canvas.empty(inner, "Nothing has run yet. A run's differences are listed here by cause.", &next);
            }
        }
    }

    fn view_list(&mut self, list: &TriageList, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let is_focused = self.focus == Focus::List;
        let inner = canvas.pane(area, self.list_title(list, theme), is_focused);
        canvas.pane_note(area, &self.list_note(list, area.width));
        let inner = self.finder.view_asking(canvas, inner, "words of a title, a command or a test");
        if self.rows.is_empty() {
            self.view_no_rows(list, canvas, inner);
        }
        let parts = list.entries.iter().map(|entry| &entry.whole);
        let style = RowStyle {
            theme,
            digits: parts.map(|part| part.group.members.len()).max().unwrap_or(0).to_string().len(),
            columns: usize::from(padded(inner).width),
            is_proposing: self.is_proposing(canvas.shared.workspace().config.rules.fingerprint()),
        };
        let mut cursor = std::mem::take(&mut self.cursor);
        cursor.view(canvas, inner, self.rows.len(), is_focused, |index| {
            self.at(self.rows[index]).map(|at| self.row_lines(at, &style)).unwrap_or_default()
        });
        self.cursor = cursor;
    }

    fn view_no_rows(&self, list: &TriageList, canvas: &mut Canvas, area: Rect) {
        if self.finder.is_active() {
            canvas.empty(area, "Nothing matches.", &[("global.back", "clear the filter")]);
        } else if list.progress[self.pair].total() > 0 {
            canvas.empty(area, "Nothing is left to decide.", &[("triage.hide", "show what is decided")]);
        } else {
            canvas.empty(area, "Nothing needs a look in this pair.", &[("triage.next-pair", "go to the next")]);
        }
    }

    /// `4 groups, 6 tests · 3 left`
    fn list_title(&self, list: &TriageList, theme: &Theme) -> Line<'static> {
        let progress = list.progress[self.pair];
        let mut title = Line::from(counted(progress.total(), list.by.noun()));
        if list.by != ListedBy::Test {
            title.push_span(format!(", {}", counted(progress.differing, "test")));
        }
        if progress.is_finished() {
            title.push_span(Span::styled(" · all decided", theme.success));
        } else if progress.total() > 0 {
            title.push_span(format!(" · {} left", progress.entries.new));
        }
        if !self.marks.is_empty() {
            title.push_span(Span::styled(format!(" ● {} marked", self.marked_count()), theme.mark));
        }
        title
    }

    /// What is hidden, the pair and the run, less from the end what does not fit.
    fn list_note(&self, list: &TriageList, columns: u16) -> String {
        let run = &list.report.run;
        let mut facts = Vec::new();
        if self.hides_decided {
            facts.push("decided hidden".to_owned());
        }
        if list.progress.len() > 1 {
            facts.push(format!("pair {} of {}", self.pair + 1, list.progress.len()));
        }
        facts.push(format!("run {}{}", run.id, if run.finished.is_some() { "" } else { ", unfinished" }));
        facts.push(pair_title(&run.plan, self.pair));
        while facts.len() > 1 && Line::from(facts.join(" · ")).width() + 6 > usize::from(columns) {
            facts.pop();
        }
        facts.join(" · ")
    }

    /// What stands at the left of a row, and what at its right.
    fn row_lines(&self, at: Current, style: &RowStyle) -> (Line<'static>, Line<'static>) {
        let RowStyle { theme, digits, .. } = *style;
        let group = &at.part.group;
        let opening = self.opened.as_ref().map(|opened| opened.opening).filter(|_| at.row.part.is_some());
        let mut line = Line::default();
        if opening.is_some() {
            line.push_span(" ".repeat(digits + 3));
        }
        if !self.marks.is_empty() {
            line.push_span(self.mark(at, theme));
        }
        line.push_span(glyph(at, theme));
        line.push_span(" ");
        if opening != Some(Opening::Tests) {
            line.push_span(Span::styled(format!("{:>digits$}  ", group.members.len()), theme.muted));
        }
        let is_name = match opening {
            Some(opening) => opening == Opening::Tests,
            None => at.entry.details().is_some() && matches!(at.list.by, ListedBy::Folder | ListedBy::Test),
        };
        line.push_span(match at.entry.topic {
            _ if is_name => shortened_in_middle(&group.title, style.columns.saturating_sub(line.width()).max(1)).into(),
            Topic::Noise(None) if style.is_proposing => Span::styled("noise", theme.muted),
            Topic::Noise(_) => Span::styled(group.title.clone(), theme.muted),
            _ if at.part.is_decided() && at.part.standing.failing() == 0 => {
                Span::styled(group.title.clone(), theme.muted)
            }
            _ => group.title.clone().into(),
        });
        // The glyph says the same, so the word gives way to the title.
        let word = Line::styled(if opening.is_some() { String::new() } else { word(at) }, theme.muted);
        let fits = line.width() + 2 + word.width() <= style.columns;
        (line, if fits { word } else { Line::default() })
    }

    fn mark(&self, at: Current, theme: &Theme) -> Span<'static> {
        let members = &at.part.group.members;
        if !self.marks.has_any(members) {
            return "  ".into();
        }
        Span::styled(if self.marks.has_all(members) { "● " } else { "○ " }, theme.mark)
    }
}

/// What all rows have in common.
struct RowStyle<'a> {
    theme: &'a Theme,
    /// Those of the largest number of tests.
    digits: usize,
    columns: usize,
    is_proposing: bool,
}

fn glyph(at: Current, theme: &Theme) -> Span<'static> {
    let of = |outcome: Outcome| Span::styled(outcome.glyph(), theme.outcome(outcome));
    match &at.entry.topic {
        Topic::Changes(_) => theme.standing_glyph(at.part.standing),
        Topic::Renewal { .. } => Span::styled(renewals::GLYPH, theme.warning),
        Topic::Error => of(Outcome::Error),
        Topic::Fixed(_) => of(Outcome::Same),
        Topic::Noise(_) => of(Outcome::Noisy),
    }
}

fn word(at: Current) -> String {
    let standing = at.part.standing;
    match &at.entry.topic {
        Topic::Changes(_) => match standing.verdict() {
            Some(verdict) => verdict.to_string(),
            None if standing.is_judged() => standing.to_string(),
            None => String::new(),
        },
        Topic::Renewal { .. } => "renew".to_owned(),
        Topic::Fixed(_) => "fixed".to_owned(),
        Topic::Error | Topic::Noise(_) => String::new(),
    }
}
