//! 2,000 one-grain tests on a pair, beside the peer doing the same work on the same processors.

use std::path::PathBuf;

use gristmill::model::{Ending, Observation, Outcome, Sent};
use gristmill::store::Store;
use gristmill::workspace::Workspace;

use crate::measure::{Cost, best_of, bytes_below, cost_of, cost_with_shares, show_beside};
use crate::mutants::{BASE, Mutator};
use crate::peer::{Dialogue, Peer};
use crate::project::Project;
use crate::real::Real;

const TESTS: usize = 2000;
const ROUNDS: usize = 3;

struct Round {
    fresh: Cost,
    /// Of the fresh run: processor time, the store's bytes, its outcomes, and its sessions with their reruns.
    shares: [f64; 2],
    stored: u64,
    counts: serde_json::Value,
    sessions: Sessions,
    expect: Cost,
    cached: Cost,
}

const DEMO: Dialogue = Dialogue { prompt: r"(Command:|\?) $", login: "{Name: $} alice {Password: $} amber-fox" };

pub fn demo() {
    let mutator = Mutator::new(0);
    let (project, file) = (&mutator.project, "repo/src/cmd_navy.c");
    let handler = "bool cmd_fleet(Session *s)\n{";
    assert!(project.read(file).contains(handler));
    project.write(file, project.read(file).replace(handler, &format!("{handler} (void)s;")));
    mutator.git(&["commit", "--quiet", "--all", "--message", "Change one function"]);
    mutator.git(&["tag", "changed"]);
    let expect = compare(project, [BASE, "changed"], &DEMO);
    let selecting = ["run", "many/*", "--versions", &format!("{BASE},changed"), "--select"];
    println!("  selected: {}", project.json(&selecting).0["pairs"][0]["counts"]);
    show_beside("with --select", best_of(3, || cost_of([project.command(&selecting)])), expect);
}

/// A pair on which more than a third of the tests differ.
pub fn demo_differing() {
    compare(&Project::demo(), ["v1", "v2"], &DEMO);
}

pub fn real(subject: Real) {
    let (prompt, login) = match subject {
        Real::Sqlite => (r"(sqlite|\.\.\.)> $", ""),
        Real::Jq => unreachable!("it has no prompt"),
        Real::Postgresql | Real::VimScreen => unreachable!("it has a peer of its own"),
        Real::Redis => (r"127\.0\.0\.1:\d+\S*> $", ""),
        Real::Empire => (
            r"(Command : |\? +|\? [(\[][^\n]*[)\]] +|\?\] +|\S: +|[^d] : +|> |# |-- |(Bomb|Shoot|with) what[^\n]* )$",
            r"{Country name\? $} Millbrook {Your name\? $} wheat",
        ),
    };
    compare(&subject.project(), subject.pair(), &Dialogue { prompt, login });
}

/// Gives the peer's cost.
fn compare(project: &Project, pair: [&str; 2], dialogue: &Dialogue) -> Cost {
    let versions = pair.join(",");
    // This also builds the versions, which is left out on both sides.
    project.gristmill(&["run", "all", "--versions", &versions]);
    let (peer, grains) = (Peer::after_run(project, pair, dialogue), many_grains(project));
    // With fewer tests than this, chance picks the number.
    let workers = peer.best_workers(&grains[..TESTS / 4]);
    let run = || project.command(&["run", "many/*", "--versions", &versions]);

    // The three take turns, so that a machine whose speed drifts treats them alike.
    let round = |_| {
        // The store is measured with only one run in it.
        std::fs::remove_file(project.path(".gristmill/store.db")).unwrap();
        let (fresh, shares) = cost_with_shares(run());
        let stored = bytes_below(&project.path(".gristmill")) - bytes_below(&project.path(".gristmill/builds"));
        let (counts, sessions) = (project.json(&["report"]).0["pairs"][0]["counts"].take(), sessions(project));
        Round { fresh, shares, stored, counts, sessions, expect: peer.run(&grains, workers), cached: cost_of([run()]) }
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let best = |cost: fn(&Round) -> Cost| rounds.iter().min_by_key(|round| cost(round).wall).unwrap();
    let (expect, cached) = (best(|it| it.expect).expect, best(|it| it.cached).cached);
    let Round { fresh, shares: [own, subjects], stored, counts, sessions, .. } = best(|it| it.fresh);
    let Sessions { all: sessions, confirming, on_noise, noisy_tests } = sessions;
    println!("{} → {}: {counts}, in {sessions} sessions", pair[0], pair[1]);
    println!("  {confirming} confirmed changes, and {on_noise} were reruns of {noisy_tests} noisy tests");
    println!("  Expect, {workers:2} workers     {expect}");
    show_beside("nothing cached", *fresh, expect);
    show_beside("the old side cached", cached, expect);
    // What a driver would take that cost nothing, never idled, and ran each test once on each version.
    let processors = std::thread::available_parallelism().unwrap().get();
    let processor = fresh.processor.mul_f64(subjects / (own + subjects) * (2 * TESTS) as f64 / *sessions as f64);
    show_beside("the subject alone", Cost { wall: processor / processors as u32, processor, peak_mb: 0.0 }, expect);
    println!("  Gristmill's own CPU, keepers included, is {:.0}% of the subject's", 100.0 * own / subjects);
    let (stored, saved) = (*stored as f64 / 1e6, peer.saved_bytes() as f64 / 1e6);
    println!("  stored {stored:.1} MB, and the peer {saved:.0} MB: {:.0}× smaller", saved / stored);
    expect
}

#[derive(Default)]
struct Sessions {
    all: usize,
    /// Beyond the first two of each test.
    confirming: usize,
    on_noise: usize,
    noisy_tests: usize,
}

fn sessions(project: &Project) -> Sessions {
    let store = Store::open(&project.path(".gristmill")).unwrap();
    let mut sessions = Sessions::default();
    for result in store.stored_results(store.run(None).unwrap().id).unwrap() {
        let count = result.samples.old.len() + result.samples.new.len();
        sessions.all += count;
        if result.outcome == Outcome::Noisy {
            sessions.on_noise += count - 2;
            sessions.noisy_tests += 1;
        } else {
            sessions.confirming += count.saturating_sub(2);
        }
    }
    sessions
}

/// Copies the grains of the latest run, in turn, until there are enough. The peer cannot press keys or cancel.
fn many_grains(project: &Project) -> Vec<PathBuf> {
    let workspace = Workspace::load(project.root()).unwrap();
    let store = Store::open(&workspace.state_folder()).unwrap();
    let is_plain = |session: &Observation| {
        let mut inputs = session.exchanges().map(|exchange| &exchange.sent);
        session.ending == Ending::Finished && !inputs.any(|sent| matches!(sent, Sent::Key(_) | Sent::Note(_)))
    };
    let mut results = store.stored_results(store.run(None).unwrap().id).unwrap();
    results.retain(|it| !it.is_finding() && store.samples(&it.samples).unwrap().unwrap().all().all(|it| is_plain(it)));
    let copies = results.iter().cycle().take(TESTS).enumerate().map(|(number, result)| {
        project.grain(&format!("many/{number:04}"), &workspace.universe.grains[&result.name].text);
        project.path(&format!("universe/grains/many/{number:04}.gr"))
    });
    copies.collect()
}
