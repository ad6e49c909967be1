//! What the files of a repository say about how it is built and tested.

use std::path::Path;

use super::{Plan, file_name, from, words};
use crate::workspace::config::WORKING_TREE;
use crate::workspace::read_leniently;

struct BuildSystem {
    /// The file that shows it.
    file: &'static str,
    command: &'static str,
    /// Where the programs then are, from the top of the checkout.
    programs: &'static str,
}

/// A project that has two of these mostly uses the earlier.
const BUILD_SYSTEMS: [BuildSystem; 9] = [
    BuildSystem { file: "Cargo.toml", command: "cargo build --release", programs: "target/release/" },
    BuildSystem { file: "go.mod", command: "go build -o bin/ ./...", programs: "bin/" },
    BuildSystem { file: "configure.ac", command: "autoreconf -i && ./configure && make", programs: "" },
    BuildSystem { file: "configure", command: "./configure && make", programs: "" },
    BuildSystem { file: "CMakeLists.txt", command: "cmake -B build && cmake --build build", programs: "build/" },
    BuildSystem { file: "meson.build", command: "meson setup build && meson compile -C build", programs: "build/" },
    BuildSystem { file: "Makefile", command: "make", programs: "" },
    BuildSystem { file: "makefile", command: "make", programs: "" },
    BuildSystem {
        file: "pyproject.toml",
        command: "python3 -m venv env && env/bin/pip install .",
        programs: "env/bin/",
    },
];

fn build_system(folder: &Path) -> Option<&'static BuildSystem> {
    BUILD_SYSTEMS.iter().find(|system| folder.join(system.file).is_file())
}

/// Where the proposed command `build` leaves `program`. Of any other command nothing is known.
pub(super) fn built_path(build: &str, program: &str) -> String {
    let system = BUILD_SYSTEMS.iter().find(|system| system.command == build && !program.contains('/'));
    format!("{}{program}", system.map_or("", |system| system.programs))
}

/// What runs the tests of the project in `folder`, where they may call its program from the `PATH`.
pub fn test_command(folder: &Path) -> Option<&'static str> {
    let makefile = read_leniently(folder, Path::new("Makefile")).unwrap_or_default();
    let has_target = |target: &str| makefile.lines().any(|line| line.starts_with(target));
    let commands = [
        ("make check", has_target("check:")),
        ("make test", has_target("test:")),
        ("pytest", ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|file| folder.join(file).is_file())),
    ];
    commands.into_iter().find(|(_, is_there)| *is_there).map(|(command, _)| command)
}

impl Plan {
    /// Fills in what a repository makes likely: itself, its last commit against its working tree, and its build.
    pub fn propose_from_repository(&mut self, root: &Path) {
        let has_no_version = self.old.is_empty() && self.new.is_empty();
        if self.repo.is_empty() && has_no_version && root.join(".git").exists() && self.may_be_built_from(root) {
            ".".clone_into(&mut self.repo);
        }
        if self.repo.is_empty() {
            return;
        }
        if has_no_version {
            "HEAD".clone_into(&mut self.old);
            WORKING_TREE.clone_into(&mut self.new);
        }
        let repo = from(root, &self.repo);
        if let Some(system) = build_system(&repo).filter(|_| self.build.is_empty() && !self.runs_script_of(&repo)) {
            system.command.clone_into(&mut self.build);
        }
    }

    /// An installed program is another project's, unless the repository has its name.
    fn may_be_built_from(&self, repo: &Path) -> bool {
        let Ok(words) = words(self.main_command()) else { return false };
        let is_namesake = repo.file_name() == Some(file_name(&words[0]).as_ref());
        let is_relative = words[0].contains('/') && !words[0].starts_with(['/', '~']);
        is_namesake || is_relative || self.installed(repo).is_empty() || self.runs_script_of(repo)
    }

    /// Whether the command runs a script that is in `repo` as it stands, and so needs no build.
    fn runs_script_of(&self, repo: &Path) -> bool {
        let words = words(self.main_command()).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else { return false };
        let is_script = |path: String| read_leniently(repo, Path::new(&path)).is_ok_and(|text| text.starts_with("#!"));
        let is_relative = |word: &&String| !word.starts_with('/');
        arguments.iter().filter(is_relative).any(|word| repo.join(word).is_file())
            || (is_relative(&program) && [program.clone(), format!("bin/{program}")].into_iter().any(is_script))
    }
}
