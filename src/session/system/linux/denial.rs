//! Denying a keeper and its descendants writes to some folders. See landlock(7).

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, path_beneath_rules,
};

use crate::inputs::ReadOnly;

pub(super) fn deny_writes(read_only: &ReadOnly) -> io::Result<()> {
    // Landlock can only allow, so all that lies beside the way to the folders is allowed.
    let mut allowed = read_only.exceptions.clone();
    add_others(Path::new("/"), &read_only.folders, &mut allowed)?;
    allow_only(&allowed).map_err(io::Error::other)
}

/// Adds the entries below `folder` that neither are among `denied` nor hold any of them.
fn add_others(folder: &Path, denied: &[PathBuf], others: &mut Vec<PathBuf>) -> io::Result<()> {
    let entries = match fs::read_dir(folder) {
        // Some systems let nobody list /home.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
        entries => entries?,
    };
    for path in entries.flatten().map(|entry| entry.path()) {
        // A link may lead into a denied folder. Any other target is allowed under its own name.
        if denied.contains(&path) || path.is_symlink() {
            continue;
        }
        if denied.iter().any(|denied| denied.starts_with(&path)) {
            add_others(&path, denied, others)?;
        } else {
            others.push(path);
        }
    }
    Ok(())
}

fn allow_only(paths: &[PathBuf]) -> Result<(), RulesetError> {
    // The first version of Landlock forbids every move between folders. Only the third can deny `truncate`.
    let writes = AccessFs::from_write(ABI::V3);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .create()?
        .add_rules(path_beneath_rules(paths, writes))?
        .restrict_self()
        .map(drop)
}
