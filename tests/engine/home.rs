//! The tester's own home folder, for which a throwaway one stands here.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::project::{GRISTMILL, Output, Project, assert_contains, named};

/// The settings for each way to protect it.
const PROTECTIONS: [&str; 2] = ["[sandbox]", "[sandbox]\nredirect_home = false"];

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::Builder::new().prefix("a home").tempdir().unwrap());
        fs::create_dir(home.path("notes")).unwrap();
        fs::write(home.path("notes/todo"), "mine").unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A project whose tool runs `script` in this folder.
    fn tool(&self, script: &str) -> Project {
        let project = Project::tool(&format!("cd '{}'\n{script}", self.0.path().display()));
        project.grain("g", "tool\n");
        project
    }

    fn gristmill(&self, project: &Project, arguments: &[&str]) -> Output {
        Output::of(project.command(arguments).env("HOME", self.0.path()))
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(fs::read_to_string(self.path("notes/todo")).unwrap(), "mine");
        assert_eq!([self.path(""), self.path("notes")].map(|folder| folder.read_dir().unwrap().count()), [1, 1]);
    }
}

#[test]
fn a_subject_can_read_it_and_cannot_change_it() {
    for protection in PROTECTIONS {
        let home = Home::new();
        let project = home.tool(
            "cat notes/todo; (echo >notes/todo); (echo >>notes/todo); rm notes/todo; mv notes other; touch new
            mkdir folder; ln -s a link; truncate -s 0 notes/todo; ln notes/todo ~/alias && echo >~/alias; true",
        );
        let output = home.gristmill(project.configure(protection), &["run", "g"]);
        home.assert_untouched();
        assert_contains(&output.stderr, "/notes/todo, in your own home folder; `sandbox.writable` lists exceptions");
        assert_contains(&project.transcript("g"), "mine");
    }
}

#[test]
fn nor_can_prepare_a_view_a_server_or_a_rerun() {
    for protection in PROTECTIONS {
        let home = Home::new();
        let project = home.tool("(echo >notes/todo) 2>/dev/null; cd \"$OLDPWD\"; echo $V >file; echo ready; $1");
        project.configure("[server]\ncommand = '{version}/tool \"sleep 600\"'\nready = { output = 'ready' }");
        project.configure("[prepare]\ncommands = ['{version}/tool; rm file']");
        project.configure("[[view]]\ncommand = 'cat file; {version}/tool'").configure(protection);
        let output = home.gristmill(&project, &["run", "g", "--format", "json"]);
        assert_eq!(named(&output.json()["pairs"][0], "differs"), ["g.gr"]);
        home.assert_untouched();
    }
}

#[test]
fn the_workspace_the_sandboxes_and_listed_paths_in_it_can_be_changed() {
    for protection in PROTECTIONS {
        let home = Home::new();
        let project = home
            .tool(r#"touch cache/$V work/$V "$TMPDIR/a" && mv "$TMPDIR/a" ~/b && ! touch notes/$V tmp/$V 2>/dev/null"#);
        project.configure(protection).configure("writable = ['~/cache']");
        for folder in ["cache", "tmp"] {
            fs::create_dir(home.path(folder)).unwrap();
        }
        fs::rename(project.root(), home.path("work")).unwrap();
        let mut command = Command::new(GRISTMILL);
        command.args(["run", "g"]).current_dir(home.path("work"));
        let output = Output::of(command.env("HOME", home.0.path()).env("TMPDIR", home.path("tmp")));
        assert_eq!(output.code, 0, "{}", output.stderr);
        assert_contains(&output.stderr, "/notes/old, in your own home folder");
        let written = ["cache/new", "work/new", "notes/new"].map(|name| home.path(name).exists());
        assert_eq!(written, [true, true, false]);
        assert_eq!(home.path("tmp").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn the_whole_of_it_can_be_listed() {
    let home = Home::new();
    let project = home.tool("echo changed >notes/todo");
    let output = home.gristmill(project.configure("[sandbox]\nwritable = ['~']"), &["run", "g"]);
    assert!(!output.stderr.contains("home folder"), "{}", output.stderr);
    assert_eq!(fs::read_to_string(home.path("notes/todo")).unwrap(), "changed\n");
}

#[test]
fn a_file_that_could_not_be_made_there_is_still_an_input() {
    let home = Home::new();
    let project = home.tool("(echo >settings) 2>/dev/null; cat settings 2>/dev/null; true");
    assert_eq!(home.gristmill(&project, &["run", "g"]).code, 0);
    fs::write(home.path("settings"), "new").unwrap();
    assert_contains(&home.gristmill(&project, &["run", "--resume"]).stderr, "/settings has changed");
}

#[test]
fn check_names_a_denied_write_and_an_exception_that_does_not_exist() {
    let home = Home::new();
    let project = Project::shell("", &format!("(echo x >>'{}') 2>/dev/null", home.path(".history").display()));
    project.grain("g", ":\n").configure("[sandbox]\nwritable = ['~/absent']");
    let said = home.gristmill(&project, &["check"]).stdout;
    assert_contains(&said, "version `new`: was denied a write to");
    assert_contains(&said, "lists ~/absent, which does not exist");
    home.assert_untouched();
}

#[test]
fn where_it_cannot_be_protected_check_says_so_and_names_a_file_that_changes() {
    let home = Home::new();
    fs::write(home.path(".profile"), "").unwrap();
    let project = Project::shell("", &format!("echo x >>'{}'", home.path(".history").display()));
    let mut check = project.grain("g", ":\n").command(&["check"]);
    let said = Output::of(check.env("HOME", home.0.path()).env("GRISTMILL_PORTABLE", "1")).stdout;
    assert_contains(&said, "can change your own home folder");
    assert_contains(&said, "/.history changed during the sessions");
    assert!(!said.contains(".profile"), "{said}");
}

#[test]
#[ignore = "needs mount namespaces"]
fn the_system_names_the_private_home_and_the_user_is_who_they_were() {
    let asks = r#"getent passwd "$(id -u)" | cut -d: -f6; id -u; touch f; stat -c %u f"#;
    let knows = format!("echo $HOME; touch f; echo {0}; echo {0}", rustix::process::getuid().as_raw());
    Project::doing(asks, &knows).expect("g", "same");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_namespaces_it_is_protected_and_the_system_names_the_private_home_too() {
    let home = Home::new();
    let script = r#"(echo >notes/todo) 2>/dev/null
        [ $V = old ] && getent passwd "$(id -u)" | cut -d: -f6 || echo $HOME; touch data/made"#;
    let project = home.tool(script);
    project.configure(&format!("[sandbox]\nnamespaces = true\ndata_at = '{}'", home.path("data").display()));
    let output = home.gristmill(&project, &["run", "g"]);
    assert_eq!(output.code, 0, "{}", output.stdout);
    assert!(!project.transcript("g").contains("touch:"));
    home.assert_untouched();
}
