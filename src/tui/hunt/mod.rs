//! A hunt on the pair, with its progress and its findings as they come.

mod view;

use ratatui::layout::Rect;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::overlay::Prompt;
use super::run::RunTab;
use super::widget::List;
use super::{Action, Availability, Canvas, Cx, Event, Mailbox, Screen, Shared};
use crate::hunt::{DEFAULT_TIME, Haul, Progress, Settings, hunt};
use crate::model::Result;
use crate::workspace::parse_duration;

enum Stage {
    Unstarted,
    /// The token ends the search.
    Hunting(CancellationToken),
    Done(Box<Haul>),
}

pub(super) struct HuntScreen {
    settings: Settings,
    stage: Stage,
    progress: Progress,
    findings: List,
}

impl HuntScreen {
    pub fn new(shared: &Shared) -> Self {
        let versions = shared.versions();
        let settings =
            Settings { versions, time: Some(DEFAULT_TIME), nats: shared.workers.clone(), ..Settings::default() };
        Self { settings, stage: Stage::Unstarted, progress: Progress::default(), findings: List::default() }
    }

    fn is_hunting(&self) -> bool {
        matches!(self.stage, Stage::Hunting(_))
    }

    fn start(&mut self, cx: &mut Cx<Self>) {
        // The same seed would only find the same again.
        self.settings.seed += u64::from(matches!(self.stage, Stage::Done(_)));
        let (root, settings, stop) = (cx.workspace().root.clone(), self.settings.clone(), CancellationToken::new());
        (self.stage, self.progress) = (Stage::Hunting(stop.clone()), Progress::default());
        let work = |mailbox: Mailbox<Self>| async move {
            // Only the latest progress matters, so a slow screen never holds the hunt up.
            let (sender, mut latest) = watch::channel(Progress::default());
            let hunting = async move {
                let tell = |progress: &Progress| drop(sender.send_replace(progress.clone()));
                hunt(&root, &settings, &stop, &tell).await
            };
            let show = async {
                while latest.changed().await.is_ok() {
                    let progress = latest.borrow_and_update().clone();
                    mailbox.send(move |screen: &mut Self, _: &mut Cx<Self>| screen.progress = progress).await;
                }
            };
            tokio::join!(hunting, show).0
        };
        cx.abortable(Some("hunt"), work, Self::finish);
    }

    fn finish(&mut self, haul: Result<Haul>, cx: &mut Cx<Self>) {
        match haul {
            Ok(haul) => (self.progress, self.stage) = (haul.progress.clone(), Stage::Done(Box::new(haul))),
            Err(trouble) => {
                self.stage = Stage::Unstarted;
                cx.fail(trouble);
            }
        }
    }

    fn stop(&mut self, _: &mut Cx<Self>) {
        if let Stage::Hunting(stop) = &self.stage {
            stop.cancel();
        }
    }

    fn save(&mut self, with_findings: bool, cx: &mut Cx<Self>) {
        if let Stage::Done(haul) = &self.stage {
            let offers = haul.offers.clone();
            cx.edit(move |workspace| offers.edit(workspace, with_findings, !with_findings), |_, (), _| {});
        }
    }

    fn open_run(&mut self, cx: &mut Cx<Self>) {
        if let Stage::Done(haul) = &self.stage {
            let run = haul.run;
            cx.close();
            cx.go_to(move |tab: &mut RunTab, cx: &mut Cx<_>| tab.show_run(Some(run), cx));
        }
    }

    fn ask_time(&mut self, cx: &mut Cx<Self>) {
        let now = humantime::format_duration(self.settings.time.unwrap_or(DEFAULT_TIME)).to_string();
        let prompt = Prompt::new("How long to search", &now, "Such as 30s or 5m.")
            .checked(|text, _| parse_duration(text).map(drop));
        cx.prompt(prompt, |screen, text, _| screen.settings.time = parse_duration(&text).ok());
    }

    fn ask_versions(&mut self, cx: &mut Cx<Self>) {
        let advice = "The old and the new, with a comma between. On one alone, a hunt finds crashes and hangs.";
        cx.prompt(Prompt::new("Versions", &self.settings.versions.join(","), advice), |screen, text, _| {
            screen.settings.versions = text.split(',').map(|name| name.trim().to_owned()).collect();
            (screen.stage, screen.progress) = (Stage::Unstarted, Progress::default());
        });
    }
}

fn is_idle(screen: &HuntScreen, _: &Shared) -> Availability {
    Availability::only_if(!screen.is_hunting())
}

fn offers(screen: &HuntScreen, has_any: fn(&Haul) -> bool) -> Availability {
    match &screen.stage {
        Stage::Done(haul) => Availability::needs(has_any(haul), "there are none"),
        _ => Availability::Hidden,
    }
}

impl Screen for HuntScreen {
    const CONTEXT: &'static str = "hunt";
    const TITLE: &'static str = "A hunt";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::<Self>::new("save", "s", "Save the findings as tests", |screen, cx| screen.save(true, cx))
            .footer("save findings")
            .when(|screen, _| offers(screen, |haul| !haul.offers.findings.is_empty())),
        Action::<Self>::new("save-steady", "S", "Save the steady sequences as a suite", |it, cx| it.save(false, cx))
            .footer("save steady")
            .when(|screen, _| offers(screen, |haul| !haul.offers.steady.is_empty())),
        Action::new("open", "enter", "Open the differences in the Run tab", Self::open_run)
            .footer("open")
            .when(|screen, _| offers(screen, |haul| !haul.offers.findings.is_empty())),
        Action::new("start", "r enter", "Start a hunt", Self::start).footer("hunt").when(is_idle),
        Action::new("stop", "x", "Stop, and keep what was found", Self::stop)
            .footer("stop")
            .when(|screen, _| Availability::only_if(screen.is_hunting())),
        Action::new("time", "t", "Set how long to search", Self::ask_time).footer("time").when(is_idle),
        Action::new("versions", "v", "Choose the versions", Self::ask_versions).footer("versions").when(is_idle),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Back => cx.leave("Leave the hunt?", self.unfinished()),
            _ => drop(self.findings.update(&event, self.progress.findings.len())),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn unfinished(&self) -> Option<String> {
        self.is_hunting().then(|| "A hunt is under way, and what it has found would be lost.".to_owned())
    }
}
