//! The keys that work on the screen below.

use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use crate::tui::action::Offer;
use crate::tui::global::{Global, is_motion};
use crate::tui::keys::Key;
use crate::tui::widget::Scroll;
use crate::tui::{Action, Canvas, Cx, Event, Screen, Shared};

const COLUMN: u16 = 76;
/// From this width on, the two sections sit side by side.
const WIDE: u16 = 120;

pub(in crate::tui) struct Help {
    /// The screen's own actions, and those that work everywhere: a title, and each action with its keys.
    sections: [(&'static str, Vec<(String, Offer)>); 2],
    scroll: Scroll,
}

impl Help {
    pub fn new(title: &'static str, offers: &[Offer], shared: &Shared) -> Self {
        let with_keys = offers.iter().sorted_by_key(|offer| is_motion(offer)).map(|offer| {
            let keys: Vec<_> = shared.keymap.keys(&offer.about).iter().map(Key::to_string).collect();
            (
                if keys.is_empty() { shared.keymap.label("global.palette") + offer.about.name } else { keys.join(" ") },
                *offer,
            )
        });
        let (everywhere, here) = with_keys.partition(|(_, offer)| offer.about.context == Global::CONTEXT);
        Self { sections: [(title, here), (Global::TITLE, everywhere)], scroll: Scroll::default() }
    }
}

impl Screen for Help {
    const CONTEXT: &'static str = "help";
    const TITLE: &'static str = "Help";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[Action::new("close", "? f1 enter", "Close help", |_, cx| cx.close())];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if !self.scroll.update(&event) && matches!(event, Event::Back | Event::Click(_)) {
            cx.close();
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let [mut left, mut right] = self.sections.each_ref().map(|(title, actions)| {
            let width = actions.iter().map(|(keys, _)| keys.chars().count()).max().unwrap_or(0);
            let lines = actions.iter().map(|(keys, Offer { about, disabled })| {
                let keys = format!("{keys:>width$}  ");
                match disabled {
                    Some(why) => Line::styled(format!("{keys}{} ({why})", about.text), theme.muted),
                    None => Line::from(vec![Span::styled(keys, theme.key), about.text.into()]),
                }
            });
            [Line::styled(*title, theme.heading)].into_iter().chain(lines).collect::<Vec<_>>()
        });
        let columns = if area.width >= WIDE { 2 } else { 1 };
        if columns == 1 {
            left.push(Line::default());
            left.append(&mut right);
        }
        let len = left.len().max(right.len());
        let inner = canvas.dialog(area, "Keys", columns * (COLUMN - 1), len);
        for (index, row) in self.scroll.rows(canvas, inner, len) {
            let cells = Layout::horizontal(vec![Constraint::Fill(1); columns.into()]).horizontal_margin(1).split(row);
            for (cell, lines) in cells.iter().zip([&left, &right]) {
                canvas.line(*cell, lines.get(index).cloned().unwrap_or_default());
            }
        }
    }
}
