//! From the frames of specs to grains, tests and suites.

mod drafts;
mod recipe;
mod saving;

use std::path::{Path, PathBuf};

pub use drafts::{Draft, Drafts};
pub use saving::Generation;

use crate::model::{Problem, Result, Trouble};
use crate::spec::tsl;
use crate::workspace::{Workspace, list_files, read_text, spec_name};

/// The folder of generated grains, tests and suites, and the suite of them all.
pub const GENERATED: &str = "generated";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecFile {
    /// Its path below the folder of specs, without the extension.
    pub name: String,
    /// Relative to the workspace.
    pub file: PathBuf,
}

/// The workspace's TSL specs, in the order of their names.
pub fn spec_files(workspace: &Workspace) -> Result<Vec<SpecFile>> {
    let mut problems = Vec::new();
    let mut files = list_files(&workspace.root, &workspace.config.paths.specs, &mut problems, spec_name);
    files.sort();
    for pair in files.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        let cause = format!("{} and {} have one name", pair[0].1.display(), pair[1].1.display());
        problems.push(Problem::new(cause).hint("rename one of them"));
    }
    Trouble::unless_empty(problems).map(|()| files.into_iter().map(|(name, file)| SpecFile { name, file }).collect())
}

/// What every spec with a command stands for. The others only list frames or describe configurations.
pub fn all_drafts(workspace: &Workspace) -> Result<Vec<Drafts>> {
    let (mut all, mut problems) = (Vec::new(), Vec::new());
    for spec in spec_files(workspace)? {
        let drafts = read_text(&workspace.root, &spec.file).and_then(|text| {
            let (parsed, problems) = tsl::parse(&spec.file, &text);
            Trouble::unless_empty(problems)?;
            recipe::has_command(&parsed).then(|| Drafts::new(workspace, &spec, &text, &parsed)).transpose()
        });
        match drafts {
            Ok(drafts) => all.extend(drafts),
            Err(trouble) => problems.extend(trouble.0),
        }
    }
    Trouble::unless_empty(problems).map(|()| all)
}

/// What a spec would give if its file held some text, for showing while it is typed.
#[derive(Clone, Debug, Default)]
pub struct Preview {
    /// Unless it cannot be counted.
    pub frames: Option<u128>,
    /// The first few, if the spec has a command and no problems.
    pub drafts: Vec<Draft>,
    /// The first few frames as `gristmill frames` prints them, if it has no command.
    pub listing: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Preview {
    const SHOWN: usize = 200;

    pub fn new(workspace: &Workspace, name: &str, file: &Path, text: &str) -> Self {
        let (spec, problems) = tsl::parse(file, text);
        let mut preview = Self { problems, ..Self::default() };
        preview.frames = spec.count().map_err(|problem| preview.problems.push(problem)).ok();
        if !recipe::has_command(&spec) {
            // The listing stops when the buffer is full.
            let mut buffer = std::io::Cursor::new([0; 1 << 14]);
            let _ = spec.write_frames(&mut buffer);
            let listed = String::from_utf8_lossy(&buffer.get_ref()[..buffer.position() as usize]).replace('\t', " ");
            preview.listing = listed.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect();
        } else if preview.problems.is_empty() {
            let source = SpecFile { name: name.to_owned(), file: file.to_owned() };
            match Drafts::first(Self::SHOWN, workspace, &source, text, &spec) {
                Ok(drafts) => preview.drafts = drafts.frames,
                Err(trouble) => preview.problems = trouble.0,
            }
        }
        preview
    }
}
