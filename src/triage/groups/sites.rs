//! A run's signatures, by the grain or the file that each is in.

use std::ops::Range;

use crate::model::{Outcome, Severity, Signature};
use crate::store::TestResult;

/// One signature of one result. Nodes are numbered in the order of the results.
pub(super) struct Node<'a> {
    pub result: usize,
    pub pair: usize,
    /// Among the result's signatures.
    pub index: usize,
    pub signature: &'a Signature,
}

/// One grain or one file of one test.
pub(super) struct Site<'a> {
    pub result: usize,
    pub pair: usize,
    pub nodes: Range<usize>,
    /// Its first signature, which has the site's command, input and names.
    pub first: &'a Signature,
    pub is_in_finding: bool,
    /// The only changed function that its test executes, if that is known.
    pub function: Option<&'a str>,
}

impl Site<'_> {
    pub fn is_file(&self) -> bool {
        self.first.severity == Severity::Data
    }
}

pub(super) struct Sites<'a> {
    pub nodes: Vec<Node<'a>>,
    pub all: Vec<Site<'a>>,
}

impl<'a> Sites<'a> {
    pub fn of(results: &'a [TestResult]) -> Self {
        let mut nodes = Vec::new();
        let mut all = Vec::new();
        for (index, result) in results.iter().enumerate().filter(|(_, result)| result.outcome == Outcome::Differs) {
            let first_node = nodes.len();
            for of_site in result.signatures.chunk_by(|one, next| one.clue.site == next.clue.site) {
                let start = nodes.len();
                for signature in of_site {
                    nodes.push(Node { result: index, pair: result.pair, index: nodes.len() - first_node, signature });
                }
                all.push(Site {
                    result: index,
                    pair: result.pair,
                    nodes: start..nodes.len(),
                    first: &of_site[0],
                    is_in_finding: result.is_finding(),
                    function: result.samples.changed_function.as_deref(),
                });
            }
        }
        Self { nodes, all }
    }

    pub fn signature(&self, node: usize) -> &'a Signature {
        self.nodes[node].signature
    }
}
