//! A choice from a list, with a fuzzy filter. It filters on the drawing thread, which suits some thousands of choices.

use std::cmp::Reverse;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::COLUMNS;
use crate::model::text::visible;
use crate::tui::canvas::{padded, split_top};
use crate::tui::effect::{Reply, Then};
use crate::tui::widget::{Fuzzy, LineInput, List};
use crate::tui::{Action, Availability, Canvas, Cx, Event, Keyboard, Screen, Shared};

const MOST_ROWS: usize = 16;

#[derive(Clone, Debug)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// A short name that finds it before any label does.
    pub keyword: &'static str,
    /// Why choosing it will not work. It is listed all the same.
    pub disabled: Option<&'static str>,
}

impl Choice {
    pub fn new(label: &str) -> Self {
        Self { label: label.to_owned(), detail: String::new(), keyword: "", disabled: None }
    }

    pub fn detail(self, detail: &str) -> Self {
        Self { detail: detail.to_owned(), ..self }
    }
}

type Preview = Box<dyn Fn(Option<usize>, &mut Shared)>;

pub struct Picker {
    title: String,
    choices: Vec<Choice>,
    /// Indexes into `choices`, the best match first.
    shown: Vec<usize>,
    input: LineInput,
    list: List,
    preview: Preview,
    reply: Option<Reply<usize>>,
}

impl Picker {
    pub fn new(title: impl AsRef<str>, choices: Vec<Choice>) -> Self {
        Self {
            title: visible(title.as_ref()),
            shown: (0..choices.len()).collect(),
            choices,
            input: LineInput::default(),
            list: List::default(),
            preview: Box::new(|_, _| {}),
            reply: None,
        }
    }

    pub fn starting_at(mut self, index: usize) -> Self {
        self.list.select(index, self.shown.len());
        self
    }

    /// `preview` hears of the choice under the cursor, and of none when the tester backs out.
    pub fn previewing(self, preview: impl Fn(Option<usize>, &mut Shared) + 'static) -> Self {
        Self { preview: Box::new(preview), ..self }
    }

    fn current(&self) -> Option<usize> {
        self.shown.get(self.list.cursor).copied()
    }

    fn choose(&mut self, cx: &mut Cx<Self>) {
        if let Some((index, reply)) = self.current().zip(self.reply.take()) {
            cx.close();
            cx.send(reply(index));
        }
    }

    fn filter(&mut self) {
        let mut fuzzy = Fuzzy::new(self.input.text());
        let typed = self.input.text().trim();
        let is_named = |choice: &Choice| !typed.is_empty() && choice.keyword.starts_with(typed);
        let scores = self
            .choices
            .iter()
            .map(|choice| if is_named(choice) { Some(u32::MAX) } else { fuzzy.score(&choice.label) });
        let mut ranked: Vec<_> = scores.zip(0..).filter_map(|(score, index)| Some((Reverse(score?), index))).collect();
        ranked.sort_unstable();
        self.shown = ranked.into_iter().map(|(_, index)| index).collect();
        self.list.cursor = 0;
    }
}

impl<S: Screen> Cx<'_, S> {
    /// `then` gets the index of the choice.
    pub fn pick(&mut self, picker: Picker, then: impl Then<S, usize>) {
        self.open(Picker { reply: Some(self.reply(then)), ..picker });
    }
}

impl Screen for Picker {
    const CONTEXT: &'static str = "picker";
    const TITLE: &'static str = "A list of choices";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[Action::new("choose", "enter", "Choose this one", Self::choose)
        .footer("choose")
        .when(|picker, _| Availability::needs(picker.current().is_some(), "nothing matches"))];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if event == Event::Back {
            (self.preview)(None, cx);
            return cx.close();
        }
        if self.input.update(&event) {
            self.filter();
        }
        if self.list.update(&event, self.shown.len()) && matches!(event, Event::Click(_)) {
            self.choose(cx);
        }
        (self.preview)(self.current(), cx);
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let inner = canvas.dialog(area, &self.title, COLUMNS, self.choices.len().clamp(1, MOST_ROWS) + 2);
        let [input, rows] = split_top(inner, 2);
        self.input.view(canvas, padded(input), "› ", "type to filter", true);
        if self.shown.is_empty() {
            canvas.empty(rows, "Nothing matches.", &[]);
        }
        let mut fuzzy = Fuzzy::new(self.input.text());
        self.list.view(canvas, rows, self.shown.len(), true, |row| {
            let choice = &self.choices[self.shown[row]];
            let style = if choice.disabled.is_some() { theme.muted } else { Default::default() };
            let detail = Line::styled(visible(choice.disabled.unwrap_or(&choice.detail)), theme.muted);
            (fuzzy.highlighted(&choice.label, style, theme.search_hit).into(), detail)
        });
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Line
    }
}
