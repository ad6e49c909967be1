//! A question that takes yes or no.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::COLUMNS;
use crate::model::text::visible;
use crate::tui::effect::{Reply, Then};
use crate::tui::widget::{Scroll, wrapped};
use crate::tui::{Action, Canvas, Cx, Event, Screen};

pub struct Confirm {
    question: String,
    details: Vec<String>,
    scroll: Scroll,
    reply: Option<Reply<()>>,
}

impl Confirm {
    pub fn new(question: impl AsRef<str>, details: Vec<String>) -> Self {
        Self { question: visible(question.as_ref()), details, scroll: Scroll::default(), reply: None }
    }

    fn agree(&mut self, cx: &mut Cx<Self>) {
        cx.close();
        self.reply.take().into_iter().for_each(|reply| cx.send(reply(())));
    }
}

impl<S: Screen> Cx<'_, S> {
    pub fn confirm(&mut self, confirm: Confirm, then: impl Then<S, ()>) {
        self.open(Confirm { reply: Some(self.reply(then)), ..confirm });
    }

    /// Closes this overlay, after a question if that would mean a `loss`.
    pub fn leave(&mut self, question: &str, loss: Option<String>) {
        match loss {
            Some(loss) => self.confirm(Confirm::new(question, vec![loss]), |_, (), cx| cx.close()),
            None => self.close(),
        }
    }
}

impl Screen for Confirm {
    const CONTEXT: &'static str = "confirm";
    const TITLE: &'static str = "A question";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("yes", "y enter", "Answer yes", Self::agree).footer("yes"),
        Action::new("no", "n", "Answer no", |_, cx| cx.close()).footer("no"),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if !self.scroll.update(&event) && event == Event::Back {
            cx.close();
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let columns = COLUMNS.min(area.width - 2);
        let details = self.details.iter().flat_map(|detail| wrapped(&visible(detail), columns - 2));
        let answers =
            Line::from(vec![canvas.key("confirm.yes"), " yes   ".into(), canvas.key("confirm.no"), " no".into()]);
        let lines: Vec<_> = details.map(Line::from).chain([Line::default(), answers.right_aligned()]).collect();
        let inner = canvas.dialog(area, &self.question, columns, lines.len());
        self.scroll.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }
}
