//! What a search found, put into lines.

use ratatui::style::Style;

use crate::model::text::{counted, one_line, visible};
use crate::model::{Blame, Cause, Problem, Result, Trouble};
use crate::triage::{Bisected, Commit, Culprit, Excerpt, Shrunk};
use crate::tui::theme::Theme;
use crate::tui::widget::clipped;

/// A line of harmless text with the role of its style, since the theme may change.
pub(super) type Said = (String, fn(&Theme) -> Style);

#[derive(Default)]
pub(super) struct Answer {
    pub lines: Vec<Said>,
    pub test: Option<Excerpt>,
    pub commit: Option<String>,
}

impl Answer {
    fn say(&mut self, text: impl Into<String>, style: fn(&Theme) -> Style) {
        self.lines.push((text.into(), style));
    }

    fn gap(&mut self) {
        self.say("", |theme| theme.muted);
    }

    pub fn trouble(&mut self, trouble: &Trouble) {
        for Problem { cause, hint, .. } in &trouble.0 {
            cause.lines().for_each(|line| self.say(clipped(line), |theme| theme.failure));
            if let Some(hint) = hint {
                self.say(format!("hint: {}", one_line(hint)), |theme| theme.muted);
            }
        }
    }

    pub fn traced(&mut self, blame: &Blame) {
        self.say(blame.to_string(), |theme| theme.heading);
        for Cause { test, tried, .. } in &blame.causes {
            self.say(format!("{} was run in {}.", visible(test), counted(*tried, "configuration")), |theme| {
                theme.muted
            });
        }
    }

    pub fn shrunk(&mut self, Shrunk { change, test, from, candidates, .. }: Shrunk) {
        self.say(format!("{change} needs {} of {}", test.steps.len(), counted(from, "grain")), |theme| theme.heading);
        self.gap();
        for (step, number) in test.steps.iter().zip(1..) {
            let text = format!("{number:>3}  {} {}", step.grain, step.user.as_deref().unwrap_or_default());
            self.say(visible(text), |theme| theme.grain);
        }
        for file in &test.files {
            self.gap();
            self.say(format!("and {}", file.summary()), |theme| theme.heading);
            for line in file.first_lines() {
                self.say(clipped(line), |theme| theme.input);
            }
        }
        self.gap();
        self.say(format!("{} tried.", counted(candidates, "candidate")), |theme| theme.muted);
        self.test = Some(test);
    }

    pub fn bisected(&mut self, found: &Result<Bisected>, is_one_of_several: bool) {
        match found {
            Err(trouble) => self.trouble(trouble),
            Ok(Bisected { change, culprit, skipped, .. }) => {
                if is_one_of_several {
                    self.say(format!("✗ {change}"), |theme| theme.differs);
                }
                for (commit, reason) in skipped {
                    let reason = one_line(reason.lines().next().unwrap_or_default());
                    self.say(format!("Skipped {}: {reason}", commit.line()), |theme| theme.warning);
                }
                match culprit {
                    Culprit::Commit { commit, .. } if is_one_of_several => self.say(commit.line(), |_| Style::new()),
                    _ => self.culprit(culprit),
                }
            }
        }
        self.gap();
    }

    pub fn culprit(&mut self, culprit: &Culprit) {
        match culprit {
            Culprit::Range(commits) => {
                let text = format!("The first commit is one of these {}. Only the last could be tried.", commits.len());
                self.say(text, |theme| theme.heading);
                for commit in commits {
                    self.say(commit.line(), |_| Style::new());
                }
            }
            Culprit::Commit { commit: Commit { hash, author, date, message }, patch } => {
                self.commit = Some(visible(hash));
                self.say(visible(format!("First shows in commit {hash}")), |theme| theme.heading);
                self.say(visible(format!("{author}, {date}")), |theme| theme.muted);
                self.gap();
                message.lines().for_each(|line| self.say(clipped(line), |theme| theme.accent));
                self.gap();
                for line in patch.lines().map(|line| clipped(line.replace('\t', "    "))) {
                    let style: fn(&Theme) -> Style = match line.as_bytes() {
                        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => |theme| theme.heading,
                        [b'+', ..] => |theme| theme.added,
                        [b'-', ..] => |theme| theme.removed,
                        [b'@', ..] => |theme| theme.fold,
                        [b' ', ..] => |_| Style::new(),
                        _ => |theme| theme.muted,
                    };
                    self.say(line, style);
                }
            }
        }
    }
}
