//! A question that takes a line of text.

use ratatui::layout::Rect;

use super::COLUMNS;
use crate::model::text::visible;
use crate::model::{Problem, Result};
use crate::tui::canvas::{padded, split_top};
use crate::tui::effect::{Reply, Then};
use crate::tui::widget::{LineInput, paragraph};
use crate::tui::{Action, Canvas, Cx, Event, Keyboard, Screen, Shared};
use crate::workspace::Kind;

type Check = Box<dyn Fn(&str, &Shared) -> Result<(), Problem>>;

pub struct Prompt {
    title: String,
    advice: String,
    input: LineInput,
    check: Check,
    objection: Option<Problem>,
    reply: Option<Reply<String>>,
}

impl Prompt {
    pub fn new(title: impl AsRef<str>, text: &str, advice: impl Into<String>) -> Self {
        let (title, input) = (visible(title.as_ref()), LineInput::new(text));
        Self { title, advice: advice.into(), input, check: Box::new(|_, _| Ok(())), objection: None, reply: None }
    }

    /// Asks for a name that no file of this kind has, unless it is `own`.
    pub fn for_name(title: &str, kind: Kind, text: &str, own: Option<String>) -> Self {
        Self::new(title, text, "A / in the name puts it in a folder.").checked(move |name, shared| {
            let is_own = own.as_ref().is_some_and(|own| kind.full_name(name) == *own);
            if is_own { Ok(()) } else { shared.workspace().free_name(kind, name).map(drop) }
        })
    }

    /// An answer that `check` objects to stays in the prompt, to be mended. It runs on the drawing thread.
    pub fn checked(self, check: impl Fn(&str, &Shared) -> Result<(), Problem> + 'static) -> Self {
        Self { check: Box::new(check), ..self }
    }

    fn accept(&mut self, cx: &mut Cx<Self>) {
        let text = self.input.text().trim();
        self.objection = (self.check)(text, cx).err();
        if self.objection.is_none() {
            cx.close();
            self.reply.take().into_iter().for_each(|reply| cx.send(reply(text.to_owned())));
        }
    }
}

impl<S: Screen> Cx<'_, S> {
    pub fn prompt(&mut self, prompt: Prompt, then: impl Then<S, String>) {
        self.open(Prompt { reply: Some(self.reply(then)), ..prompt });
    }
}

impl Screen for Prompt {
    const CONTEXT: &'static str = "prompt";
    const TITLE: &'static str = "A prompt";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] =
        &[Action::new("accept", "enter", "Accept the text", Self::accept).footer("accept")];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if self.input.update(&event) {
            self.objection = None;
        } else if event == Event::Back {
            cx.close();
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let columns = COLUMNS.min(area.width - 2);
        let (note, style) = match &self.objection {
            Some(problem) => (format!("✗ {problem}"), canvas.theme.failure),
            None => (self.advice.clone(), canvas.theme.muted),
        };
        let note = paragraph(&visible(note), columns - 2, style);
        let [input, rest] = split_top(padded(canvas.dialog(area, &self.title, columns, note.len() + 2)), 2);
        self.input.view(canvas, input, "› ", "", true);
        canvas.lines(rest, note);
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Line
    }
}
