//! A few seeded tries of each kind of noise. The benchmark's `noise` row has the many that the figures rest on.

use crate::noise_library::kinds::KINDS;
use crate::noise_library::{Change, Test, alone, depending_on_order, run};

#[test]
fn no_kind_of_noise_differs_alone_or_beside_a_steady_change() {
    for kind in KINDS {
        let mut tests: Vec<_> = (0..4).map(|seed| Test::new(kind, Change::None, seed)).collect();
        tests.push(Test::new(kind, Change::Beside, 4));
        run(&mut tests);
        let (calm, beside) = tests.split_at(4);
        assert!(!calm.iter().any(Test::differs), "{}", kind.name);
        assert!(beside[0].differs() && !beside[0].has_false_change(), "{}", kind.name);
    }
}

#[test]
fn each_planted_regression_is_found_where_the_first_sessions_are_unequal() {
    for kind in KINDS {
        let mut unequal = (0..).map(|seed| alone(kind, Change::Planted, seed)).filter(|test| test.was_unequal);
        assert!(unequal.next().unwrap().differs(), "{}: {}", kind.name, kind.regression);
    }
}

#[test]
fn no_outcome_depends_on_the_order_of_the_suite() {
    assert_eq!(depending_on_order(&KINDS[..12], 1), Vec::<&str>::new());
}

#[test]
fn a_change_that_many_tests_show_is_confirmed_in_one() {
    let sessions = |count| {
        let mut tests: Vec<_> = (0..count).map(|seed| Test::new(&KINDS[0], Change::Alone, seed)).collect();
        run(&mut tests);
        assert!(tests.iter().all(Test::differs));
        tests.iter().map(Test::sessions).sum::<usize>()
    };
    assert_eq!([sessions(3), sessions(100)], [3 * 20, 20 + 99 * 2]);
}
