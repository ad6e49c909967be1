//! The About pane: all that is known of what is under the cursor, and all that a verdict on it would cover.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::TriageTab;
use super::list::{Details, Part, Topic};
use super::rows::{Current, Opening};
use crate::model::text::{counted, one_line, visible};
use crate::triage::{Culprit, ListedBy, Proposal, Standing};
use crate::tui::Canvas;
use crate::tui::theme::Theme;
use crate::tui::widget::{paragraph, wrapped};

/// So much of a list is made while the pane cannot be scrolled by keys.
const ITEMS_IN_SUMMARY: usize = 60;
const COMMAND_ROWS_IN_SUMMARY: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// A few lines below the list, with only what the row does not tell.
    Brief,
    /// A pane's worth.
    Summary,
    Whole,
}

struct About<'a> {
    canvas: &'a Canvas<'a>,
    theme: &'a Theme,
    columns: u16,
    extent: Extent,
    lines: Vec<Line<'static>>,
}

impl TriageTab {
    pub(super) fn about_lines(&self, canvas: &Canvas, columns: u16, extent: Extent) -> Vec<Line<'static>> {
        let Some(at) = self.current() else { return Vec::new() };
        let mut about = About { canvas, theme: canvas.theme, columns, extent, lines: Vec::new() };
        let theme = about.theme;
        let tests = counted(at.entry.whole.group.members.len(), "test");
        if !matches!(at.entry.topic, Topic::Noise(_)) {
            about.unless_brief(&at.part.group.title, theme.heading);
        }
        match &at.entry.topic {
            Topic::Changes(details) => {
                about.standing(at);
                about.details(details);
                if self.viewer.has_unrun_grains() {
                    let key = about.key("triage.past-crash");
                    about.say(&format!("Some grains never ran. Press {key} to run them."), theme.warning);
                }
                about.contents(at);
                let is_one_test = at.row.part.is_some() && self.opening() == Some(Opening::Tests);
                if at.list.by == ListedBy::Cause || is_one_test {
                    about.groups_of_test(at);
                } else if at.row.part.is_none() {
                    about.parts(&format!("In {}", counted(details.shares.len(), "group")), &details.shares);
                }
            }
            Topic::Renewal { verdict, remarks } => {
                about.say(&format!("This verdict, {verdict}, needs renewal in {tests}."), theme.warning);
                about.say("Give it again on its group if the change is still the same.", theme.muted);
                for remark in remarks {
                    about.say(remark, Style::new());
                }
            }
            Topic::Error => about.unless_brief(&format!("{tests} could not be compared."), theme.muted),
            Topic::Fixed(_) => {
                let key = about.key("triage.clear");
                let text = format!("This known bug is gone from {tests}. Press {key} to take its verdict back.");
                about.say(&text, theme.success);
            }
            Topic::Noise(None) => about.say(&format!("The old version differs from itself in {tests}."), theme.muted),
            Topic::Noise(Some(proposal)) => about.proposal(proposal),
        }
        about.lines
    }
}

impl About<'_> {
    fn key(&self, action: &str) -> String {
        self.canvas.shared.keymap.label(action)
    }

    fn say(&mut self, text: &str, style: Style) {
        self.lines.extend(paragraph(text, self.columns, style));
    }

    fn unless_brief(&mut self, text: &str, style: Style) {
        if self.extent != Extent::Brief {
            self.say(text, style);
        }
    }

    fn most_items(&self) -> usize {
        if self.extent == Extent::Whole { usize::MAX } else { ITEMS_IN_SUMMARY }
    }

    fn standing(&mut self, at: Current) {
        let whole = &at.entry.whole.group;
        let mut text = format!("{}: {}", counted(at.part.group.members.len(), "test"), at.part.standing);
        if at.list.by == ListedBy::Cause {
            text += &format!(" · group {}", whole.number);
            if at.list.report.custom_id(whole).is_some() {
                text += ", custom";
            }
        }
        self.unless_brief(&text, self.theme.muted);
    }

    fn details(&mut self, details: &Details) {
        for remark in &details.remarks {
            self.say(remark, Style::new());
        }
        if let Some(grains) = &details.smallest {
            self.say(&format!("Needs {}", grains.join(", ")), self.theme.test);
        }
        match &details.culprit {
            Some(Culprit::Commit { commit, .. }) => self.say(&format!("Since {}", commit.line()), self.theme.accent),
            Some(Culprit::Range(commits)) => {
                self.say(&format!("Since one of {} commits", commits.len()), self.theme.accent);
            }
            None => {}
        }
        if details.is_traceable {
            self.say(&format!("Press {} to find the options behind it.", self.key("triage.trace")), self.theme.warning);
        }
    }

    /// Each distinct change, and each command.
    fn contents(&mut self, at: Current) {
        let contents = at.list.contents(at.part);
        // In a pane that is not scrolled, many changes would push the commands out of sight.
        if self.extent == Extent::Summary {
            self.commands(&contents.commands);
        }
        let is_told_by_title = matches!(&contents.changes[..], [only] if only.group.title == at.part.group.title);
        if !is_told_by_title {
            self.parts(&counted(contents.changes.len(), "change"), &contents.changes);
        }
        if self.extent != Extent::Summary {
            self.commands(&contents.commands);
        }
    }

    fn commands(&mut self, commands: &[String]) {
        if let [only] = commands {
            return self.say(&format!("In {only}"), self.theme.tag);
        }
        let heading = format!("In {} commands:", commands.len());
        if self.extent == Extent::Whole {
            self.say(&heading, self.theme.muted);
            for command in commands {
                self.say(&format!("  {command}"), self.theme.tag);
            }
            return;
        }
        let text = format!("{heading} {}", commands[..commands.len().min(ITEMS_IN_SUMMARY)].join(" · "));
        let rows = if self.extent == Extent::Brief { 1 } else { COMMAND_ROWS_IN_SUMMARY };
        let mut lines = wrapped(&text, self.columns);
        if lines.len() > rows {
            // Too long for its row, so it is drawn with an ellipsis.
            let rest = lines.split_off(rows - 1).join(" ");
            lines.push(rest);
        }
        self.lines.extend(lines.into_iter().map(|line| Line::styled(line, self.theme.tag)));
    }

    /// A heading, and below it each part with its verdict and the number of its tests.
    fn parts(&mut self, heading: &str, parts: &[Part]) {
        let parts = &parts[..parts.len().min(self.most_items())];
        if self.extent == Extent::Brief {
            let titles: Vec<_> = parts.iter().map(|part| part.group.title.as_str()).collect();
            return self.in_one_line(heading, &titles);
        }
        self.lines.push(Line::styled(format!("{heading}:"), self.theme.muted));
        let digits = parts.iter().map(|part| part.group.members.len()).max().unwrap_or(0).to_string().len();
        for part in parts {
            self.item(part.standing, &format!("{:>digits$}", part.group.members.len()), &part.group.title);
        }
    }

    /// The groups of the test that the viewer shows, unless it is only in the one under the cursor.
    fn groups_of_test(&mut self, at: Current) {
        let result = at.member().result;
        let mut groups: Vec<_> = at.list.groups_of(result).collect();
        let mut verb = "is in";
        if at.list.by == ListedBy::Cause {
            groups.retain(|(group, _)| group.number != at.entry.whole.group.number);
            verb = "is also in";
        }
        if groups.is_empty() {
            return;
        }
        let name = visible(&at.list.report.results[result].name);
        let heading = format!("{name} {verb} {}", counted(groups.len(), "group"));
        groups.truncate(self.most_items());
        if self.extent == Extent::Brief {
            let titles: Vec<_> = groups.iter().map(|(group, _)| group.title.as_str()).collect();
            return self.in_one_line(&heading, &titles);
        }
        self.say(&format!("{heading}:"), self.theme.muted);
        for (group, member) in groups {
            self.item(Standing::from_iter([at.list.verdict(member)]), &format!("{}.", group.number), &group.title);
        }
    }

    fn in_one_line(&mut self, heading: &str, titles: &[&str]) {
        let heading = Span::styled(format!("{heading}: "), self.theme.muted);
        self.lines.push(Line::from(vec![heading, titles.join(" · ").into()]));
    }

    /// `title` is wrapped to stand clear of the glyph and the `label`.
    fn item(&mut self, standing: Standing, label: &str, title: &str) {
        let indent = label.len() + 3;
        for (row, text) in wrapped(title, self.columns.saturating_sub(indent as u16)).into_iter().enumerate() {
            let mut line = Line::default();
            if row == 0 {
                line.push_span(self.theme.standing_glyph(standing));
                line.push_span(Span::styled(format!(" {label} "), self.theme.muted));
            } else {
                line.push_span(" ".repeat(indent));
            }
            line.push_span(text);
            self.lines.push(line);
        }
    }

    fn proposal(&mut self, proposal: &Proposal) {
        let affected = counted(proposal.effect.affected.len(), "test");
        let key = self.key("triage.adopt");
        self.say(&format!("Press {key} to adopt this rule, which affects {affected}."), Style::new());
        if !proposal.effect.hidden.is_empty() {
            let hidden = counted(proposal.effect.hidden.len(), "test");
            self.say(&format!("It would hide a difference in {hidden}."), self.theme.warning);
        }
        if self.extent == Extent::Brief {
            return self.say(&one_line(proposal.rule.trim()), self.theme.mask);
        }
        for line in proposal.rule.lines() {
            self.say(&visible(line), self.theme.mask);
        }
    }
}
