//! Shrinking and bisecting: their progress, and then their answer. Backing out stops them.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use tokio::sync::watch;

use super::TriageTab;
use crate::model::text::{counted, one_line, visible};
use crate::model::{Problem, Result, Trouble};
use crate::report::Report;
use crate::run::{Engine, Options, Request};
use crate::subject::Subject;
use crate::triage::{Bisected, Commit, Culprit, Excerpt, Group, Progress, Shrunk, Target, bisect, shrink};
use crate::tui::overlay::Prompt;
use crate::tui::shared::Results;
use crate::tui::theme::Theme;
use crate::tui::widget::{Scroll, clipped, wrapped};
use crate::tui::{Action, Availability, Canvas, Cx, Event, Mailbox, Screen};
use crate::workspace::{Kind, Workspace};

const COLUMNS: u16 = 104;
/// How many of the latest steps are listed while it works.
const STEPS_SHOWN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Shrink,
    Bisect,
}

/// A line of harmless text with the role of its style, since the theme may change.
type Said = (String, fn(&Theme) -> Style);

#[derive(Default)]
struct Answer {
    lines: Vec<Said>,
    test: Option<Excerpt>,
    commit: Option<String>,
}

pub(in crate::tui) struct Inquiry {
    title: String,
    /// It is taken when the work starts.
    work: Option<(Question, Arc<Report>, Vec<Group>)>,
    steps: Vec<String>,
    answer: Option<Answer>,
    scroll: Scroll,
}

impl Inquiry {
    /// Each group is followed in its first test. They are of one pair.
    pub(super) fn new(question: Question, report: Arc<Report>, groups: Vec<Group>) -> Self {
        let what = if let [only] = &groups[..] { only.title.clone() } else { counted(groups.len(), "group") };
        let (title, work) = (format!("{question:?} {what}"), Some((question, report, groups)));
        Self { title, work, steps: Vec::new(), answer: None, scroll: Scroll::default() }
    }

    /// Shows what an earlier bisection found.
    pub(super) fn answered(title: &str, culprit: &Culprit) -> Self {
        let mut answer = Answer::default();
        answer.culprit(culprit);
        let title = format!("Bisect {title}");
        Self { title, work: None, steps: Vec::new(), answer: Some(answer), scroll: Scroll::default() }
    }

    fn save(&mut self, cx: &mut Cx<Self>) {
        let Some(test) = self.answer.as_ref().and_then(|answer| answer.test.clone()) else { return };
        let (workspace, planned) = (Arc::clone(cx.workspace()), test.clone());
        cx.spawn(
            move || planned.edit(&workspace, None),
            |_, planned, cx| {
                let name = planned.map(|(name, _)| name).unwrap_or_default();
                let prompt =
                    Prompt::for_name("Save as the test", Kind::Test, Kind::Test.stem(&name), Some(name.clone()));
                cx.prompt(prompt, |_, name, cx| {
                    cx.edit(move |workspace| Ok(test.edit(workspace, Some(&name))?.1), |_, (), cx| cx.close());
                });
            },
        );
    }
}

/// The engine, the pair and the targets of some groups.
fn prepare(
    (workspace, results): (Arc<Workspace>, &Results),
    report: &Report,
    groups: &[Group],
) -> Result<(Engine, [Arc<Subject>; 2], Vec<Target>)> {
    let versions = &report.run.plan.versions[groups[0].pair..][..2];
    let names: Vec<_> = versions.iter().map(|version| version.name.clone()).collect();
    let subjects = Request::of_tests(&workspace, "", Ok(Vec::new()), &names)?.subjects;
    let targets = groups.iter().map(|group| Target::of(&workspace, &group.members[0], &report.results));
    let targets = targets.collect::<Result<_>>()?;
    let engine = Engine::new(workspace, results.open()?, Options::default())?;
    Ok((engine, [Arc::clone(&subjects[0]), Arc::clone(&subjects[1])], targets))
}

async fn work(question: Question, prepared: (Engine, [Arc<Subject>; 2], Vec<Target>), mailbox: Mailbox<Inquiry>) {
    let ((engine, pair, targets), (sender, mut steps)) = (prepared, watch::channel(None));
    let progress = move |progress: Progress| drop(sender.send_replace(Some(progress)));
    let search = async {
        let mut answer = Answer::default();
        let found = match question {
            Question::Shrink => shrink(&engine, &pair, &targets[0], &progress).await.map(|it| answer.shrunk(it)),
            Question::Bisect => bisect(&engine, &pair, &targets, &progress).await.map(|all| {
                all.iter().for_each(|found| answer.bisected(found, all.len() > 1));
            }),
        };
        found.unwrap_or_else(|trouble| answer.trouble(&trouble));
        answer
    };
    let mut search = std::pin::pin!(search);
    loop {
        tokio::select! {
            () = mailbox.stale().cancelled() => return,
            answer = &mut search => {
                let show = |inquiry: &mut Inquiry, cx: &mut Cx<_>| {
                    inquiry.answer = Some(answer);
                    cx.tell(TriageTab::refresh);
                };
                return mailbox.send(show).await;
            }
            Ok(()) = steps.changed() => {
                let step = steps.borrow_and_update().as_ref().map(Progress::to_string);
                mailbox.send(|inquiry: &mut Inquiry, _: &mut Cx<_>| inquiry.steps.extend(step)).await;
            }
        }
    }
}

impl Answer {
    fn say(&mut self, text: impl Into<String>, style: fn(&Theme) -> Style) {
        self.lines.push((text.into(), style));
    }

    fn gap(&mut self) {
        self.say("", |theme| theme.muted);
    }

    fn trouble(&mut self, trouble: &Trouble) {
        for Problem { cause, hint, .. } in &trouble.0 {
            cause.lines().for_each(|line| self.say(clipped(line), |theme| theme.failure));
            hint.iter().for_each(|hint| self.say(format!("hint: {}", one_line(hint)), |theme| theme.muted));
        }
    }

    fn shrunk(&mut self, Shrunk { change, test, from, candidates, .. }: Shrunk) {
        self.say(format!("{change} needs {} of {}", test.steps.len(), counted(from, "grain")), |theme| theme.heading);
        self.gap();
        for (step, number) in test.steps.iter().zip(1..) {
            let text = format!("{number:>3}  {} {}", step.grain, step.user.as_deref().unwrap_or_default());
            self.say(visible(text), |theme| theme.grain);
        }
        self.gap();
        self.say(format!("{} tried.", counted(candidates, "candidate")), |theme| theme.muted);
        self.test = Some(test);
    }

    fn bisected(&mut self, found: &Result<Bisected>, is_one_of_several: bool) {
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

    fn culprit(&mut self, culprit: &Culprit) {
        match culprit {
            Culprit::Range(commits) => {
                let text = format!("The first commit is one of these {}. Only the last could be tried.", commits.len());
                self.say(text, |theme| theme.heading);
                commits.iter().for_each(|commit| self.say(commit.line(), |_| Style::new()));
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

impl Screen for Inquiry {
    const CONTEXT: &'static str = "inquiry";
    const TITLE: &'static str = "Shrinking and bisecting";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("save", "enter", "Save these grains as a test", Self::save)
            .footer("save as a test")
            .when(|inquiry, _| Availability::only_if(inquiry.answer.as_ref().is_some_and(|it| it.test.is_some()))),
        Action::<Self>::new("copy", "y", "Copy the commit's hash", |inquiry, cx| {
            inquiry.answer.iter().filter_map(|it| it.commit.clone()).for_each(|hash| cx.copy("the hash", hash));
        })
        .footer("copy the hash")
        .when(|inquiry, _| Availability::only_if(inquiry.answer.as_ref().is_some_and(|it| it.commit.is_some()))),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if let Some((question, report, groups)) = self.work.take() {
            let (workspace, results) = (Arc::clone(cx.workspace()), Arc::clone(&cx.results));
            cx.spawn(
                move || prepare((workspace, &results), &report, &groups),
                move |inquiry, prepared, cx| match prepared {
                    Ok(prepared) => cx.task(None, |mailbox| work(question, prepared, mailbox)),
                    Err(trouble) => inquiry.answer.insert(Answer::default()).trouble(&trouble),
                },
            );
        }
        if !self.scroll.update(&event) && event == Event::Back {
            cx.close();
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, columns) = (canvas.theme, COLUMNS.min(area.width - 2));
        let Some(answer) = &self.answer else {
            let inner = canvas.dialog(area, &self.title, columns, STEPS_SHOWN);
            let steps = &self.steps[self.steps.len().saturating_sub(STEPS_SHOWN)..];
            return self.scroll.view(canvas, inner, steps.len().max(1), |row| match steps.get(row) {
                Some(step) if row + 1 < steps.len() => Line::styled(format!("  {step}"), theme.muted),
                step => Line::styled(format!("▶ {}…", step.map_or("starting", String::as_str)), theme.running),
            });
        };
        let rows = |(text, style): &Said| {
            let style = style(theme);
            wrapped(text, columns - 2).into_iter().map(move |row| Line::styled(row, style))
        };
        let lines: Vec<_> = answer.lines.iter().flat_map(rows).collect();
        let inner = canvas.dialog(area, &self.title, columns, lines.len());
        self.scroll.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }

    fn unfinished(&self) -> Option<String> {
        self.answer.is_none().then(|| "A search is under way. What it has built and run is kept.".to_owned())
    }
}
