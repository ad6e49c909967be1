//! All that the viewer shows of one result, read from the store off the drawing thread.

use std::sync::Arc;

use bstr::BString;

use super::contents::Contents;
use super::document::{Document, Step};
use super::files::{self, Node};
use crate::compare::{Comparer, Comparison, FileForm, Focus, Lens, Part, Samples, Section};
use crate::model::text::{visible, visible_lines};
use crate::model::{Configuration, Exchange, Observation, Outcome, Pair, Result, Rules, Stage, Verdict};
use crate::report::idle;
use crate::report::line::Spelling;
use crate::report::owners::{Owner, Owners};
use crate::store::{Plan, Store, TestResult};

/// A result, with the names of the one or two versions that it is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub result: Arc<TestResult>,
    pub versions: Vec<String>,
    pub configuration: Option<Configuration>,
    /// The result's signatures that it is shown for, by their indices. If empty, it is shown for all.
    pub own: Vec<usize>,
    /// The verdict on each of the result's signatures. If empty, none has one.
    pub verdicts: Vec<Option<Verdict>>,
    /// Whether it opens at its noise instead.
    pub is_about_noise: bool,
}

impl Case {
    pub fn new(plan: &Plan, result: &Arc<TestResult>) -> Self {
        let versions = plan.versions.iter().skip(result.pair).take(2).map(|version| visible(&version.name));
        Self {
            result: Arc::clone(result),
            versions: versions.collect(),
            configuration: plan.configuration_of(result).cloned(),
            own: Vec::new(),
            verdicts: Vec::new(),
            is_about_noise: false,
        }
    }

    fn owner_of(&self, signature: usize) -> Owner {
        let is_other = !self.own.is_empty() && !self.own.contains(&signature);
        Owner { is_other, verdict: self.verdicts.get(signature).copied().flatten() }
    }

    /// Whether it differs, and all that it is shown for has a verdict.
    pub fn is_decided(&self) -> bool {
        let count = self.result.signatures.len();
        count > 0 && !(0..count).any(|signature| self.owner_of(signature).is_open())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Output,
    Data,
    Log,
    Noise,
}

/// Where in a result to look.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// The one that a step into the result lands on.
    Difference,
    /// A pane, and in the data the name of a node.
    At(Pane, Option<BString>),
}

/// A place that holds differences.
pub(super) struct Stop {
    pub place: Place,
    pub owner: Option<Owner>,
}

/// How to look.
#[derive(Clone, Copy, Debug)]
pub(super) struct Manner {
    pub lens: Lens,
    /// `None` is as it was compared.
    pub form: Option<FileForm>,
    /// The side whose data is shown beside its start state, and not beside the other side's.
    pub from_start: Option<usize>,
}

impl Default for Manner {
    fn default() -> Self {
        Self { lens: Lens::Masked, form: None, from_start: None }
    }
}

pub(super) struct Sheet {
    pub case: Case,
    pub pane: Pane,
    /// The panes that there is anything in, each with how many differences it holds.
    pub panes: Vec<(Pane, usize)>,
    /// In order.
    pub stops: Vec<Stop>,
    pub files: Vec<Node>,
    pub file: usize,
    /// Whether the files stand beside those of the other version.
    pub is_judged: bool,
    pub document: Arc<Document>,
    /// Whether a session ended before its last grain.
    pub has_unrun_grains: bool,
    /// The old version's first session, if the document is what was compared, so that masks can be made from it.
    pub masked: Option<Arc<Observation>>,
}

struct Reader<'a> {
    comparer: Comparer<'a>,
    case: &'a Case,
    manner: Manner,
    compared: Option<(Samples, Comparison)>,
    /// One for each of the differences, or none if the case has neither a group nor a verdict.
    owners: Vec<Owners>,
    /// One for each version.
    sessions: Vec<Arc<Observation>>,
}

impl Sheet {
    pub fn read(store: &Store, rules: &Rules, case: Case, place: Place, step: Step, manner: Manner) -> Result<Self> {
        let compared = store.comparison(&case.result, rules)?;
        let sessions = match (&compared, case.result.samples.old.first()) {
            (Some((samples, it)), _) => vec![Arc::clone(&samples.old[0]), Arc::clone(&samples.new[it.shown])],
            (None, Some(only)) => vec![Arc::new(store.observation(only)?)],
            (None, None) => return Ok(Self::saying(&case.result.summary.clone(), case)),
        };
        let owners = match &compared {
            Some((samples, comparison)) if !case.own.is_empty() || case.verdicts.iter().any(Option::is_some) => {
                Owners::of_differences(samples, comparison, |signature| case.owner_of(signature))
            }
            _ => Vec::new(),
        };
        let reader = Reader { comparer: store.comparer(rules), case: &case, manner, compared, owners, sessions };
        let panes = reader.panes();
        let stops = reader.stops()?;
        let is_at_noise = case.is_about_noise && place == Place::Difference;
        let place = if is_at_noise { Place::At(Pane::Noise, None) } else { place };
        let wanted = match place {
            Place::At(pane, _) if panes.iter().any(|(known, _)| *known == pane) => Some(&place),
            _ => step.land(stops.len(), |stop| stops[stop].owner).map(|stop| &stops[stop].place),
        };
        let (pane, name) =
            if let Some(Place::At(pane, name)) = wanted { (*pane, name.clone()) } else { (panes[0].0, None) };
        let files = if pane == Pane::Data { reader.files()? } else { Vec::new() };
        let file = files.iter().position(|node| Some(&node.name) == name.as_ref()).unwrap_or(0);
        let is_judged = reader.start_side().is_none();
        let (document, is_masked) = match pane {
            Pane::Output => (reader.output()?, manner.lens == Lens::Masked),
            Pane::Data => reader.file(files.get(file))?,
            Pane::Log => (reader.log(), false),
            Pane::Noise => (reader.noise(), true),
        };
        let masked = reader.sessions.first().filter(|_| is_masked).cloned();
        let ends_early =
            |it: &Arc<Observation>| matches!(it.ending.stage(), Some(Stage::Grain(at)) if at + 1 < it.grains.len());
        let has_unrun_grains = reader.sessions.iter().any(ends_early);
        let document = Arc::new(document);
        Ok(Self { pane, panes, stops, files, file, is_judged, document, has_unrun_grains, masked, case })
    }

    /// For a result of which there is nothing to show but `text`.
    pub fn saying(text: &str, case: Case) -> Self {
        Self {
            case,
            pane: Pane::Output,
            panes: Vec::new(),
            stops: Vec::new(),
            files: Vec::new(),
            file: 0,
            is_judged: false,
            document: Arc::new(Document::new(Contents { remarks: remark_lines(text), ..Contents::default() })),
            has_unrun_grains: false,
            masked: None,
        }
    }

    pub fn place(&self) -> Place {
        Place::At(self.pane, self.files.get(self.file).map(|node| node.name.clone()))
    }
}

fn remark_lines(text: &str) -> Vec<String> {
    visible_lines(text).lines().map(str::to_owned).collect()
}

impl Reader<'_> {
    fn differences(&self) -> &[Section] {
        self.compared.as_ref().map_or(&[], |(_, comparison)| &comparison.differences)
    }

    fn panes(&self) -> Vec<(Pane, usize)> {
        let in_output = self.differences().iter().filter(|section| section.part.is_output()).count();
        let in_data = files::tree(Vec::new(), self.differences(), &[]).len();
        let noise = self.compared.as_ref().map_or(0, |(_, comparison)| comparison.noise.len());
        let focus = self.case.result.samples.focus;
        let has_log = self.sessions.iter().any(|session| !session.server_log().is_empty());
        let panes = [
            (focus != Focus::StartState).then_some((Pane::Output, in_output)),
            (focus != Focus::Banner).then_some((Pane::Data, in_data)),
            has_log.then_some((Pane::Log, 0)),
            (noise > 0).then_some((Pane::Noise, noise)),
        ];
        panes.into_iter().flatten().collect()
    }

    fn stops(&self) -> Result<Vec<Stop>> {
        let Some((_, comparison)) = &self.compared else { return Ok(Vec::new()) };
        let mut stops = Vec::new();
        if comparison.differences.iter().any(|section| section.part.is_output()) {
            let in_output = comparison.differences.iter().zip(&self.owners).filter(|(it, _)| it.part.is_output());
            let owner = in_output.filter_map(|(_, owners)| owners.of_section()).min();
            stops.push(Stop { place: Place::At(Pane::Output, None), owner });
        }
        if comparison.differences.iter().any(|section| !section.part.is_output()) {
            let entries = self.comparer.data(&self.sessions[0], &self.sessions[1])?;
            for node in files::tree(entries, &comparison.differences, &self.owners).into_iter().filter(|it| it.counts) {
                stops.push(Stop { place: Place::At(Pane::Data, Some(node.name)), owner: node.owner });
            }
        }
        if comparison.outcome == Outcome::Noisy {
            stops.push(Stop { place: Place::At(Pane::Noise, None), owner: None });
        }
        Ok(stops)
    }

    fn contents(&self, remarks: Vec<String>, sections: Vec<Section>) -> Contents {
        // Changes have their places in the texts that were compared, and in no others.
        let owners_of = |section: &Section| {
            let mut compared = self.differences().iter().zip(&self.owners);
            compared.find(|(it, _)| *it == section).map(|(_, owners)| owners.clone()).unwrap_or_default()
        };
        Contents {
            sides: self.case.versions.clone(),
            owners: sections.iter().map(owners_of).collect(),
            is_of_group: !self.case.own.is_empty(),
            spelling: Spelling::Readable,
            remarks,
            sections,
        }
    }

    fn document(&self, remarks: Vec<String>, sections: Vec<Section>) -> Document {
        Document::new(self.contents(remarks, sections))
    }

    fn output_document(&self, remarks: Vec<String>, sections: Vec<Section>) -> Document {
        let spelling = if self.manner.lens == Lens::Raw { Spelling::Exact } else { Spelling::Readable };
        Document::new(Contents { spelling, ..self.contents(remarks, sections) })
    }

    /// One text of each session, with no title.
    fn whole(&self, text: impl Fn(&Observation) -> BString) -> Vec<Section> {
        let texts = Pair { old: text(&self.sessions[0]), new: text(&self.sessions[self.sessions.len() - 1]) };
        vec![Section::titled(String::new(), Part::Banner, texts)]
    }

    fn output(&self) -> Result<Document> {
        let Some((samples, comparison)) = &self.compared else {
            let raw = |it: &Observation| bstr::concat(it.exchanges().flat_map(Exchange::raw_outputs)).into();
            let text = if self.manner.lens == Lens::Raw { self.whole(raw) } else { self.whole(Comparer::transcript) };
            return Ok(
                self.output_document(self.sessions[0].notes.iter().flat_map(|it| remark_lines(it)).collect(), text)
            );
        };
        let mut sections = self.comparer.output_after(samples, comparison, self.manner.lens)?;
        sections.extend(self.case.configuration.iter().map(|configuration| {
            let title = "configuration".to_owned();
            Section::titled(title.clone(), Part::View(title), Pair::from_fn(|_| configuration.to_string()))
        }));
        let named = self.case.versions.iter().zip(&self.sessions);
        let endings: Vec<_> = named.filter_map(|(name, session)| Some(format!("{name}: {}", session.gap()?))).collect();
        let note = comparison.note.iter().filter(|note| !endings.iter().any(|ending| ending.ends_with(*note)));
        let mut remarks: Vec<_> = endings.iter().chain(note).flat_map(|text| remark_lines(text)).collect();
        if self.case.result.is_idle() {
            remarks.push(idle::ADVICE.to_owned());
        }
        Ok(self.output_document(remarks, sections))
    }

    fn log(&self) -> Document {
        let remarks = vec!["What the server logs as it starts and stops is not compared.".to_owned()];
        self.document(remarks, self.whole(Observation::server_log))
    }

    fn noise(&self) -> Document {
        let noise = self.compared.iter().flat_map(|(_, comparison)| &comparison.noise);
        self.document(Vec::new(), noise.map(|noise| noise.evidence.clone()).collect())
    }

    /// A single version has only its start state to stand beside.
    fn start_side(&self) -> Option<usize> {
        if self.sessions.len() == 1 { Some(0) } else { self.manner.from_start }
    }

    /// The two sessions whose data is shown, and their names.
    fn data_sides(&self) -> ([Arc<Observation>; 2], Vec<String>) {
        let Some(side) = self.start_side() else {
            return ([0, 1].map(|side| Arc::clone(&self.sessions[side])), self.case.versions.clone());
        };
        let (session, name) = (&self.sessions[side], &self.case.versions[side]);
        let names = vec![format!("{name}, at the start"), format!("{name}, at the end")];
        ([Arc::new(session.opening()), Arc::clone(session)], names)
    }

    fn files(&self) -> Result<Vec<Node>> {
        let ([old, new], _) = self.data_sides();
        let differences = if self.start_side().is_none() { self.differences() } else { &[] };
        Ok(files::tree(self.comparer.data(&old, &new)?, differences, &self.owners))
    }

    /// The document of a node, and whether it is what was compared.
    fn file(&self, node: Option<&Node>) -> Result<(Document, bool)> {
        let ([old, new], sides) = self.data_sides();
        let document = |remarks, sections| Document::new(Contents { sides, ..self.contents(remarks, sections) });
        let Some(node) = node else {
            return Ok((document(vec!["The data directory is empty.".to_owned()], Vec::new()), false));
        };
        let Some(file) = node.file.as_ref().filter(|_| !node.counts || self.manner.form.is_some()) else {
            let own = self.differences().iter().filter(|section| files::name_of(section).as_ref() == Some(&node.name));
            return Ok((document(Vec::new(), own.cloned().collect()), true));
        };
        let section = self.comparer.file(&old, &new, file, self.manner.form.unwrap_or(FileForm::View))?;
        let is_excused = self.start_side().is_none() && node.is_changed() && !node.counts;
        let why =
            "This change is not one of the test's differences: a mask, a view, noise or the start state covers it.";
        let remarks = if is_excused { vec![why.to_owned()] } else { Vec::new() };
        Ok((document(remarks, vec![section]), false))
    }
}
