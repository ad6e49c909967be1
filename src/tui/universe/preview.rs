//! The preview: a file's problems, its text, and what uses it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::UniverseTab;
use crate::model::Problem;
use crate::model::text::{counted, visible};
use crate::tui::canvas::padded;
use crate::tui::catalog::{Catalog, Node};
use crate::tui::theme::Theme;
use crate::tui::widget::{Scroll, clipped, problem_lines, wrapped};
use crate::tui::{Canvas, Cx};
use crate::workspace::Kind;

/// How much of a long list is shown.
const MOST_LISTED: usize = 40;
const MOST_PROBLEMS: usize = 5;

#[derive(Default)]
pub(super) struct Preview {
    /// It stays until the next is ready, so that the pane never flickers.
    sheet: Option<Sheet>,
    pub scroll: Scroll,
}

/// All that is shown of one node, gathered off the drawing thread.
struct Sheet {
    node: Node,
    title: String,
    problems: Vec<Problem>,
    text: Vec<String>,
    /// Each with its heading.
    lists: Vec<(String, Vec<String>)>,
}

impl Preview {
    pub fn show(&mut self, current: Option<(Arc<Catalog>, usize)>, cx: &mut Cx<UniverseTab>) {
        let gather = move |_: &_| current.map(|(catalog, index)| Sheet::new(&catalog, index));
        cx.latest("preview", gather, |tab, sheet, _| {
            let name = |sheet: &Option<Sheet>| sheet.as_ref().map(|sheet| Arc::clone(&sheet.node.name));
            if name(&sheet) != name(&tab.preview.sheet) {
                tab.preview.scroll.top = 0;
            }
            tab.preview.sheet = sheet;
        });
    }

    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, is_focused: bool) {
        let theme = canvas.theme;
        let inner = canvas.pane(area, self.sheet.as_ref().map_or("", |sheet| &sheet.title), is_focused);
        let Some(sheet) = self.sheet.as_ref().filter(|_| canvas.shared.is_loaded) else { return };
        if sheet.node.is_folder() && sheet.node.size == 0 {
            return view_nothing_yet(canvas, inner, sheet.node.kind);
        }
        let columns = padded(inner).width;
        let mut above = Vec::new();
        for problem in &sheet.problems {
            above.extend(problem_lines(problem, columns, theme));
            above.push(Line::default());
        }
        let mut below = Vec::new();
        for (heading, items) in &sheet.lists {
            below.extend([Line::default(), Line::styled(heading.as_str(), theme.heading)]);
            below.extend(wrapped(&items.join("   "), columns).into_iter().map(Line::from));
        }
        if sheet.text.is_empty() && !below.is_empty() {
            below.remove(0);
        }
        let len = above.len() + sheet.text.len() + below.len();
        self.scroll.view(canvas, inner, len, |row| match row.checked_sub(above.len()) {
            None => above[row].clone(),
            Some(row) if row < sheet.text.len() => sheet.numbered(row, theme),
            Some(row) => below[row - sheet.text.len()].clone(),
        });
    }
}

fn view_nothing_yet(canvas: &mut Canvas, area: Rect, kind: Kind) {
    let (why, next) = match kind {
        Kind::Grain => ("No grains yet. A grain is one command, with the answers to its questions.", "write a grain"),
        Kind::Test => ("No tests yet. A test runs grains in order, from a fresh start.", "write a test"),
        Kind::Suite => ("No suites yet. A suite lists tests; `all` runs every grain alone.", "write a suite"),
    };
    let next = [("universe.new", next), ("global.tab-2", "compose one from grains")];
    canvas.empty(area, why, &next[..if kind == Kind::Grain { 1 } else { 2 }]);
}

impl Sheet {
    fn new(catalog: &Catalog, index: usize) -> Self {
        let (node, workspace) = (&catalog.nodes[index], &catalog.workspace);
        let title = visible(if node.depth == 0 { node.label() } else { &node.name });
        let mut sheet = Self { node: node.clone(), title, problems: Vec::new(), text: Vec::new(), lists: Vec::new() };
        let Some((_, text)) = workspace.source(node.kind, &node.name) else {
            sheet.describe_folder(catalog, index);
            return sheet;
        };
        sheet.text = text.lines().map(clipped).collect();
        if node.is_broken {
            let suite = workspace.universe.suites.get(&*node.name).filter(|_| node.kind == Kind::Suite);
            sheet.problems = match suite {
                Some(suite) => workspace.suite_members(suite).1,
                None => workspace.tests_named(&[&node.name]).err().map(|trouble| trouble.0).unwrap_or_default(),
            };
            sheet.problems.truncate(MOST_PROBLEMS);
        }
        for kind in [Kind::Test, Kind::Suite] {
            let users = catalog.users(index).iter().map(|user| &catalog.nodes[*user]).filter(|user| user.kind == kind);
            sheet.list(|count| format!("In {}", counted(count, kind.noun())), users.map(|user| &*user.name));
        }
        if let Some(suite) = workspace.universe.suites.get(&*node.name).filter(|_| node.kind == Kind::Suite) {
            sheet.list(|count| counted(count, "test"), workspace.suite_members(suite).0.into_iter());
        }
        sheet
    }

    fn describe_folder(&mut self, catalog: &Catalog, index: usize) {
        let folder = &catalog.nodes[index];
        let below = |node: &'_ Node| node.name[folder.name.len()..].to_owned();
        self.list(|count| format!("✗ {count} broken"), catalog.files(index).filter(|node| node.is_broken).map(below));
        let mut tags = BTreeMap::<_, usize>::new();
        catalog.files(index).flat_map(|node| catalog.tags(node)).for_each(|tag| *tags.entry(tag).or_default() += 1);
        self.list(|count| counted(count, "tag"), tags.iter().map(|(tag, count)| format!("#{tag}×{count}")));
        self.list(|count| counted(count, folder.kind.noun()), catalog.files(index).map(below));
    }

    fn list(&mut self, heading: impl Fn(usize) -> String, mut items: impl Iterator<Item = impl AsRef<str>>) {
        let mut shown: Vec<_> = items.by_ref().take(MOST_LISTED).map(|item| visible(item.as_ref())).collect();
        let count = shown.len() + items.count();
        if count > shown.len() {
            shown.push("…".to_owned());
        }
        if count > 0 {
            self.lists.push((heading(count), shown));
        }
    }

    fn numbered(&self, row: usize, theme: &Theme) -> Line<'_> {
        let (line, width) = (self.text[row].as_str(), self.text.len().to_string().len());
        let style = match self.node.kind {
            Kind::Grain if line.starts_with("#@ ") => theme.tag,
            Kind::Grain => theme.input,
            _ if line.trim_start().starts_with('#') => theme.muted,
            _ => Default::default(),
        };
        Line::from(vec![Span::styled(format!("{:>width$}  ", row + 1), theme.line_number), Span::styled(line, style)])
    }
}
