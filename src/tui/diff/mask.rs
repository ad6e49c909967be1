//! A rule being written, with a preview of all that it would hide.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui_textarea::CursorMove;
use tokio_util::sync::CancellationToken;

use crate::model::text::{counted, visible};
use crate::model::{Problem, Result};
use crate::store::RunId;
use crate::triage::MaskPreview;
use crate::tui::canvas::{padded, split_top};
use crate::tui::widget::{Scroll, TextInput, clipped, trouble_lines};
use crate::tui::{Action, Availability, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::workspace::Edit;

const COLUMNS: u16 = 96;

pub(in crate::tui) struct MaskEditor {
    run: RunId,
    /// The rule that it was opened on.
    proposed: String,
    text: TextInput,
    preview: Option<Result<MaskPreview>>,
    is_previewing: bool,
    is_saving: bool,
    scroll: Scroll,
}

impl MaskEditor {
    /// Opens the editor on the TOML of a rule, or says why there is none.
    pub fn open<S: Screen>(rule: Result<String, Problem>, run: RunId, cx: &mut Cx<S>) {
        let proposed = match rule {
            Ok(rule) => rule,
            Err(problem) => return cx.fail(problem),
        };
        let mut text = TextInput::exactly(proposed.lines());
        for motion in [CursorMove::Down, CursorMove::End] {
            text.0.move_cursor(motion);
        }
        let (preview, is_previewing, is_saving, scroll) = Default::default();
        cx.open(Self { run, proposed, text, preview, is_previewing, is_saving, scroll });
    }

    fn rule(&self) -> String {
        self.text.lines().join("\n")
    }

    fn look_ahead(&mut self, cx: &mut Cx<Self>) {
        let (rule, run, results, workspace) =
            (self.rule(), self.run, Arc::clone(&cx.results), Arc::clone(cx.workspace()));
        self.is_previewing = true;
        let look = move |stale: &CancellationToken| {
            let store = results.open()?;
            let results = store.flush().and_then(|()| store.results(run, &workspace.config.rules))?;
            // The tester has typed on.
            let results = if stale.is_cancelled() { Vec::new() } else { results };
            MaskPreview::new(rule, &workspace, &store, &results)
        };
        cx.latest("preview", look, |editor, preview, _| {
            editor.preview = Some(preview);
            editor.is_previewing = false;
        });
    }

    fn adopt(&mut self, cx: &mut Cx<Self>) {
        let rule = self.rule();
        self.is_saving = true;
        let plan = move |workspace: &_| Edit::adopt_rules(workspace, &rule);
        cx.try_edit(plan, |editor, saved, cx| {
            editor.is_saving = false;
            match saved {
                Ok(()) => cx.close(),
                Err(trouble) => cx.fail(trouble),
            }
        });
    }

    fn preview_lines(&self, canvas: &Canvas, columns: u16) -> Vec<Line<'static>> {
        let theme = canvas.theme;
        let MaskPreview { effect, matches, .. } = match &self.preview {
            None => return vec![Line::styled("Working out what it would hide…", theme.muted)],
            Some(Err(trouble)) => return trouble_lines(trouble, columns, theme),
            Some(Ok(preview)) => preview,
        };
        let (hidden, affected): (HashSet<_>, HashSet<_>) =
            (effect.hidden.iter().collect(), effect.affected.iter().collect());
        let (differences, noise) = (counted(hidden.len(), "test"), affected.len() - hidden.len());
        let heading = format!(
            "It would hide a difference in {differences} (✗), and noise in {noise} (~). It matches in {}.",
            matches.len()
        );
        let mut lines = vec![Line::styled(heading, if affected.is_empty() { theme.warning } else { theme.heading })];
        // A rule that is no mask affects tests without matching any text.
        let mut tests: BTreeMap<_, Vec<_>> = effect.affected.iter().map(|test| (test, Vec::new())).collect();
        for (test, texts) in matches {
            tests.entry(test).or_default().extend(texts);
        }
        let mut tests = Vec::from_iter(tests);
        tests.sort_by_key(|(test, _)| (!hidden.contains(test), !affected.contains(test)));
        lines.extend(tests.into_iter().map(|(test, texts)| {
            let glyph = match (hidden.contains(test), affected.contains(test)) {
                (true, _) => Span::styled("✗", theme.differs),
                (_, true) => Span::styled("~", theme.noisy),
                _ => " ".into(),
            };
            let texts = texts.into_iter().flat_map(|text| ["  ".into(), Span::styled(clipped(text), theme.mask)]);
            [glyph, format!(" {}", visible(test)).into()].into_iter().chain(texts).collect()
        }));
        lines
    }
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
            Event::Back => return cx.leave("Discard the mask?", self.unfinished()),
            Event::Key(_) | Event::Paste(_) => self.text.update(&event),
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
        let rows = self.text.0.lines().len().max(3);
        let inner = canvas.dialog(area, "New mask", COLUMNS, rows + 13);
        let [text, rest] = split_top(inner, (rows as u16).min(inner.height / 2));
        canvas.render(padded(text), &self.text.0);
        let [rule, rest] = split_top(rest, 1);
        canvas.render(rule, Line::styled("─".repeat(usize::from(rule.width)), canvas.theme.border));
        self.scroll.view(canvas, rest, lines.len(), |row| lines[row].clone());
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Lines
    }

    fn unfinished(&self) -> Option<String> {
        let is_changed = !self.proposed.lines().eq(self.text.lines());
        is_changed.then(|| "The mask being written is not saved.".to_owned())
    }

    fn is_behind(&self) -> bool {
        self.is_saving
    }
}
