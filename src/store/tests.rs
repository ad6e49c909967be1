//! What the store does when a write fails.

use std::time::Duration;

use super::*;
use crate::compare::Focus;
use crate::model::Outcome;

fn result(name: &str) -> TestResult {
    TestResult {
        pair: 0,
        position: 0,
        name: name.to_owned(),
        outcome: Outcome::Differs,
        summary: String::new(),
        signatures: Vec::new(),
        rules: Hash::of(b""),
        comparer: 0,
        samples: SampleIds::new(Focus::Test, Vec::new(), Vec::new()),
        elapsed: Duration::ZERO,
    }
}

#[test]
fn a_run_that_lost_a_batch_never_finishes_though_another_starts_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON results WHEN NEW.name = 'lost' \
                  BEGIN SELECT RAISE(FAIL, 'no room'); END";
    store.query(|database| database.execute_batch(refuse)).unwrap();

    let first = store.begin_use().unwrap();
    let run = store.begin_run(&Plan::default(), &["lost", "later"]).unwrap();
    store.put_result(run, result("lost")).unwrap();
    assert!(store.flush().is_err());
    let second = store.begin_use().unwrap();
    assert!(store.put_result(run, result("later")).is_err());
    assert!(store.finish_run(run).is_err());
    assert_eq!(store.run(Some(run)).unwrap().finished, None);

    drop((first, second));
    let _alone = store.begin_use().unwrap();
    store.put_result(run, result("later")).unwrap();
    store.flush().unwrap();
    assert_eq!(store.stored_results(run).unwrap().len(), 1);
}
