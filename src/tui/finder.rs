//! A filter over the catalog that searches off the drawing thread.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{padded, split_top};
use super::catalog::{Catalog, Node};
use super::effect::Then;
use super::theme::Theme;
use super::widget::{Fuzzy, LineInput};
use super::{Canvas, Cx, Event, Keyboard, Screen};
use crate::model::text::{counted, visible};
use crate::workspace::Kind;

/// Indexes of nodes, with the catalog that they belong to.
pub(super) struct Found {
    pub catalog: Arc<Catalog>,
    pub nodes: Vec<usize>,
}

impl Found {
    pub fn node(&self, row: usize) -> Option<&Node> {
        self.nodes.get(row).map(|index| &self.catalog.nodes[*index])
    }
}

#[derive(Default)]
pub(super) struct Finder {
    input: LineInput,
    pub is_typing: bool,
    /// From the start of a search until its owner has the answer.
    pub is_searching: bool,
}

impl Finder {
    pub fn typing() -> Self {
        Self { is_typing: true, ..Self::default() }
    }

    pub fn query(&self) -> &str {
        self.input.text().trim()
    }

    pub fn is_active(&self) -> bool {
        self.is_typing || !self.query().is_empty()
    }

    pub fn keyboard(&self) -> Keyboard {
        if self.is_typing { Keyboard::Line } else { Keyboard::Commands }
    }

    /// Letters never wait for a search, but commands do.
    pub fn is_behind(&self) -> bool {
        self.is_searching && !self.is_typing
    }

    /// Takes typing, and Escape, which clears it. Says whether it must be searched again.
    pub fn update(&mut self, event: &Event) -> bool {
        if *event == Event::Back && self.is_active() {
            *self = Self::default();
            return true;
        }
        self.is_typing && self.input.update(event)
    }

    pub fn search<S: Screen>(&mut self, kinds: &'static [Kind], cx: &mut Cx<S>, then: impl Then<S, Found>) {
        self.is_searching = true;
        let (catalog, query) = (Arc::clone(&cx.catalog), self.query().to_owned());
        cx.latest("search", move |stale| Found { nodes: catalog.search(kinds, &query, stale), catalog }, then);
    }

    /// Draws the filter at the top of `area` if there is one, and gives the rest.
    pub fn view(&self, canvas: &mut Canvas, area: Rect) -> Rect {
        self.view_asking(canvas, area, "a name, some text or a #tag")
    }

    /// As [`Self::view`], with another hint at what to type.
    pub fn view_asking(&self, canvas: &mut Canvas, area: Rect, hint: &str) -> Rect {
        if !self.is_active() {
            return area;
        }
        let [line, rest] = split_top(area, 1);
        self.input.view(canvas, padded(line), "/ ", hint, self.is_typing);
        rest
    }
}

/// What stands at the right of a node's row.
pub(super) fn detail(catalog: &Catalog, node: &Node, theme: &Theme) -> Line<'static> {
    let detail = match node.kind {
        _ if node.can_open() => Span::styled(node.size.to_string(), theme.muted),
        Kind::Grain => Span::styled(visible(catalog.tags(node).join(" ")), theme.tag),
        Kind::Test => Span::styled(counted(node.size, "grain"), theme.muted),
        Kind::Suite => Span::styled(counted(node.size, "test"), theme.muted),
    };
    detail.into()
}

/// A node's name, or the part of it that is given, with what `fuzzy` matches and whether it is broken.
pub(super) fn labelled(node: &Node, label: &str, fuzzy: &mut Fuzzy, theme: &Theme) -> Vec<Span<'static>> {
    let mut spans = fuzzy.highlighted(label, node.style(theme), theme.search_hit);
    spans.extend(node.is_broken.then(|| Span::styled(" ✗", theme.failure)));
    spans
}
