//! What can be done in the Compose tab.

use std::sync::Arc;

use super::draft::Draft;
use super::regroup::Field;
use super::{ComposeTab as Tab, Mode};
use crate::model::text::counted;
use crate::model::{Problem, Result};
use crate::tui::finder::Finder;
use crate::tui::overlay::{Choice, Confirm, Picker, Prompt};
use crate::tui::{Action, Availability, Cx, Shared};
use crate::workspace::{Composition, Kind, StepLine, Workspace};

pub(super) const ACTIONS: &[Action<Tab>] = &[
    Action::<Tab>::new("keep-filter", "enter", "Keep the filter", |tab, _| tab.finder.is_typing = false)
        .footer("keep the filter")
        .when(|tab, _| Availability::only_if(tab.finder.is_typing)),
    Action::new("add", "enter space", "Add the one under the cursor", Tab::add).footer("add").when(|tab, shared| {
        Availability::only_if(!tab.is_in_result && !tab.finder.is_typing).and(has_source_for_draft(tab, shared))
    }),
    Action::<Tab>::new("adjust", "enter", "Choose how to regroup it", |tab, _| tab.is_in_result = true)
        .footer("adjust")
        .when(|tab, _| Availability::only_if(tab.mode == Mode::Regroup && !tab.is_in_result && !tab.finder.is_typing)),
    Action::new("set", "enter", "Set this value", Tab::set_field)
        .footer("set")
        .when(|tab, _| Availability::only_if(tab.mode == Mode::Regroup && tab.is_in_result)),
    Action::new("save", "s ctrl-s", "Save", Tab::save).footer("save").when(|tab, shared| match tab.draft() {
        Some(draft) => Availability::needs(!draft.lines.is_empty(), "nothing has been added"),
        None => has_source_to_regroup(tab, shared),
    }),
    Action::new("user", "@", "Set the step's user", Tab::pick_user).footer("user").when(|tab, _| {
        let is_step = tab.test.step().is_some();
        Availability::only_if(tab.mode == Mode::Test).and(Availability::needs(is_step, "go to a step first"))
    }),
    Action::<Tab>::new("together", "c", "Keep each user's client open to the end, or stop that", |tab, cx| {
        tab.change(cx, |draft, _| draft.switch_together());
    })
    .when(can_overlap),
    Action::<Tab>::new("may-block", "&", "Go on while the step is blocked, or wait for it", |tab, cx| {
        tab.change(cx, |draft, _| draft.switch_may_block());
    })
    .when(|tab, shared| {
        can_overlap(tab, shared).and(Availability::needs(tab.test.step().is_some(), "go to a step first"))
    }),
    Action::<Tab>::new("earlier", "K shift-up", "Move the line up", |tab, cx| tab.change(cx, |it, _| it.shift(-1)))
        .footer("up")
        .when(has_line),
    Action::<Tab>::new("later", "J shift-down", "Move the line down", |tab, cx| tab.change(cx, |it, _| it.shift(1)))
        .footer("down")
        .when(has_line),
    Action::<Tab>::new("remove", "d delete", "Remove the line", |tab, cx| tab.change(cx, |draft, _| draft.remove()))
        .footer("remove")
        .when(has_line),
    Action::<Tab>::new("coarser", "+ =", "Double the granularity", |tab, cx| tab.turn(Field::Granularity, true, cx))
        .footer("coarser")
        .when(has_source_to_regroup),
    Action::<Tab>::new("finer", "-", "Halve the granularity", |tab, cx| tab.turn(Field::Granularity, false, cx))
        .footer("finer")
        .when(has_source_to_regroup),
    Action::new("split", "x", "Split it back into grains", Tab::split).footer("split").when(has_source_to_regroup),
    Action::<Tab>::new("filter", "/", "Filter by name, text or #tag", |tab, cx| {
        (tab.finder, tab.is_in_result) = (Finder::typing(), false);
        tab.search(tab.source().cloned(), cx);
    })
    .footer("filter"),
    Action::<Tab>::new("next-mode", "]", "Go on to Suite, Regroup or Test", |tab, cx| tab.cycle(1, cx)).footer("mode"),
    Action::<Tab>::new("previous-mode", "[", "Go back to Regroup, Suite or Test", |tab, cx| tab.cycle(2, cx)),
    Action::new("add-all", "a", "Add all that are listed", Tab::add_all).footer("add all").when(has_source_for_draft),
    Action::new("add-marks", "m", "Add what is marked in Universe", Tab::add_marks).footer("add marks").when(
        |tab, shared| drafting(tab, shared).and(Availability::needs(shared.marks.count() > 0, "nothing is marked")),
    ),
    Action::new("add-glob", "*", "Add a glob", Tab::add_glob)
        .footer("glob")
        .when(|tab, _| Availability::only_if(tab.mode == Mode::Suite)),
    Action::new("open", "o", "Open a saved one", Tab::open).footer("open").when(drafting),
    Action::<Tab>::new("new", "n", "Start a new one", |tab, cx| tab.replace_draft(String::new(), cx))
        .footer("new")
        .when(|tab, _| {
            Availability::only_if(tab.draft().is_some_and(|it| !it.lines.is_empty() || it.origin.is_some()))
        }),
    Action::<Tab>::new("undo", "u", "Undo the last step of composing", |tab, cx| tab.change(cx, |it, _| it.undo()))
        .when(|tab, _| Availability::only_if(tab.draft().is_some_and(Draft::can_undo))),
];

fn drafting(tab: &Tab, _: &Shared) -> Availability {
    Availability::only_if(tab.draft().is_some())
}

fn can_overlap(tab: &Tab, shared: &Shared) -> Availability {
    let is_possible = shared.workspace().check_clients_together().is_ok();
    Availability::only_if(tab.mode == Mode::Test).and(Availability::needs(is_possible, "the client is no dialogue"))
}

fn has_line(tab: &Tab, shared: &Shared) -> Availability {
    drafting(tab, shared).and(Availability::needs(tab.draft().is_some_and(|it| !it.lines.is_empty()), "there is none"))
}

fn has_source_for_draft(tab: &Tab, shared: &Shared) -> Availability {
    drafting(tab, shared).and(Availability::needs(tab.source().is_some(), "nothing is listed"))
}

fn has_source_to_regroup(tab: &Tab, _: &Shared) -> Availability {
    Availability::only_if(tab.mode == Mode::Regroup)
        .and(Availability::needs(tab.source().is_some(), "nothing is listed"))
}

impl Tab {
    fn cycle(&mut self, steps: usize, cx: &mut Cx<Self>) {
        self.switch_to(Mode::ALL[(self.mode as usize + steps) % Mode::ALL.len()], cx);
    }

    fn add_named(&mut self, names: &[Arc<str>], cx: &mut Cx<Self>) {
        self.change(cx, |draft, cx| draft.add(names, cx.workspace()));
    }

    fn add(&mut self, cx: &mut Cx<Self>) {
        self.add_named(self.source().map(|node| Arc::clone(&node.name)).as_slice(), cx);
    }

    fn add_all(&mut self, cx: &mut Cx<Self>) {
        let Some(sources) = &self.sources else { return };
        let names: Vec<_> = sources.nodes.iter().map(|index| Arc::clone(&sources.catalog.nodes[*index].name)).collect();
        self.add_named(&names, cx);
    }

    fn add_marks(&mut self, cx: &mut Cx<Self>) {
        let names: Vec<_> = cx.marks.nodes().map(|node| Arc::clone(&node.name)).collect();
        cx.marks.clear();
        self.add_named(&names, cx);
    }

    fn add_glob(&mut self, cx: &mut Cx<Self>) {
        let folder = self.source().map_or("", |node| node.parent());
        let advice = "* matches within a folder, and ** across folders. Grains that are added later join in.";
        let prompt = Prompt::new("Add a glob", &format!("{folder}*"), advice);
        let prompt = prompt.checked(|glob, shared| shared.workspace().entry_members(glob).map(drop));
        cx.prompt(prompt, |tab, glob, cx| tab.add_named(&[glob.into()], cx));
    }

    fn pick_user(&mut self, cx: &mut Cx<Self>) {
        let declared: Vec<_> = cx.workspace().config.users.iter().map(|user| user.name.clone()).collect();
        let default = cx.workspace().user(None).map(|user| user.name).unwrap_or_default();
        let mut choices = vec![Choice::new("the default user").detail(&default)];
        choices.extend(declared.iter().map(|name| Choice::new(name)));
        choices.push(Choice::new("someone else…"));
        let current =
            self.test.step().and_then(|step| declared.iter().position(|name| Some(name) == step.user.as_ref()));
        let picker = Picker::new("Run this step as", choices).starting_at(current.map_or(0, |index| index + 1));
        cx.pick(picker, move |tab, index, cx| match index.checked_sub(1).map(|index| declared.get(index)) {
            Some(None) => ask_for_user(cx),
            user => tab.change(cx, |draft, _| draft.set_user(user.flatten().cloned(), None)),
        });
    }

    fn open(&mut self, cx: &mut Cx<Self>) {
        let Some(kind) = self.draft().map(|draft| draft.kind) else { return };
        let files: Vec<_> = cx.catalog.files(cx.catalog.range(kind).start).cloned().collect();
        if files.is_empty() {
            return cx.fail(Problem::new(format!("no {} has been saved yet", kind.noun())));
        }
        let unit = if kind == Kind::Test { "grain" } else { "test" };
        let choices = files.iter().map(|node| Choice::new(&node.name).detail(&counted(node.size, unit))).collect();
        let picker = Picker::new(format!("Open a {}", kind.noun()), choices);
        cx.pick(picker, move |tab, index, cx| tab.replace_draft(files[index].name.to_string(), cx));
    }

    /// Opens the file of this name, or starts afresh if it is empty.
    fn replace_draft(&mut self, name: String, cx: &mut Cx<Self>) {
        let replace = move |tab: &mut Self, (), cx: &mut Cx<Self>| {
            tab.is_in_result = !name.is_empty();
            tab.change(cx, |draft, cx| {
                draft.list.cursor = 0;
                draft.open(&name, cx.workspace());
            });
        };
        match self.draft().and_then(Draft::loss) {
            Some(loss) => cx.confirm(Confirm::new("Discard it?", vec![loss]), replace),
            None => replace(self, (), cx),
        }
    }

    fn save(&mut self, cx: &mut Cx<Self>) {
        let Some(draft) = self.draft() else { return self.save_regrouped(cx) };
        let (kind, own) = (draft.kind, draft.origin.as_ref().map(|origin| origin.name.clone()));
        let text = kind.stem(own.as_deref().unwrap_or_default()).to_owned();
        cx.prompt(Prompt::for_name(&format!("Save the {} as", kind.noun()), kind, &text, own), move |tab, name, cx| {
            let (name, draft) = (kind.full_name(&name), tab.draft_of(kind));
            let saved = draft.lines.clone();
            cx.edit(draft.saving(name.clone()), move |tab, (), cx| {
                tab.draft_of(kind).was_saved(&name, &saved, cx.workspace());
            });
        });
    }

    fn turn(&mut self, field: Field, is_up: bool, cx: &mut Cx<Self>) {
        self.regroup.choices.turn(field, is_up);
        self.forecast(cx);
    }

    fn set_field(&mut self, cx: &mut Cx<Self>) {
        let (field, choices) = (self.regroup.field(), self.regroup.choices);
        if field == Field::Method {
            return self.turn(field, true, cx);
        }
        let (name, value, meaning) = choices.describe(field);
        let prompt = Prompt::new(name, "", format!("Now {value}: {meaning}."));
        cx.prompt(prompt.checked(move |text, _| choices.with(field, text).map(drop)), move |tab, text, cx| {
            tab.regroup.choices = choices.with(field, &text).unwrap_or(choices);
            tab.forecast(cx);
        });
    }

    fn save_regrouped(&mut self, cx: &mut Cx<Self>) {
        let choices = self.regroup.choices;
        self.save_composition(&choices.granularity.to_string(), cx, move |workspace, name, from| {
            Composition::new(workspace, name, from, choices.granularity, choices.grouping())
        });
    }

    fn split(&mut self, cx: &mut Cx<Self>) {
        self.save_composition("split", cx, Composition::split);
    }

    fn save_composition(
        &mut self,
        suffix: &str,
        cx: &mut Cx<Self>,
        compose: impl FnOnce(&Workspace, &str, &str) -> Result<Composition> + Send + 'static,
    ) {
        let Some(from) = self.source_name() else { return };
        let name = format!("{}-{suffix}", Kind::Test.stem(&from).replace('/', "-"));
        let prompt =
            Prompt::new("Save the suite as", &name, "Any tests that it needs go in a folder of the same name.");
        let prompt = prompt.checked(|name, _| Kind::Suite.checked_name(name).map(drop));
        cx.prompt(prompt, |_, name, cx| {
            cx.edit(move |workspace| compose(workspace, &name, &from)?.edit(workspace), |_, (), _| {});
        });
    }
}

fn ask_for_user(cx: &mut Cx<Tab>) {
    let parse =
        |text: &str| StepLine::parse(&format!("step.gr {text}")).filter(|step| step.user.is_some() && !step.may_block);
    let prompt = Prompt::new("Run this step as", "", "USER, or USER PASSWORD. A password here is written in the test.");
    let prompt =
        prompt.checked(move |text, _| parse(text).map(drop).ok_or_else(|| Problem::new("give one word or two")));
    cx.prompt(prompt, move |tab, text, cx| {
        let step = parse(&text).unwrap_or_default();
        tab.change(cx, |draft, _| draft.set_user(step.user, step.password));
    });
}
