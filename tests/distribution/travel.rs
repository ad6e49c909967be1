//! What reaches a worker, and what comes back.

use std::fs;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use crate::cluster::{Cluster, Process, wait_until};
use crate::project::{GRISTMILL, Project, TWO_VERSIONS, assert_contains, named};

/// Whether a value that varies by chance happened to vary in one run is itself chance.
fn failures(report: &Value) -> [Vec<String>; 2] {
    ["differs", "error"].map(|outcome| named(&report["pairs"][0], outcome))
}

#[test]
#[ignore = "needs nats-server"]
fn the_demo_has_the_same_outcomes_on_workers_that_cannot_see_it_and_when_they_and_the_server_fail() {
    let (project, mut cluster) = (Project::demo(), Cluster::start());
    let _workers = ["a", "b"].map(|name| cluster.blind_worker(name, 2, project.root()));
    let run = ["run", "all", "--versions", "v2,v3", "--fresh"];
    let (local, _) = project.json(&run);
    let (remote, code) = project.json(&[&run[..], &["--nats", &cluster.url]].concat());
    assert_eq!((failures(&remote), code), (failures(&local), 1));
    assert_eq!(cluster.streams(), [""; 0]);

    let [killed, frozen] = ["killed", "frozen"].map(|name| cluster.worker(name, 2));
    let mut disturbed = Process::start(project.command(&run).args(["--format", "json", "--nats", &cluster.url]));
    wait_until("the run is under way", || cluster.jobs_queued() > 100);
    killed.signal(Signal::KILL);
    frozen.signal(Signal::STOP);
    cluster.restart();
    let (code, printed) = disturbed.finish();
    assert_eq!((failures(&serde_json::from_str(&printed).unwrap()), code), (failures(&local), Some(1)));
}

#[test]
#[ignore = "needs nats-server"]
fn named_files_links_and_large_results_travel() {
    let project = Project::doing("work 1", "work 2");
    let work = "work() { cat $TABLES/t.csv $TABLES/../unnamed $(dirname $0)/inner $(dirname $0)/outer seed; seq 50000 > big; echo $1 >> big; }";
    for version in ["old", "new"] {
        project.write(&format!("{version}/lib.sh"), format!("{work}\n{}", project.read(&format!("{version}/lib.sh"))));
        project.write(&format!("{version}/deep/file"), "inside\n");
        std::os::unix::fs::symlink("deep/file", project.path(&format!("{version}/inner"))).unwrap();
        std::os::unix::fs::symlink("../beside", project.path(&format!("{version}/outer"))).unwrap();
    }
    project
        .write("unnamed", "too\n")
        .write("tables/t.csv", "a,b\n")
        .write("beside", "outside\n")
        .write("fixture/seed", "planted\n");
    project.configure("env = { TABLES = '{workspace}/tables' }\n[data]\nfixture = 'fixture'");
    // Too long for a message.
    project.grain("long", format!("#@ tags: {}\ntrue\n", "x".repeat(1 << 20)));
    let cluster = Cluster::start();
    let _worker = cluster.blind_worker("a", 4, project.root());
    let (report, _) = project.json(&["run", "all", "--nats", &cluster.url]);
    assert_eq!(failures(&report), [vec!["g.gr"], vec![]], "{report:#}");
    assert_contains(&project.transcript("g.gr"), "a,b\ntoo\ninside\noutside\nplanted\n");
    assert_contains(&project.gristmill(&["diff", "g.gr"]).stdout, "50000");
}

#[test]
#[ignore = "needs nats-server"]
fn passwords_reach_the_subject_and_no_disk() {
    let (project, cluster) = (Project::shell("", ""), Cluster::start());
    let client =
        "[client]\ncommand = '{version}/repl'\nprompt = '> $'\nenv = { WORD = '{password}', ALL = '{workspace}' }";
    project
        .write("gristmill.toml", format!("{TWO_VERSIONS}{client}\n[[user]]\nname = 'alice'\npassword = 'amber-fox-7'"));
    project.write("universe/t.ts", "g.gr alice amber-fox-7\n");
    project.grain("g", "echo $WORD > kept; echo ${#WORD} letters; ls -A $ALL | wc -l >/dev/null\n");
    project.grain("curious", "cat $ALL/gristmill.toml $ALL/universe/t.ts | grep -o fox | wc -l\n");
    let _worker = cluster.worker("a", 2);
    let output = project.gristmill(&["run", "t.ts", "--nats", &cluster.url]);
    assert_eq!(output.code, 0);
    assert!(!output.stderr.contains("not sent to workers"), "{}", output.stderr);
    assert_contains(&project.transcript("t.ts"), "11 letters\n");
    let output = project.gristmill(&["run", "curious.gr", "--nats", &cluster.url]);
    assert_contains(&output.stderr, "is not sent to workers, so the sessions that need it run here");
    assert_contains(&project.transcript("curious.gr"), "\n2\n");
    let holds_password = |entry: walkdir::DirEntry| {
        fs::read(entry.path()).is_ok_and(|bytes| bstr::ByteSlice::contains_str(&bytes[..], "amber-fox-7"))
    };
    let is_scratch = |entry: fs::DirEntry| entry.path().is_dir();
    wait_until("the worker has cleared up", || !fs::read_dir(cluster.cache("a")).unwrap().flatten().any(is_scratch));
    assert!(!walkdir::WalkDir::new(cluster.folder()).into_iter().flatten().any(holds_password));
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_restores_and_hides_the_password_of_a_user_who_is_not_in_the_test() {
    let project = Project::shell("", "");
    let cluster = Cluster::start();
    project.configure("[data]\nfixture = 'fixture'\n[[user]]\nname = 'ann'\n[[user]]\nname = 'bob'\npassword = 'zq7x'");
    project.write("fixture/users", "zq7x\n").grain("g", "cat users; wc -c <users\n");
    let _worker = cluster.worker("a", 2);
    assert_eq!(project.gristmill(&["run", "g", "--nats", &cluster.url]).code, 0);
    assert_contains(&project.transcript("g"), "{password}\n5\n");
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_with_another_system_program_gets_no_work() {
    let (project, programs, cluster) = (Project::shell("", ""), Project::shell("", ""), Cluster::start());
    let client = "[client]\ncommand = 'tool {version}'\nprompt = '> $'";
    project.write("gristmill.toml", format!("{TWO_VERSIONS}{client}")).grain("g", "echo hello\n");
    programs.script("old/tool", &programs.read("old/repl")).script("new/tool", &(programs.read("old/repl") + "#\n"));
    let path = |folder| format!("{}:/usr/bin:/bin", programs.path(folder).display());
    let run = || Process::start(project.command(&["run", "all", "--nats", &cluster.url]).env("PATH", path("old")));
    let odd = cluster.worker_from(Command::new(GRISTMILL).env("PATH", path("new")), "odd", 2);
    let mut refused = run();
    assert_eq!(refused.finish().0, Some(2));
    for log in [refused.log(), odd.log()] {
        assert_contains(&log, "its `tool` is not the same as the controller's");
    }
    let _fit = cluster.worker_from(Command::new(GRISTMILL).env("PATH", path("old")), "fit", 2);
    assert_eq!(run().finish().0, Some(0));
}

#[test]
#[ignore = "needs nats-server"]
fn a_version_that_starts_everywhere_but_on_one_worker_does_not_differ() {
    let (library, cluster) = (Project::empty(), Cluster::start());
    library.write("needed", "");
    let project = Project::shell("", &format!(". {}", library.path("needed").display()));
    project.grain("g", "true\n");
    let _lacking = cluster.blind_worker("lacking", 1, library.root());
    let run = Process::start(&mut project.command(&["run", "all", "--nats", &cluster.url]));
    let mut run = run.until_logged("the worker lacking gets no work");
    let _fit = cluster.worker("fit", 1);
    assert_eq!(run.finish().0, Some(0), "{}", run.log());
}

#[test]
#[ignore = "needs nats-server"]
fn a_file_that_a_worker_lacks_does_not_make_a_test_the_same() {
    let (outside, cluster) = (Project::empty(), Cluster::start());
    let file = outside.write("table", "abc\n").path("table").display().to_string();
    let reading = |library: &str| {
        Project::shell(&format!("{library}\ncut() {{ head -c1; }}"), &format!("{library}\ncut() {{ head -c2; }}"))
    };
    // The file's path is computed and never shown, named by the grain, and named by the script that the command runs.
    let projects = [reading(&format!("file=$(echo {} | tr + /)", file.replace('/', "+"))), reading(""), reading("")];
    projects[0].grain("g", "cat $file 2>/dev/null | cut\n");
    projects[1].grain("g", format!("cat {file} 2>/dev/null | cut\n"));
    for script in ["old/repl", "new/repl"] {
        projects[2].script(script, &projects[2].read(script).replace("while", &format!("file={file}\nwhile")));
    }
    projects[2].grain("g", "cat $file 2>/dev/null | cut\n");

    let _lacking = cluster.blind_worker("lacking", 3, outside.root());
    let runs = projects.each_ref().map(|it| Process::start(&mut it.command(&["run", "all", "--nats", &cluster.url])));
    for mut run in runs {
        assert_eq!(run.finish().0, Some(2), "{}", run.log());
        assert_contains(&run.log(), &format!("it lacks {file}"));
    }
    let _fit = cluster.worker("fit", 1);
    assert_eq!(failures(&projects[1].json(&["run", "all", "--nats", &cluster.url]).0), [vec!["g.gr"], vec![]]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_whose_file_has_other_contents_gets_no_work() {
    let (ours, theirs, cluster) = (Project::empty(), Project::empty(), Cluster::start());
    let project = Project::shell("", "");
    project.grain("g", format!("cat {}\n", ours.write("table", "one").path("table").display()));
    let mut wrapper = Command::new("bwrap");
    wrapper.args(["--die-with-parent", "--dev-bind", "/", "/", "--bind"]);
    wrapper.args([theirs.write("table", "two").root(), ours.root()]).arg(GRISTMILL);
    let _odd = cluster.worker_from(&mut wrapper, "odd", 1);
    assert_contains(
        &project.gristmill(&["run", "all", "--nats", &cluster.url]).stderr,
        "not the same as the controller's",
    );
}

#[test]
#[ignore = "needs nats-server"]
fn the_path_at_which_a_version_was_built_is_masked_on_workers_too() {
    let (project, cluster) = (Project::doing("echo $built", "echo $built"), Cluster::start());
    for library in ["old/lib.sh", "new/lib.sh"] {
        project.write(library, format!("built={}\n{}", project.path(library).display(), project.read(library)));
    }
    let _worker = cluster.blind_worker("a", 1, project.root());
    assert_eq!(project.json(&["run", "all", "--nats", &cluster.url]).1, 0);
}

#[test]
#[ignore = "needs nats-server"]
fn a_version_that_starts_nowhere_has_the_outcome_that_it_has_here() {
    let (project, cluster) = (Project::shell("", "exit 3"), Cluster::start());
    project.grain("g", "true\n");
    let _worker = cluster.worker("a", 1);
    let (report, _) = project.json(&["run", "all", "--nats", &cluster.url]);
    assert_eq!(failures(&report), failures(&project.json(&["run", "all"]).0));
}

#[test]
#[ignore = "needs nats-server"]
fn two_runs_share_the_workers() {
    let (meeting, cluster) = (Project::empty(), Cluster::start());
    let _worker = cluster.worker("a", 4);
    let projects = [("x", "y"), ("y", "x")].map(|(own, other)| {
        let meet = format!("cd {}; touch {own}; until [ -e {other} ]; do sleep 0.01; done", meeting.root().display());
        Project::doing(&meet, &meet)
    });
    let runs = projects.each_ref().map(|it| Process::start(&mut it.command(&["run", "all", "--nats", &cluster.url])));
    assert_eq!(runs.map(|mut run| run.finish().0), [Some(0); 2]);
}

#[test]
#[ignore = "needs nats-server"]
fn plain_commands_and_a_prepared_home_travel() {
    let project = Project::tool("cat ~/.settings; [ \"$1$V\" != crashnew ] || kill -SEGV $$");
    project.configure("[prepare]\ncommands = ['echo prepared >~/.settings']");
    project.grain("fine", "echo a | xargs tool\n").grain("crash", "tool crash | cat\n");
    let cluster = Cluster::start();
    let _worker = cluster.blind_worker("a", 2, project.root());
    let (report, _) = project.json(&["run", "all", "--nats", &cluster.url]);
    assert_eq!(failures(&report), [vec!["crash.gr"], vec![]], "{report:#}");
    assert_contains(&project.transcript("fine.gr"), "‹stdout›\nprepared\n");
    assert_contains(&project.gristmill(&["diff", "crash.gr"]).stdout, "SIGSEGV");
}

#[test]
#[ignore = "needs nats-server"]
fn what_sessions_look_up_in_and_beside_the_workspace_is_sent_or_they_run_here() {
    let project = Project::tool(r#"cat "$1" 2>/dev/null | head -c ${#V}$([ $V = new ] && echo 0)"#);
    for name in ["table", ".hidden", "beside"] {
        project.write(name, "long enough");
    }
    project.grain("table", "tool $workspace/table\n").grain("hidden", "tool $workspace/.hidden\n");
    project.grain("beside", "tool $version/../beside\n").grain("calm", "tool none\n");
    let cluster = Cluster::start();
    let _worker = cluster.blind_worker("a", 2, project.root());
    let output = project.gristmill(&["run", "table.gr", "--nats", &cluster.url]);
    assert_eq!((output.code, output.stderr.contains("run here")), (1, false), "{}", output.stderr);
    let (report, _) = project.json(&["run", "all", "--nats", &cluster.url]);
    assert_eq!(failures(&report), [vec!["beside.gr", "hidden.gr", "table.gr"], vec![]], "{report:#}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_corpus_and_its_neighbours_reach_a_worker_that_cannot_see_them() {
    let cluster = Cluster::start();
    let project = Project::tool(r#"cat "$(dirname "$1")/head"; if [ $V = new ]; then tr b B <"$1"; else cat "$1"; fi"#);
    project.write("in/a.txt", "a\n").write("in/b.txt", "b\n").write("in/head", "head\n").write(".kept/b.txt", "b\n");
    project.write(".kept/head", "head\n");
    project.grain("show", "#@ each: in/*.txt\n#@ each: .kept/*.txt\n#@ with: {folder}/head\ntool \"$file\"\n");
    let mut worker = cluster.blind_worker("blind", 2, project.root());
    let output = project.gristmill(&["run", "all", "--nats", &cluster.url, "--format", "json"]);
    assert_eq!(failures(&output.json()), [vec!["show.gr[.kept/b.txt]", "show.gr[in/b.txt]"], vec![]]);
    assert_contains(&output.stderr, "is not sent to workers");
    worker.signal(Signal::TERM);
    worker.finish();
    assert!(worker.sessions() >= 4, "{}", worker.log());
}

#[test]
#[ignore = "needs nats-server"]
fn live_views_and_clients_that_block_run_on_workers() {
    let locking = "exec 9>lock; lock() { flock 9; }";
    let project = Project::shell(&format!("{locking}; V=old"), &format!("{locking}; V=new"));
    project.script("dump", "#!/bin/sh\ncat table 2>/dev/null; echo end\n");
    project.configure("[server]\ncommand = 'sleep 60'\nready = { command = 'true' }");
    project
        .configure("[[view]]\nlive = true\ncommand = '{workspace}/dump'\n[[user]]\nname = 'a'\n[[user]]\nname = 'b'");
    project.grain("lock", "lock\n").grain("write", "lock; echo $V >table\n");
    project.write("universe/t.ts", "#@ clients: together\nlock.gr a\nwrite.gr b &\n");
    let cluster = Cluster::start();
    let _worker = cluster.blind_worker("a", 4, project.root());
    let (report, _) = project.json(&["run", "t.ts", "--nats", &cluster.url]);
    assert_eq!(failures(&report), [vec!["t.ts"], vec![]], "{report:#}");
    assert_contains(&project.transcript("t.ts"), "‹released by the quitting of a›");
}
