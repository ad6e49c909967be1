//! The first screens, in a folder that is not a workspace yet: the choice of demo or `init`, and `init` itself.

mod guide;
mod view;

use std::sync::{Arc, OnceLock};

pub(super) use guide::Guide;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{padded, split_top};
use super::effect::Request;
use super::widget::{List, wrapped};
use super::{Action, Canvas, Cx, Event, Screen};
use crate::workspace::init::Plan;

/// Where the first screens lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Demo,
    /// The folder is a workspace now.
    Workspace,
}

/// Outlives the screens, to tell what was chosen.
pub(super) type Destination = Arc<OnceLock<Arrival>>;

const WAYS: [(&str, &str); 2] =
    [("Try the demo", "a small game, unpacked in gristmill-demo"), ("Test your own program", "a few questions")];

pub(super) struct Welcome {
    ways: List,
    destination: Destination,
}

impl Welcome {
    pub fn new(destination: Destination) -> Self {
        Self { ways: List::default(), destination }
    }

    fn choose(&mut self, cx: &mut Cx<Self>) {
        if self.ways.cursor == 0 {
            self.destination.get_or_init(|| Arrival::Demo);
            cx.request(Request::Quit);
        } else {
            cx.open(Guide::new(&Plan::default(), Arc::clone(&self.destination)));
        }
    }
}

impl Screen for Welcome {
    const CONTEXT: &'static str = "welcome";
    const TITLE: &'static str = "Welcome";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("choose", "enter", "Choose this one", Self::choose).footer("choose"),
        Action::new("quit", "q", "Quit", |_, cx| cx.request(Request::Quit)).footer("quit"),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if self.ways.update(&event, WAYS.len()) && matches!(event, Event::Click(_)) {
            self.choose(cx);
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        const ABOUT: &str = "Gristmill shows what one version of a program does differently from another. \
                             This folder is not a workspace yet.";
        let (theme, columns) = (canvas.theme, 68.min(area.width - 2));
        let about = wrapped(ABOUT, columns - 2);
        let inner = canvas.dialog(area, "Gristmill", columns, about.len() + WAYS.len() + 3);
        let [text, ways] = split_top(inner, about.len() as u16 + 2);
        padded(text).rows().skip(1).zip(about).for_each(|(row, line)| canvas.line(row, line));
        let chosen = self.ways.cursor;
        self.ways.view(canvas, ways, WAYS.len(), true, |row| {
            let pointer = Span::styled(if row == chosen { "▸ " } else { "  " }, theme.key);
            (vec![pointer, WAYS[row].0.into()].into(), Line::styled(WAYS[row].1, theme.muted))
        });
    }
}
