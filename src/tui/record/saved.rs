//! A recording that has been saved, and whether its replay matched it.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::model::Result;
use crate::model::text::{counted, one_line, visible};
use crate::report::{Sign, hunks};
use crate::run::record::{Recording, Replay};
use crate::tui::run::RunTab;
use crate::tui::theme::Theme;
use crate::tui::universe::UniverseTab;
use crate::tui::widget::{Scroll, paragraph, trouble_lines};
use crate::tui::{Action, Canvas, Cx, Event, Screen};
use crate::workspace::Kind;

pub(in crate::tui) struct Saved {
    test: String,
    version: String,
    recording: Arc<Recording>,
    /// `None` while it runs.
    replay: Option<Result<Replay>>,
    /// The lines of the mismatches, each under its title, which has no sign.
    changes: Vec<(Option<Sign>, String)>,
    scroll: Scroll,
}

impl Saved {
    pub(super) fn new(test: String, version: String, recording: Arc<Recording>) -> Self {
        Self { test, version, recording, replay: None, changes: Vec::new(), scroll: Scroll::default() }
    }

    fn replay(&mut self, cx: &mut Cx<Self>) {
        let (test, version) = (self.test.clone(), self.version.clone());
        let (recording, workspace, revealed) = (Arc::clone(&self.recording), Arc::clone(cx.workspace()), test.clone());
        cx.tell(move |tab: &mut UniverseTab, cx: &mut Cx<_>| tab.reveal(Kind::Test, &revealed, cx));
        // The offer to undo, which does not work from here, would cover the answer.
        cx.notice = None;
        let work = async move {
            let replay = recording.replay(&workspace, &version, &test).await;
            let mut changes = Vec::new();
            for section in replay.iter().flat_map(|replay| &replay.mismatches) {
                changes.push((None, section.title.clone()));
                changes.extend(hunks(section).0.iter().flatten().map(|line| (Some(line.sign), line.text())));
            }
            (Some(replay), changes)
        };
        cx.abortable(None, |_| work, |saved, replayed, _| (saved.replay, saved.changes) = replayed);
    }

    fn try_on_pair(&mut self, cx: &mut Cx<Self>) {
        let tests = vec![self.test.clone()];
        cx.close();
        cx.go_to(move |tab: &mut RunTab, cx: &mut Cx<_>| tab.try_tests((None, tests), true, cx));
    }

    fn lines(&self, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        let say = |text: &str, style| paragraph(text, width, style);
        let (steps, version) = (counted(self.recording.kept().count(), "grain"), visible(&self.version));
        let mut lines = say(&format!("✓ Saved {}, a test of {steps}.", visible(&self.test)), theme.success);
        if matches!(&self.replay, Some(Ok(replay)) if replay.is_idle) {
            lines.extend(say(&format!("! {}", Replay::IDLE_ADVICE), theme.warning));
        }
        match &self.replay {
            None => lines.extend(say(&format!("▶ Replaying it on {version}…"), theme.running)),
            Some(Err(trouble)) => lines.extend(trouble_lines(trouble, width, theme)),
            Some(Ok(replay)) if replay.matched() => {
                lines.extend(say(&format!("✓ The replay on {version} matched the recording."), theme.success));
            }
            Some(Ok(replay)) => {
                lines.extend(say(
                    &format!("✗ The replay on {version} (+) did not match the recording (-)."),
                    theme.failure,
                ));
                let ending = replay.ending.iter().map(|ending| format!("It ended: {}", one_line(ending)));
                lines.extend(ending.flat_map(|ending| say(&ending, theme.warning)));
                lines.push(Line::default());
                lines.extend(self.changes.iter().map(|(sign, text)| match sign.map(Sign::character) {
                    None => Line::styled(text.clone(), theme.heading),
                    Some('-') => Line::styled(format!("- {text}"), theme.removed),
                    Some('+') => Line::styled(format!("+ {text}"), theme.added),
                    Some(_) => Line::from(format!("  {text}")),
                }));
                lines.push(Line::default());
                lines.extend(say(Replay::ADVICE, theme.muted));
            }
        }
        lines
    }
}

impl Screen for Saved {
    const CONTEXT: &'static str = "saved";
    const TITLE: &'static str = "A saved recording";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("done", "enter", "Go to the test", |_, cx| cx.close()).footer("go to the test"),
        Action::new("try", "t", "Try the test on the pair", Self::try_on_pair).footer("try on the pair"),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown => self.replay(cx),
            Event::Back => cx.close(),
            _ => drop(self.scroll.update(&event)),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let columns = 70.min(area.width - 2);
        let mut lines = self.lines(columns - 2, canvas.theme);
        let next = vec![
            canvas.key("saved.try"),
            " compare the versions   ".into(),
            canvas.key("saved.done"),
            " go to the test".into(),
        ];
        lines.extend([Line::default(), Line::from(next).right_aligned()]);
        let inner = canvas.dialog(area, "Saved", columns, lines.len());
        self.scroll.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }
}
