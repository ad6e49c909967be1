//! The viewer's actions, for each host to list among its own.

use std::sync::Arc;

use regex::bytes::RegexBuilder;

use super::document::Step;
use super::pager::Search;
use super::sheet::{Place, Sheet};
use super::{Host, Pane, Viewer};
use crate::compare::{FileForm, Lens};
use crate::model::text::{shortened, visible};
use crate::model::{Context, Outcome, Side};
use crate::report::{ShownScripts, hunks};
use crate::tui::overlay::Prompt;
use crate::tui::{Action, Availability, Cx, Shared};

pub(in crate::tui) trait ViewerActions: Host {
    const NEXT: Action<Self> =
        Action::new("next", "n", "Go to the next undecided change or match, across tests", |host, cx| {
            go(host, Step::NEXT, cx);
        })
        .footer("next")
        .when(has_sheet);
    const PREVIOUS: Action<Self> =
        Action::new("previous", "N", "Go to the previous undecided change or match", |host, cx| {
            go(host, Step::PREVIOUS, cx);
        })
        .when(has_sheet);
    const NEXT_OF_ALL: Action<Self> =
        Action::new("next-of-all", ")", "Go to the test's next change, decided or not, of any group", |host, cx| {
            go(host, Step { visits_all: true, ..Step::NEXT }, cx);
        })
        .when(has_sheet);
    const PREVIOUS_OF_ALL: Action<Self> =
        Action::new("previous-of-all", "(", "Go to the test's previous change, likewise", |host, cx| {
            go(host, Step { visits_all: true, ..Step::PREVIOUS }, cx);
        })
        .when(has_sheet);
    const FLIP: Action<Self> =
        Action::<Self>::new("flip", "f", "Show the other version's screen in the same place", |host, _| {
            host.viewer_mut().screens.flip();
        })
        .footer("flip")
        .when(|host, _| {
            Availability::only_if(host.viewer().shows_screen() && !host.viewer().pager.document.is_single())
        });
    const NEXT_SCREEN: Action<Self> =
        Action::new("next-screen", ".", "Show the screen after the next line of keys", |host, cx| {
            step_screen(host, true, cx);
        })
        .footer("next keys")
        .when(has_screens);
    const PREVIOUS_SCREEN: Action<Self> =
        Action::new("previous-screen", ",", "Show the screen before this line of keys", |host, cx| {
            step_screen(host, false, cx);
        })
        .footer("earlier")
        .when(has_screens);
    const SCREEN_AS_TEXT: Action<Self> = Action::<Self>::new(
        "screen-as-text",
        "x",
        "Compare screens as lines of text, or as screens again",
        |host, _| {
            host.viewer_mut().screens.wants_text ^= true;
            host.viewer_mut().screens.follow_change();
        },
    )
    .footer("as text")
    .when(has_screens);
    const NEXT_PANE: Action<Self> =
        Action::<Self>::new("next-view", "]", "Show the next of output, data, log and noise", |host, cx| {
            host.viewer_mut().turn(true, cx);
        })
        .when(has_sheet);
    const PREVIOUS_PANE: Action<Self> =
        Action::<Self>::new("previous-view", "[", "Show the previous of them", |host, cx| {
            host.viewer_mut().turn(false, cx);
        })
        .when(has_sheet);
    const DATA: Action<Self> =
        Action::<Self>::new("data", "d", "Show the data directory, or the output again", |host, cx| {
            host.viewer_mut().switch_to(Pane::Data, cx);
        })
        .footer("data")
        .when(|host, _| has_pane(host, Pane::Data, "this has no data directory"));
    const LOG: Action<Self> =
        Action::<Self>::new("log", "L", "Show the server's log, or the output again", |host, cx| {
            host.viewer_mut().switch_to(Pane::Log, cx);
        })
        .footer("log")
        .when(|host, _| has_pane(host, Pane::Log, "no server printed anything"));
    const LENS: Action<Self> =
        Action::<Self>::new("lens", "v", "Switch between masked, unmasked and raw", |host, cx| {
            let manner = &mut host.viewer_mut().manner;
            manner.lens = after(manner.lens, &[Lens::Masked, Lens::Unmasked, Lens::Raw]);
            host.viewer_mut().read_again(cx);
        })
        .footer("masks")
        .when(|host, _| is_in(host, Pane::Output));
    const FORM: Action<Self> =
        Action::<Self>::new("form", "v", "Switch between compared, view, text and hex", |host, cx| {
            let manner = &mut host.viewer_mut().manner;
            manner.form = after(manner.form, &[None, Some(FileForm::View), Some(FileForm::Text), Some(FileForm::Hex)]);
            host.viewer_mut().read_again(cx);
        })
        .footer("form")
        .when(|host, _| is_in(host, Pane::Data));
    const AGAINST: Action<Self> =
        Action::<Self>::new("against", "a", "Compare with the start state, or the other version", |host, cx| {
            let manner = &mut host.viewer_mut().manner;
            manner.from_start = after(manner.from_start, &[None, Some(1), Some(0)]);
            host.viewer_mut().read_again(cx);
        })
        .footer("start state")
        .when(|host, _| is_in(host, Pane::Data));
    const NEXT_FILE: Action<Self> =
        Action::<Self>::new("next-file", "f", "Go to the next file", |host, cx| host.viewer_mut().step_file(1, cx))
            .footer("next file")
            .when(|host, _| is_in(host, Pane::Data));
    const PREVIOUS_FILE: Action<Self> =
        Action::<Self>::new("previous-file", "F", "Go to the previous file", |host, cx| {
            host.viewer_mut().step_file(-1, cx);
        })
        .when(|host, _| is_in(host, Pane::Data));
    const GROW_TREE: Action<Self> =
        Action::<Self>::new("grow-tree", "+", "Give the list of files more room", |host, _| {
            host.viewer_mut().tree_size.grow();
        })
        .when(|host, _| is_in(host, Pane::Data));
    const SHRINK_TREE: Action<Self> =
        Action::<Self>::new("shrink-tree", "-", "Give the list of files less room", |host, _| {
            host.viewer_mut().tree_size.shrink();
        })
        .when(|host, _| is_in(host, Pane::Data));
    const WIDEN_OLD: Action<Self> =
        Action::<Self>::new("widen-old", ">", "Move the divider between the versions right", |host, _| {
            host.viewer_mut().pager.widen(Side::Old);
        })
        .when(is_side_by_side);
    const WIDEN_NEW: Action<Self> =
        Action::<Self>::new("widen-new", "<", "Move the divider between the versions left", |host, _| {
            host.viewer_mut().pager.widen(Side::New);
        })
        .when(is_side_by_side);
    const SEARCH: Action<Self> = Action::<Self>::new("search", "/", "Search the text", |_, cx| {
        let prompt = Prompt::new("Search", "", "The text is taken as it is, and case never counts.");
        cx.prompt(prompt, |host, text, cx| host.viewer_mut().search(text, cx));
    })
    .footer("search")
    .when(has_sheet);
    const FOLD: Action<Self> = Action::<Self>::new("fold", "z", "Unfold the equal lines, or fold them", |host, _| {
        host.viewer_mut().pager.switch_folds();
    })
    .footer("unfold")
    .when(shows_text);
    const WRAP: Action<Self> =
        Action::<Self>::new("wrap", "w", "Scroll long lines sideways, or wrap them", |host, _| {
            host.viewer_mut().pager.switch_wrapping();
        })
        .footer("wrap")
        .when(shows_text);
    const COLUMNS: Action<Self> =
        Action::<Self>::new("columns", "|", "Switch between side by side and unified", |host, _| {
            let viewer = host.viewer_mut();
            if viewer.shows_screen() { viewer.screens.switch_columns() } else { viewer.pager.switch_columns() }
        })
        .when(has_sheet);
    const COPY: Action<Self> =
        Action::<Self>::new("copy", "y", "Copy the changes as a unified diff", |host, cx| host.viewer().copy(cx)).when(
            |host, _| Availability::needs(!host.viewer().pager.document.changes.is_empty(), "nothing differs here"),
        );
}

impl<S: Host> ViewerActions for S {}

fn has_sheet<S: Host>(host: &S, _: &Shared) -> Availability {
    Availability::needs(host.viewer().sheet.is_some(), "no result is shown")
}

fn shows_text<S: Host>(host: &S, shared: &Shared) -> Availability {
    Availability::only_if(!host.viewer().shows_screen()).and(has_sheet(host, shared))
}

fn has_screens<S: Host>(host: &S, _: &Shared) -> Availability {
    Availability::only_if(super::screens::has_screens(&host.viewer().pager.document))
}

fn step_screen<S: Host>(host: &mut S, is_forward: bool, cx: &mut Cx<S>) {
    let viewer = host.viewer_mut();
    viewer.pager.set_search(None);
    if !viewer.screens.step(&viewer.pager, is_forward) {
        cx.notify(if is_forward { "That was the last screen" } else { "That was the first screen" });
    }
}

fn has_pane<S: Host>(host: &S, pane: Pane, why_not: &'static str) -> Availability {
    let mut panes = host.viewer().sheet.iter().flat_map(|sheet| &sheet.panes);
    Availability::needs(panes.any(|(known, _)| *known == pane), why_not)
}

fn is_in<S: Host>(host: &S, pane: Pane) -> Availability {
    Availability::only_if(host.viewer().sheet.as_ref().is_some_and(|sheet| sheet.pane == pane))
}

fn is_side_by_side<S: Host>(host: &S, _: &Shared) -> Availability {
    Availability::needs(!host.viewer().pager.is_one_column(), "the versions are not side by side")
}

/// What follows `current` in `all`, going round.
fn after<T: Copy + PartialEq>(current: T, all: &[T]) -> T {
    all[all.iter().position(|it| *it == current).map_or(0, |at| (at + 1) % all.len())]
}

/// To the next change on screen, or else in this result, or else in the host's next result.
fn go<S: Host>(host: &mut S, step: Step, cx: &mut Cx<S>) {
    let viewer = host.viewer_mut();
    if viewer.is_reading || viewer.step(step) {
        return;
    }
    if let Some(place) = viewer.sheet.as_ref().and_then(|sheet| neighbouring_stop(sheet, step)) {
        viewer.manner.from_start = None;
        return viewer.read_to(place, step, cx);
    }
    let end = if step.is_forward { "last" } else { "first" };
    if step.visits_all {
        return cx.notify(format!("That was the {end} change of this test"));
    }
    let has_verdicts = viewer.case().is_some_and(|case| case.verdicts.iter().any(Option::is_some));
    let Some(case) = host.neighbour(step.is_forward) else {
        return cx.notify(format!("That was the {end} change{}", if has_verdicts { " with no verdict" } else { "" }));
    };
    let viewer = host.viewer_mut();
    viewer.wanted = Some((case, cx.workspace().config.rules.fingerprint()));
    viewer.manner.from_start = None;
    viewer.read_to(Place::Difference, step, cx);
}

fn neighbouring_stop(sheet: &Sheet, step: Step) -> Option<Place> {
    let place = sheet.place();
    let stops = &sheet.stops;
    let next = match stops.iter().position(|stop| stop.place == place) {
        Some(at) => step.take(at, stops.len(), |stop| stops[stop].owner),
        None if sheet.case.result.outcome == Outcome::Same => None,
        None => stops.iter().position(|stop| step.visits(stop.owner)),
    };
    next.map(|stop| stops[stop].place.clone())
}

impl Viewer {
    fn read_again<S: Host>(&mut self, cx: &mut Cx<S>) {
        self.read(self.sheet.as_ref().map_or(Place::Difference, Sheet::place), cx);
    }

    fn switch_to<S: Host>(&mut self, pane: Pane, cx: &mut Cx<S>) {
        let is_there = self.sheet.as_ref().is_some_and(|sheet| sheet.pane == pane);
        self.open(if is_there { Pane::Output } else { pane }, cx);
    }

    fn turn<S: Host>(&mut self, is_forward: bool, cx: &mut Cx<S>) {
        let Some(sheet) = self.sheet.as_ref().filter(|sheet| !sheet.panes.is_empty()) else { return };
        let mut panes: Vec<_> = sheet.panes.iter().map(|(pane, _)| *pane).collect();
        if !is_forward {
            panes.reverse();
        }
        self.open(after(sheet.pane, &panes), cx);
    }

    fn step_file<S: Host>(&mut self, rows: isize, cx: &mut Cx<S>) {
        let len = self.sheet.as_ref().map_or(0, |sheet| sheet.files.len());
        self.files.select(self.files.cursor.saturating_add_signed(rows), len);
        self.open_file(cx);
    }

    fn search<S: Host>(&mut self, text: String, cx: &mut Cx<S>) {
        if text.is_empty() {
            return self.pager.set_search(None);
        }
        let document = Arc::clone(&self.pager.document);
        let from = document.stretches.get(self.pager.top.stretch).map_or(0, |stretch| stretch.rows.start);
        let search = move |_: &_| {
            let pattern = RegexBuilder::new(&regex::escape(&text)).case_insensitive(true).build();
            pattern.context("cannot search for that").map(|pattern| {
                let rows = document.rows_matching(&pattern);
                let current = rows.iter().position(|row| *row >= from).unwrap_or(0);
                Search { text: shortened(&visible(text), 20), pattern, rows, current }
            })
        };
        cx.latest("viewer-search", search, |host, search, cx| match search {
            Ok(search) => host.viewer_mut().pager.set_search(Some(search)),
            Err(trouble) => cx.fail(trouble),
        });
    }

    fn copy<S: Host>(&self, cx: &mut Cx<S>) {
        let document = Arc::clone(&self.pager.document);
        let unified = move || {
            let mut text = String::new();
            let mut scripts = ShownScripts::default();
            for section in document.sections().filter(|section| section.differs()) {
                text.extend(scripts.lines_for(section).into_iter().map(|line| line + "\n"));
                for hunk in hunks(section).0 {
                    text.push_str(&format!("@@ {} @@\n", section.title));
                    text.extend(hunk.iter().map(|line| format!("{}{}\n", line.sign.character(), line.text())));
                }
            }
            text
        };
        cx.spawn(unified, |_, text, cx| cx.copy("the changes", text));
    }
}
