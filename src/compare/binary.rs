//! Binary files: masking the times and paths in them, and showing them as hex.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;

use super::clock::Labelled;
use super::mask::{Masker, Site};
use super::stamps::gap;
use super::tokens::{shared_ends, shared_start};
use crate::model::{Hash, MaskTarget, Pair, Rules};

const ROW: usize = 8;
const CONTEXT_ROWS: usize = 2;
const MOST_ROWS: usize = 4096;

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(8192)];
    let invalid: usize = ByteSlice::utf8_chunks(head).map(|chunk| chunk.invalid().len()).sum();
    let control =
        head.iter().filter(|byte| byte.is_ascii_control() && !b"\t\n\r\x1b\x0c\x08\x07".contains(byte)).count();
    bytes.contains(&0) || (invalid + control) * 5 > head.len()
}

/// Whether `text` is a binary file as it is shown, judging by the offset that starts its first or second line.
pub fn is_hex(text: &[u8]) -> bool {
    let is_row = |line: &[u8]| line.get(8..10) == Some(b"  ") && line[..8].iter().all(u8::is_ascii_hexdigit);
    text.lines().take(2).any(is_row)
}

/// What a number is to a session.
enum Meaning {
    Port,
    Time(Labelled<&'static str>),
}

struct Excused {
    range: Range<usize>,
    /// What it names on each side, if it is a time.
    moments: Option<Pair<Range<i64>>>,
}

/// One sample of a binary file, with the stretches that masks cover.
pub(super) struct Binary<'a> {
    pub bytes: Vec<u8>,
    /// Found only when a byte differs that is not part of a number with a meaning.
    masked: OnceCell<Vec<Range<usize>>>,
    /// Whether another sample had the prepare step's time where this has the session's, or the other way round.
    has_met_other_source: Cell<bool>,
    masker: &'a Masker<'a>,
    rules: &'a Rules,
    site: Site<'a>,
}

impl<'a> Binary<'a> {
    pub fn new(bytes: Vec<u8>, masker: &'a Masker<'a>, rules: &'a Rules, site: Site<'a>) -> Self {
        // Only this path differs in length between versions.
        let version = &rules.secrets.hide_as_binary(masker.observation.places.version.as_bytes());
        let bytes =
            if version.len() > 12 && bytes.contains_str(version) { bytes.replace(version, "{version}") } else { bytes };
        Self { bytes, masked: OnceCell::new(), has_met_other_source: Cell::new(false), masker, rules, site }
    }

    fn is_masked(&self, offset: usize) -> bool {
        let find = || {
            let masks = self.rules.masks.iter().filter(|mask| self.site.is_in(&mask.scope));
            let offsets = masks.filter_map(|mask| match &mask.target {
                MaskTarget::Bytes(range) => self.rules.secrets.revealed(&self.bytes).hidden_range(range.clone()),
                MaskTarget::Text { .. } | MaskTarget::Cells(_) => None,
            });
            super::edits::merged(self.masker.ranges(&self.bytes, self.site).chain(offsets).collect())
        };
        covers(self.masked.get_or_init(find), offset)
    }

    pub fn has_met_other_source(&self) -> bool {
        self.has_met_other_source.get()
    }

    /// The stretch around `offset` that, on both sides, is a time or a port in one encoding, or is under a mask.
    /// Numbers that start before `earliest` are not tried.
    fn excused(&self, other: &Self, offset: usize, earliest: usize) -> Option<Excused> {
        let furthest_back = (offset - earliest).min(7);
        // The likeliest come first: a little-endian number whose lowest byte differs.
        let ranges = (0..=furthest_back).flat_map(|back| {
            let widths = [4, 8, 2].into_iter().filter(move |width| back < *width);
            widths.map(move |width| offset - back..offset - back + width)
        });
        let own = |(range, is_big): (Range<usize>, bool)| {
            let moments = match (self.meaning(&range, is_big)?, other.meaning(&range, is_big)?) {
                (Meaning::Port, Meaning::Port) => None,
                (Meaning::Time(old), Meaning::Time(new)) if old.label == new.label => {
                    if !old.reading.meanings.shares_source(new.reading.meanings) {
                        self.has_met_other_source.set(true);
                        return None;
                    }
                    Some(Pair { old: old.reading.moment?, new: new.reading.moment? })
                }
                _ => return None,
            };
            Some(Excused { range, moments })
        };
        let masked = || Excused { range: offset..offset + 1, moments: None };
        let found = ranges.flat_map(|range| [(range.clone(), false), (range, true)]).find_map(own);
        found.or_else(|| (self.is_masked(offset) && other.is_masked(offset)).then(masked))
    }

    /// What the number in `range` is to this session, if anything.
    fn meaning(&self, range: &Range<usize>, big_endian: bool) -> Option<Meaning> {
        let bytes = self.bytes.get(range.clone())?;
        let number = match *bytes {
            [a, b] => u64::from_le_bytes([a, b, 0, 0, 0, 0, 0, 0]),
            [a, b, c, d] => u64::from_le_bytes([a, b, c, d, 0, 0, 0, 0]),
            _ => u64::from_le_bytes(bytes.try_into().ok()?),
        };
        let number = if big_endian { number.swap_bytes() >> (64 - 8 * bytes.len()) } else { number };
        let clock = &self.masker.clock;
        match bytes.len() {
            2 => (self.masker.observation.places.port.map(u64::from) == Some(number)).then_some(Meaning::Port),
            4 => clock.epoch(number).map(Meaning::Time),
            _ => {
                let float = || Some(Labelled { label: "float", ..clock.epoch(f64::from_bits(number) as u64)? });
                clock.epoch(number).or_else(float).map(Meaning::Time)
            }
        }
    }

    /// The bytes of `sample`, in which whatever is excused reads as it does here.
    pub fn conformed(&self, sample: &Self) -> Vec<u8> {
        let mut bytes = sample.bytes.clone();
        let length = bytes.len().min(self.bytes.len());
        let mut offset = 0;
        // A number that starts before this and reaches the next byte has been tried for an earlier one.
        let mut earliest = 0;
        let mut last_moments: Option<Pair<Range<i64>>> = None;
        loop {
            offset += shared_start(&bytes[offset..length], &self.bytes[offset..length]);
            if offset == length {
                break;
            }
            let Some(Excused { range, moments }) = self.excused(sample, offset, earliest) else {
                offset += 1;
                earliest = offset;
                continue;
            };
            let has_changed_places = last_moments.as_ref().zip(moments.as_ref()).is_some_and(|(last, next)| {
                gap(&last.old, &next.old).signum() * gap(&last.new, &next.new).signum() < 0
            });
            if has_changed_places {
                offset = range.end.min(length);
            } else {
                bytes[range.clone()].copy_from_slice(&self.bytes[range]);
            }
            last_moments = moments.or(last_moments);
        }
        bytes
    }

    /// Hex of the rows in which `conformed`, made from `sample`, differs from this. Masked bytes show as `··`, and
    /// those in `noise` as `~~`. If `conformed` differs outside `noise`, so do the two texts.
    pub fn excerpts(&self, sample: &Self, conformed: &[u8], noise: &[Range<usize>]) -> Pair<Vec<u8>> {
        let (old, new) = (self.bytes.as_slice(), conformed);
        let rows: Vec<BTreeSet<usize>> = if old.len() == new.len() {
            let changed = (0..old.len()).filter(|at| old[*at] != new[*at] && !covers(noise, *at));
            vec![rows_around(changed); 2]
        } else {
            let (start, end) = shared_ends(old, new);
            [old, new].iter().map(|side| rows_around((start..=side.len() - end).step_by(ROW))).collect()
        };
        let hidden = |offset| {
            if covers(noise, offset) {
                return Some("~~");
            }
            (old.get(offset) == new.get(offset) && self.excused(sample, offset, 0).is_some()).then_some("··")
        };
        let excerpt = |bytes: &[u8], rows: &BTreeSet<usize>| {
            let mut text = if old.len() == new.len() { String::new() } else { format!("{} bytes\n", bytes.len()) };
            write_rows(&mut text, bytes, rows.iter().copied(), hidden);
            if rows.len() >= MOST_ROWS {
                let _ = writeln!(text, "‹more changes follow; the whole file's hash is {}›", Hash::of(bytes).short());
            }
            text.into_bytes()
        };
        Pair { old: excerpt(old, &rows[0]), new: excerpt(new, &rows[1]) }
    }
}

/// Whether any of the sorted, separate `ranges` holds `offset`.
fn covers(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
}

fn rows_around(offsets: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let mut rows = BTreeSet::new();
    for row in offsets.map(|offset| offset / ROW) {
        rows.extend(row.saturating_sub(CONTEXT_ROWS)..=row + CONTEXT_ROWS);
        if rows.len() >= MOST_ROWS {
            break;
        }
    }
    rows
}

fn write_rows(
    text: &mut String,
    bytes: &[u8],
    rows: impl Iterator<Item = usize>,
    hidden: impl Fn(usize) -> Option<&'static str>,
) {
    for start in rows.map(|row| row * ROW).take_while(|start| *start < bytes.len()) {
        let (mut hex, mut letters) = (String::new(), String::new());
        for (offset, byte) in bytes.iter().enumerate().skip(start).take(ROW) {
            let _ = match hidden(offset) {
                Some(mark) => write!(hex, " {mark}"),
                None => write!(hex, " {byte:02x}"),
            };
            letters.push(if byte.is_ascii_graphic() && hidden(offset).is_none() { char::from(*byte) } else { '.' });
        }
        let _ = writeln!(text, "{start:08x} {hex:width$}  {letters}", width = ROW * 3);
    }
}

/// A file as hex, up to a length that is still worth reading.
pub(super) fn dump(bytes: &[u8]) -> Vec<u8> {
    const MOST_BYTES: usize = 4 << 20;
    let mut text = String::new();
    write_rows(&mut text, bytes, 0..MOST_BYTES / ROW, |_| None);
    if bytes.len() > MOST_BYTES {
        let _ = writeln!(
            text,
            "‹{} more bytes; the whole file's hash is {}›",
            bytes.len() - MOST_BYTES,
            Hash::of(bytes).short()
        );
    }
    text.into_bytes()
}
