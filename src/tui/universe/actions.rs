//! What can be done to the files of the universe.

use std::sync::Arc;

use super::UniverseTab as Tab;
use crate::model::ClientKind;
use crate::model::text::counted;
use crate::model::{CorpusName, Problem};
use crate::tui::catalog::Node;
use crate::tui::compose::ComposeTab;
use crate::tui::editor::Editor;
use crate::tui::effect::Request;
use crate::tui::existing::{ExistingTests, Way};
use crate::tui::finder::Finder;
use crate::tui::overlay::{Confirm, Prompt};
use crate::tui::run::RunTab;
use crate::tui::{Action, Availability, Cx, Event, Motion, Screen, Shared};
use crate::workspace::{Edit, Kind, Workspace, checked_tags};

pub(super) const ACTIONS: &[Action<Tab>] = &[
    Action::<Tab>::new("keep-filter", "enter", "Keep the filter", |tab, _| tab.finder.is_typing = false)
        .footer("keep the filter")
        .when(|tab, _| Availability::only_if(tab.finder.is_typing)),
    Action::new("open", "enter", "Open or close the folder", Tab::toggle)
        .footer("open")
        .when(|tab, _| Availability::only_if(!tab.finder.is_typing && tab.node().is_some_and(Node::can_open))),
    Action::<Tab>::new("try", "t", "Try on the pair", |tab, cx| tab.try_out(true, cx)).footer("try").when(has_tests),
    Action::<Tab>::new("try-one", "v", "Try on the new version alone", |tab, cx| tab.try_out(false, cx))
        .when(has_tests),
    Action::new("edit", "e enter", "Edit in place", Tab::edit).footer("edit").when(on_file),
    Action::new("new", "n", "Make a new file here", Tab::create).footer("new").when(is_loaded),
    Action::<Tab>::new("record", "R", "Record grains from a live session", |_, cx| crate::tui::record::start(cx))
        .footer("record")
        .when(is_loaded),
    Action::<Tab>::new("convert", "i", "Convert another tool's tests", |_, cx| bring_in(Way::Convert, cx))
        .when(is_loaded),
    Action::<Tab>::new("corpus", "f", "Make a test of each file of a corpus", |_, cx| bring_in(Way::Corpus, cx))
        .when(is_loaded),
    Action::<Tab>::new("capture", "p", "Capture the calls of a test suite", |_, cx| bring_in(Way::Capture, cx))
        .when(can_capture),
    Action::<Tab>::new("filter", "/", "Filter by name, text or #tag", |tab, cx| {
        (tab.finder, tab.is_in_preview) = (Finder::typing(), false);
        tab.refresh(true, cx);
    })
    .footer("filter"),
    Action::new("mark", "space", "Mark or unmark", Tab::mark).footer("mark").when(|tab, _| {
        Availability::needs(tab.node().is_some_and(|node| node.kind != Kind::Suite), "only grains and tests take marks")
    }),
    Action::new("mark-all", "a", "Mark all that the filter found", Tab::mark_all)
        .when(|tab, _| Availability::needs(!tab.is_tree, "there is no filter")),
    Action::<Tab>::new("compose-test", "c", "Add to the test being composed", |tab, cx| tab.compose(Kind::Test, cx))
        .footer("compose")
        .when(below_root),
    Action::<Tab>::new("compose-suite", "C", "Add to the suite being composed", |tab, cx| tab.compose(Kind::Suite, cx))
        .when(below_root),
    Action::new("regroup", "x", "Regroup it, or split it into grains", Tab::regroup).footer("regroup").when(
        |tab, _| {
            let is_coarse = tab.node().is_some_and(|node| node.kind != Kind::Grain && !node.is_folder());
            Availability::needs(is_coarse, "go to a test or a suite")
        },
    ),
    Action::new("move", "m", "Rename or move, with every reference", Tab::rename).footer("move").when(has_files),
    Action::new("delete", "d delete", "Delete", Tab::delete).footer("delete").when(has_files),
    Action::new("tag", "#", "Change tags", Tab::tag).footer("tag").when(|tab, shared| {
        let is_on_grains = tab.node().is_some_and(|node| node.kind == Kind::Grain && node.size > 0);
        Availability::needs(is_on_grains || shared.marks.count() > 0, "only grains have tags")
    }),
    Action::new("duplicate", "D", "Duplicate", Tab::duplicate).footer("duplicate").when(|tab, shared| {
        on_file(tab, shared).and(Availability::needs(tab.node().is_some_and(Node::is_file), OF_CORPUS))
    }),
    Action::new("external", "E", "Edit in $EDITOR", Tab::edit_outside).footer("$EDITOR").when(on_file),
    Action::new("copy", "y", "Copy the text, or the marked names", Tab::copy).footer("copy").when(below_root),
    Action::new("by-function", "F", "Find the grains that reach a function", Tab::find_by_function).when(is_loaded),
    Action::new("fold", "-", "Close every folder, or open them all", Tab::fold_all).when(is_loaded),
];

fn bring_in(way: Way, cx: &mut Cx<Tab>) {
    cx.open(ExistingTests::new(way, ""));
}

fn can_capture(tab: &Tab, shared: &Shared) -> Availability {
    if shared.workspace().config.recipe.client.kind() != ClientKind::Command {
        return Availability::needs(false, "only the calls of a plain command can be captured");
    }
    is_loaded(tab, shared)
}

fn is_loaded(_: &Tab, shared: &Shared) -> Availability {
    Availability::needs(shared.is_loaded, "the universe is still being read")
}

fn on_file(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.node().is_some_and(|node| !node.is_folder()), "go to a file first")
}

fn has_tests(tab: &Tab, shared: &Shared) -> Availability {
    let has_any = tab.node().is_some_and(|node| node.size > 0) || shared.marks.count() > 0;
    Availability::needs(has_any, "there is nothing here to run")
}

fn below_root(tab: &Tab, shared: &Shared) -> Availability {
    let is_below = tab.node().is_some_and(|node| node.depth > 0);
    Availability::needs(is_below || shared.marks.count() > 0, "go to a file or a folder first")
}

const OF_CORPUS: &str = "a corpus's tests follow its files; go to its grain";

fn has_files(tab: &Tab, shared: &Shared) -> Availability {
    let has_any = if shared.marks.count() > 0 {
        shared.marks.nodes().any(Node::is_file)
    } else {
        tab.node().is_some_and(|node| node.is_file() || node.is_folder())
    };
    below_root(tab, shared).and(Availability::needs(has_any, OF_CORPUS))
}

/// `a, b, c and 4 more`.
fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 3;
    let first = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{first} and {} more", names.len() - SHOWN) } else { first }
}

impl Tab {
    fn compose(&mut self, kind: Kind, cx: &mut Cx<Self>) {
        let names = self.chosen_tests(cx);
        cx.marks.clear();
        cx.go_to(move |tab: &mut ComposeTab, cx: &mut Cx<_>| tab.receive(kind, &names, cx));
    }

    fn try_out(&mut self, is_on_pair: bool, cx: &mut Cx<Self>) {
        let suite = self.node().filter(|_| cx.marks.count() == 0).and_then(|node| match node.kind {
            Kind::Grain if node.depth == 0 => Some(cx.workspace().suite_names()[0].to_owned()),
            Kind::Suite if !node.is_folder() => Some(node.name.to_string()),
            _ => None,
        });
        let tests = (suite, self.chosen_tests(cx));
        cx.go_to(move |tab: &mut RunTab, cx: &mut Cx<_>| tab.try_tests(tests, is_on_pair, cx));
    }

    fn regroup(&mut self, cx: &mut Cx<Self>) {
        let source = self.node().cloned();
        cx.go_to(move |tab: &mut ComposeTab, cx: &mut Cx<_>| tab.regroup_from(source, cx));
    }

    fn fold_all(&mut self, cx: &mut Cx<Self>) {
        let were_open = self.open.iter().any(|(kind, name)| !name.is_empty() && cx.catalog.find(*kind, name).is_some());
        let open = cx.catalog.nodes.iter().filter(|node| node.depth == 0 || (!were_open && node.is_folder()));
        self.open = open.map(|node| (node.kind, Arc::clone(&node.name))).collect();
        self.refresh(true, cx);
    }

    fn mark(&mut self, cx: &mut Cx<Self>) {
        let Some((catalog, index)) = self.current() else { return };
        cx.marks.toggle(catalog, index..catalog.nodes[index].end);
        if !catalog.nodes[index].can_open() && !self.is_in_preview {
            self.update(Event::Move(Motion::Down), cx);
        }
    }

    fn mark_all(&mut self, cx: &mut Cx<Self>) {
        let Some(rows) = &self.rows else { return };
        let with_tests = rows.nodes.iter().flat_map(|index| *index..rows.catalog.nodes[*index].end);
        cx.marks.toggle(&rows.catalog, with_tests);
    }

    fn edit(&mut self, cx: &mut Cx<Self>) {
        if let Some(node) = self.node() {
            open_editor(node.kind, CorpusName::without_file(&node.name), cx);
        }
    }

    fn edit_outside(&mut self, cx: &mut Cx<Self>) {
        let workspace = Arc::clone(cx.workspace());
        if let Some((file, _)) = self.node().and_then(|node| workspace.source(node.kind, &node.name)) {
            cx.request(Request::Edit(workspace.root.join(file)));
        }
    }

    fn create(&mut self, cx: &mut Cx<Self>) {
        let place = self.node().map(|node| (node.kind, if node.is_folder() { &node.name } else { node.parent() }));
        let (kind, folder) = place.unwrap_or((Kind::Grain, ""));
        cx.prompt(Prompt::for_name(&format!("New {}", kind.noun()), kind, folder, None), move |_, name, cx| {
            open_editor(kind, &kind.full_name(&name), cx);
        });
    }

    /// Makes an edit that leaves a file or a folder called `name`, and goes there.
    fn edit_and_reveal(
        kind: Kind,
        name: String,
        cx: &mut Cx<Self>,
        plan: impl FnOnce(&Workspace, &str) -> crate::model::Result<Edit> + Send + 'static,
    ) {
        let full = if name.is_empty() || name.ends_with('/') { name.clone() } else { kind.full_name(&name) };
        cx.edit(move |workspace| plan(workspace, &name), move |tab, (), cx| tab.reveal(kind, &full, cx));
    }

    fn duplicate(&mut self, cx: &mut Cx<Self>) {
        let Some(node) = self.node().cloned() else { return };
        let names = (2..).map(|number| format!("{}-{number}", node.kind.stem(&node.name)));
        let free = names.take(100).find(|name| cx.workspace().free_name(node.kind, name).is_ok()).unwrap_or_default();
        cx.prompt(Prompt::for_name(&format!("Duplicate {}", node.name), node.kind, &free, None), move |_, copy, cx| {
            let Node { kind, name, .. } = node;
            Self::edit_and_reveal(kind, copy, cx, move |workspace, copy| Edit::duplicate(workspace, kind, &name, copy));
        });
    }

    fn rename(&mut self, cx: &mut Cx<Self>) {
        let (files, has_marks) = (self.chosen(cx), cx.marks.count() > 0);
        let Some(node) = (if has_marks { files.first() } else { self.node() }).cloned() else { return };
        let kind = node.kind;
        if !has_marks && !node.is_folder() {
            let prompt = Prompt::for_name(
                &format!("Rename {}", node.name),
                kind,
                node.kind.stem(&node.name),
                Some(node.name.to_string()),
            );
            return cx.prompt(prompt, move |_, new, cx| {
                Self::edit_and_reveal(kind, new, cx, move |workspace, new| {
                    Edit::rename(workspace, &[(kind, node.name.to_string(), new.to_owned())])
                });
            });
        }
        let prompt = if has_marks {
            Prompt::new(format!("Move {} to the folder", counted(files.len(), "file")), node.parent(), FOLLOWS)
        } else {
            Prompt::new(format!("Rename {}", node.name), node.name.trim_end_matches('/'), FOLLOWS)
        };
        cx.prompt(prompt, move |_, folder, cx| {
            let folder = folder.trim_end_matches('/');
            let folder = if folder.is_empty() { String::new() } else { format!("{folder}/") };
            Self::edit_and_reveal(kind, folder, cx, move |workspace, folder| {
                let files = files.iter().map(|file| (file.kind, file.name.to_string())).collect();
                Edit::rename(workspace, &Edit::moves_between(files, (!has_marks).then_some(&node.name), folder))
            });
        });
    }

    fn delete(&mut self, cx: &mut Cx<Self>) {
        let doomed: Vec<_> = self.chosen(cx).iter().map(|node| (node.kind, node.name.to_string())).collect();
        let workspace = Arc::clone(cx.workspace());
        let look = move || {
            let names: Vec<_> = doomed.iter().map(|(_, name)| name.as_str()).collect();
            let broken = workspace.broken_by_deleting(&doomed);
            let mut details = vec![some_of(&names)];
            if !broken.is_empty() {
                details.extend([String::new(), format!("This will break {}.", some_of(&broken))]);
            }
            (details, doomed)
        };
        cx.spawn(look, |_, (details, doomed), cx| {
            let noun = if doomed.iter().all(|(kind, _)| *kind == doomed[0].0) {
                doomed.first().map(|it| it.0.noun())
            } else {
                None
            };
            let question = format!("Delete {}?", counted(doomed.len(), noun.unwrap_or("file")));
            cx.confirm(Confirm::new(question, details), |_, (), cx| {
                cx.edit(move |workspace| Edit::delete(workspace, &doomed), |_, (), _| {});
            });
        });
    }

    fn tag(&mut self, cx: &mut Cx<Self>) {
        let grains: Vec<_> = self.chosen(cx).into_iter().filter(|node| node.kind == Kind::Grain).collect();
        let Some(first) = grains.first() else { return cx.fail(Problem::new("only grains have tags")) };
        let is_on_all = |tag: &&String| grains.iter().all(|grain| cx.catalog.tags(grain).contains(tag));
        let shared: Vec<_> = cx.catalog.tags(first).iter().filter(is_on_all).cloned().collect();
        let (whose, advice) = match grains.len() {
            1 => (first.name.to_string(), "Separate tags with spaces."),
            count => (counted(count, "grain"), "These are the tags that all of them have. Their others stay."),
        };
        let text: String = shared.iter().map(|tag| format!("{tag} ")).collect();
        let prompt =
            Prompt::new(format!("Tags of {whose}"), &text, advice).checked(|text, _| checked_tags(text).map(drop));
        cx.prompt(prompt, move |_, text, cx| {
            let plan = move |workspace: &Workspace| {
                let wanted = checked_tags(&text)?;
                let dropped: Vec<_> = shared.into_iter().filter(|tag| !wanted.contains(tag)).collect();
                Edit::tag(workspace, &grains.iter().map(|grain| &grain.name).collect::<Vec<_>>(), &wanted, &dropped)
            };
            cx.edit(plan, |_, (), _| {});
        });
    }

    fn copy(&mut self, cx: &mut Cx<Self>) {
        let file = self.node().filter(|_| cx.marks.count() == 0);
        match file.and_then(|node| Some((node, cx.workspace().source(node.kind, &node.name)?.1.to_owned()))) {
            Some((node, text)) => cx.copy(&format!("the text of {}", node.name), text),
            None => {
                let names = self.chosen_tests(cx);
                cx.copy(&counted(names.len(), "name"), names.join("\n"));
            }
        }
    }
}

const FOLLOWS: &str = "Every reference will follow.";

fn open_editor(kind: Kind, name: &str, cx: &mut Cx<Tab>) {
    match Editor::new(kind, name, cx) {
        Ok(editor) => cx.open(editor),
        Err(problem) => cx.fail(problem),
    }
}
