//! Files whose names vary from one session to the next, such as `job-3fa2.txt`.
//!
//! No name tells which file of one sample goes with which of another. So all of them together are one text, whose
//! lines may come in any order.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use itertools::Itertools;

use super::Walk;
use super::files::FirstNames;
use crate::compare::Part;
use crate::compare::binary::is_binary;
use crate::compare::data::{Files, Stored, is_stood_for};
use crate::compare::mask::{Masker, Site};
use crate::compare::render::{end_line, push_remark, quoted};
use crate::model::{Area, Entry, FileName, Hash, Result, ViewOf};

/// Starts the name under which a file with a varying name is compared.
pub(super) const VARYING_NAME: &str = "‹varying name";

/// The files of one area whose names vary, for each sample.
pub(super) struct Listing {
    area: Area,
    files: Vec<Vec<FileName>>,
}

/// Takes the varying names of `area` out of `names`. Files that their sizes tell apart are put back under numbers.
pub(super) fn take_varying(
    names: &mut BTreeMap<FileName, Files>,
    area: Area,
    samples: &[Masker],
    olds: usize,
) -> Option<Listing> {
    let is_steady = |files: &[Option<FileName>]| files.iter().map(Option::is_some).all_equal();
    let in_area = names.iter().filter(|(name, _)| name.area == area).map(|(_, files)| files);
    let only_holders = in_area.clone().filter_map(|files| files.iter().positions(Option::is_some).exactly_one().ok());
    let varies_in_new = only_holders.filter(|holder| *holder >= olds).unique().nth(1).is_some();
    let varies_in_old = { in_area }.any(|files| !is_steady(&files[..olds]));
    if !varies_in_old && !varies_in_new {
        return None;
    }
    // A name that the old version always has is no accident, and nor is one that only the new version always has.
    let varies = |files: &Files| {
        let (old, new) = files.split_at(olds);
        !is_steady(old) || (old[0].is_none() && (new.len() == 1 || !is_steady(new)))
    };
    let mut listing = Listing { area, files: vec![Vec::new(); samples.len()] };
    for (_, files) in names.extract_if(.., |name, files| name.area == area && varies(files)) {
        for (own, file) in listing.files.iter_mut().zip(files) {
            own.extend(file);
        }
    }
    let size = |sample: &Masker, file: &FileName| match sample.entry(file) {
        Some(Entry::File { size, .. }) => Some(*size),
        _ => None,
    };
    let sizes =
        |(sample, files): (&Masker, &Vec<FileName>)| files.iter().map(|it| size(sample, it)).sorted().collect_vec();
    let old_sizes = samples.iter().zip(&listing.files).take(olds).map(sizes).all_equal_value().ok();
    let is_one_each = listing.files[..olds].iter().all(|files| files.len() == 1);
    let are_told_apart = is_one_each || old_sizes.is_some_and(|sizes| sizes.iter().all_unique());
    if !varies_in_old || !are_told_apart {
        return Some(listing);
    }
    for (sample, mut files) in listing.files.into_iter().enumerate() {
        files.sort_by_key(|file| size(&samples[sample], file));
        for (index, file) in files.into_iter().enumerate() {
            let name = area.file(format!("{VARYING_NAME} {}›", index + 1));
            names.entry(name).or_insert_with(|| vec![None; samples.len()])[sample] = Some(file);
        }
    }
    None
}

impl Walk<'_> {
    pub(super) fn listing(&mut self, listing: &Listing, views: &[&ViewOf]) -> Result<()> {
        let name = listing.area.file(format!("{VARYING_NAME}s›"));
        let mut texts = Vec::new();
        for (sample, files) in self.samples.iter().zip(&listing.files) {
            let mut text = Vec::new();
            let mut first_names = FirstNames::new();
            for file in files {
                let description = self.description(sample, &name, Some(file), &mut first_names);
                // On one line, so that what is said of a file moves with its name.
                text.extend(sample.key(&description.trim_end().replace("\n", ", "), Site::File(file)));
                text.push(b'\n');
                if !is_stood_for(std::slice::from_ref(sample), views, &vec![Some(file.clone())]) {
                    self.push_content(&mut text, sample, file)?;
                }
            }
            texts.push(text);
        }
        self.judge_texts(Part::File(name), &texts);
        Ok(())
    }

    fn push_content(&self, text: &mut Vec<u8>, sample: &Masker, file: &FileName) -> Result<()> {
        let content = self.comparer.read_file(file, &[Stored::of(sample, file)])?.texts.concat();
        if is_binary(&content) {
            push_remark(text, &format!("{} bytes, whose hash is {}", content.len(), Hash::of(&content).short()));
            return Ok(());
        }
        text.extend(sample.key(&quoted(&content), Site::File(file)));
        if content.last().is_some_and(|last| *last != b'\n') {
            text.extend("‹no line end›".bytes());
        }
        end_line(text);
        Ok(())
    }
}
