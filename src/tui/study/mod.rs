//! The Study tab: the workspace's studies, and the tables and charts of the one under the cursor.

mod view;

use std::sync::Arc;

use ratatui::layout::Rect;
use tokio::sync::mpsc;

use super::effect::Request;
use super::overlay::Prompt;
use super::widget::{List, Scroll};
use super::{Action, Availability, Canvas, Cx, Event, Mailbox, Motion, Screen, Shared};
use crate::model::{Problem, Result};
use crate::run::Engine;
use crate::study::{Design, Progress, Results, conduct};

#[derive(Default)]
pub(super) struct StudyTab {
    /// Nothing is read before the tab is first shown.
    was_shown: bool,
    studies: Vec<Study>,
    list: List,
    scroll: Scroll,
    is_in_results: bool,
    running: Option<Running>,
}

struct Study {
    name: String,
    design: Result<Design>,
    results: Option<Results>,
}

struct Running {
    name: String,
    done: usize,
    total: usize,
    doing: String,
}

const SLOT: &str = "study";

fn on_study(tab: &StudyTab, _: &Shared) -> Availability {
    Availability::needs(tab.current().is_some(), "there is no study")
}

fn can_start(tab: &StudyTab, shared: &Shared) -> Availability {
    Availability::only_if(tab.running.is_none()).and(on_study(tab, shared))
}

impl StudyTab {
    fn current(&self) -> Option<&Study> {
        self.studies.get(self.list.cursor)
    }

    /// The cursor goes to `wanted`, or stays with its study.
    fn load(&mut self, wanted: Option<String>, cx: &mut Cx<Self>) {
        let workspace = Arc::clone(cx.workspace());
        let read = move |_: &_| {
            let study = |name: String| Study {
                design: Design::load(&workspace, &name),
                results: Results::saved(&workspace, &name).ok(),
                name,
            };
            Design::names(&workspace).into_iter().map(study).collect::<Vec<_>>()
        };
        cx.latest("load", read, |tab, studies: Vec<Study>, _| {
            let wanted = wanted.or(tab.current().map(|study| study.name.clone()));
            let row = studies.iter().position(|study| Some(&study.name) == wanted.as_ref());
            tab.list.select(row.unwrap_or(0), studies.len());
            tab.studies = studies;
        });
    }

    fn start(&mut self, is_fresh: bool, cx: &mut Cx<Self>) {
        let Some(name) = self.current().map(|study| study.name.clone()) else { return };
        self.running = Some(Running { name: name.clone(), done: 0, total: 1, doing: "getting ready".to_owned() });
        let engine = cx.engine();
        let folder = Results::folder(&name);
        let work = move |mailbox| async move { carry_out(engine()?, &name, is_fresh, &mailbox).await };
        cx.abortable(Some(SLOT), work, move |tab, end: Result<()>, cx| {
            tab.running = None;
            tab.load(None, cx);
            match end {
                Ok(()) => cx.notify(format!("CSV and SVG are in {}", folder.display())),
                Err(trouble) => cx.fail(trouble),
            }
        });
    }

    fn advance(&mut self, progress: Progress) {
        match (progress, &mut self.running) {
            (Progress::Measuring { done, total, doing }, Some(running)) => {
                running.done = done;
                running.total = total;
                running.doing = doing;
            }
            (Progress::Saved(results), _) => {
                if let Some(study) = self.studies.iter_mut().find(|study| study.name == results.study) {
                    study.results = Some(results);
                }
            }
            (Progress::Measuring { .. }, None) => {}
        }
    }

    fn stop(&mut self, cx: &mut Cx<Self>) {
        self.running = None;
        cx.cancel(SLOT);
        cx.notify("Stopped. What was measured is kept, and running the study again goes on from there");
    }

    fn create(&mut self, cx: &mut Cx<Self>) {
        let is_plain =
            |name: &str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
        let check = move |name: &str, _: &Shared| {
            if is_plain(name) { Ok(()) } else { Err(Problem::new("a name is letters, digits, - and _")) }
        };
        let prompt = Prompt::new("New study", "", "It starts as the Empire paper's, on all versions.").checked(check);
        cx.prompt(prompt, |_, name, cx| {
            let workspace = Arc::clone(cx.workspace());
            cx.spawn(
                move || Design::create(&workspace, &name).map(|()| name),
                |tab: &mut Self, created, cx: &mut Cx<Self>| match created {
                    Ok(name) => tab.load(Some(name), cx),
                    Err(trouble) => cx.fail(trouble),
                },
            );
        });
    }

    fn edit(&mut self, cx: &mut Cx<Self>) {
        let file = self.current().map(|study| cx.workspace().root.join(Design::file(&study.name)));
        if let Some(file) = file {
            cx.request(Request::Edit(file));
        }
    }

    fn copy(&mut self, cx: &mut Cx<Self>) {
        match self.current().and_then(|study| study.results.as_ref()).map(Results::csv) {
            Some(Ok(csv)) => cx.copy("the table as CSV", csv),
            Some(Err(trouble)) => cx.fail(trouble),
            None => {}
        }
    }
}

async fn carry_out(engine: Arc<Engine>, name: &str, is_fresh: bool, mailbox: &Mailbox<StudyTab>) -> Result<()> {
    let design = Design::load(&engine.workspace, name)?;
    let (sender, mut steps) = mpsc::unbounded_channel();
    let work = conduct(&engine, &design, is_fresh, move |progress| drop(sender.send(progress)));
    let forward = async {
        while let Some(progress) = steps.recv().await {
            mailbox.send(|tab: &mut StudyTab, _: &mut Cx<StudyTab>| tab.advance(progress)).await;
        }
    };
    tokio::join!(work, forward).0.map(drop)
}

impl Screen for StudyTab {
    const CONTEXT: &'static str = "study";
    const TITLE: &'static str = "Study";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::<Self>::new("run", "enter", "Run the study, or go on with it", |tab, cx| tab.start(false, cx))
            .footer("run")
            .when(can_start),
        Action::<Self>::new("run-fresh", "F", "Measure it all again", |tab, cx| tab.start(true, cx))
            .footer("afresh")
            .when(can_start),
        Action::new("stop", "x", "Stop the study", Self::stop)
            .footer("stop")
            .when(|tab, _| Availability::only_if(tab.running.is_some())),
        Action::new("new", "n", "Make a new study", Self::create).footer("new"),
        Action::new("edit", "e E", "Edit in $EDITOR", Self::edit).footer("edit").when(on_study),
        Action::new("copy", "y", "Copy the table as CSV", Self::copy).footer("copy").when(|tab, _| {
            Availability::needs(tab.current().is_some_and(|study| study.results.is_some()), "there are no results")
        }),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown => {
                self.was_shown = true;
                self.load(None, cx);
            }
            Event::Reloaded if self.was_shown => self.load(None, cx),
            Event::NextPane => self.is_in_results = !self.is_in_results,
            Event::Back | Event::Move(Motion::Left) => self.is_in_results = false,
            Event::Move(Motion::Right) => self.is_in_results = true,
            Event::Move(Motion::PageUp | Motion::PageDown) => drop(self.scroll.update(&event)),
            Event::Move(_) if self.is_in_results => drop(self.scroll.update(&event)),
            Event::Wheel(at, _) if self.scroll.contains(at) => drop(self.scroll.update(&event)),
            Event::Click(at) if self.scroll.contains(at) => self.is_in_results = true,
            _ if self.list.update(&event, self.studies.len()) => (self.scroll.top, self.is_in_results) = (0, false),
            _ => {}
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn unfinished(&self) -> Option<String> {
        self.running.as_ref().map(|_| "A study is running. What it has measured is kept.".to_owned())
    }
}
