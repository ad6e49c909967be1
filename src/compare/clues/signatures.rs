//! Gathering the changes that are alike into the signatures that are stored with a result.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Description, Label, many};
use crate::compare::{Change, Comparison};
use crate::model::{ChangeKind, Clue, Fingerprint, Pair, Severity, Signature};

// Past these, what is stored for one test is folded together. Nothing is left out of a fingerprint.
const MOST_SIGNATURES: usize = 1000;
const MOST_IN_SITE: usize = 40;
const MOST_FINGERPRINTS: usize = 256;
const MOST_PATTERNS: usize = 24;

/// A grain or a file.
#[derive(Default)]
pub(super) struct Site {
    pub command: String,
    pub input: String,
    pub names: Vec<String>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    InSite {
        site: u32,
        line: u32,
        label: Fingerprint,
    },
    /// What follows from an ending is in many sites.
    Ending(Fingerprint),
    RestOfSite(u32),
    RestOfTest,
}

pub(super) struct Gatherer<'a> {
    comparison: &'a Comparison,
    granularity: usize,
    signatures: Vec<Signature>,
    /// For each signature, the texts that changed.
    texts: Vec<BTreeSet<Fingerprint>>,
    indices: HashMap<Key, usize>,
    seen: HashSet<Fingerprint>,
    site: Site,
    site_number: u32,
    /// How many signatures there were when the site began.
    before_site: usize,
    /// A number for each set of changes that the site's lines have.
    lines: HashMap<BTreeSet<Fingerprint>, u32>,
    /// The signature of the latest grain that failed in each version alone.
    pub last_failure: Pair<Option<usize>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(comparison: &'a Comparison, granularity: usize) -> Self {
        Self {
            comparison,
            granularity,
            signatures: Vec::new(),
            texts: Vec::new(),
            indices: HashMap::new(),
            seen: HashSet::new(),
            site: Site::default(),
            site_number: 0,
            before_site: 0,
            lines: HashMap::new(),
            last_failure: Pair::default(),
        }
    }

    pub fn begin_site(&mut self, site: Site) {
        self.site = site;
        self.site_number += 1;
        self.before_site = self.signatures.len();
        self.lines.clear();
    }

    /// Takes the changes of one line, with what is told of each.
    pub fn add_line(&mut self, changes: &mut [Change], described: Vec<Description>) {
        let in_site = self.signatures.len() - self.before_site;
        // In a site with many kinds of change, the loosest wording keeps them few.
        let key_of = |label: &Label| match label.wordings.last() {
            Some(loosest) if in_site >= MOST_IN_SITE / 2 => *loosest,
            _ => label.key(),
        };
        let solid = described.iter().filter(|described| described.label.kind != ChangeKind::Minor);
        let next_line = self.lines.len() as u32;
        let line =
            *self.lines.entry(solid.clone().map(|described| key_of(&described.label)).collect()).or_insert(next_line);
        // Padding gives way to what changed beside it.
        let cause = solid.clone().next().cloned();
        let mut counted = HashSet::new();
        for (change, described) in changes.iter_mut().zip(described) {
            let described = cause.clone().filter(|_| described.label.kind == ChangeKind::Minor).unwrap_or(described);
            let key = match described.label.kind {
                ChangeKind::Ending => Key::Ending(described.label.key()),
                _ => Key::InSite { site: self.site_number, line, label: key_of(&described.label) },
            };
            change.title.clone_from(&described.title);
            change.signature = self.index_of(key, change, described, line);
            let signature = &mut self.signatures[change.signature];
            // Added records often start with a line that only closes the last one.
            let is_second_in_file = change.severity == Severity::Data && signature.clue.lines == 1;
            if is_second_in_file && change.old.is_empty() && change.title.len() > signature.title.len() {
                signature.title.clone_from(&change.title);
            }
            if counted.insert(change.signature) {
                self.signatures[change.signature].clue.lines += 1;
            }
            self.file(change);
        }
    }

    /// Takes changes that follow from those of an earlier signature.
    pub fn add_to(&mut self, signature: usize, changes: &mut [Change]) {
        for change in changes {
            change.signature = signature;
            self.file(change);
        }
    }

    fn file(&mut self, change: &Change) {
        // Padding depends on the width of what is beside it.
        if change.severity != Severity::Spacing || self.signatures[change.signature].severity == Severity::Spacing {
            self.texts[change.signature].insert(change.gist);
        }
        let signature = &mut self.signatures[change.signature];
        if signature.patterns.len() < MOST_PATTERNS && !signature.patterns.contains(&change.patterns[0]) {
            signature.patterns.push(change.patterns[0]);
        }
        if self.seen.insert(change.fingerprint) {
            signature.fingerprints.push(change.fingerprint);
            signature.reversals.push(change.reversal);
        }
    }

    fn index_of(&mut self, key: Key, change: &Change, described: Description, line: u32) -> usize {
        if let Some(index) = self.indices.get(&key) {
            return *index;
        }
        let (key, described, line) = match self.signatures.len() {
            count if count >= MOST_SIGNATURES => (Key::RestOfTest, many(), u32::MAX),
            count if count - self.before_site >= MOST_IN_SITE => (Key::RestOfSite(self.site_number), many(), u32::MAX),
            _ => (key, described, line),
        };
        let index = *self.indices.entry(key).or_insert(self.signatures.len());
        if index == self.signatures.len() {
            self.texts.push(BTreeSet::new());
            self.signatures.push(self.new_signature(change, described, line));
        }
        index
    }

    fn new_signature(&self, change: &Change, described: Description, line: u32) -> Signature {
        let section = &self.comparison.differences[change.section];
        let Label { kind, shape, wordings } = described.label;
        let site = self.site_number;
        let names = self.site.names.clone();
        let line_title = described.line_title;
        Signature {
            severity: if matches!(kind, ChangeKind::Failure { .. }) { Severity::Failure } else { change.severity },
            title: described.title,
            command: self.site.command.clone(),
            input: self.site.input.clone(),
            clue: Clue { kind, site, line, shape, wordings, names, line_title, ..Clue::default() },
            patterns: change.patterns.clone(),
            fingerprints: Vec::new(),
            reversals: Vec::new(),
            section: change.section as u32,
            bulk: (self.granularity as u32, (section.old.len() + section.new.len()) as u32),
        }
    }

    pub fn finish(mut self) -> Vec<Signature> {
        for (signature, texts) in self.signatures.iter_mut().zip(&self.texts) {
            signature.clue.text = Fingerprint::of(texts);
        }
        let lists = self.signatures.iter_mut().flat_map(|it| [&mut it.fingerprints, &mut it.reversals]);
        for list in lists.filter(|list| list.len() > MOST_FINGERPRINTS) {
            list.sort_unstable();
            *list = vec![Fingerprint::of(list)];
        }
        self.signatures
    }
}
