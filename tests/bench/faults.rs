//! Faults at random moments of a run: a kill, a full disk, a damaged blob, and a second run.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::project::{GRISTMILL, Output, Project, named};

const TIMES: usize = 200;
const RUN: [&str; 5] = ["run", "smoke", "--versions", "v1,v2", "--fresh"];

pub fn kills() {
    let project = Project::demo();
    let differing = named(&project.json(&RUN).0["pairs"][0], "differs");
    let begun = Instant::now();
    let tests = project.json(&RUN).0["pairs"][0]["tests"].as_array().unwrap().len();
    let length = begun.elapsed();
    let mut random = fastrand::Rng::with_seed(1);
    let (mut resumed, mut kept) = (0, 0);
    for _ in 0..TIMES {
        let mut run = project.command(&RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(random.f64()));
        run.kill().unwrap();
        run.wait().unwrap();
        let killed = Instant::now();
        while project.has_survivors() {
            assert!(killed.elapsed() < Duration::from_secs(10), "a subject outlived Gristmill");
            std::thread::yield_now();
        }
        let shown = project.gristmill(&["diff", "*", "--format", "json"]);
        let stored = shown.json();
        if stored["problems"][0]["cause"] != "this run has no test `*`" {
            // An unfinished run is trouble in itself. A result that is not whole would be named as well.
            let code = if stored["finished"].is_null() { 2 } else { 1 };
            assert_eq!((shown.code, shown.stderr.as_str()), (code, ""), "{stored:#}");
            assert_eq!(stored["pairs"][0]["counts"]["error"], 0, "{stored:#}");
        }
        if stored["finished"].is_null() {
            resumed += 1;
            kept += stored["pairs"][0]["tests"].as_array().map_or(0, Vec::len);
        }
        let (report, code) = project.json(&["run", "--resume"]);
        let pair = &report["pairs"][0];
        assert_eq!(
            (code, pair["tests"].as_array().unwrap().len(), named(pair, "differs")),
            (1, tests, differing.clone())
        );
    }
    println!("{TIMES} kills, {resumed} of them in mid-run with {kept} results kept in all: every store opened,");
    println!("no subject survived, and every resumed run had the outcomes of an undisturbed one");
}

/// Ten tests that each write a new file, of which one differs.
fn writing_project() -> Project {
    let project = Project::doing("echo old | tee -a log", "echo new | tee -a log");
    project.write("fixture/log", "first\n").configure("[data]\nfixture = 'fixture'\nignore = ['*.tmp']");
    for number in 1..10 {
        project.grain(&format!("write/{number}"), format!("seq {number} {number} 30000 >numbers; cksum numbers\n"));
    }
    project
}

fn assert_whole((report, code): (serde_json::Value, i32)) {
    let pair = &report["pairs"][0];
    assert_eq!(
        (code, named(pair, "same").len(), named(pair, "differs")),
        (1, 9, vec!["g.gr".to_owned()]),
        "{report:#}"
    );
}

/// A write past a file-size limit fails as it does on a full disk. The limit falls at a random point of the second run.
pub fn full_disks() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..TIMES {
        let project = writing_project();
        let first = project.expect("g", "differs");
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" run all --fresh", random.u32(340..900));
        let cramped = Output::of(Command::new("sh").args(["-c", &script, GRISTMILL]).current_dir(project.root()));
        assert!(cramped.code == 1 || cramped.stderr.contains("if the disk is full"), "{}", cramped.stderr);
        refused += usize::from(cramped.code == 2);
        assert!(!project.has_survivors());
        assert_eq!(project.gristmill(&["diff", "g", "--run", "1"]).stdout, first);
        assert_whole(project.json(&["run", "all", "--resume"]));
    }
    println!(
        "{TIMES} runs on a small disk, {refused} of which filled it: each said so, kept the earlier run, and resumed"
    );
}

pub fn damaged_blobs() {
    let (project, mut random, mut noticed) = (writing_project(), fastrand::Rng::with_seed(1), 0);
    assert_whole(project.json(&["run", "all"]));
    for _ in 0..TIMES {
        project.gristmill(&["gc", "--keep", "1"]);
        let before = project.gristmill(&["diff", "*"]).stdout;
        let database = rusqlite::Connection::open(project.path(".gristmill/store.db")).unwrap();
        let count: u32 = database.query_one("SELECT count(*) FROM blobs", [], |row| row.get(0)).unwrap();
        let query = "SELECT rowid, packed FROM blobs LIMIT 1 OFFSET ?1";
        let (row, mut packed): (i64, Vec<u8>) =
            database.query_one(query, [random.u32(..count)], |row| row.try_into()).unwrap();
        let at = random.usize(..packed.len());
        packed[at] ^= random.u8(1..);
        database.execute("UPDATE blobs SET packed = ?2 WHERE rowid = ?1", (row, packed)).unwrap();
        drop(database);
        let after = project.gristmill(&["diff", "*"]);
        assert!(after.stdout == before || (after.code == 2 && after.stderr.contains("is damaged")), "{}", after.stdout);
        noticed += usize::from(after.code == 2);
        assert_whole(project.json(&["run", "all"]));
        assert_whole(project.json(&["diff", "*"]));
    }
    println!(
        "{TIMES} blobs with a byte changed, {noticed} of which `diff` read: none was believed, and the next run was whole"
    );
}

pub fn two_at_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..TIMES {
        let (project, delay) = (writing_project(), Duration::from_micros(random.u64(..200).pow(2)));
        std::thread::scope(|scope| {
            scope.spawn(|| assert_whole(project.json(&["run", "all"])));
            std::thread::sleep(delay);
            assert_whole(project.json(&["run", "all"]));
        });
        for run in ["1", "2"] {
            assert_whole(project.json(&["diff", "*", "--run", run]));
        }
    }
    println!("{TIMES} times two runs at once in a new workspace: both finished, and both were stored whole");
}
