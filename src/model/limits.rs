//! Every stated limit. `docs/limits.md` lists them for users.

const MIB: usize = 1 << 20;

/// What a subject may print in answer to one grain.
pub const GRAIN_OUTPUT: usize = 128 * MIB;
/// What a subject may print in one session.
pub const SESSION_OUTPUT: usize = 256 * MIB;
/// How much is kept of what a server logs as it starts, and as it stops.
pub const SERVER_LOG: usize = MIB;
/// One file of a data directory, or the text of one view.
pub const DATA_FILE: usize = 256 * MIB;
/// All the files of a data directory together.
pub const DATA_BYTES: usize = 1024 * MIB;
pub const DATA_ENTRIES: usize = 200_000;
pub const DATA_DEPTH: usize = 128;
/// The paths that one session or build may look up, and the sizes of their files together, for its inputs to be known.
pub const INPUT_PATHS: usize = 200_000;
pub const INPUT_BYTES: usize = 4096 * MIB;
/// The files that the globs of one grain may match.
pub const CORPUS_FILES: usize = 500_000;
/// How many forms of one file are tried in shrinking it.
pub const FILE_CANDIDATES: usize = 10_000;
pub const GRAINS_IN_TEST: usize = 100_000;
/// A grain, a test, a suite or a TOML file.
pub const WORKSPACE_FILE: usize = 16 * MIB;
/// Parentheses and negations within each other, in a condition of a spec.
pub const SPEC_NESTING: usize = 200;
/// The frames of one spec that become grains.
pub const GENERATED_FRAMES: usize = 20_000;
/// The files that one path in a converted test may stand for, and their sizes together.
pub const REFERRED_FILES: usize = 2_000;
pub const REFERRED_BYTES: usize = 64 * MIB;
/// The grains and the copies that one conversion writes, together.
pub const CONVERTED_BYTES: usize = 512 * MIB;
/// The files that are looked at below a folder that is converted.
pub const CONVERTED_FILES: usize = 200_000;
/// What one captured call reads, with its input. Each file is also a workspace file.
pub const CALL_BYTES: usize = 64 * MIB;
pub const CALL_PATHS: usize = 10_000;
/// The files of one capture together.
pub const CAPTURE_BYTES: usize = 512 * MIB;
pub const CAPTURED_CALLS: usize = 100_000;
pub const JOBS: usize = 512;
pub const MODEL_OPTIONS: usize = 5_000;
pub const OPTION_VALUES: usize = 1_000;
/// In one run.
pub const CONFIGURATIONS: usize = 2_000;
/// The parts that one run is split into.
pub const SHARDS: usize = 1_000;
pub const STRENGTH: usize = 6;
/// The combinations of values that a covering array must hold, before constraints.
pub const COMBINATIONS: usize = 20_000_000;

/// A limit in bytes, as messages spell it.
pub fn mebibytes(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
