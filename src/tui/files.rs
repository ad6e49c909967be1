//! Keeps the workbench and the disk in step. Edits and reloads take turns, so each edit is planned on current files.
//! The workspace's lock does the same among workbenches and commands.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Rect;

use super::catalog::Catalog;
use super::effect::{Effect, Reply, Then};
use super::{Action, Canvas, Cx, Event, Mailbox, Screen};
use crate::model::{Problem, Result, Trouble};
use crate::triage::{follow_recovery, follow_renames};
use crate::workspace::{Edit, EditLock, VERDICTS_FILE, Watcher, Workspace};

type Plan = Box<dyn FnOnce(&Workspace) -> Result<Edit> + Send>;

enum Turn {
    Reload,
    Edit(Plan, Reply<Result<()>>),
    Undo,
    Redo,
}

#[derive(Default)]
pub(super) struct Files {
    waiting: VecDeque<Turn>,
    is_busy: bool,
    /// The paths that have changed since they were read. A folder calls for reading everything.
    changed: BTreeSet<PathBuf>,
    done: Vec<Arc<Edit>>,
    undone: Vec<Arc<Edit>>,
    watcher: Option<Watcher>,
    /// The workspace's count of edits after the last one that was made here.
    edit_count: Option<u64>,
}

/// What came of a turn.
struct Outcome {
    edit: Result<Arc<Edit>>,
    edit_count: Option<u64>,
    /// Whether another command or workbench may have changed files that have not been heard of yet.
    is_behind: bool,
    /// Why the stored runs did not follow a rename. The edit stands all the same.
    store_trouble: Option<Trouble>,
}

impl Outcome {
    fn of_reload(edit_count: Option<u64>) -> Self {
        Self { edit: Ok(Arc::new(Edit::new(""))), edit_count, is_behind: false, store_trouble: None }
    }

    /// Plans an edit under the lock, on files that are read again unless the last edit was made here, and makes it.
    fn of_edit(plan: Plan, known: &Workspace, known_count: Option<u64>) -> Self {
        let lock = match EditLock::take(known) {
            Ok(lock) => lock,
            Err(trouble) => {
                return Self { edit: Err(trouble), edit_count: None, is_behind: false, store_trouble: None };
            }
        };
        let is_behind = known_count != Some(lock.edit_count());
        let fresh = is_behind.then(|| read_again(known));
        let workspace = fresh.as_ref().unwrap_or(known);
        let edit = plan(workspace).and_then(|edit| lock.apply(&edit, workspace).map(|()| Arc::new(edit)));
        let mut followed = follow_recovery(workspace, lock.recovered.as_ref());
        if let Ok(edit) = &edit {
            followed = followed.and(follow_renames(workspace, edit));
        }
        Self { edit, edit_count: Some(lock.edit_count()), is_behind, store_trouble: followed.err() }
    }
}

impl<S: Screen> Cx<'_, S> {
    /// Plans an edit and applies it, off the drawing thread. It can then be undone. `then` runs after the reload.
    pub fn try_edit(
        &mut self,
        plan: impl FnOnce(&Workspace) -> Result<Edit> + Send + 'static,
        then: impl Then<S, Result<()>>,
    ) {
        let turn = Turn::Edit(Box::new(plan), self.reply(then));
        self.tell(move |files: &mut Files, cx: &mut Cx<Files>| files.queue(turn, cx));
    }

    /// As [`Self::try_edit`], where a failure is shown, and `then` runs only on success.
    pub fn edit(&mut self, plan: impl FnOnce(&Workspace) -> Result<Edit> + Send + 'static, then: impl Then<S, ()>) {
        self.try_edit(plan, |screen, applied, cx| match applied {
            Ok(()) => then(screen, (), cx),
            Err(trouble) => cx.fail(trouble),
        });
    }
}

impl Screen for Files {
    const CONTEXT: &'static str = "files";
    const TITLE: &'static str = "Files";
    const ACTIONS: &'static [Action<Self>] = &[];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if event == Event::Shown {
            propose_pair(cx);
            self.reload(cx);
        }
    }

    fn view(&mut self, _: &mut Canvas, _: Rect) {}

    fn unfinished(&self) -> Option<String> {
        let is_change = |turn: &Turn| !matches!(turn, Turn::Reload);
        self.waiting.iter().any(is_change).then(|| "A change is still waiting to be saved.".to_owned())
    }
}

impl Files {
    /// Never takes a turn.
    pub fn resting() -> Self {
        Self { is_busy: true, ..Self::default() }
    }

    pub fn reload(&mut self, cx: &mut Cx<Self>) {
        self.hear(BTreeSet::from([cx.workspace().root.clone()]), cx);
    }

    fn hear(&mut self, mut changed: BTreeSet<PathBuf>, cx: &mut Cx<Self>) {
        self.changed.append(&mut changed);
        // Every turn ends in a reload.
        if self.waiting.is_empty() {
            self.queue(Turn::Reload, cx);
        }
    }

    pub fn undo(&mut self, cx: &mut Cx<Self>) {
        self.queue(Turn::Undo, cx);
    }

    pub fn redo(&mut self, cx: &mut Cx<Self>) {
        self.queue(Turn::Redo, cx);
    }

    fn queue(&mut self, turn: Turn, cx: &mut Cx<Self>) {
        self.waiting.push_back(turn);
        self.take_turn(cx);
    }

    fn take_turn(&mut self, cx: &mut Cx<Self>) {
        (cx.can_undo, cx.can_redo) = (!self.done.is_empty() || !self.waiting.is_empty(), !self.undone.is_empty());
        if self.is_busy {
            return;
        }
        match self.waiting.pop_front() {
            None => {}
            Some(Turn::Reload) => self.change(cx, None, |_, _, _| {}),
            Some(Turn::Edit(plan, reply)) => {
                self.change(cx, Some(plan), |files, applied, cx| {
                    let applied = applied.map(|edit| files.record(edit, cx));
                    cx.send(reply(applied));
                });
            }
            Some(Turn::Undo) => self.travel(true, cx),
            Some(Turn::Redo) => self.travel(false, cx),
        }
    }

    fn record(&mut self, edit: Arc<Edit>, cx: &mut Cx<Self>) {
        if edit.is_empty() {
            return cx.notify("Nothing changed");
        }
        cx.notify(format!("{} · {} undoes it", edit.summary, cx.keymap.label("global.undo")));
        self.done.push(edit);
        self.undone.clear();
    }

    /// Undoes or redoes one edit. One that meets a conflict stays where it is, to be tried again.
    fn travel(&mut self, is_back: bool, cx: &mut Cx<Self>) {
        let Some(edit) = (if is_back { &self.done } else { &self.undone }).last().cloned() else {
            return self.take_turn(cx);
        };
        let summary = format!("{}: {}", if is_back { "Undone" } else { "Redone" }, edit.summary);
        let plan = move |_: &Workspace| Ok(if is_back { edit.reversed() } else { Edit::clone(&edit) });
        self.change(cx, Some(Box::new(plan)), move |Self { done, undone, .. }, applied, cx| match applied {
            Ok(_) => {
                let (from, to) = if is_back { (done, undone) } else { (undone, done) };
                to.extend(from.pop());
                cx.notify(summary);
            }
            Err(trouble) => cx.fail(trouble),
        });
    }

    /// Makes an edit, if there is a `plan` for one, and then reads what has changed, both off the drawing thread.
    fn change(&mut self, cx: &mut Cx<Self>, plan: Option<Plan>, then: impl Then<Self, Result<Arc<Edit>>>) {
        self.is_busy = true;
        let (before, mut watcher, mailbox) = (Arc::clone(cx.workspace()), self.watcher.take(), cx.mailbox());
        let mut changed = std::mem::take(&mut self.changed);
        let edit_count = self.edit_count;
        let known = Arc::clone(&cx.catalog);
        let change = move || {
            let outcome = match plan {
                Some(plan) => Outcome::of_edit(plan, &before, edit_count),
                None => Outcome::of_reload(edit_count),
            };
            let edit = &outcome.edit;
            changed.extend(edit.iter().flat_map(|edit| edit.files()).map(|file| before.root.join(file)));
            // An edit fails where the files are not as they were read, and without a watcher no change is heard of.
            let is_known = edit.is_ok() && !outcome.is_behind && watcher.as_ref().is_some_and(Watcher::sees_all);
            let updated = if is_known { after_changes(&known, &changed) } else { None };
            let mut catalog = updated.unwrap_or_else(|| read_afresh(&before, &mut watcher, mailbox));
            catalog.problems.extend(before.interrupted_edit());
            catalog.read_verdicts(&known.verdicts);
            (outcome, catalog, watcher)
        };
        cx.spawn(change, |files, (outcome, catalog, watcher), cx| {
            files.edit_count = outcome.edit_count;
            (files.is_busy, files.watcher) = (false, watcher);
            adopt(catalog, cx);
            then(files, outcome.edit, cx);
            if let Some(trouble) = outcome.store_trouble {
                cx.fail(trouble);
            }
            files.take_turn(cx);
        });
    }
}

/// `None` if reading the `changed` files again may not be enough.
fn after_changes(known: &Catalog, changed: &BTreeSet<PathBuf>) -> Option<Catalog> {
    let verdicts = known.workspace.root.join(VERDICTS_FILE);
    if changed.first() == Some(&verdicts) && changed.len() == 1 {
        return Some(known.without_verdicts());
    }
    known.workspace.after_changes(changed).map(Catalog::new)
}

fn read_afresh(before: &Workspace, watcher: &mut Option<Watcher>, mailbox: Mailbox<Files>) -> Catalog {
    let on_change = move |changed| mailbox.send_blocking(|files: &mut Files, cx: &mut Cx<_>| files.hear(changed, cx));
    // Watching starts before reading, so that no change falls between the two.
    let started = watcher.take().map_or_else(|| Watcher::new(on_change), Ok);
    let watched = started.and_then(|started| watcher.insert(started).watch(before.with_config_reloaded().sources()));
    let mut workspace = read_again(before);
    let has_corpora = !workspace.universe.corpora.is_empty();
    let watched = match watcher.as_mut().filter(|_| has_corpora) {
        // Only reading tells where corpora are, so they are read once more.
        Some(watcher) => {
            let watched = watcher.watch(workspace.sources());
            workspace = read_again(before);
            watched
        }
        None => watched,
    };
    let mut catalog = Catalog::new(workspace);
    catalog.problems.extend(watched.err().into_iter().flat_map(|trouble| trouble.0));
    catalog
}

fn read_again(before: &Workspace) -> Workspace {
    let mut workspace = before.with_config_reloaded();
    workspace.load_universe();
    workspace
}

fn adopt(catalog: Catalog, cx: &mut Cx<Files>) {
    let (problems, before) = (&catalog.workspace.config_problems, &cx.workspace().config_problems);
    if cx.is_loaded && before.is_empty() && !problems.is_empty() {
        let hint = format!("{} lists its problems", cx.keymap.label("global.problems"));
        cx.fail(Problem::new("gristmill.toml is broken, so the last good one is kept").hint(hint));
    }
    let catalog = Arc::new(catalog);
    cx.marks.move_to(Arc::clone(&catalog));
    let old = std::mem::replace(&mut cx.catalog, catalog);
    cx.is_loaded = true;
    propose_pair(cx);
    cx.effect(Effect::Broadcast(Event::Reloaded));
    cx.discard(old);
}

/// Until the tester chooses, the pair is the last two versions that are listed, or the last commit and the working tree.
fn propose_pair(cx: &mut Cx<Files>) {
    if cx.pair.is_none()
        && let [.., old, new] = &cx.workspace().config.default_versions()[..]
    {
        cx.pair = Some((old.clone(), new.clone()));
    }
}
