//! Drawing the session and its grains.

use ratatui::layout::{Constraint, Layout, Position, Rect, Size};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::Recorder;
use crate::model::text::{shortened, visible};
use crate::model::{ClientKind, Input};
use crate::report::transcript::{LineKind, TranscriptReader};
use crate::run::record::{State, Take};
use crate::terminal::Screen;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, shared_between_two, split_top};
use crate::tui::widget::{ScreenPane, Tail, clipped, paragraph, trouble_lines, wrapped};
use crate::workspace::config::Driver;

const SCRIPT_PROMPT: &str = "› ";
const CONTINUATION_PROMPT: &str = "… ";

/// What the subject has printed. It follows the end until it is scrolled up.
#[derive(Default)]
pub(super) struct Transcript {
    lines: Vec<String>,
    /// All lines but the last, wrapped to this width.
    rows: Option<(u16, Vec<Row>)>,
    pub tail: Tail,
}

struct Row {
    text: String,
    kind: LineKind,
}

fn rows_of(lines: &[String], width: u16) -> Vec<Row> {
    let mut reader = TranscriptReader::default();
    let mut rows = Vec::new();
    for line in lines {
        let kind = reader.read(line.as_bytes());
        rows.extend(wrapped(line, width).into_iter().map(|text| Row { text, kind }));
    }
    rows
}

impl Transcript {
    pub fn replace(&mut self, lines: Vec<String>) {
        (self.lines, self.rows) = (lines, None);
    }

    pub fn append(&mut self, lines: Vec<String>) {
        const KEPT: usize = 500;
        self.lines.pop();
        self.lines.extend(lines.into_iter().chain([String::new()]));
        self.lines.drain(..self.lines.len().saturating_sub(KEPT));
        self.rows = None;
    }

    /// Draws all but the last line, which is the prompt, and then the `gathered` lines of a script that is not complete.
    /// Gives the prompt, and its row if that shows.
    fn view(&mut self, canvas: &mut Canvas, area: Rect, gathered: &[String]) -> Option<(&str, Rect)> {
        let width = padded(area).width;
        let (prompt, lines) = self.lines.split_last().map_or(("", &[][..]), |(last, lines)| (last, lines));
        self.rows.take_if(|(wrapped_to, _)| *wrapped_to != width);
        let (_, rows) = self.rows.get_or_insert_with(|| (width, rows_of(lines, width)));
        let mut last = None;
        for (index, place) in self.tail.rows(canvas, area, rows.len() + gathered.len() + 1) {
            if let Some(row) = rows.get(index) {
                canvas.line(padded(place), Line::styled(row.text.as_str(), canvas.theme.transcript_line(row.kind)));
            } else if let Some(line) = gathered.get(index - rows.len()) {
                let prompt = if index == rows.len() { SCRIPT_PROMPT } else { CONTINUATION_PROMPT };
                canvas.line(padded(place), vec![Span::styled(prompt, canvas.theme.key), clipped(line).into()]);
            } else {
                last = Some((prompt, padded(place)));
            }
        }
        last
    }
}

impl Recorder {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let [session, grains] = match &self.screen {
            Some(shown) => around_screen(area, &shown.screen, self.is_in_grains),
            None => shared_between_two(area, 62, 68),
        };
        self.view_session(canvas, session);
        if !grains.is_empty() {
            self.view_grains(canvas, grains);
        }
    }

    fn view_session(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let mut title = Line::from(format!(
            "{} Recording on {}",
            if self.state.is_ok() { "●" } else { "■" },
            visible(&self.version)
        ));
        if let Some(user) = self.user.as_ref().filter(|user| !user.is_empty()) {
            title.extend([" as ".into(), Span::styled(visible(user), theme.user)]);
        }
        if self.recording.is_together {
            title.push_span(Span::styled(" · clients together", theme.muted));
        }
        let inner = canvas.pane(area, title, !self.is_in_grains);
        let notes = self.notes(canvas, padded(inner).width);
        let [output, below] = split_top(inner, inner.height - (notes.len() as u16).min(inner.height * 2 / 3));
        canvas.lines(padded(below), notes);
        if let Some(shown) = &self.screen {
            canvas.cursor = view_screen(canvas, output, &shown.screen).filter(|_| !self.is_in_grains);
            if ScreenPane::following_cursor(&shown.screen, output).is_cut() && !self.is_in_grains {
                canvas.pane_note(area, &format!("a part of {}x{}", shown.screen.columns, shown.screen.rows.len()));
            }
            return;
        }
        let is_secret = self.state.as_ref().is_ok_and(State::wants_secret);
        let gathered = if let Ok(State::Continuing(lines)) = &self.state { lines.as_slice() } else { &[] };
        let Some((prompt, row)) = self.transcript.view(canvas, output, gathered) else { return };
        // A shell on pipes shows no prompt of its own.
        let prompt = match &self.state {
            Ok(State::Ready) if self.kind == ClientKind::Command => SCRIPT_PROMPT,
            Ok(State::Continuing(_)) => CONTINUATION_PROMPT,
            _ => prompt,
        };
        let prompt = shortened(prompt, usize::from(row.width) * 3 / 4);
        if is_secret {
            canvas.line(row, Line::styled(&prompt, theme.key));
            canvas.cursor = (!self.is_in_grains).then(|| Position::new(row.x + prompt.width() as u16, row.y));
        } else {
            self.input.view(canvas, row, &prompt, "", !self.is_in_grains);
        }
    }

    /// What the session is doing, and what to do about it.
    fn notes(&self, canvas: &Canvas, width: u16) -> Vec<Line<'static>> {
        let (theme, key) = (canvas.theme, |action| canvas.shared.keymap.label(action));
        let (text, style) = match &self.state {
            Err(trouble) => {
                let problems = trouble_lines(trouble, width, theme);
                return [Line::styled("The session has ended.", theme.muted)].into_iter().chain(problems).collect();
            }
            Ok(State::Starting) => ("▶ Starting…".to_owned(), theme.running),
            Ok(State::Busy) if self.kind == ClientKind::Screen => return Vec::new(),
            Ok(State::Busy) => {
                (format!("▶ Running. Press {} to interrupt it.", key("recorder.interrupt")), theme.running)
            }
            Ok(State::Ready) => (String::new(), theme.muted),
            Ok(State::Blocked) => {
                (format!("‖ It is blocked. Press {} to go on as another user.", key("recorder.user")), theme.running)
            }
            Ok(State::Continuing(_)) => (
                format!("The command goes on in the next line. Press {} to drop it.", key("recorder.interrupt")),
                theme.muted,
            ),
            Ok(State::Asking { is_secret: false }) => {
                ("It asks for more. The answer joins the grain.".into(), theme.muted)
            }
            Ok(State::Asking { is_secret: true }) => {
                ("! It asks for a password, so this grain will not be saved.".to_owned(), theme.warning)
            }
            Ok(State::Unmatched(line)) if line.is_empty() => {
                let keys = format!("{} or {}", key("recorder.end-input"), key("recorder.interrupt"));
                (format!("! It reads without a prompt, where only a key can be sent: {keys}."), theme.warning)
            }
            Ok(State::Unmatched(_)) => {
                let (followup, prompt) = (key("recorder.followup"), key("recorder.prompt"));
                (
                    format!("! No pattern matches. Add it as a follow-up ({followup}) or a prompt ({prompt})."),
                    theme.warning,
                )
            }
        };
        paragraph(&text, width, style)
    }

    fn view_grains(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, takes) = (canvas.theme, &self.recording.takes);
        let inner = canvas.pane(area, "Grains", self.is_in_grains);
        if takes.is_empty() {
            let advice = match &canvas.shared.workspace().config.recipe.client.driver {
                Driver::Command { name, .. } => {
                    format!("Type shell commands that call `{name}`. Each becomes a grain.")
                }
                Driver::Dialogue(_) => "Use the program. Each command becomes a grain.".to_owned(),
                Driver::Screen(_) => {
                    format!("Use the program. {} ends a grain.", canvas.shared.keymap.label("recorder.end-grain"))
                }
            };
            return match self.state {
                Ok(_) => canvas.empty(inner, &advice, &[]),
                Err(_) => canvas.empty(inner, "Nothing was recorded.", &[("global.back", "go back")]),
            };
        }
        canvas.pane_note(area, &format!("{} of {} kept", self.recording.kept().count(), takes.len()));
        self.grains.view(canvas, inner, takes.len(), self.is_in_grains, |row| {
            let take = &takes[row];
            let (glyph, styles) =
                if take.is_kept() { ("✓ ", [theme.success, theme.grain]) } else { ("- ", [theme.muted; 2]) };
            let mut left =
                Line::from(vec![Span::styled(glyph, styles[0]), Span::styled(visible(&take.name), styles[1])]);
            if !take.user.is_empty() {
                left.push_span(Span::styled(format!("  {}", visible(&take.user)), theme.user));
            }
            if take.may_block {
                left.push_span(Span::styled(" &", theme.user));
            }
            let right = match take.objection() {
                Some(why) => Line::styled(format!("not saved: {why}"), theme.warning),
                None if take.is_kept() => Line::styled(summary(take, self.kind), theme.muted),
                None => match take.mistake() {
                    Some(why) => Line::styled(format!("dropped: {why}"), theme.muted),
                    None => Line::styled("dropped", theme.muted),
                },
            };
            (left, right)
        });
    }
}

/// Gives the place of the cursor. The last row stays in sight even if others do not, since most programs answer there.
fn view_screen(canvas: &mut Canvas, area: Rect, screen: &Screen) -> Option<Position> {
    let last_row = (screen.rows.len() as u16).saturating_sub(1);
    let [above, below] = split_top(area, area.height.saturating_sub(1).min(last_row));
    let mut body = ScreenPane::following_cursor(screen, above);
    let is_cursor_below = screen.cursor.is_some_and(|cursor| cursor.at.row == last_row);
    if is_cursor_below {
        body.corner.y = 0;
    }
    let foot = ScreenPane { area: below, corner: Position { y: last_row, ..body.corner }, screen };
    body.view(canvas);
    foot.view(canvas);
    body.cursor().or(foot.cursor())
}

/// The places of a screen and of the grains, which get what the screen leaves, or a few rows while they have the focus.
fn around_screen(area: Rect, screen: &Screen, is_in_grains: bool) -> [Rect; 2] {
    const BORDERS: u16 = 2;
    const LEAST_FOR_GRAINS: Size = Size { width: 24, height: 6 };
    let width = screen.columns + BORDERS;
    if area.width >= width + LEAST_FOR_GRAINS.width {
        return Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area);
    }
    let left = area.height.saturating_sub(screen.rows.len() as u16 + BORDERS);
    let for_grains = match left {
        _ if is_in_grains => left.max(LEAST_FOR_GRAINS.height),
        ..=BORDERS => 0,
        _ => left,
    };
    split_top(area, area.height.saturating_sub(for_grains))
}

fn summary(take: &Take, kind: ClientKind) -> String {
    let shown = |input: &Input| match input {
        Input::Line(line) => clipped(line),
        Input::Key(key) => format!("‹{key}›"),
        Input::Wait(_) => "‹wait›".to_owned(),
        Input::Resize(size) => format!("‹{size}›"),
    };
    take.inputs.iter().take(8).map(shown).collect::<Vec<_>>().join(if kind == ClientKind::Screen {
        " · "
    } else {
        " ↵ "
    })
}
