//! What to run, and the dialog that asks.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::RunTab;
use crate::model::text::{counted, visible};
use crate::run::{Options, Selection, Server, parse_repeat};
use crate::subject::version_choices;
use crate::tui::canvas::{padded, split_top};
use crate::tui::configurations::{Asker, ask_for_sample};
use crate::tui::overlay::{Choice, Picker, Prompt};
use crate::tui::widget::List;
use crate::tui::{Action, Availability, Canvas, Cx, Event, Motion, Screen, Shared};
use crate::workspace::Kind;
use crate::workspace::config::WORKING_TREE;

const COLUMNS: u16 = 68;
const NO_VERSION: &str = "none";
const REPEATS: [usize; 4] = [1, 5, 20, 100];
const REPEAT_NOTE: &str = "to find faults that show only sometimes";
const LOCAL_SERVER: &str = "nats://127.0.0.1:4222";

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub selection: Selection,
    pub options: Options,
    pub is_watching: bool,
    /// Whether the versions are built again from clean checkouts. It holds for one run.
    pub rebuilds: bool,
}

/// A row of the dialog that is on or off.
struct Switch {
    label: &'static str,
    text: &'static str,
    value: fn(&mut Launch) -> &mut bool,
}

const SWITCHES: &[Switch] = &[
    Switch { label: "Fresh", text: "take nothing from the cache", value: |launch| &mut launch.options.fresh },
    Switch { label: "Rebuild", text: "build again from clean checkouts", value: |launch| &mut launch.rebuilds },
    Switch {
        label: "Select",
        text: "skip the tests that no change can reach",
        value: |launch| &mut launch.selection.strategy.select,
    },
    Switch { label: "Watch", text: "rerun what an edit or a rebuild affects", value: |launch| &mut launch.is_watching },
];

impl Launch {
    /// Every grain, on the header's pair or else on the one version that there is.
    pub fn proposed(shared: &Shared) -> Self {
        let versions = shared.versions();
        let suite = shared.workspace().suite_names()[0].to_owned();
        Self {
            selection: Selection { suite, tests: None, versions, ..Selection::default() },
            options: shared.options(),
            ..Self::default()
        }
    }

    /// `smoke on v1 → v2`, in harmless text.
    pub fn title(&self) -> String {
        visible(format!("{} on {}", self.selection.suite, self.selection.versions.join(" → ")))
    }
}

#[derive(Clone, Copy)]
enum Field {
    Suite,
    /// The one after the last is blank, and lengthens the sequence.
    Version(usize),
    Configurations,
    Switch(&'static Switch),
    /// The least number of sessions of each version.
    Repeat,
    /// This machine, or the workers of a server.
    Place,
}

pub(in crate::tui) struct Launcher {
    launch: Launch,
    /// The listed versions, the working tree, tags and branches.
    versions: Option<Vec<String>>,
    has_model: bool,
    is_sampling: bool,
    list: List,
}

impl Launcher {
    pub fn new(launch: Launch) -> Self {
        Self { launch, versions: None, has_model: false, is_sampling: false, list: List::default() }
    }

    fn fields(&self) -> Vec<Field> {
        let versions = (0..=self.launch.selection.versions.len()).map(Field::Version);
        [Field::Suite]
            .into_iter()
            .chain(versions)
            .chain(self.has_model.then_some(Field::Configurations))
            .chain(SWITCHES.iter().map(Field::Switch))
            .chain([Field::Repeat, Field::Place])
            .collect()
    }

    fn field(&self) -> Field {
        self.fields().get(self.list.cursor).copied().unwrap_or(Field::Suite)
    }

    /// What a field can be set to, and what it is set to. `None` is no version.
    fn choices(&self, field: Field, shared: &Shared) -> (Vec<Option<String>>, Option<String>) {
        let selection = &self.launch.selection;
        match field {
            Field::Version(index) => {
                let known = self.versions.iter().flatten().cloned().map(Some);
                // Only the last can go, so that no other moves under the cursor.
                let blank = (index > 0 && index + 1 >= selection.versions.len()).then_some(None);
                (known.chain(blank).collect(), selection.versions.get(index).cloned())
            }
            _ => {
                let suites = shared.workspace().suite_names().into_iter().map(|name| Some(name.to_owned()));
                (suites.collect(), Some(selection.suite.clone()))
            }
        }
    }

    fn set(&mut self, field: Field, value: Option<String>) {
        let selection = &mut self.launch.selection;
        match (field, value) {
            (Field::Version(index), value) => {
                selection.versions.splice(index..(index + 1).min(selection.versions.len()), value);
            }
            (_, value) => (selection.suite, selection.tests) = (value.unwrap_or_default(), None),
        }
    }

    fn turn(&mut self, is_forward: bool, cx: &mut Cx<Self>) {
        let field = self.field();
        if let Field::Configurations = field {
            return ask_for_sample(cx);
        }
        if matches!(field, Field::Place) {
            if self.launch.options.nats.take().is_none() {
                self.type_in(cx);
            }
            return;
        }
        if let Field::Repeat = field {
            let now = self.launch.options.repeat.unwrap_or(1);
            let next = if is_forward {
                REPEATS.into_iter().find(|count| *count > now)
            } else {
                REPEATS.into_iter().rfind(|count| *count < now).or(REPEATS.last().copied())
            };
            self.launch.options.repeat = next.filter(|count| *count > 1);
            return;
        }
        if let Field::Switch(switch) = field {
            *(switch.value)(&mut self.launch) ^= true;
            return;
        }
        let (mut choices, current) = self.choices(field, cx);
        if !is_forward {
            choices.reverse();
        }
        // A sequence most often goes on with the version after its last.
        let from = current.or(self.launch.selection.versions.last().filter(|_| is_forward).cloned());
        let next = choices.iter().position(|choice| *choice == from).map_or(0, |at| at + 1);
        let is_blank = matches!(field, Field::Version(index) if index == self.launch.selection.versions.len());
        if let Some(value) = choices.iter().cycle().skip(next).take(2).find(|it| it.is_some() || !is_blank) {
            self.set(field, value.clone());
        }
    }

    fn choose(&mut self, cx: &mut Cx<Self>) {
        let field = self.field();
        let title = match field {
            Field::Switch(_) | Field::Configurations | Field::Repeat | Field::Place => return self.turn(true, cx),
            Field::Suite => "Suite",
            Field::Version(_) => "Version",
        };
        let (choices, current) = self.choices(field, cx);
        let listed = choices.iter().map(|choice| Choice::new(choice.as_deref().unwrap_or(NO_VERSION))).collect();
        let picker = Picker::new(title, listed).starting_at(choices.iter().position(|it| *it == current).unwrap_or(0));
        cx.pick(picker, move |launcher, index, _| launcher.set(field, choices[index].clone()));
    }

    fn type_in(&mut self, cx: &mut Cx<Self>) {
        let field = self.field();
        let prompt = match field {
            Field::Place => return self.ask_for_server(cx),
            Field::Repeat => return Self::ask_for_repeat(cx),
            Field::Version(_) => {
                Prompt::new("Version", "", "Any revision of build.repo, such as HEAD~3, or . for its working tree.")
            }
            _ => Prompt::new("Tests", "", "A suite, a test, a grain, a folder or a glob."),
        };
        cx.prompt(prompt, move |launcher, text, _| {
            if !text.is_empty() {
                launcher.set(field, Some(text));
            }
        });
    }

    fn ask_for_repeat(cx: &mut Cx<Self>) {
        let prompt = Prompt::new("Repeat", "", "The least number of sessions of each version for every test.");
        let prompt = prompt.checked(|text, _| parse_repeat(text).map(drop));
        cx.prompt(prompt, |launcher, text, _| launcher.launch.options.repeat = parse_repeat(&text).ok());
    }

    fn ask_for_server(&mut self, cx: &mut Cx<Self>) {
        let url = self.launch.options.nats.as_ref().map_or(LOCAL_SERVER.to_owned(), Server::to_string);
        let prompt = Prompt::new("NATS server", &url, "The one that `gristmill worker --nats` was given.");
        let prompt = prompt.checked(|url, _| url.parse::<Server>().map(drop));
        cx.prompt(prompt, |launcher, url, _| launcher.launch.options.nats = url.parse().ok());
    }

    fn start(&mut self, cx: &mut Cx<Self>) {
        let launch = self.launch.clone();
        cx.workers.clone_from(&launch.options.nats);
        cx.close();
        cx.go_to(move |tab: &mut RunTab, cx: &mut Cx<_>| tab.launch(launch, cx));
    }

    fn row(&mut self, field: Field, shared: &Shared) -> Line<'static> {
        let (theme, selection) = (&shared.theme, &self.launch.selection);
        let value = |text: &str, style| Span::styled(format!("‹ {} ›", visible(text)), style);
        let (label, value, note) = match field {
            Field::Suite => {
                let catalog = &shared.catalog;
                let suite = catalog.find(Kind::Suite, &selection.suite);
                let all =
                    catalog.find(Kind::Grain, "").filter(|_| shared.workspace().suite_names()[0] == selection.suite);
                let count = selection.tests.as_ref().map(Vec::len).or(suite.or(all).map(|at| catalog.nodes[at].size));
                (
                    "Suite",
                    value(&selection.suite, theme.accent),
                    count.map(|it| counted(it, "test")).unwrap_or_default(),
                )
            }
            Field::Version(index) => match (selection.versions.get(index), index) {
                (Some(only), 0) if selection.versions.len() == 1 => ("Version", value(only, theme.accent), about(only)),
                (Some(name), _) => (["Old", "New", "Then"][index.min(2)], value(name, theme.accent), about(name)),
                (None, 0) => ("Version", value(NO_VERSION, theme.muted), "add one to gristmill.toml".to_owned()),
                (None, 1) => ("New", value(NO_VERSION, theme.muted), "a second version makes a pair".to_owned()),
                (None, _) => ("Then", value(NO_VERSION, theme.muted), "more versions make a sequence".to_owned()),
            },
            Field::Configurations => match selection.configurations.len() {
                _ if self.is_sampling => ("Options", value("sampling…", theme.running), String::new()),
                0 => ("Options", value("defaults", theme.muted), "or a sample of configurations".to_owned()),
                count => ("Options", value(&counted(count, "configuration"), theme.accent), String::new()),
            },
            Field::Repeat => match self.launch.options.repeat {
                Some(count) => ("Repeat", value(&counted(count, "time"), theme.accent), REPEAT_NOTE.to_owned()),
                None => ("Repeat", value("as needed", theme.muted), REPEAT_NOTE.to_owned()),
            },
            Field::Place => match &self.launch.options.nats {
                Some(server) => ("Where", value("workers", theme.accent), server.to_string()),
                None => ("Where", value("here", theme.muted), "or on the workers of a NATS server".to_owned()),
            },
            Field::Switch(switch) => {
                let (text, style) =
                    if *(switch.value)(&mut self.launch) { ("on", theme.accent) } else { ("off", theme.muted) };
                (switch.label, value(text, style), switch.text.to_owned())
            }
        };
        let gap = " ".repeat(14_usize.saturating_sub(value.width()) + 1);
        vec![format!("{label:9}").into(), value, Span::styled(gap + &note, theme.muted)].into()
    }
}

/// What a version is, where its name does not say.
fn about(version: &str) -> String {
    if version == WORKING_TREE { "the working tree, as it is now".to_owned() } else { String::new() }
}

impl Asker for Launcher {
    fn selection(&mut self) -> &mut Selection {
        &mut self.launch.selection
    }

    fn set_sampling(&mut self, is_sampling: bool) {
        self.is_sampling = is_sampling;
    }
}

impl Screen for Launcher {
    const CONTEXT: &'static str = "launch";
    const TITLE: &'static str = "Launching a run";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("start", "enter", "Start the run", Self::start)
            .footer("run")
            .when(|launcher, _| Availability::needs(!launcher.is_sampling, "the sample is not ready")),
        Action::new("choose", "space /", "Choose from a list, or switch", Self::choose).footer("choose"),
        Action::new("type", "e", "Type a glob, a revision or a number", Self::type_in).footer("type").when(
            |launcher, _| Availability::only_if(!matches!(launcher.field(), Field::Switch(_) | Field::Configurations)),
        ),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        let len = self.fields().len();
        match event {
            Event::Shown | Event::Reloaded => {
                self.has_model = cx.workspace().config.configurations.is_some();
                let workspace = Arc::clone(cx.workspace());
                cx.latest("versions", move |_| version_choices(&workspace), |it, names, _| it.versions = Some(names));
            }
            Event::Back => cx.close(),
            Event::NextPane => self.list.cursor = (self.list.cursor + 1) % len,
            Event::Move(motion @ (Motion::Left | Motion::Right)) => self.turn(motion == Motion::Right, cx),
            Event::Click(_) if self.list.update(&event, len) => self.choose(cx),
            _ => drop(self.list.update(&event, len)),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, shared) = (canvas.theme, canvas.shared);
        let rows: Vec<_> = self.fields().into_iter().map(|field| self.row(field, shared)).collect();
        let inner = canvas.dialog(area, "New run", COLUMNS, rows.len() + 2);
        let [form, last] = split_top(inner, inner.height.saturating_sub(1));
        self.list.view(canvas, form, rows.len(), true, |row| (rows[row].clone(), Line::default()));
        let start = vec![canvas.key("launch.start"), format!(" runs {}", self.launch.title()).into()];
        let change = vec![
            canvas.key("global.left"),
            " ".into(),
            canvas.key("global.right"),
            Span::styled(" change", theme.muted),
        ];
        canvas.spread(padded(last), start.into(), change.into());
    }

    fn is_behind(&self) -> bool {
        self.versions.is_none()
    }
}
