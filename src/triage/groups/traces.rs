//! The causes of changes in files. One that always comes with the same change in the output is its trace.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;

use super::causes::Firsts;
use super::sites::Sites;
use crate::model::{ChangeKind, Sets};

/// One set of nodes, and the tests that it is in.
#[derive(Default)]
struct Spread {
    /// Indices of results, in order.
    results: Vec<usize>,
    is_numeric: bool,
    is_one_command: bool,
    is_failure: bool,
}

pub(super) fn join_data(sites: &Sites, sets: &mut Sets) {
    join_alike(sites, sets);
    let output = spreads(sites, sets, false);
    let mut output_of: HashMap<usize, Vec<usize>> = HashMap::new();
    for (first, spread) in &output {
        for result in &spread.results {
            output_of.entry(*result).or_default().push(*first);
        }
    }
    let mut companions = Firsts::new();
    let mut by_command = Firsts::new();
    for (first, trace) in spreads(sites, sets, true) {
        let signature = sites.signature(first);
        let candidates = output_of.get(&trace.results[0]).into_iter().flatten();
        let causes = candidates.filter(|cause| explains(&output[*cause], &trace));
        let akin = causes.min_set_by_key(|it| (output[*it].is_numeric != trace.is_numeric, output[*it].results.len()));
        match akin.as_slice() {
            [cause] => sets.join(first, **cause),
            // What only one command's tests show is put down to that command. A number keeps its own field.
            _ if trace.is_one_command
                && !signature.input.is_empty()
                && (trace.results.len() == 1 || !trace.is_numeric) =>
            {
                by_command.join(sets, (sites.nodes[first].pair, &signature.command, trace.is_numeric), first);
                companions.join(sets, trace.results, first);
            }
            _ => companions.join(sets, trace.results, first),
        }
    }
}

/// Joins the changes to the same field of the same kind of file, and those of one record.
fn join_alike(sites: &Sites, sets: &mut Sets) {
    let mut wordings = Firsts::new();
    let mut entries_of_finding = Firsts::new();
    for site in sites.all.iter().filter(|site| site.is_file()) {
        let mut lines = Firsts::new();
        for node in site.nodes.clone() {
            let clue = &sites.signature(node).clue;
            wordings.join(sets, (site.pair, site.is_in_finding, clue.shape), node);
            lines.join(sets, clue.line, node);
            if let (ChangeKind::File(change), true) = (&clue.kind, site.is_in_finding) {
                entries_of_finding.join(sets, (site.result, change), node);
            }
        }
    }
}

/// The sets of the tests' files, or else of their output, by their first nodes.
fn spreads(sites: &Sites, sets: &mut Sets, of_files: bool) -> BTreeMap<usize, Spread> {
    let mut spreads: BTreeMap<usize, Spread> = BTreeMap::new();
    for site in sites.all.iter().filter(|site| site.is_file() == of_files && !site.is_in_finding) {
        for node in site.nodes.clone() {
            let first = sets.first(node);
            let kind = &sites.signature(node).clue.kind;
            // An ending has its traces already, and the data does not depend on how output is laid out.
            if matches!(kind, ChangeKind::Ending | ChangeKind::Frame | ChangeKind::Minor) && !of_files {
                continue;
            }
            let spread = spreads.entry(first).or_insert_with(|| Spread { is_one_command: true, ..Spread::default() });
            if spread.results.last() != Some(&site.result) {
                spread.results.push(site.result);
            }
            spread.is_numeric |= *kind != ChangeKind::Text && !matches!(kind, ChangeKind::File(_));
            spread.is_failure |= matches!(kind, ChangeKind::Failure { .. });
            spread.is_one_command &= sites.signature(first).command == site.first.command;
        }
    }
    spreads
}

/// Whether `trace` never occurs without `cause`, and that is more than chance.
fn explains(cause: &Spread, trace: &Spread) -> bool {
    let is_always_there = trace.results.iter().all(|result| cause.results.binary_search(result).is_ok());
    let is_exact = cause.results.len() == trace.results.len() && trace.results.len() > 1;
    // A rewording that is all over the suite comes with every trace, and explains none.
    let is_akin = cause.is_numeric == trace.is_numeric && (cause.is_one_command || cause.is_numeric);
    is_always_there && (is_exact || is_akin || cause.is_failure)
}
