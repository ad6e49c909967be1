//! A small subject with a history, and pictures of the workbench with all that varies taken out.

use regex::Regex;

use crate::headless::Headless;
use crate::project::{Project, SHELL_CLIENT};
use crate::terminal::{Terminal, workbench};

const FIRST: &str = r#"# The mill's commands.
price() { echo "A sack of $1 costs \$600"; }
refuse() { echo "Error: the mill is closed"; }
stock() { seq -f 'bin %g is full' 12; echo "bin 13 holds 40 sacks"; seq -f 'bin %g is empty' 14 24; }
grind() { mkdir -p books; printf 'ground\nby the miller\n' > books/ledger; printf '\0\1\2\3' > wheel.bin; echo done; }
ticket() { echo "Your ticket is $(( $(od -An -N3 -tu4 /dev/urandom) % 900000 + 100000 ))"; }
jam() { echo "The wheel turns"; }
"#;

/// Each commit's subject, what it replaces with what, and its tag.
const HISTORY: [(&str, [&str; 2], Option<&str>); 7] = [
    ("Open the mill", ["", ""], Some("v1")),
    ("Say sorry", ["Error:", "Sorry:"], None),
    ("Round the price", ["600", "660"], None),
    ("Count the bins again", ["40 sacks", "no sacks at all"], None),
    ("Shorten the ledger", [r"by the miller\n", ""], Some("v2")),
    ("Restore the price", ["660", "600"], None),
    ("Loosen the wheel", [r#"echo "The wheel turns""#, "kill -SEGV $$"], Some("v3")),
];

pub fn mill() -> Project {
    let project = Project::shell("", "");
    let versions = ["v1", "v2"].map(|name| format!("[[version]]\nname = '{name}'\ngit = '{name}'\n\n")).concat();
    let build = "[build]\nrepo = 'repo'\ncommand = 'echo Dressing the stones; echo Oiling the wheel'\n\n";
    project.write("gristmill.toml", [&versions, build, SHELL_CLIENT].concat());
    project.script("repo/repl", &project.read("old/repl"));
    let git = |words: &[&str], day: usize| {
        let mut command = gristmill::subject::git::command(&project.path("repo"));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "miller").env(format!("GIT_{role}_EMAIL"), "miller@localhost");
            command.env(format!("GIT_{role}_DATE"), format!("2020-01-0{day}T12:00:00Z"));
        }
        gristmill::subject::git::output(command.args(words)).unwrap();
    };
    git(&["init", "--quiet", "--initial-branch=main"], 1);
    let mut library = FIRST.to_owned();
    for ((subject, [old, new], tag), day) in HISTORY.into_iter().zip(1..) {
        library = library.replacen(old, new, 1);
        project.write("repo/lib.sh", &library);
        git(&["add", "."], day);
        git(&["commit", "--quiet", "-m", subject], day);
        if let Some(tag) = tag {
            git(&["tag", tag], day);
        }
    }
    for grain in ["price rye", "price wheat", "refuse", "stock", "grind", "ticket", "jam"] {
        project.grain(&grain.replace(' ', "/"), format!("{grain}\n"));
    }
    project.write("universe/day.ts", "grind.gr\njam.gr\nprice/rye.gr\nrefuse.gr\n");
    project.write("suites/everything.suite", "*\n");
    project
}

/// The mill, after a run of every grain and test on these versions.
pub fn mill_after(versions: &str) -> Project {
    let project = mill();
    let output = project.gristmill(&["run", "everything", "--versions", versions]);
    assert!(output.code <= 1, "{}{}", output.stdout, output.stderr);
    project
}

pub fn open(project: &Project) -> Terminal {
    let mut terminal = Terminal::start(workbench(project.root(), &project.path(".config")), 160, 48);
    terminal.wait_for("Grains");
    terminal
}

/// `screen` without the workspace's name, times and random numbers.
fn steady(screen: &str) -> String {
    let varying = [
        (r"\.tmp\w{6}", "workspace "),
        (r"\d\d-\d\d \d\d:\d\d", "MM-DD hh:mm"),
        (r" +done in [\d.]+ s", "  done in TIME"),
        (r"\b\d{6}\b", "######"),
        (r"\d+ sessions of the old version gave \d+ different results *", "N sessions gave N results "),
        (r"(?m) +$", ""),
    ];
    varying.iter().fold(screen.to_owned(), |text, (pattern, with)| {
        Regex::new(pattern).unwrap().replace_all(&text, *with).into_owned()
    })
}

pub fn pictures(workbench: &mut Headless) -> String {
    steady(&workbench.pictures())
}

/// A terminal at 80×24 and at 160×48. Its screen must be at rest.
pub fn pictures_of(terminal: &mut Terminal) -> String {
    let at = |(columns, rows): (u16, u16)| {
        let is_redrawn = |terminal: &Terminal| {
            let text = terminal.text();
            text.lines().last().is_some_and(|footer| {
                footer.trim_end().ends_with("help") && footer.chars().count() + 2 >= usize::from(columns)
            })
        };
        terminal.resize(columns, rows).wait_until("the new size", is_redrawn).text()
    };
    steady(&[(80, 24), (160, 48)].map(at).join("\n\n"))
}
