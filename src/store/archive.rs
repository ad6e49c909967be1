//! One run as one file.
//!
//! The file is a zstd stream: a magic line, and then records, each a length, a hash and that many bytes. The first
//! is its [`Contents`]. The others are the blobs that its results refer to, in the order of [`walk`], so a reader knows
//! the hash that each must have before it reads it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::encoding::{Record, decode_stored};
use super::joining::join;
use super::{Plan, RunId, RunRecord, Store, TestResult};
use crate::model::{Context, Hash, Observation, Outcome, Problem, Result, Shards, StartState, limits, text};

const MAGIC: &[u8] = b"gristmill run ";
/// It covers the contents, and how blobs are encoded.
const FORMAT: &[u8] = b"3\n";
/// It differs only in its blobs, each of which tells its own encoding.
const FORMAT_2: &[u8] = b"2\n";
const LARGEST_RECORD: usize = 512 << 20;
const LARGEST_TOTAL: u64 = 16 << 30;
const MOST_SAMPLES: usize = 1024;
/// Tests leave nearly the same files, which a long window finds.
const WINDOW_LOG: u32 = 27;

/// Texts that travel with a run, by name.
pub type Attachments = BTreeMap<String, String>;

/// All of an archive but its blobs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Contents {
    pub plan: Plan,
    /// In milliseconds since 1970.
    pub started: i64,
    pub finished: Option<i64>,
    pub tests: Vec<String>,
    pub results: Vec<TestResult>,
    pub attachments: Attachments,
}

/// A file that has been read to its end and found whole.
pub struct Archive<'a> {
    pub file: &'a Path,
    pub(super) contents: Contents,
}

/// The run in one archive, or in several that hold its shards.
pub struct ArchivedRun<'a> {
    pub archives: Vec<Archive<'a>>,
    contents: Contents,
}

impl Store {
    /// Writes a run to `file`, with all that it takes to open it.
    pub fn export(&self, run: &RunRecord, attachments: Attachments, file: &Path) -> Result<()> {
        let _lock = self.begin_reading()?;
        let mut results = self.stored_results(run.id)?;
        for result in &mut results {
            result.signatures.clear();
            // Manifests are about this machine.
            result.samples.inputs = None;
        }
        let (started, finished) = (run.started.as_millisecond(), run.finished.map(Timestamp::as_millisecond));
        let tests = self.planned_tests(run.id)?;
        let contents = Contents { plan: run.plan.clone(), started, finished, tests, results, attachments };
        let partial = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).cannot("write", file)?;
        let mut out = begin(BufWriter::new(partial.as_file())).cannot("write", file)?;
        let mut put = |bytes: &[u8]| {
            let head = [&(bytes.len() as u64).to_le_bytes()[..], &Hash::of(bytes).0].concat();
            out.write_all(&head).and_then(|()| out.write_all(bytes)).cannot("write", file)
        };
        put(&serde_json::to_vec(&contents).context("cannot encode the run")?)?;
        walk(&contents.results, |hash| {
            let bytes = self.read_blob(hash)?;
            put(&bytes).map(|()| bytes.to_vec())
        })?;
        out.finish().and_then(|mut out| out.flush()).cannot("write", file)?;
        partial.persist(file).map(drop).cannot("write", file)
    }

    /// Stores the run as a new one. Its outcomes are not believed: reading them compares it again.
    pub fn import(&self, archived: &ArchivedRun) -> Result<RunId> {
        let _in_use = self.begin_use()?;
        for archive in &archived.archives {
            let again = read(archive.file, |hash, bytes| self.put_blob(*hash, bytes.to_vec(), None))?;
            if again.results != archive.contents.results {
                return Err(Problem::new(format!("{} changed while it was read", archive.file.display())).into());
            }
        }
        let Contents { plan, started, finished, tests, results, .. } = archived.contents.clone();
        let run = self.begin_run(&plan, &tests.iter().map(String::as_str).collect::<Vec<_>>())?;
        for result in results {
            let (summary, rules) = (text::one_line(&result.summary), Hash([0; 32]));
            self.put_result(run, TestResult { summary, rules, signatures: Vec::new(), ..result })?;
        }
        self.flush()?;
        let statement = "UPDATE runs SET started = ?2, finished = ?3 WHERE id = ?1";
        self.query(|database| database.execute(statement, (run, started, finished))).map(|_| run)
    }
}

impl<'a> ArchivedRun<'a> {
    /// Reads and checks all of `files`, and stores nothing.
    pub fn check(files: &'a [PathBuf]) -> Result<Self> {
        let mut archives = Vec::new();
        for file in files {
            archives.push(Archive { file, contents: read(file, |_, _| Ok(()))? });
        }
        Ok(Self { contents: join(&archives)?, archives })
    }

    pub fn plan(&self) -> &Plan {
        &self.contents.plan
    }

    /// Of the first archive.
    pub fn attachment(&self, name: &str) -> Option<&str> {
        self.contents.attachments.get(name).map(String::as_str)
    }
}

impl Archive<'_> {
    pub fn plan(&self) -> &Plan {
        &self.contents.plan
    }

    pub fn attachment(&self, name: &str) -> Option<&str> {
        self.contents.attachments.get(name).map(String::as_str)
    }
}

fn begin<W: Write>(out: W) -> io::Result<zstd::Encoder<'static, W>> {
    let mut out = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    out.include_checksum(true)?;
    out.long_distance_matching(true)?;
    out.window_log(WINDOW_LOG)?;
    out.write_all(&[MAGIC, FORMAT].concat()).map(|()| out)
}

/// Fetches each blob that `results` need, in a fixed order.
fn walk(results: &[TestResult], mut fetch: impl FnMut(&Hash) -> Result<Vec<u8>>) -> Result<()> {
    fn decoded<T: Record>(bytes: Vec<u8>) -> Result<T> {
        decode_stored(&bytes).context("a session cannot be read")
    }
    let (mut granularities, mut starts, mut files) = (HashMap::new(), HashSet::new(), HashSet::new());
    for result in results {
        let ids = || result.samples.old.iter().chain(&result.samples.new);
        for id in ids() {
            if granularities.contains_key(id) {
                continue;
            }
            let observation: Observation = decoded(fetch(id)?)?;
            granularities.insert(*id, observation.grains.len());
            let mut blobs: Vec<_> = observation.blobs().collect();
            if starts.insert(observation.start) {
                let start: StartState = decoded(fetch(&observation.start)?)?;
                blobs.extend(start.blobs());
            }
            blobs.iter().filter(|hash| files.insert(**hash)).try_for_each(|hash| fetch(hash).map(drop))?;
        }
        if ids().map(|id| granularities[id]).collect::<HashSet<_>>().len() > 1 {
            return Err(Problem::new(format!("the sessions of `{}` ran different tests", result.name)).into());
        }
    }
    Ok(())
}

fn read(file: &Path, mut keep: impl FnMut(&Hash, &[u8]) -> Result<()>) -> Result<Contents> {
    if !file.metadata().cannot("read", file)?.is_file() {
        return Err(Problem::new(format!("{} is not a plain file", file.display())).into());
    }
    let stream = zstd::Decoder::new(File::open(file).cannot("read", file)?).cannot("read", file)?;
    let mut stream = stream.take(LARGEST_TOTAL);
    let mut head = vec![0; MAGIC.len() + FORMAT.len()];
    if stream.read_exact(&mut head).is_err() || !head.starts_with(MAGIC) {
        let problem = Problem::new(format!("{} is not an exported run, or it is damaged", file.display()));
        return Err(problem.hint("`gristmill export FILE` writes one").into());
    }
    if !head.ends_with(FORMAT) && !head.ends_with(FORMAT_2) {
        let problem = Problem::new(format!("{} has a format that this Gristmill cannot read", file.display()));
        return Err(problem.hint("use the version that exported it").into());
    }
    let damaged = |cause: &dyn std::fmt::Display| {
        Problem::new(format!("{} is damaged: {cause}", file.display())).hint("nothing was imported; export it again")
    };
    let contents = record(&mut stream).and_then(|(_, bytes)| Ok(serde_json::from_slice::<Contents>(&bytes)?));
    let contents = contents.map_err(|error| damaged(&error))?;
    contents.flaw().map_or(Ok(()), |flaw| Err(damaged(&flaw)))?;
    walk(&contents.results, |wanted| match record(&mut stream).map_err(|error| damaged(&error))? {
        (hash, bytes) if hash == *wanted => keep(&hash, &bytes).map(|()| bytes),
        _ => Err(damaged(&format!("the blob {} is missing", wanted.short())).into()),
    })?;
    match stream.read(&mut [0]).map_err(|error| damaged(&error))? {
        0 => Ok(contents),
        _ => Err(damaged(&"more follows the run").into()),
    }
}

/// The next record, checked against its hash. Memory is taken only for bytes that are there.
fn record(stream: &mut impl Read) -> io::Result<(Hash, Vec<u8>)> {
    let (mut length, mut hash, mut bytes) = ([0; 8], Hash([0; 32]), Vec::new());
    stream.read_exact(&mut length).and_then(|()| stream.read_exact(&mut hash.0))?;
    let length = u64::from_le_bytes(length);
    if length > LARGEST_RECORD as u64 {
        return Err(io::Error::other(format!("a record passes the limit of {}", limits::mebibytes(LARGEST_RECORD))));
    }
    stream.take(length).read_to_end(&mut bytes)?;
    if Hash::of(&bytes) == hash { Ok((hash, bytes)) } else { Err(io::Error::other("a record does not match its hash")) }
}

impl Contents {
    /// What no run could have.
    fn flaw(&self) -> Option<&'static str> {
        let pairs = self.plan.pairs().count().max(1);
        let is_impossible = |result: &TestResult| {
            let (old, new) = (result.samples.old.len(), result.samples.new.len());
            let needs_both = match result.outcome {
                Outcome::Same => !self.plan.is_single(),
                Outcome::Noisy | Outcome::Differs => true,
                Outcome::Error | Outcome::Skipped => false,
            };
            let is_misplaced = result.pair >= pairs || result.position >= self.tests.len();
            is_misplaced || old.max(new) > MOST_SAMPLES || (needs_both && old.min(new) == 0)
        };
        let is_time = |time: &i64| Timestamp::from_millisecond(*time).is_ok();
        let are_impossible = |shards: &Shards| {
            shards.count > limits::SHARDS
                || shards.numbers.is_empty()
                || shards.numbers.iter().any(|number| !(1..=shards.count).contains(number))
                || shards.positions.len() * self.plan.configurations.len().max(1) != self.tests.len()
        };
        let flaws = [
            (self.plan.shards.as_ref().is_some_and(are_impossible), "its shards are miscounted"),
            (self.plan.versions.is_empty(), "it names no version"),
            (self.plan.test_count != self.tests.len(), "its tests are miscounted"),
            (!self.finished.iter().chain([&self.started]).all(is_time), "its times are impossible"),
            (self.results.iter().any(is_impossible), "a result does not fit the run"),
        ];
        flaws.into_iter().find_map(|(is_flawed, flaw)| is_flawed.then_some(flaw))
    }
}
