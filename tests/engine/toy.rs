//! Projects around `toy.c`, for what a shell script cannot do.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::project::{Project, TWO_VERSIONS};

pub static TOY: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/toy.c");
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("toy");
    let aside = program.with_extension(std::process::id().to_string());
    assert!(Command::new("cc").arg(source).arg("-o").arg(&aside).status().unwrap().success());
    std::fs::rename(aside, &program).unwrap();
    program
});

/// Both versions are the toy. `settings` follows the versions in `gristmill.toml`.
pub fn toy_project(settings: &str) -> Project {
    let project = Project::empty();
    project.write("gristmill.toml", format!("{TWO_VERSIONS}{settings}\n"));
    for version in ["old", "new"] {
        project.write(&format!("{version}/name"), version);
        std::os::unix::fs::symlink(&*TOY, project.path(&format!("{version}/toy"))).unwrap();
    }
    project
}
