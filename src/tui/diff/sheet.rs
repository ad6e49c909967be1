//! All that the viewer shows of one result, read from the store off the drawing thread.

use std::sync::Arc;

use bstr::BString;

use super::document::Document;
use super::files::{self, Node};
use crate::compare::{Comparer, Comparison, FileForm, Focus, Lens, Part, Samples, Section};
use crate::model::text::{visible, visible_lines};
use crate::model::{Configuration, Exchange, Observation, Outcome, Pair, Result, Rules, Stage, Verdict};
use crate::report::idle;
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
    FirstDifference,
    LastDifference,
    /// A pane, and in the data the name of a node.
    At(Pane, Option<BString>),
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
    /// The places that hold differences, in order.
    pub stops: Vec<Place>,
    pub files: Vec<Node>,
    pub file: usize,
    /// Whether the files stand beside those of the other version.
    pub is_judged: bool,
    pub document: Arc<Document>,
    /// The change of the document that the case is about.
    pub change: usize,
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
    /// One for each version.
    sessions: Vec<Arc<Observation>>,
}

impl Sheet {
    pub fn read(store: &Store, rules: &Rules, case: Case, place: Place, manner: Manner) -> Result<Self> {
        let compared = store.comparison(&case.result, rules)?;
        let sessions = match (&compared, case.result.samples.old.first()) {
            (Some((samples, it)), _) => vec![Arc::clone(&samples.old[0]), Arc::clone(&samples.new[it.shown])],
            (None, Some(only)) => vec![Arc::new(store.observation(only)?)],
            (None, None) => return Ok(Self::saying(&case.result.summary.clone(), case)),
        };
        let reader = Reader { comparer: store.comparer(rules), case: &case, manner, compared, sessions };
        let (panes, stops) = (reader.panes(), reader.stops()?);
        let sought = reader.sought().filter(|_| place == Place::FirstDifference);
        let place = match &sought {
            Some((section, _)) if section.part.is_output() => Place::At(Pane::Output, None),
            Some((section, _)) => Place::At(Pane::Data, files::name_of(section)),
            None if case.is_about_noise && place == Place::FirstDifference => Place::At(Pane::Noise, None),
            None => place,
        };
        let wanted = match place {
            Place::At(pane, _) if panes.iter().any(|(known, _)| *known == pane) => Some(&place),
            Place::LastDifference => stops.last(),
            _ => stops.first(),
        };
        let (pane, name) =
            if let Some(Place::At(pane, name)) = wanted { (*pane, name.clone()) } else { (panes[0].0, None) };
        let files = if pane == Pane::Data { reader.files()? } else { Vec::new() };
        let find = |is_it: &dyn Fn(&Node) -> bool| files.iter().position(is_it);
        let file = find(&|it| Some(&it.name) == name.as_ref()).or(find(&|it| it.counts)).or(find(&Node::is_changed));
        let (file, is_judged) = (file.unwrap_or(0), reader.start_side().is_none());
        let (document, is_masked) = match pane {
            Pane::Output => (reader.output()?, manner.lens == Lens::Masked),
            Pane::Data => reader.file(files.get(file))?,
            Pane::Log => (reader.log(), false),
            Pane::Noise => (reader.noise(), true),
        };
        let masked = reader.sessions.first().filter(|_| is_masked).cloned();
        let change = sought.and_then(|(section, at)| document.change_at(&section.part, at)).unwrap_or(0);
        let ends_early =
            |it: &Arc<Observation>| matches!(it.ending.stage(), Some(Stage::Grain(at)) if at + 1 < it.grains.len());
        let (has_unrun_grains, document) = (reader.sessions.iter().any(ends_early), Arc::new(document));
        Ok(Self { pane, panes, stops, files, file, is_judged, document, change, has_unrun_grains, masked, case })
    }

    /// For a result of which there is nothing to show but `text`.
    pub fn saying(text: &str, case: Case) -> Self {
        let document = Arc::new(Document::new(Vec::new(), remark_lines(text), Vec::new()));
        let (panes, stops, files, file, is_judged, change, has_unrun_grains, masked) = Default::default();
        Self {
            case,
            pane: Pane::Output,
            panes,
            stops,
            files,
            file,
            is_judged,
            document,
            change,
            has_unrun_grains,
            masked,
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

    /// The section of the change that the case is about, and where that starts in each text.
    fn sought(&self) -> Option<(&Section, [usize; 2])> {
        let (samples, comparison) = self.compared.as_ref().filter(|_| !self.case.own.is_empty())?;
        let change =
            comparison.changes(samples).into_iter().find(|change| self.case.own.contains(&change.signature))?;
        Some((&comparison.differences[change.section], [change.old.start, change.new.start]))
    }

    fn panes(&self) -> Vec<(Pane, usize)> {
        let in_output = self.differences().iter().filter(|section| section.part.is_output()).count();
        let in_data = files::tree(Vec::new(), self.differences()).len();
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

    fn stops(&self) -> Result<Vec<Place>> {
        let Some((_, comparison)) = &self.compared else { return Ok(Vec::new()) };
        let is_in_output = comparison.differences.iter().any(|section| section.part.is_output());
        let mut stops = Vec::from_iter(is_in_output.then_some(Place::At(Pane::Output, None)));
        if comparison.differences.iter().any(|section| !section.part.is_output()) {
            let files = files::tree(self.comparer.data(&self.sessions[0], &self.sessions[1])?, &comparison.differences);
            stops.extend(files.into_iter().filter(|it| it.counts).map(|it| Place::At(Pane::Data, Some(it.name))));
        }
        stops.extend((comparison.outcome == Outcome::Noisy).then_some(Place::At(Pane::Noise, None)));
        Ok(stops)
    }

    fn document(&self, remarks: Vec<String>, sections: Vec<Section>) -> Document {
        Document::new(self.case.versions.clone(), remarks, sections)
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
            return Ok(self.document(self.sessions[0].notes.iter().flat_map(|it| remark_lines(it)).collect(), text));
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
        Ok(self.document(remarks, sections))
    }

    fn log(&self) -> Document {
        let remarks = vec!["What the server logs as it starts and stops is not compared.".to_owned()];
        self.document(remarks, self.whole(Observation::server_log))
    }

    fn noise(&self) -> Document {
        let noise = self.compared.iter().flat_map(|(_, comparison)| &comparison.noise);
        Document::new(self.case.versions.clone(), Vec::new(), noise.map(|noise| noise.evidence.clone()).collect())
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
        Ok(files::tree(self.comparer.data(&old, &new)?, differences))
    }

    /// The document of a node, and whether it is what was compared.
    fn file(&self, node: Option<&Node>) -> Result<(Document, bool)> {
        let ([old, new], sides) = self.data_sides();
        let Some(node) = node else {
            return Ok((Document::new(sides, vec!["The data directory is empty.".to_owned()], Vec::new()), false));
        };
        let Some(file) = node.file.as_ref().filter(|_| !node.counts || self.manner.form.is_some()) else {
            let own = self.differences().iter().filter(|section| files::name_of(section).as_ref() == Some(&node.name));
            return Ok((Document::new(sides, Vec::new(), own.cloned().collect()), true));
        };
        let section = self.comparer.file(&old, &new, file, self.manner.form.unwrap_or(FileForm::View))?;
        let is_excused = self.start_side().is_none() && node.is_changed() && !node.counts;
        let why =
            "This change is not one of the test's differences: a mask, a view, noise or the start state covers it.";
        Ok((Document::new(sides, Vec::from_iter(is_excused.then(|| why.to_owned())), vec![section]), false))
    }
}
