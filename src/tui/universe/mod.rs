//! The Universe tab: a tree of grains, tests and suites, and a preview of the one under the cursor.

mod actions;
mod preview;
mod reach;
mod sheet;
mod view;

use std::collections::HashSet;
use std::sync::Arc;

use ratatui::layout::Rect;

use self::preview::Preview;
use super::catalog::{Catalog, Form, Node};
use super::finder::{Finder, Found};
use super::widget::List;
use super::{Action, Canvas, Cx, Event, Keyboard, Motion, Screen, Shared};
use crate::model::CorpusName;
use crate::workspace::Kind;

/// A universe of no more nodes than this starts with every folder open.
const SMALL: usize = 30;

#[derive(Default)]
pub(super) struct UniverseTab {
    /// The rows of the tree, or what the filter found. None until the universe has loaded.
    rows: Option<Found>,
    is_tree: bool,
    open: HashSet<(Kind, Arc<str>)>,
    /// Whether `open` has been given the folders that start open.
    has_unfolded: bool,
    finder: Finder,
    list: List,
    preview: Preview,
    is_in_preview: bool,
}

impl UniverseTab {
    /// The tests and grains that a command is about: the marked ones, or else those at or below the cursor.
    pub fn chosen_tests(&self, shared: &Shared) -> Vec<String> {
        let members = |node: &Node| match node.kind {
            Kind::Suite => shared
                .workspace()
                .test_names(&node.name)
                .unwrap_or_default()
                .iter()
                .map(|it| (*it).to_owned())
                .collect(),
            _ => vec![node.name.to_string()],
        };
        // A corpus comes with its tests, unless it has none, and then running it says why.
        let chosen = self.chosen_nodes(shared, |node| node.form != Form::Corpus || node.size == 0);
        chosen.iter().flat_map(members).collect()
    }

    /// The marked files, or else those at or below the cursor.
    fn chosen(&self, shared: &Shared) -> Vec<Node> {
        self.chosen_nodes(shared, Node::is_file)
    }

    fn chosen_nodes(&self, shared: &Shared, is_wanted: impl Fn(&Node) -> bool) -> Vec<Node> {
        let is_wanted = |node: &&Node| !node.is_folder() && is_wanted(node);
        match self.current() {
            Some((catalog, index)) if shared.marks.count() == 0 => {
                catalog.at_and_below(index).iter().filter(is_wanted).cloned().collect()
            }
            _ => shared.marks.nodes().filter(is_wanted).cloned().collect(),
        }
    }

    fn current(&self) -> Option<(&Arc<Catalog>, usize)> {
        let rows = self.rows.as_ref()?;
        Some((&rows.catalog, *rows.nodes.get(self.list.cursor)?))
    }

    fn node(&self) -> Option<&Node> {
        self.rows.as_ref()?.node(self.list.cursor)
    }

    fn len(&self) -> usize {
        self.rows.as_ref().map_or(0, |rows| rows.nodes.len())
    }

    fn is_open(&self, folder: &Node) -> bool {
        self.open.contains(&(folder.kind, Arc::clone(&folder.name)))
    }

    /// Puts the cursor on a file or a folder, and opens the folders above it.
    pub fn reveal(&mut self, kind: Kind, name: &str, cx: &mut Cx<Self>) {
        let is_current = self.node().is_some_and(|node| (node.kind, &*node.name) == (kind, name));
        if !is_current || !self.finder.is_active() {
            let file = CorpusName::without_file(name);
            let above = file.trim_end_matches('/').match_indices('/').map(|(slash, _)| &name[..=slash]);
            let corpus = CorpusName::parse(name).map(|name| name.grain);
            self.open.extend(above.chain([""]).chain(corpus).map(|folder| (kind, folder.into())));
            self.finder = Finder::default();
            self.show_tree(Some((kind, name.into())), cx);
        }
    }

    /// Makes the rows again, for a new catalog, filter or folding. The cursor keeps its node if `stays`.
    fn refresh(&mut self, stays: bool, cx: &mut Cx<Self>) {
        if self.finder.query().is_empty() {
            return self.show_tree(self.node().map(|node| (node.kind, Arc::clone(&node.name))), cx);
        }
        self.finder.search(&[Kind::Grain, Kind::Test, Kind::Suite], cx, move |tab, found, cx| {
            let same = tab.node().and_then(|node| found.catalog.find(node.kind, &node.name));
            let row = found.nodes.iter().position(|index| Some(*index) == same).unwrap_or(tab.list.cursor);
            tab.show(found, false, if stays { row } else { 0 }, cx);
        });
    }

    fn show_tree(&mut self, wanted: Option<(Kind, Arc<str>)>, cx: &mut Cx<Self>) {
        cx.cancel("search");
        let catalog = Arc::clone(&cx.catalog);
        let (mut nodes, mut index) = (Vec::new(), 0);
        while let Some(node) = catalog.nodes.get(index) {
            nodes.push(index);
            index = if node.can_open() && self.is_open(node) { index + 1 } else { node.end };
        }
        // The cursor of a node that has gone moves to the next of its kind.
        let last_of = |kind| catalog.range(kind).end - 1;
        let place =
            wanted.map_or(0, |(kind, name)| catalog.place(kind, &name).unwrap_or_else(|next| next.min(last_of(kind))));
        let row = nodes.partition_point(|index| *index <= place).saturating_sub(1);
        self.show(Found { catalog, nodes }, true, row, cx);
    }

    fn show(&mut self, rows: Found, is_tree: bool, row: usize, cx: &mut Cx<Self>) {
        self.list.select(row, rows.nodes.len());
        (self.is_tree, self.finder.is_searching) = (is_tree, false);
        cx.discard(self.rows.replace(rows));
        self.follow_cursor(cx);
    }

    fn follow_cursor(&mut self, cx: &mut Cx<Self>) {
        let current = self.current().map(|(catalog, index)| (Arc::clone(catalog), index));
        self.preview.show(current, cx);
    }

    fn set_open(&mut self, is_open: bool, cx: &mut Cx<Self>) {
        let Some(folder) = self.node().map(|node| (node.kind, Arc::clone(&node.name))) else { return };
        let _ = if is_open { self.open.insert(folder) } else { self.open.remove(&folder) };
        self.refresh(true, cx);
    }

    fn toggle(&mut self, cx: &mut Cx<Self>) {
        self.set_open(!self.node().is_some_and(|folder| self.is_open(folder)), cx);
    }

    fn go_sideways(&mut self, motion: Motion, cx: &mut Cx<Self>) {
        let Some(node) = self.node().cloned() else { return };
        match (motion, node.can_open().then(|| self.is_open(&node))) {
            (Motion::Right, Some(false)) => self.set_open(true, cx),
            (Motion::Right, Some(true)) => self.update(Event::Move(Motion::Down), cx),
            (Motion::Right, None) => self.is_in_preview = true,
            (_, Some(true)) => self.set_open(false, cx),
            _ if self.is_tree => {
                let above = CorpusName::parse(&node.name).map_or(node.parent(), |name| name.grain);
                self.show_tree(Some((node.kind, above.into())), cx);
            }
            _ => {}
        }
    }

    /// Escape lets go of one thing at a time.
    fn back_out(&mut self, cx: &mut Cx<Self>) {
        if self.is_in_preview {
            self.is_in_preview = false;
        } else if self.finder.is_active() {
            self.finder = Finder::default();
            match self.node().cloned() {
                Some(node) if !self.is_tree => self.reveal(node.kind, &node.name, cx),
                _ => self.refresh(true, cx),
            }
        } else {
            cx.marks.clear();
        }
    }
}

impl Screen for UniverseTab {
    const CONTEXT: &'static str = "universe";
    const TITLE: &'static str = "Universe";
    const ACTIONS: &'static [Action<Self>] = actions::ACTIONS;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Reloaded => {
                if !std::mem::replace(&mut self.has_unfolded, true) {
                    let nodes = &cx.catalog.nodes;
                    let open = nodes.iter().filter(|node| node.depth == 0 || (nodes.len() <= SMALL && node.can_open()));
                    self.open = open.map(|node| (node.kind, Arc::clone(&node.name))).collect();
                }
                self.refresh(true, cx);
            }
            Event::Shown => self.follow_cursor(cx),
            Event::Back => self.back_out(cx),
            Event::NextPane => (self.is_in_preview, self.finder.is_typing) = (!self.is_in_preview, false),
            Event::Move(Motion::Left) if self.is_in_preview => self.is_in_preview = false,
            Event::Move(_) if self.is_in_preview => drop(self.preview.scroll.update(&event)),
            Event::Move(motion @ (Motion::Left | Motion::Right)) => self.go_sideways(motion, cx),
            Event::Wheel(at, _) if self.preview.scroll.contains(at) => drop(self.preview.scroll.update(&event)),
            Event::Click(at) if self.preview.scroll.contains(at) => self.is_in_preview = true,
            _ if self.finder.update(&event) => self.refresh(false, cx),
            _ if self.list.update(&event, self.len()) => {
                self.follow_cursor(cx);
                if matches!(event, Event::Click(_)) {
                    self.is_in_preview = false;
                    if self.node().is_some_and(Node::can_open) {
                        self.toggle(cx);
                    }
                }
            }
            _ => {}
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        self.finder.keyboard()
    }

    fn is_behind(&self) -> bool {
        self.finder.is_behind()
    }
}
