//! Walks the parts of some samples, and gathers what each one shows.

use std::collections::HashSet;
use std::ops::Range;

use bstr::{BString, ByteSlice};

use super::binary::{Binary, is_binary};
use super::data::{Paths, VARYING_NAME, directory_views, is_stood_for, names, read_all, stand_in};
use super::edits::Form;
use super::mask::{Masked, Masker, Site, conformed};
use super::noise::{Dissent, Judgement, judge};
use super::proposal::proposals;
use super::render::{Lens, end_line, exchanges_of, exchanges_text, own_text, quoted};
use super::tokens::without_numbers;
use super::{Comparer, Comparison, Doubt, Focus, Noise, Part, Samples, Section, align};
use crate::model::{Ending, Entry, Hash, Observation, Outcome, Result, Stage, ViewOf};

impl Comparer<'_> {
    pub fn compare(&self, samples: &Samples) -> Result<Comparison> {
        let failed_start = samples.all().find(|it| matches!(it.ending, Ending::FailedToStart { .. }));
        let mut walk = Walk::new(*self, samples, false)?;
        if failed_start.is_none() {
            walk.output();
            walk.data()?;
        }
        let Walk { sections: mut differences, noise, mut doubt, shown, .. } = walk;
        let mut note = [&samples.new[0], &samples.old[0]].iter().find_map(|it| it.notes.first().cloned());
        if let [Section { part: Part::Banner, old, new, .. }] = differences.as_slice()
            && without_numbers(old) == without_numbers(new)
        {
            note = Some(format!("the banner changed only in its numbers: {}", align::first_change(old, new)));
            (differences, doubt) = (Vec::new(), Doubt::Settled);
        }
        let incomplete = samples.all().find(|it| samples.focus == Focus::Test && !it.is_complete());
        let outcome = match failed_start.or(incomplete) {
            _ if !differences.is_empty() => Outcome::Differs,
            Some(observation) => {
                note = Some(observation.ending.explained());
                Outcome::Error
            }
            None if noise.is_empty() => Outcome::Same,
            None => Outcome::Noisy,
        };
        Ok(Comparison { outcome, differences, noise, note, shown: shown.unwrap_or(0), doubt })
    }
}

/// The output parts that `focus` is about.
pub(super) fn output_parts(observation: &Observation, focus: Focus) -> Vec<Part> {
    match focus {
        Focus::Test => (0..observation.grains.len()).map(Part::Grain).chain([Part::Quit, Part::Ending]).collect(),
        Focus::Banner => vec![Part::Banner],
        Focus::StartState => Vec::new(),
    }
}

pub(super) fn site<'a>(observation: &'a Observation, part: &'a Part) -> Site<'a> {
    match part {
        Part::Grain(index) => observation.grains.get(*index).map_or(Site::Elsewhere, |grain| Site::Grain(&grain.name)),
        Part::File(path) | Part::Entry(path) => Site::File(path.as_bstr()),
        Part::View(name) => Site::File(name.as_bytes().as_bstr()),
        Part::Banner | Part::Quit | Part::Ending => Site::Elsewhere,
    }
}

pub(super) struct Walk<'a> {
    comparer: Comparer<'a>,
    focus: Focus,
    /// One for each sample, the old ones first.
    pub samples: Vec<Masker<'a>>,
    olds: usize,
    /// Whether parts that do not differ are wanted too, to be shown.
    keeps_all: bool,
    /// Whether equal bytes can be passed over. They cannot if they are to be shown, or hold ids to be numbered.
    skips_equal: bool,
    pub sections: Vec<Section>,
    noise: Vec<Noise>,
    doubt: Doubt,
    shown: Option<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(comparer: Comparer<'a>, samples: &'a Samples, keeps_all: bool) -> Result<Self> {
        let masker =
            |it: &'a Observation| Ok(Masker::new(comparer.rules, it, comparer.contents.start_state(&it.start)?));
        Ok(Self {
            comparer,
            focus: samples.focus,
            samples: samples.all().map(|observation| masker(observation)).collect::<Result<_>>()?,
            olds: samples.old.len(),
            keeps_all,
            skips_equal: !keeps_all && !comparer.rules.has_numbered_masks(),
            sections: Vec::new(),
            noise: Vec::new(),
            doubt: Doubt::Settled,
            shown: None,
        })
    }

    fn first(&self) -> &'a Observation {
        self.samples[0].observation
    }

    pub fn output(&mut self) {
        self.output_of(output_parts(self.first(), self.focus));
    }

    pub fn output_of(&mut self, parts: Vec<Part>) {
        let first = self.first();
        let cut = first
            .ending
            .cut_at()
            .filter(|stage| self.samples.iter().all(|it| it.observation.ending.cut_at() == Some(*stage)));
        for part in parts {
            let is_equal = |sample: &Masker| match part {
                Part::Ending => sample.observation.ending == first.ending,
                _ => exchanges_of(sample.observation, &part) == exchanges_of(first, &part),
            };
            if self.skips_equal && self.samples.iter().all(is_equal) {
                continue;
            }
            let mut texts: Vec<_> = self.samples.iter().map(|sample| output_text(sample, &part)).collect();
            if cut.is_some_and(|stage| {
                part == if let Stage::Grain(index) = stage { Part::Grain(index) } else { Part::Quit }
            }) {
                // How far each got before it was stopped is luck.
                let shortest = texts.iter().map(Vec::len).min().unwrap_or(0);
                texts.iter_mut().for_each(|text| text.truncate(shortest));
            }
            self.text(part, texts);
        }
    }

    pub fn data(&mut self) -> Result<()> {
        let views = directory_views(&self.samples);
        for (name, paths) in names(&self.samples, self.olds, (self.focus, self.skips_equal), self.comparer.rules) {
            let descriptions: Vec<_> =
                self.samples.iter().zip(&paths).map(|(sample, path)| description(sample, &name, path)).collect();
            if descriptions.iter().any(|description| *description != descriptions[0]) {
                self.text(Part::Entry(name.clone()), descriptions);
            }
            if !is_stood_for(&self.samples, &views, &paths) {
                self.file(name, &paths)?;
            }
        }
        for of in views {
            let ViewOf::Directory(name) = of else { continue };
            let texts: Vec<_> = self.samples.iter().map(|sample| sample.view(of)).collect();
            self.blobs(Part::View(name.clone()), &texts, false)?;
        }
        Ok(())
    }

    fn file(&mut self, name: BString, paths: &Paths) -> Result<()> {
        let samples = || self.samples.iter().zip(paths).map(|(sample, path)| Some((sample, path.as_ref()?)));
        let contents: Vec<_> =
            samples().map(|it| it.and_then(|(sample, path)| sample.entry(path)?.content())).collect();
        let views: Vec<_> =
            samples().map(|it| it.and_then(|(sample, path)| sample.view(&ViewOf::File(path.clone())))).collect();
        let has_views = stand_in(&views, &contents);
        self.blobs(Part::File(name), if has_views { &views } else { &contents }, !has_views)
    }

    /// Judges a part that is a blob in each sample that has it.
    fn blobs(&mut self, part: Part, hashes: &[Option<Hash>], may_view: bool) -> Result<()> {
        if hashes.iter().all(|hash| *hash == hashes[0]) && (self.skips_equal || hashes[0].is_none()) {
            return Ok(());
        }
        let viewed = if let (Part::File(path), true) = (&part, may_view) { Some(path) } else { None };
        let contents = read_all(self.comparer.contents, hashes, viewed)?;
        if contents.iter().any(|bytes| is_binary(bytes)) {
            self.binary(part, contents);
        } else {
            self.text(part, contents.iter().map(|text| quoted(text).into_owned()).collect());
        }
        Ok(())
    }

    fn text(&mut self, part: Part, texts: Vec<Vec<u8>>) {
        if self.skips_equal && texts.iter().all(|text| *text == texts[0]) {
            return;
        }
        let site = site(self.first(), &part);
        // No rule may hide a crash, or a change of permissions. Names and the targets of links do take masks.
        let is_ruled = match part {
            Part::Ending => false,
            Part::Entry(_) => texts.iter().any(|text| text.starts_with(b"link") || text.starts_with(b"named")),
            _ => true,
        };
        let mask =
            |(sample, text): (&mut Masker, _)| if is_ruled { sample.mask(text, site) } else { Masked::unchanged(text) };
        // Most reruns of the old version repeat the reference, and a long text is costly to mask.
        let repeats: Vec<_> = texts.iter().skip(1).map(|text| self.skips_equal && *text == texts[0]).collect();
        let mut samples = self.samples.iter_mut().zip(texts);
        let reference = samples.next().map(mask).unwrap_or_default();
        let tolerances: Vec<_> =
            self.comparer.rules.tolerances.iter().filter(|it| is_ruled && site.is_in(&it.scope)).collect();
        let conform = |(sample, repeats)| match repeats {
            true => reference.text.clone(),
            false => conformed(&reference, mask(sample), &tolerances),
        };
        let others: Vec<_> = samples.zip(repeats).map(conform).collect();
        let texts: Vec<_> = [reference.text].into_iter().chain(others).collect();

        let olds = self.olds;
        let sides = |sample: usize, dissent: Option<&Dissent>| {
            let excused = dissent.map_or(&[][..], |dissent| &dissent.excused);
            let old = with_noise_marks(&texts[0], excused.iter().map(|edit| edit.at.clone()));
            (old, with_noise_marks(&texts[sample], excused.iter().map(|edit| edit.with.clone())))
        };
        let judgement = judge(Form::Text, &texts[..olds], &texts[olds..]);
        let found = self.found(&part, Form::Text, &texts, &judgement, sides);
        if self.keeps_all && judgement.dissent.is_none() {
            let text =
                BString::from(with_noise_marks(&texts[0], judgement.places.iter().map(|place| place.range.clone())));
            self.sections.push(Section {
                title: part.title(self.first()),
                part,
                old: text.clone(),
                new: text,
                remark: None,
            });
        }
        self.record(found, &judgement);
    }

    fn binary(&mut self, part: Part, contents: Vec<Vec<u8>>) {
        let (site, rules) = (site(self.first(), &part), self.comparer.rules);
        let files: Vec<_> =
            contents.into_iter().zip(&self.samples).map(|(bytes, it)| Binary::new(bytes, it, rules, site)).collect();
        let texts: Vec<_> = files.iter().map(|file| files[0].conformed(file)).collect();
        let sides = |sample: usize, dissent: Option<&Dissent>| {
            let in_place = dissent.iter().flat_map(|dissent| &dissent.excused).filter(|edit| edit.at == edit.with);
            files[0].excerpts(&files[sample], &texts[sample], &in_place.map(|edit| edit.at.clone()).collect::<Vec<_>>())
        };
        let judgement = judge(Form::Binary, &texts[..self.olds], &texts[self.olds..]);
        let found = self.found(&part, Form::Binary, &texts, &judgement, sides);
        self.record(found, &judgement);
    }

    /// The difference and the noise that a judgement stands for. `sides` gives the texts of the reference and a sample.
    fn found(
        &self,
        part: &Part,
        form: Form,
        texts: &[Vec<u8>],
        judgement: &Judgement,
        sides: impl Fn(usize, Option<&Dissent>) -> (Vec<u8>, Vec<u8>),
    ) -> (Option<Section>, Option<Noise>) {
        let section = |(old, new): (Vec<u8>, Vec<u8>), remark| Section {
            part: part.clone(),
            title: part.title(self.first()),
            old: old.into(),
            new: new.into(),
            remark,
        };
        let difference = judgement.dissent.as_ref().map(|dissent| {
            let mut section = section(sides(self.olds + dissent.sample, Some(dissent)), dissent.remark.clone());
            if !section.differs() {
                // The new version is stuck on the very value that the reference happened to show.
                end_line(&mut section.new);
                section.new.extend("‹never varies›\n".bytes());
            }
            section
        });
        let noise = texts[..self.olds].iter().position(|text| *text != texts[0]).map(|other| {
            let kinds = texts[..self.olds].iter().collect::<HashSet<_>>().len();
            let remark = format!("{} sessions of the old version gave {kinds} different results", self.olds);
            let can_be_ruled = !matches!(part, Part::Ending | Part::Entry(_));
            let proposals = can_be_ruled.then(|| proposals(form, &texts[0], judgement, site(self.first(), part)));
            Noise { evidence: section(sides(other, None), Some(remark)), proposals: proposals.unwrap_or_default() }
        });
        (difference, noise)
    }

    fn record(&mut self, (difference, noise): (Option<Section>, Option<Noise>), judgement: &Judgement) {
        self.sections.extend(difference);
        self.noise.extend(noise);
        self.shown = self.shown.or(judgement.dissent.as_ref().map(|dissent| dissent.sample));
        self.doubt = self.doubt.and(judgement.doubt);
    }
}

/// The text of an output part. A later login counts as output, less the lines of the session's banner.
fn output_text(sample: &Masker, part: &Part) -> Vec<u8> {
    let own = own_text(sample.observation, part, Lens::Masked);
    let handover = exchanges_of(sample.observation, part).0;
    if handover.is_empty() {
        return own;
    }
    let [banner, login] = [&sample.observation.banner, handover].map(|exchanges| {
        let mut text = exchanges_text(exchanges, Lens::Masked);
        end_line(&mut text);
        text
    });
    let banner: HashSet<_> = banner.lines().map(|line| sample.key(line, Site::Elsewhere)).collect();
    let fresh = login.lines_with_terminator().filter(|line| {
        !banner.contains(&sample.key(line.trim_end_with(|it| it == '\n' || it == '\r'), Site::Elsewhere))
    });
    fresh.flatten().copied().chain(own).collect()
}

fn description(sample: &Masker, name: &BString, path: &Option<BString>) -> Vec<u8> {
    let Some((path, entry)) = path.as_ref().and_then(|path| Some((path, sample.entry(path).map(Entry::description)?)))
    else {
        return b"absent\n".to_vec();
    };
    let name =
        if name.starts_with_str(VARYING_NAME) { [b"named ", path.as_slice(), b"\n"].concat() } else { Vec::new() };
    quoted(&[&name, entry.as_slice(), b"\n"].concat()).into_owned()
}

fn with_noise_marks(text: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Vec<u8> {
    let mut marked = Vec::with_capacity(text.len());
    let mut copied = 0;
    for range in ranges {
        marked.extend_from_slice(&text[copied..range.start]);
        marked.extend("‹noise›".bytes());
        if text[range.clone()].ends_with(b"\n") {
            marked.push(b'\n');
        }
        copied = range.end;
    }
    marked.extend_from_slice(&text[copied..]);
    marked
}
