//! Coverage in the Universe tab: what a grain reaches, and which grains reach a function. It shows only what is on
//! record, for the version that was covered last.

use std::sync::Arc;

use super::UniverseTab;
use crate::model::text::counted;
use crate::model::{Problem, Result};
use crate::run::Latest;
use crate::store::Store;
use crate::tui::Cx;
use crate::tui::catalog::Catalog;
use crate::tui::overlay::{Choice, Picker};

/// The facts of the preview about one test, each with its label.
pub(super) fn facts(catalog: &Catalog, store: &Store, name: &str) -> Option<Vec<(&'static str, Vec<String>)>> {
    let Latest { version, reach_counts, covered } =
        Latest::read(&catalog.workspace, store, &[catalog.workspace.test(name).ok()?])?;
    let (coverage, functions) = (covered.of(0)?, &covered.map.functions);
    // What most sessions execute says least about this test, and comes last.
    let mut reached: Vec<_> = coverage.functions.ones().collect();
    reached.sort_by_key(|bit| reach_counts.get(*bit));
    let (count, blocks) = (counted(reached.len(), "function"), counted(coverage.blocks.count_ones(..), "block"));
    let most = reach_counts.iter().max();
    let own = reached.partition_point(|bit| reach_counts.get(*bit) < most);
    let (own, common) = reached.split_at(if own == 0 { reached.len() } else { own });
    let names = own.iter().map(|bit| functions[*bit].name.clone());
    let more = (!common.is_empty()).then(|| format!("and {} that the most tests reach", common.len()));
    Some(vec![
        ("Covers", vec![format!("{count} and {blocks} on {version}")]),
        ("Lacks", Vec::from_iter(coverage.lack.clone())),
        ("Reaches", names.chain(more).collect()),
    ])
}

struct Reach {
    names: Vec<Arc<str>>,
    latest: Latest,
}

impl Reach {
    fn read(catalog: &Catalog, store: Option<Arc<Store>>) -> Result<Self> {
        let runnable = catalog.nodes.iter().filter(|node| node.is_one_test() && !node.is_broken);
        let names: Vec<_> = runnable.map(|node| Arc::clone(&node.name)).collect();
        let tests = catalog.workspace.tests_named(&names)?;
        let none = || Problem::new("no coverage is on record").hint("run with Select, or `gristmill coverage`");
        let recorded = store.and_then(|store| Latest::read(&catalog.workspace, &store, &tests));
        recorded.map(|latest| Self { names, latest }).ok_or_else(|| none().into())
    }

    fn tests(&self, bit: usize) -> impl Iterator<Item = &Arc<str>> {
        self.latest.covered.reaching(bit).map(|position| &self.names[position])
    }

    fn functions(&self) -> Vec<Choice> {
        let choice = |(bit, it): (usize, &crate::coverage::Function)| {
            Choice::new(&it.to_string()).detail(&counted(self.tests(bit).count(), "test"))
        };
        self.latest.covered.map.functions.iter().enumerate().map(choice).collect()
    }
}

impl UniverseTab {
    pub(super) fn find_by_function(&mut self, cx: &mut Cx<Self>) {
        let (catalog, results) = (Arc::clone(&cx.catalog), Arc::clone(&cx.results));
        let read = move |_: &_| Reach::read(&catalog, results.existing()?).map(|reach| (reach.functions(), reach));
        cx.latest("reach", read, |_, read: Result<(Vec<Choice>, Reach)>, cx| match read {
            Ok((choices, reach)) => {
                let picker = Picker::new(format!("Functions of {}", reach.latest.version), choices);
                cx.pick(picker, move |_, bit, cx| offer_tests(&reach, bit, cx));
            }
            Err(trouble) => cx.fail(trouble),
        });
    }
}

fn offer_tests(reach: &Reach, bit: usize, cx: &mut Cx<UniverseTab>) {
    let (function, catalog) = (&reach.latest.covered.map.functions[bit].name, Arc::clone(&cx.catalog));
    let nodes: Vec<_> = reach.tests(bit).filter_map(|name| catalog.find_runnable(name)).collect();
    if nodes.is_empty() {
        return cx.notify(format!("No test reaches {function}"));
    }
    let tests =
        nodes.iter().map(|index| &catalog.nodes[*index]).map(|it| Choice::new(&it.name).detail(&catalog.gist(it)));
    let choices = tests.chain([Choice::new("Mark them all")]).collect();
    cx.pick(Picker::new(format!("What reaches {function}"), choices), move |tab, choice, cx| {
        if choice == nodes.len() {
            cx.marks.add(&catalog, nodes.iter().copied());
        }
        let node = &catalog.nodes[nodes[choice % nodes.len()]];
        tab.reveal(node.kind, &node.name, cx);
    });
}
