//! What `init` offers in a project that already has tests.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{ExistingTests, Way};
use crate::convert::Survey;
use crate::model::text::{counted, visible};
use crate::tui::canvas::{padded, split_top};
use crate::tui::record::Recorder;
use crate::tui::widget::List;
use crate::tui::{Action, Canvas, Cx, Event, Screen};

#[derive(Clone)]
pub(super) struct Offer {
    pub way: Way,
    /// As it would be typed.
    pub source: String,
    pub detail: String,
}

pub(super) fn offers(survey: &Survey) -> Vec<Offer> {
    let mut offers = Vec::new();
    for suite in &survey.suites {
        let detail = counted(suite.files, &format!("{} file", suite.format));
        offers.push(Offer { way: Way::Convert, source: suite.path.display().to_string(), detail });
    }
    for corpus in &survey.corpora {
        offers.push(Offer { way: Way::Corpus, source: corpus.glob.clone(), detail: counted(corpus.files, "file") });
    }
    if let Some(command) = &survey.test_command {
        offers.push(Offer { way: Way::Capture, source: command.clone(), detail: "the project's tests".to_owned() });
    }
    offers
}

/// The offers, and after them the recorder.
pub(in crate::tui) struct Offers {
    offers: Vec<Offer>,
    list: List,
}

impl Offers {
    pub fn new(survey: &Survey) -> Self {
        Self { offers: offers(survey), list: List::default() }
    }

    fn choose(&mut self, cx: &mut Cx<Self>) {
        cx.close();
        match self.offers.get(self.list.cursor) {
            Some(offer) => cx.open(ExistingTests::new(offer.way, &offer.source)),
            None => {
                let recorder = Recorder::on_old_version(cx);
                cx.open(recorder);
            }
        }
    }
}

impl Screen for Offers {
    const CONTEXT: &'static str = "offers";
    const TITLE: &'static str = "Tests that were found";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] =
        &[Action::new("choose", "enter", "Choose this one", Self::choose).footer("choose")];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if event == Event::Back {
            cx.close();
        } else if self.list.update(&event, self.offers.len() + 1) && matches!(event, Event::Click(_)) {
            self.choose(cx);
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let rows = self.offers.len() + 1;
        let inner = canvas.dialog(area, "Start from what is here", 76.min(area.width - 2), rows + 2);
        let [about, list] = split_top(inner, 2);
        canvas.line(padded(about), "Each shows a preview before it writes anything.");
        let chosen = self.list.cursor;
        self.list.view(canvas, list, rows, true, |row| {
            let pointer = Span::styled(if row == chosen { "▸ " } else { "  " }, theme.key);
            let Some(offer) = self.offers.get(row) else {
                return (vec![pointer, "Record by using the program".into()].into(), Line::default());
            };
            let verb = match offer.way {
                Way::Convert => "Convert",
                Way::Corpus => "Test each of",
                Way::Capture => "Capture",
            };
            let label = format!("{verb} {}", visible(&offer.source));
            (vec![pointer, label.into()].into(), Line::styled(offer.detail.clone(), theme.muted))
        });
    }
}
