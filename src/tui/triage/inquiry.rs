//! Shrinking, bisecting and tracing to options: their progress, and then their answer. Backing out stops them.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;
use tokio::sync::watch;

use super::TriageTab;
use super::answer::Answer;
use crate::model::Result;
use crate::model::text::counted;
use crate::report::Report;
use crate::run::{Engine, Request};
use crate::triage::{Culprit, Group, OnProgress, Progress, Target, bisect, shrink, trace};
use crate::tui::overlay::Prompt;
use crate::tui::widget::{Scroll, paragraph};
use crate::tui::{Action, Availability, Canvas, Cx, Event, Mailbox, Screen};
use crate::workspace::Kind;

const COLUMNS: u16 = 104;
/// How many of the latest steps are listed while it works.
const STEPS_SHOWN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Shrink,
    Bisect,
    Trace,
}

pub(in crate::tui) struct Inquiry {
    title: String,
    /// It is taken when the work starts.
    work: Option<Work>,
    steps: Vec<String>,
    answer: Option<Answer>,
    scroll: Scroll,
}

impl Inquiry {
    /// Each group is followed in its first test. They are of one pair.
    pub(super) fn new(question: Question, report: Arc<Report>, groups: Vec<Group>) -> Self {
        let what = if let [only] = &groups[..] { only.title.clone() } else { counted(groups.len(), "group") };
        let (title, work) = (format!("{question:?} {what}"), Some(Work { question, report, groups }));
        Self { title, work, steps: Vec::new(), answer: None, scroll: Scroll::default() }
    }

    /// Shows what an earlier bisection found.
    pub(super) fn answered(title: &str, culprit: &Culprit) -> Self {
        let mut answer = Answer::default();
        answer.culprit(culprit);
        let title = format!("Bisect {title}");
        Self { title, work: None, steps: Vec::new(), answer: Some(answer), scroll: Scroll::default() }
    }

    fn finish(&mut self, answer: Result<Answer>, cx: &mut Cx<Self>) {
        match answer {
            Ok(answer) => self.answer = Some(answer),
            Err(trouble) => self.answer.insert(Answer::default()).trouble(&trouble),
        }
        cx.tell(TriageTab::refresh);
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

struct Work {
    question: Question,
    report: Arc<Report>,
    groups: Vec<Group>,
}

impl Work {
    async fn answer(&self, engine: Arc<Engine>, progress: OnProgress<'_>) -> Result<Answer> {
        let (Report { run, results: tests, .. }, first) = (&*self.report, &self.groups[0]);
        let names: Vec<_> = run.plan.versions[first.pair..][..2].iter().map(|it| it.name.clone()).collect();
        let request = tokio::task::block_in_place(|| Request::of_tests(&engine.workspace, "", Ok(Vec::new()), &names))?;
        let pair = [0, 1].map(|at| Arc::clone(&request.subjects[at]));
        let target = |group: &Group| Target::of(&engine.workspace, &run.plan, &group.members[0], tests);
        let mut answer = Answer::default();
        match self.question {
            Question::Shrink => answer.shrunk(shrink(&engine, &pair, &target(first)?, progress).await?),
            Question::Bisect => {
                let targets = self.groups.iter().map(target).collect::<Result<Vec<_>>>()?;
                let all = bisect(&engine, &pair, &targets, progress).await?;
                for found in &all {
                    answer.bisected(found, all.len() > 1);
                }
            }
            Question::Trace => {
                let mut run = run.clone();
                trace(&engine, &mut run, tests, first).await?;
                first.blame(&run.plan, tests).into_iter().for_each(|blame| answer.traced(blame));
            }
        }
        Ok(answer)
    }
}

async fn carry_out(
    work: Work,
    engine: impl FnOnce() -> Result<Arc<Engine>>,
    mailbox: Mailbox<Inquiry>,
) -> Result<Answer> {
    let (sender, mut steps) = watch::channel(None);
    let progress = move |progress: Progress| drop(sender.send_replace(Some(progress)));
    let mut search = std::pin::pin!(work.answer(engine()?, &progress));
    loop {
        tokio::select! {
            answer = &mut search => return answer,
            Ok(()) = steps.changed() => {
                let step = steps.borrow_and_update().as_ref().map(Progress::to_string);
                mailbox.send(|inquiry: &mut Inquiry, _: &mut Cx<_>| inquiry.steps.extend(step)).await;
            }
        }
    }
}

impl Screen for Inquiry {
    const CONTEXT: &'static str = "inquiry";
    const TITLE: &'static str = "Shrinking, bisecting and tracing";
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
        if let Some(work) = self.work.take() {
            let engine = cx.engine();
            cx.abortable(None, |mailbox| carry_out(work, engine, mailbox), Self::finish);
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
                step => Line::styled(format!("▶ {}…", step.map_or("working", String::as_str)), theme.running),
            });
        };
        let lines: Vec<_> =
            answer.lines.iter().flat_map(|(text, style)| paragraph(text, columns - 2, style(theme))).collect();
        let inner = canvas.dialog(area, &self.title, columns, lines.len());
        self.scroll.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }

    fn unfinished(&self) -> Option<String> {
        self.answer.is_none().then(|| "A search is under way. What it has built and run is kept.".to_owned())
    }
}
