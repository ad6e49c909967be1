//! What fingerprints tell apart, and what they do not.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::compare::{Channel, Comparison, Doubt, Focus, Part, Samples, Section};
use crate::model::{
    ClientKind, Ending, Fingerprint, GrainRecord, Hash, Observation, Outcome, Pair, Places, Role, Signature, Stage,
};

fn session(ending: Ending) -> Arc<Observation> {
    let empty = Observation::empty(ClientKind::Dialogue, Hash::of(b""), Places::default());
    Arc::new(Observation { grains: vec![GrainRecord::default(); 2], ending, ..empty })
}

fn crash(signal: &str) -> Ending {
    Ending::Signalled { role: Role::Client, signal: signal.to_owned(), stage: Stage::Grain(0) }
}

fn printed(grain: usize, old: &str, new: &str) -> Section {
    Section::titled(String::new(), Part::Output(Stage::Grain(grain), Channel::Terminal), Pair { old, new })
}

fn ended(new: &Ending) -> Section {
    Section::titled(String::new(), Part::Ending, Pair { old: "finished\n".to_owned(), new: format!("{new}\n") })
}

/// Those of `differences`, where the old version finished and the samples of the new one had `endings`.
fn signatures(differences: Vec<Section>, endings: &[Ending]) -> Vec<Signature> {
    let old = vec![session(Ending::Finished)];
    let samples = Samples { focus: Focus::Test, old, new: endings.iter().cloned().map(session).collect() };
    let outcome = Outcome::Differs;
    let comparison =
        Comparison { outcome, differences, noise: Vec::new(), note: None, shown: 0, doubt: Doubt::default() };
    comparison.signatures(&samples)
}

fn fingerprints(differences: Vec<Section>, endings: &[Ending]) -> BTreeSet<Fingerprint> {
    signatures(differences, endings).into_iter().flat_map(|signature| signature.fingerprints).collect()
}

fn of_texts(old: &str, new: &str) -> BTreeSet<Fingerprint> {
    fingerprints(vec![printed(0, old, new)], &[Ending::Finished])
}

#[test]
fn no_two_edits_of_one_text_have_the_same_fingerprints() {
    const LINES: [&str; 8] =
        ["alice\n", "bob\n", "  admin: no\n", "admin: no\n", "admin: yes\n", "users:\n", "\n", "3ms\n"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let old: Vec<_> = (0..8).map(|_| LINES[random.usize(..LINES.len())]).collect();
        let mut edited = HashSet::new();
        for at in 0..old.len() {
            for (removed, added) in [(1, ""), (1, "changed\n"), (0, "added\n"), (0, "one\ntwo\n"), (0, "two\none\n")] {
                edited.insert([&old[..at], &[added], &old[at + removed..]].concat().concat());
            }
        }
        let distinct: HashSet<_> = edited.iter().map(|new| of_texts(&old.concat(), new)).collect();
        assert_eq!(distinct.len(), edited.len(), "{old:?}");
    }
}

#[test]
fn the_same_change_in_another_record_is_another_even_if_the_old_text_is_another() {
    for record in ["NAME\n  admin: VALUE\n", "[NAME]\nadmin = VALUE\n", "name: NAME\nage: 30\nadmin: VALUE\n"] {
        let text = |names: [&str; 2], values: [&str; 2]| {
            [0, 1].map(|at| record.replace("NAME", names[at]).replace("VALUE", values[at])).concat()
        };
        let of_first = |names| of_texts(&text(names, ["no", "no"]), &text(names, ["yes", "no"]));
        assert!(of_first(["alice", "bob"]).is_disjoint(&of_first(["bob", "alice"])), "{record}");
        assert!(of_first(["user 7", "bob"]).is_disjoint(&of_first(["user 8", "bob"])), "{record}");
        assert_eq!(of_first(["alice", "bob"]), of_first(["alice", "carol"]), "{record}");
    }
}

#[test]
fn a_line_that_moves_under_another_heading_is_another_change() {
    let old = "key 1\nalice\n  admin\n  tall\nbob\n  admin\n  tall\nend\n";
    let under_alice = of_texts(old, "alice\n  admin\nkey 1\n  tall\nbob\n  admin\n  tall\nend\n");
    let under_bob = of_texts(old, "alice\n  admin\n  tall\nbob\n  admin\nkey 1\n  tall\nend\n");
    assert!(under_alice.is_disjoint(&under_bob));
}

#[test]
fn other_records_and_measurements_leave_a_change_what_it_was() {
    let changed = |above: &str, time: &str| {
        let text = |value, more| format!("{above}alice ({time})\n  admin: {value}\ntook {time}\n{more}");
        of_texts(&text("no", ""), &text("yes", "bye\n"))
    };
    assert_eq!(changed("", "0.1s"), changed("carol\n  admin: no\n", "0.2s"));
    assert_eq!(changed("", "0.1s"), changed("", "‹noise›s"));
}

#[test]
fn a_change_is_the_same_in_whichever_samples_show_it() {
    let variants = ["Sorry\nok\ntotal 5\n", "Sorry\nok\ntotal 6\n"];
    let old = "Error\nok\ntotal 5\n";
    let together =
        |order: [usize; 2]| fingerprints(order.map(|at| printed(0, old, variants[at])).into(), &[Ending::Finished]);
    assert_eq!(together([0, 1]), of_texts(old, variants[1]));
    assert_eq!(together([1, 0]), together([0, 1]));
    assert!(of_texts(old, variants[0]).is_subset(&together([0, 1])));
    assert_eq!(together([0, 1]).len(), 2);
}

#[test]
fn a_crash_in_one_sample_explains_nothing_that_another_shows() {
    let not_run = || printed(1, "total 5\n", "‹not run›\n");
    let segv = crash("SIGSEGV");
    let steady = fingerprints(vec![not_run(), ended(&segv)], std::slice::from_ref(&segv));
    let sometimes = [segv.clone(), Ending::Finished];
    assert_eq!(fingerprints(vec![not_run(), ended(&segv)], &sometimes), steady);

    let beside = |total| fingerprints(vec![not_run(), printed(1, "total 5\n", total), ended(&segv)], &sometimes);
    assert!(!beside("total 6\n").is_subset(&steady));
    assert!(!beside("total 7\n").is_subset(&beside("total 6\n")));

    let abort = crash("SIGABRT");
    let both = fingerprints(vec![not_run(), ended(&segv), ended(&abort)], &[abort, segv]);
    assert!(both.is_superset(&steady) && both != steady);
}

#[test]
fn any_two_texts_have_signatures_with_harmless_titles() {
    const PIECES: [&str; 24] = [
        "\n",
        "\n",
        " ",
        "  ",
        "\t",
        "name",
        "price",
        "kg",
        "Error: ",
        "no such ",
        "12",
        "-3.5",
        "2024-01-02",
        "é",
        "‹a b›",
        "\x1b[31m",
        "\x1b[0m",
        "\"",
        "'",
        "(",
        ",",
        "|",
        "+---+",
        "› ",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let old: Vec<_> = (0..random.usize(..40)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let mut new = old.clone();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..=new.len());
            let end = new.len().min(at + random.usize(..3));
            new.splice(at..end, (0..random.usize(..3)).map(|_| PIECES[random.usize(..PIECES.len())]));
        }
        let [old, new] = [old, new].map(|pieces| pieces.concat());
        let signatures = signatures(vec![printed(0, &old, &new)], &[Ending::Finished]);
        assert_eq!(signatures.is_empty(), old == new, "{old:?} {new:?}");
        for signature in signatures {
            assert!(!signature.title.is_empty() && !signature.title.contains(char::is_control), "{old:?} {new:?}");
            assert!(!signature.fingerprints.is_empty(), "{old:?} {new:?}");
        }
    }
}
