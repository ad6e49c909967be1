//! Editing a grain, a test or a suite in place.

use std::path::{Path, PathBuf};

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{padded, split_top, two_panes};
use super::theme::Theme;
use super::universe::UniverseTab;
use super::widget::{Scroll, TextInput, clipped, paragraph, problem_lines};
use super::{Action, Availability, Canvas, Cx, Event, Keyboard, Screen, Shared};
use crate::model::text::visible;
use crate::model::{Problem, Result};
use crate::workspace::config::Driver;
use crate::workspace::{Edit, Kind};

pub(super) struct Editor {
    kind: Kind,
    name: String,
    file: PathBuf,
    /// The file's text as the tester last saw it. None while there is no file.
    seen: Option<String>,
    /// Its text as of the last reload. Where that is not what was seen, there is a conflict.
    on_disk: Option<String>,
    text: TextInput,
    is_changed: bool,
    is_saving: bool,
    problems: Vec<Problem>,
    theirs: Scroll,
}

impl Editor {
    /// Edits the file of this name, which is made when it is first saved if there is none.
    pub fn new(kind: Kind, name: &str, shared: &Shared) -> Result<Self, Problem> {
        let workspace = shared.workspace();
        let source = workspace.source(kind, name);
        let seen = source.map(|(_, text)| text.to_owned());
        if !seen.as_deref().is_none_or(TextInput::can_hold) {
            let hint = format!("{} opens it in $EDITOR", shared.keymap.label("universe.external"));
            return Err(Problem::new(format!("{name} holds characters that cannot be shown as they are")).hint(hint));
        }
        Ok(Self {
            kind,
            name: name.to_owned(),
            file: source.map_or_else(|| workspace.file_for(kind, name), |(file, _)| file.to_owned()),
            text: TextInput::new(seen.as_deref().unwrap_or_default()),
            on_disk: seen.clone(),
            seen,
            is_changed: false,
            is_saving: false,
            problems: Vec::new(),
            theirs: Scroll::default(),
        })
    }

    fn has_conflict(&self) -> bool {
        self.seen != self.on_disk && !self.is_saving
    }

    fn lines(&self) -> Vec<String> {
        self.text.lines().to_vec()
    }

    fn changed(&mut self, cx: &mut Cx<Self>) {
        let (workspace, kind, file, lines) = (cx.workspace().clone(), self.kind, self.file.clone(), self.lines());
        self.is_changed = !self.seen.as_deref().unwrap_or_default().lines().eq(&lines);
        let check = move |_: &_| {
            if lines.is_empty() { Vec::new() } else { workspace.problems_in(kind, &file, &(lines.join("\n") + "\n")) }
        };
        cx.latest("check", check, |editor, problems, _| editor.problems = problems);
    }

    fn save(&mut self, cx: &mut Cx<Self>) {
        let (file, seen, lines) = (self.file.clone(), self.seen.clone(), self.lines());
        self.is_saving = true;
        let plan = move |workspace: &_| Edit::replace(workspace, &file, seen.as_deref(), &lines);
        cx.try_edit(plan, |editor, saved, cx| {
            editor.is_saving = false;
            if let Err(trouble) = saved {
                return cx.fail(trouble);
            }
            let (kind, name) = (editor.kind, editor.name.clone());
            cx.tell(move |tab: &mut UniverseTab, cx: &mut Cx<_>| tab.reveal(kind, &name, cx));
            cx.close();
        });
    }

    fn keep_mine(&mut self, cx: &mut Cx<Self>) {
        self.seen = self.on_disk.clone();
        self.save(cx);
    }

    fn take_theirs(&mut self, cx: &mut Cx<Self>) {
        match Self::new(self.kind, &self.name, cx) {
            Ok(fresh) => {
                // Replacing the text as an edit lets undo bring the tester's own back.
                self.text.0.select_all();
                self.text.0.insert_str(fresh.text.0.lines().join("\n"));
                self.seen = fresh.seen;
                self.changed(cx);
            }
            Err(problem) => cx.fail(problem),
        }
    }

    fn advice(&self, shared: &Shared) -> String {
        match (self.kind, &shared.workspace().config.recipe.client.driver) {
            (Kind::Grain, Driver::Command { name, .. }) => {
                format!("A script for sh that calls `{name}`. Directives: #@ tags: #@ timeout: #@ each:")
            }
            (Kind::Grain, Driver::Screen(_)) => {
                "Each line is keys, such as ihi<Esc>. Directives: #@ wait: #@ resize:".to_owned()
            }
            (Kind::Grain, _) => "Each line is sent at a prompt. Directives: #@ tags: #@ timeout: #@ key:".to_owned(),
            (Kind::Test, _) => "One step a line: GRAIN [USER [PASSWORD]]. # starts a comment.".to_owned(),
            (Kind::Suite, _) => "One test, grain or glob a line. # starts a comment.".to_owned(),
        }
    }

    fn view_theirs(&mut self, canvas: &mut Canvas, area: Rect) {
        let inner = canvas.pane(area, Span::styled("✗ Changed outside: on disk now", canvas.theme.failure), false);
        let Some(text) = &self.on_disk else { return canvas.empty(inner, "The file has been deleted.", &[]) };
        let lines: Vec<_> = text.lines().collect();
        self.theirs.view(canvas, inner, lines.len(), |row| clipped(lines[row]).into());
    }
}

/// The title of a file that is being edited. `seen` is its text on disk.
pub(super) fn title(file: &Path, seen: Option<&str>, is_changed: bool, theme: &Theme) -> Line<'static> {
    let state = match (seen, is_changed) {
        (None, _) => " · new",
        (_, true) => " · changed",
        (_, false) => "",
    };
    Line::from(vec![visible(file.as_os_str().as_encoded_bytes()).into(), Span::styled(state, theme.muted)])
}

fn in_conflict(editor: &Editor, _: &Shared) -> Availability {
    Availability::only_if(editor.has_conflict())
}

impl Screen for Editor {
    const CONTEXT: &'static str = "editor";
    const TITLE: &'static str = "The editor";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("save", "ctrl-s", "Save and close", Self::save)
            .footer("save")
            .when(|editor, _| Availability::needs(!editor.has_conflict(), "the file changed outside; keep one side")),
        Action::new("keep-mine", "ctrl-o", "Save over what changed outside", Self::keep_mine)
            .footer("save mine over it")
            .when(in_conflict),
        Action::new("take-theirs", "ctrl-t", "Take what is on disk", Self::take_theirs)
            .footer("take what is on disk")
            .when(in_conflict),
        Action::<Self>::new("undo", "ctrl-u", "Undo typing", |editor, cx| {
            editor.text.0.undo();
            editor.changed(cx);
        })
        .footer("undo"),
        Action::<Self>::new("redo", "ctrl-r", "Redo typing", |editor, cx| {
            editor.text.0.redo();
            editor.changed(cx);
        })
        .footer("redo"),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        let is_changed = match event {
            Event::Shown => true,
            Event::Reloaded => {
                self.on_disk = cx.workspace().source(self.kind, &self.name).map(|(_, text)| text.to_owned());
                if self.has_conflict() && !self.is_changed && self.on_disk.is_some() {
                    self.take_theirs(cx);
                }
                true
            }
            Event::Back => return cx.leave("Discard the changes?", self.unfinished()),
            _ => !self.theirs.update(&event) && self.text.update(&event),
        };
        if is_changed {
            self.changed(cx);
        }
    }

    fn view(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let theme = canvas.theme;
        if self.has_conflict() {
            let [mine, theirs] = two_panes(area, 50);
            self.view_theirs(canvas, theirs);
            area = mine;
        }
        let inner = padded(canvas.pane(area, title(&self.file, self.seen.as_deref(), self.is_changed, theme), true));
        let notes: Vec<_> = match self.problems.first() {
            Some(problem) => problem_lines(problem, inner.width, theme),
            None => paragraph(&self.advice(canvas.shared), inner.width, theme.muted),
        };
        let [text, below] = split_top(inner, inner.height - (notes.len() as u16).min(inner.height / 2));
        self.text.view(canvas, text);
        canvas.lines(below, notes);
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Lines
    }

    fn unfinished(&self) -> Option<String> {
        self.is_changed.then(|| format!("The changes to {} are not saved.", self.name))
    }

    fn is_behind(&self) -> bool {
        self.is_saving
    }
}
