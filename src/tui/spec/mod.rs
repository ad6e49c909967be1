//! Editing a spec beside its frame count and a preview of what it generates.

mod view;

use std::path::{Path, PathBuf};

use ratatui::layout::Rect;

use self::view::Row;
use super::overlay::{Choice, Picker, Prompt};
use super::widget::{Scroll, TextInput};
use super::{Action, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::model::{Problem, Result};
use crate::spec::generate::{Generation, Preview, SpecFile, spec_files};
use crate::workspace::{Edit, Kind, Workspace, read_text};

/// What a new spec starts as.
const OUTLINE: &str = "\
#@ command: echo {word}

word:
    short.    #@ text: a
    missing.  [single]  #@ text:
";

pub(super) struct SpecEditor {
    spec: SpecFile,
    /// The file's text as the tester last saw it. None while there is no file.
    seen: Option<String>,
    text: TextInput,
    is_saving: bool,
    preview: Preview,
    rows: Vec<Row>,
    scroll: Scroll,
}

/// Asks which spec to edit, or for the name of a new one.
pub(super) fn choose<S: Screen>(cx: &mut Cx<S>) {
    let workspace = cx.workspace().clone();
    cx.spawn(
        move || spec_files(&workspace),
        |_, specs, cx| match specs {
            Ok(specs) => pick_from(specs, cx),
            Err(trouble) => cx.fail(trouble),
        },
    );
}

fn pick_from<S: Screen>(specs: Vec<SpecFile>, cx: &mut Cx<S>) {
    let choices = specs.iter().map(|spec| Choice::new(&spec.name)).chain([Choice::new("A new spec…")]).collect();
    cx.pick(Picker::new("Specs", choices), move |_, index, cx| match specs.get(index) {
        Some(spec) => open(spec.clone(), cx),
        None => {
            let prompt = Prompt::new("New spec", "", "Its name, which also names the folder of its grains.");
            cx.prompt(prompt.checked(|name, _| Kind::Suite.checked_name(name).map(drop)), move |_, name, cx| {
                let name = name.trim().trim_end_matches(".tsl").to_owned();
                let file = cx.workspace().config.paths.specs.join(format!("{name}.tsl"));
                open(specs.into_iter().find(|spec| spec.name == name).unwrap_or(SpecFile { name, file }), cx);
            });
        }
    });
}

fn on_disk(workspace: &Workspace, file: &Path) -> Result<Option<String>> {
    workspace.root.join(file).exists().then(|| read_text(&workspace.root, file)).transpose()
}

fn open<S: Screen>(spec: SpecFile, cx: &mut Cx<S>) {
    let (workspace, file) = (cx.workspace().clone(), spec.file.clone());
    cx.spawn(
        move || on_disk(&workspace, &file),
        |_, seen, cx| match seen {
            Ok(Some(text)) if !TextInput::can_hold(&text) => {
                cx.fail(Problem::new(format!("{} holds characters that cannot be shown as they are", spec.name)));
            }
            Ok(seen) => {
                let (text, (preview, rows, scroll)) =
                    (TextInput::new(seen.as_deref().unwrap_or(OUTLINE)), Default::default());
                cx.open(SpecEditor { spec, seen, text, is_saving: false, preview, rows, scroll });
            }
            Err(trouble) => cx.fail(trouble),
        },
    );
}

/// What saving does if the file has changed since it was read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnConflict {
    Refuse,
    Overwrite,
}

impl SpecEditor {
    fn is_changed(&self) -> bool {
        !self.seen.as_deref().unwrap_or(OUTLINE).lines().eq(self.text.lines())
    }

    fn refresh(&mut self, cx: &mut Cx<Self>) {
        let (workspace, spec, text) = (cx.workspace().clone(), self.spec.clone(), self.text.lines().join("\n"));
        let preview = move |_: &_| Preview::new(&workspace, &spec.name, &spec.file, &text);
        cx.latest("preview", preview, |editor, preview, _| {
            // The last good preview stays while a line is half typed.
            if preview.problems.is_empty() {
                editor.rows = view::rows(&preview);
            }
            editor.preview = preview;
        });
    }

    fn save(&mut self, on_conflict: OnConflict, then: fn(&mut Self, &mut Cx<Self>), cx: &mut Cx<Self>) {
        let (file, seen, lines): (PathBuf, _, _) =
            (self.spec.file.clone(), self.seen.clone(), self.text.lines().to_vec());
        let (workspace, saved_file) = (cx.workspace().clone(), file.clone());
        let plan = move |workspace: &Workspace| {
            let seen = if on_conflict == OnConflict::Overwrite { on_disk(workspace, &file)? } else { seen };
            Edit::replace(workspace, &file, seen.as_deref(), &lines)
        };
        self.is_saving = true;
        cx.try_edit(plan, move |editor, saved, cx| match saved {
            Ok(()) => cx.spawn(
                move || on_disk(&workspace, &saved_file),
                move |editor, seen, cx| {
                    (editor.seen, editor.is_saving) = (seen.unwrap_or_default(), false);
                    then(editor, cx);
                },
            ),
            Err(mut trouble) => {
                editor.is_saving = false;
                let hint = format!("{} saves over it", cx.keymap.label("spec.overwrite"));
                trouble
                    .0
                    .iter_mut()
                    .filter(|it| crate::workspace::is_conflict(it))
                    .for_each(|it| it.hint = Some(hint.clone()));
                cx.fail(trouble);
            }
        });
    }

    fn generate(&mut self, cx: &mut Cx<Self>) {
        cx.edit(|workspace| Generation::plan(workspace).map(|plan| plan.update.edit), |_, (), cx| cx.close());
    }
}

impl Screen for SpecEditor {
    const CONTEXT: &'static str = "spec";
    const TITLE: &'static str = "A spec";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::<Self>::new("save", "ctrl-s", "Save", |editor, cx| editor.save(OnConflict::Refuse, |_, _| {}, cx))
            .footer("save"),
        Action::<Self>::new("generate", "ctrl-g", "Save, generate from every spec, and close", |editor, cx| {
            editor.save(OnConflict::Refuse, Self::generate, cx);
        })
        .footer("generate"),
        Action::<Self>::new("overwrite", "ctrl-o", "Save over what changed outside", |editor, cx| {
            editor.save(OnConflict::Overwrite, |_, _| {}, cx);
        }),
        Action::<Self>::new("preview-down", "ctrl-n", "Scroll the preview down", |editor, _| {
            editor.scroll.update(&Event::Move(Motion::PageDown));
        })
        .footer("scroll the preview"),
        Action::<Self>::new("preview-up", "ctrl-p", "Scroll the preview up", |editor, _| {
            editor.scroll.update(&Event::Move(Motion::PageUp));
        }),
        Action::<Self>::new("undo", "ctrl-u", "Undo typing", |editor, cx| {
            editor.text.0.undo();
            editor.refresh(cx);
        })
        .footer("undo"),
        Action::<Self>::new("redo", "ctrl-r", "Redo typing", |editor, cx| {
            editor.text.0.redo();
            editor.refresh(cx);
        }),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        let is_changed = match event {
            Event::Shown | Event::Reloaded => true,
            Event::Back => return cx.leave("Discard the changes?", self.unfinished()),
            _ => !self.scroll.update(&event) && self.text.update(&event),
        };
        if is_changed {
            self.refresh(cx);
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        Keyboard::Lines
    }

    fn unfinished(&self) -> Option<String> {
        self.is_changed().then(|| format!("The changes to the spec {} are not saved.", self.spec.name))
    }

    fn is_behind(&self) -> bool {
        self.is_saving
    }
}
