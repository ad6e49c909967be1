//! A rule being written, with a preview of all that it would hide.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui_textarea::{CursorMove, TextArea};

use crate::compare::MaskUse;
use crate::model::text::{counted, visible};
use crate::model::{Problem, Result, Rules};
use crate::store::{RunId, Store};
use crate::triage::{Effect, effect_of};
use crate::tui::canvas::{padded, split_top};
use crate::tui::widget::{Scroll, clipped, problem_lines};
use crate::tui::{Action, Availability, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::workspace::{Edit, Workspace};

const COLUMNS: u16 = 96;

struct Preview {
    effect: Effect,
    /// Some of the texts that it would hide.
    examples: Vec<String>,
}

pub(in crate::tui) struct MaskEditor {
    run: RunId,
    text: TextArea<'static>,
    preview: Option<Result<Preview>>,
    is_previewing: bool,
    scroll: Scroll,
}

impl MaskEditor {
    /// Opens the editor on the TOML of a rule, or says why there is none.
    pub fn open<S: Screen>(rule: Result<String, Problem>, run: RunId, cx: &mut Cx<S>) {
        let mut text: TextArea = match rule {
            Ok(rule) => rule.lines().collect(),
            Err(problem) => return cx.fail(problem),
        };
        text.set_cursor_line_style(Style::new());
        [CursorMove::Down, CursorMove::End].into_iter().for_each(|motion| text.move_cursor(motion));
        cx.open(Self { run, text, preview: None, is_previewing: false, scroll: Scroll::default() });
    }

    fn rule(&self) -> String {
        self.text.lines().join("\n")
    }

    fn look_ahead(&mut self, cx: &mut Cx<Self>) {
        let (rule, run, results, workspace) =
            (self.rule(), self.run, Arc::clone(&cx.results), Arc::clone(cx.workspace()));
        self.is_previewing = true;
        let look = move |_: &_| preview(&rule, run, &workspace, &*results.open()?);
        cx.latest("preview", look, |editor, preview, _| {
            (editor.preview, editor.is_previewing) = (Some(preview), false)
        });
    }

    fn adopt(&mut self, cx: &mut Cx<Self>) {
        let rule = self.rule();
        cx.edit(move |workspace| Edit::adopt_rules(workspace, &rule), |_, (), cx| cx.close());
    }

    fn preview_lines(&self, canvas: &Canvas, columns: u16) -> Vec<Line<'static>> {
        let theme = canvas.theme;
        let Preview { effect: Effect { affected, hidden }, examples } = match &self.preview {
            None => return vec![Line::styled("Working out what it would hide…", theme.muted)],
            Some(Err(trouble)) => return trouble.0.iter().flat_map(|it| problem_lines(it, columns, theme)).collect(),
            Some(Ok(preview)) if preview.effect.affected.is_empty() => {
                return vec![Line::styled("It would hide no difference and no noise in this run.", theme.warning)];
            }
            Some(Ok(preview)) => preview,
        };
        let mut lines = Vec::new();
        if !examples.is_empty() {
            let texts = examples.iter().flat_map(|text| ["  ".into(), Span::styled(text.clone(), theme.mask)]);
            lines.extend([
                [Span::styled("It hides", theme.heading)].into_iter().chain(texts).collect(),
                Line::default(),
            ]);
        }
        let noisy: Vec<_> = affected.iter().filter(|name| !hidden.contains(name)).cloned().collect();
        for (names, what, glyph, style) in
            [(hidden, "a difference", "✗", theme.differs), (&noisy, "noise", "~", theme.noisy)]
        {
            if !names.is_empty() {
                lines.push(Line::styled(
                    format!("It would hide {what} in {}", counted(names.len(), "test")),
                    theme.heading,
                ));
                lines.extend(
                    names
                        .iter()
                        .map(|name| vec![Span::styled(glyph, style), format!(" {}", visible(name)).into()].into()),
                );
            }
        }
        lines
    }
}

fn preview(rule: &str, run: RunId, workspace: &Workspace, store: &Store) -> Result<Preview> {
    let mut rules = workspace.rules_with(rule)?;
    store.flush()?;
    let results = store.results(run, &workspace.config.rules)?;
    let effect = effect_of(rule, workspace, store, &results)?;
    let own = Rules { masks: rules.masks.split_off(workspace.config.rules.masks.len()), ..Rules::default() };
    let mut uses = vec![MaskUse::default(); own.masks.len()];
    let affected: std::collections::HashSet<_> = effect.affected.iter().collect();
    for result in results.iter().filter(|result| affected.contains(&result.name)) {
        for id in result.samples.old.first().into_iter().chain(result.samples.new.first()) {
            store.comparer(&own).count_mask_use(&store.observation(id)?, &mut uses)?;
        }
    }
    Ok(Preview { examples: uses.iter().flat_map(|it| &it.examples).map(clipped).collect(), effect })
}

impl Screen for MaskEditor {
    const CONTEXT: &'static str = "mask";
    const TITLE: &'static str = "A new mask";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("adopt", "ctrl-s", "Add the rule to gristmill.toml", Self::adopt).footer("adopt").when(
            |editor, _| {
                let is_sound = matches!(editor.preview, Some(Ok(_)));
                Availability::needs(!editor.is_previewing, "its preview is not ready")
                    .and(Availability::needs(is_sound, "mend it first"))
            },
        ),
        Action::<Self>::new("down", "pagedown", "Scroll the preview down", |editor, _| {
            editor.scroll.update(&Event::Move(Motion::PageDown));
        })
        .footer("more"),
        Action::<Self>::new("up", "pageup", "Scroll the preview up", |editor, _| {
            editor.scroll.update(&Event::Move(Motion::PageUp));
        }),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        let is_changed = match event {
            Event::Shown => true,
            Event::Key(key) => self.text.input(key),
            Event::Paste(text) => self.text.insert_str(text.lines().map(visible).collect::<Vec<_>>().join("\n")),
            Event::Back => return cx.close(),
            _ => {
                self.scroll.update(&event);
                false
            }
        };
        if is_changed {
            self.look_ahead(cx);
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let lines = self.preview_lines(canvas, COLUMNS.min(area.width - 2) - 2);
        let rows = self.text.lines().len().max(3);
        let inner = canvas.dialog(area, "New mask", COLUMNS, rows + 13);
        let [text, rest] = split_top(inner, (rows as u16).min(inner.height / 2));
        canvas.render(padded(text), &self.text);
        let [rule, rest] = split_top(rest, 1);
        canvas.render(rule, Line::styled("─".repeat(usize::from(rule.width)), canvas.theme.border));
        self.scroll.view(canvas, rest, lines.len(), |row| lines[row].clone());
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Lines
    }
}
