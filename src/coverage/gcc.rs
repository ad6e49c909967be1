//! gcc's notes (`.gcno`) and counters (`.gcda`), read directly: running `gcov` takes a hundred times as long.
//!
//! Both files are a header and then tagged records. From gcc 12 on, lengths count bytes; before, they count words.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::map::{Bits, Numbering};
use crate::model::Coverage;

const NOTES_MAGIC: u32 = u32::from_be_bytes(*b"gcno");
const COUNTERS_MAGIC: u32 = u32::from_be_bytes(*b"gcda");
const FUNCTION: u32 = 0x0100_0000;
const ARCS: u32 = 0x0143_0000;
const LINES: u32 = 0x0145_0000;
const ARC_COUNTS: u32 = 0x01a1_0000;
/// The flag of an arc that has no counter, because its count follows from the others.
const ON_TREE: u32 = 1;
const ENTRY: usize = 0;
const EXIT: usize = 1;

type Read<T> = Result<T, &'static str>;
const CUT_SHORT: &str = "it is cut short";

struct Reader<'a> {
    rest: &'a [u8],
    /// The major version of the gcc that wrote it.
    major: u8,
}

impl<'a> Reader<'a> {
    /// Reads the start that both kinds of file share, and gives the stamp that ties them together.
    fn open(bytes: &'a [u8], magic: u32) -> Read<(Self, u32)> {
        let mut reader = Self { rest: bytes, major: 0 };
        if reader.word()? != magic {
            return Err("it is not in gcc's format");
        }
        reader.major = match reader.word()?.to_be_bytes() {
            [tens @ b'A'..=b'J', units @ b'0'..=b'9', ..] => (tens - b'A') * 10 + (units - b'0'),
            [major @ b'5'..=b'9', ..] | [major @ b'4', b'0', b'8'..=b'9', _] => major - b'0',
            _ => return Err("it needs gcc 4.8 or later"),
        };
        let stamp = reader.word()?;
        reader.skip_words(usize::from(reader.major >= 12))?;
        Ok((reader, stamp))
    }

    fn take(&mut self, count: usize) -> Read<&'a [u8]> {
        self.rest.split_off(..count).ok_or(CUT_SHORT)
    }

    fn skip_words(&mut self, count: usize) -> Read<()> {
        self.take(count * 4).map(drop)
    }

    fn word(&mut self) -> Read<u32> {
        let (word, rest) = self.rest.split_first_chunk().ok_or(CUT_SHORT)?;
        self.rest = rest;
        Ok(u32::from_ne_bytes(*word))
    }

    /// A length, and that much. A negative length stands for counters that are all zero.
    fn sized(&mut self) -> Read<&'a [u8]> {
        let length = usize::try_from(self.word()?.cast_signed()).unwrap_or(0);
        self.take(if self.major >= 12 { length } else { length * 4 })
    }

    fn string(&mut self) -> Read<String> {
        Ok(self.sized()?.split_str("\0").next().unwrap_or_default().to_str_lossy().into_owned())
    }

    fn record(&mut self) -> Read<Option<(u32, Self)>> {
        match if self.rest.is_empty() { 0 } else { self.word()? } {
            0 => Ok(None),
            tag => Ok(Some((tag, Self { rest: self.sized()?, major: self.major }))),
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Arc {
    from: usize,
    to: usize,
}

impl Arc {
    /// With the exit taken for the entry, as much flows into every block as out of it.
    fn ends(self) -> [usize; 2] {
        [self.from, self.to].map(|block| if block == EXIT { ENTRY } else { block })
    }
}

/// A function as its notes describe it.
#[derive(Default)]
struct Noted {
    identity: [u32; 3],
    place: (String, PathBuf, u32),
    counted: Vec<Arc>,
    uncounted: Vec<Arc>,
    with_lines: Vec<usize>,
}

impl Noted {
    /// Whether it can be entered and left with no counter raised. gcc has an arc for every call that may not return.
    /// clang has none, and is known by giving each function the file's `stamp` as its checksum.
    fn is_counted_late(&self, stamp: u32) -> bool {
        if self.identity[2] != stamp {
            return false;
        }
        // clang raises the counter of a block's only way out at the start of that block.
        let Some(first) = self.uncounted.iter().find(|arc| arc.from == ENTRY).map(|arc| arc.to) else { return false };
        let ways_out = |arcs: &[Arc]| arcs.iter().filter(|arc| arc.from == first).count();
        ways_out(&self.counted) != 1 || ways_out(&self.uncounted) != 0
    }
}

#[derive(Debug)]
struct Graph {
    bits: Bits,
    size: usize,
    counted: Vec<Arc>,
    /// Each with an end at which it is the last arc whose count is unknown.
    derived: Vec<(Arc, usize)>,
    /// The blocks that have bits.
    with_lines: Vec<usize>,
}

impl Graph {
    fn new(noted: Noted, stamp: u32, numbering: &mut Numbering) -> Read<Self> {
        let is_counted_late = noted.is_counted_late(stamp);
        let Noted { identity, place: (name, file, line), counted, uncounted, mut with_lines } = noted;
        with_lines.dedup();
        let ends = counted.iter().chain(&uncounted).flat_map(|arc| [arc.from, arc.to]);
        let size = ends.chain(with_lines.iter().copied()).max().unwrap_or(0) + 1;
        if size > 1 << 24 {
            return Err("it is damaged");
        }
        // The uncounted arcs form a tree, which is taken apart from its leaves. Where one arc is left, so is its index.
        let mut unknown = vec![(0_usize, 0_usize); size];
        for (index, arc) in uncounted.iter().enumerate() {
            arc.ends().into_iter().for_each(|end| unknown[end] = (unknown[end].0 + 1, unknown[end].1 ^ index));
        }
        let (mut derived, mut leaves) = (Vec::new(), Vec::from_iter(0..size));
        while let Some(leaf) = leaves.pop() {
            let (1, index) = unknown[leaf] else { continue };
            derived.push((uncounted[index], leaf));
            for end in uncounted[index].ends() {
                unknown[end] = (unknown[end].0 - 1, unknown[end].1 ^ index);
                leaves.push(end);
            }
        }
        let bits = numbering.bits((&name, &file, line), identity[2].into(), with_lines.len());
        if is_counted_late {
            numbering.note_counted_late(bits);
        }
        Ok(Self { bits, size, counted, derived, with_lines })
    }

    fn mark(&self, mut counters: Reader, coverage: &mut Coverage) -> Read<()> {
        if counters.rest.iter().all(|byte| *byte == 0) {
            return Ok(());
        }
        let (mut surplus, mut was_run) = (vec![0_i64; self.size], vec![false; self.size]);
        let mut flow = |surplus: &mut [i64], arc: Arc, count: i64| {
            let [from, to] = arc.ends();
            surplus[from] = surplus[from].wrapping_sub(count);
            surplus[to] = surplus[to].wrapping_add(count);
            for block in [arc.from, arc.to] {
                was_run[block] |= count > 0;
            }
        };
        for arc in &self.counted {
            let count = i64::from(counters.word()?) | i64::from(counters.word()?) << 32;
            flow(&mut surplus, *arc, count);
        }
        for (arc, leaf) in &self.derived {
            let count = if arc.ends()[0] == *leaf { surplus[*leaf] } else { surplus[*leaf].wrapping_neg() };
            flow(&mut surplus, *arc, count);
        }
        coverage.functions.insert(self.bits.function);
        let numbered = self.with_lines.iter().zip(self.bits.first_block..);
        coverage.blocks.extend(numbered.filter(|(block, _)| was_run[**block]).map(|(_, bit)| bit));
        Ok(())
    }
}

/// One compiled file.
#[derive(Debug)]
struct Unit {
    path: PathBuf,
    graphs: HashMap<[u32; 3], Graph>,
}

/// By file name and stamp, and not by path, so that a build may have been moved.
#[derive(Debug, Default)]
pub(super) struct Notes(HashMap<(OsString, u32), Vec<Unit>>);

impl Notes {
    pub fn add(&mut self, path: &Path, bytes: &[u8], numbering: &mut Numbering) -> Read<()> {
        let (mut file, stamp) = Reader::open(bytes, NOTES_MAGIC)?;
        let folder = PathBuf::from(if file.major >= 9 { file.string()? } else { String::new() });
        file.skip_words(usize::from(file.major >= 8))?;
        let mut functions: Vec<Noted> = Vec::new();
        while let Some((tag, mut record)) = file.record()? {
            match (tag, functions.last_mut()) {
                (FUNCTION, _) => {
                    let (identity, name) = (identity(&mut record)?, record.string()?);
                    record.skip_words(usize::from(record.major >= 8))?;
                    let place = (name, folder.join(record.string()?), record.word()?);
                    functions.push(Noted { identity, place, ..Noted::default() });
                }
                (ARCS, Some(function)) => {
                    let from = record.word()? as usize;
                    while !record.rest.is_empty() {
                        let arc = Arc { from, to: record.word()? as usize };
                        let is_counted = record.word()? & ON_TREE == 0;
                        if is_counted { function.counted.push(arc) } else { function.uncounted.push(arc) }
                    }
                }
                (LINES, Some(function)) => function.with_lines.push(record.word()? as usize),
                _ => {}
            }
        }
        let graphs = functions.into_iter().map(|noted| Ok((noted.identity, Graph::new(noted, stamp, numbering)?)));
        let unit = Unit { path: path.to_owned(), graphs: graphs.collect::<Read<_>>()? };
        self.0.entry(key(path, stamp)).or_default().push(unit);
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.values().flatten().map(|unit| unit.path.as_path())
    }

    pub fn count(&self, path: &Path, bytes: &[u8], coverage: &mut Coverage) -> Read<()> {
        const NO_NOTES: &str = "the instrumented build has no .gcno file that matches it";
        let (mut file, stamp) = Reader::open(bytes, COUNTERS_MAGIC)?;
        let shared_folders = |unit: &&Unit| {
            unit.path.iter().rev().zip(path.iter().rev()).skip(1).take_while(|(one, other)| one == other).count()
        };
        let unit = self.0.get(&key(path, stamp)).and_then(|units| units.iter().max_by_key(shared_folders));
        let (unit, mut function) = (unit.ok_or(NO_NOTES)?, None);
        while let Some((tag, mut record)) = file.record()? {
            match (tag, function) {
                // The linker kept another file's copy of this function.
                (FUNCTION, _) if record.rest.is_empty() => function = None,
                (FUNCTION, _) => function = Some(identity(&mut record)?),
                (ARC_COUNTS, Some(identity)) if !record.rest.is_empty() => {
                    unit.graphs.get(&identity).ok_or(NO_NOTES)?.mark(record, coverage)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A function's number, and the checksums of its place and of its graph.
fn identity(record: &mut Reader) -> Read<[u32; 3]> {
    Ok([record.word()?, record.word()?, record.word()?])
}

fn key(path: &Path, stamp: u32) -> (OsString, u32) {
    (path.file_stem().unwrap_or_default().to_owned(), stamp)
}
