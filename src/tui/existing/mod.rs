//! Bringing in the tests that a project already has: a few answers, a preview, and then one edit that can be undone.

mod capturing;
mod offers;
mod preview;
mod view;

use std::sync::Arc;

pub(super) use offers::Offers;
use ratatui::layout::Rect;

use self::capturing::Running;
use self::offers::{Offer, offers};
use self::preview::Preview;
use super::overlay::{Choice, Picker};
use super::universe::UniverseTab;
use super::widget::{LineInput, Scroll};
use super::{Action, Availability, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::convert::{NewCorpus, Survey};
use crate::model::{Result, Trouble};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Convert,
    Corpus,
    Capture,
}

enum Stage {
    Asking,
    Planning,
    Capturing(Running),
    Planned(Box<Preview>),
    Failed(Trouble),
    Writing,
}

pub(super) struct ExistingTests {
    way: Way,
    /// The paths, the glob, or the command.
    source: LineInput,
    /// For a corpus, what its grain sends.
    line: LineInput,
    is_on_line: bool,
    /// What the project seems to have of this kind.
    offers: Vec<Offer>,
    is_surveying: bool,
    stage: Stage,
    scroll: Scroll,
}

impl ExistingTests {
    /// With an empty `source`, the likeliest is proposed.
    pub fn new(way: Way, source: &str) -> Self {
        Self {
            way,
            source: LineInput::new(source),
            line: LineInput::new(""),
            is_on_line: false,
            offers: Vec::new(),
            is_surveying: false,
            stage: Stage::Asking,
            scroll: Scroll::default(),
        }
    }

    fn survey(&mut self, cx: &mut Cx<Self>) {
        let workspace = Arc::clone(cx.workspace());
        self.line = LineInput::new(&NewCorpus::usual_line(&workspace));
        self.is_surveying = true;
        let look = move || offers(&Survey::of(&workspace));
        cx.spawn(look, |screen, mut offers, cx| {
            offers.retain(|offer| offer.way == screen.way);
            screen.is_surveying = false;
            screen.offers = offers;
            // The tester may have been faster.
            if !matches!(screen.stage, Stage::Asking) {
                return;
            }
            let given = screen.source.text().to_owned();
            let likeliest = screen.offers.first().map(|offer| offer.source.clone());
            if let Some(source) = Some(given).filter(|given| !given.is_empty()).or(likeliest) {
                screen.propose(&source, cx);
            }
        });
    }

    fn propose(&mut self, source: &str, cx: &mut Cx<Self>) {
        self.source = LineInput::new(source);
        self.drop_preview(cx);
        // A command runs only when the tester says so.
        if self.way != Way::Capture {
            self.plan(cx);
        }
    }

    fn pick_offer(&mut self, cx: &mut Cx<Self>) {
        let offers = self.offers.clone();
        let choices = offers.iter().map(|offer| Choice::new(&offer.source).detail(&offer.detail)).collect();
        cx.pick(Picker::new("Found here", choices), move |screen, index, cx| screen.propose(&offers[index].source, cx));
    }

    fn drop_preview(&mut self, cx: &mut Cx<Self>) {
        cx.cancel("plan");
        if let Stage::Planned(preview) = std::mem::replace(&mut self.stage, Stage::Asking) {
            cx.discard(preview);
        }
    }

    fn plan(&mut self, cx: &mut Cx<Self>) {
        let workspace = Arc::clone(cx.workspace());
        let source = self.source.text().trim().to_owned();
        let line = self.line.text().to_owned();
        self.stage = Stage::Planning;
        match self.way {
            Way::Convert => cx.latest("plan", move |_| Preview::of_conversion(&workspace, &source), Self::show),
            Way::Corpus => cx.latest("plan", move |_| Preview::of_corpus(&workspace, &source, &line), Self::show),
            Way::Capture => {
                self.stage = Stage::Capturing(Running::new());
                capturing::start(source, cx);
            }
        }
    }

    fn show_running(&mut self, running: Running) {
        self.stage = Stage::Capturing(running);
    }

    fn show(&mut self, planned: Result<Preview>, _: &mut Cx<Self>) {
        self.scroll = Scroll::default();
        self.stage = match planned {
            Ok(preview) => Stage::Planned(Box::new(preview)),
            Err(trouble) => Stage::Failed(trouble),
        };
    }

    fn write(&mut self, cx: &mut Cx<Self>) {
        let Stage::Planned(preview) = std::mem::replace(&mut self.stage, Stage::Writing) else { return };
        let Preview { edit, kind, name, .. } = *preview;
        // The edit checks that no file has changed since it was planned.
        cx.try_edit(
            move |_| Ok(edit),
            move |screen, written, cx| match written {
                Ok(()) => {
                    cx.close();
                    cx.go_to(move |tab: &mut UniverseTab, cx: &mut Cx<_>| tab.reveal(kind, &name, cx));
                }
                Err(trouble) => screen.stage = Stage::Failed(trouble),
            },
        );
    }

    fn can_plan(&self) -> bool {
        matches!(self.stage, Stage::Asking | Stage::Failed(_)) && !self.source.text().trim().is_empty()
    }

    fn is_capturing(&self) -> bool {
        matches!(self.stage, Stage::Capturing(_))
    }

    /// A capture may have taken long, so no stray key drops it.
    fn has_calls(&self) -> bool {
        self.is_capturing() || (self.way == Way::Capture && matches!(self.stage, Stage::Planned(_)))
    }

    fn back(&mut self, cx: &mut Cx<Self>) {
        if self.is_capturing() {
            self.drop_preview(cx);
        } else {
            cx.leave("Leave without saving?", self.unfinished());
        }
    }
}

impl Screen for ExistingTests {
    const CONTEXT: &'static str = "existing";
    const TITLE: &'static str = "Existing tests";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("preview", "enter", "Show what would be written", Self::plan)
            .footer("preview")
            .when(|screen, _| Availability::only_if(screen.can_plan() && screen.way != Way::Capture)),
        Action::new("capture", "enter", "Run the command, and show what would be written", Self::plan)
            .footer("run it")
            .when(|screen, _| Availability::only_if(screen.can_plan() && screen.way == Way::Capture)),
        Action::new("write", "enter", "Write what the preview shows", Self::write)
            .footer("write")
            .when(|screen, _| Availability::only_if(matches!(screen.stage, Stage::Planned(_)))),
        Action::new("found", "ctrl-o", "Pick one of those that were found", Self::pick_offer)
            .footer("found here")
            .when(|screen, _| Availability::only_if(!screen.offers.is_empty() && !screen.has_calls())),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown => self.survey(cx),
            Event::Back => self.back(cx),
            Event::NextPane => self.is_on_line = self.way == Way::Corpus && !self.is_on_line,
            Event::Move(Motion::Down) if self.way == Way::Corpus => self.is_on_line = true,
            Event::Move(Motion::Up) if self.way == Way::Corpus => self.is_on_line = false,
            _ if self.scroll.update(&event) || self.has_calls() => {}
            _ => {
                let input = if self.is_on_line { &mut self.line } else { &mut self.source };
                if input.update(&event) {
                    self.drop_preview(cx);
                }
            }
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Line
    }

    fn unfinished(&self) -> Option<String> {
        self.has_calls().then(|| "The captured calls have not been written.".to_owned())
    }

    fn is_behind(&self) -> bool {
        self.is_surveying || matches!(self.stage, Stage::Writing)
    }
}
