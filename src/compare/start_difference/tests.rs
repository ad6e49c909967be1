//! What passes as a difference of the start states, and what never does.

use super::*;

fn compared(form: Form, start: [&str; 2], end: [&str; 2]) -> [String; 2] {
    let [mut old, mut new] = end.map(|text| [text.as_bytes().to_vec()]);
    take_out(form, Pair::from(start).map(str::as_bytes), Pair { old: &mut old, new: &mut new });
    [old, new].map(|[text]| String::from_utf8(text).unwrap())
}

fn is_same(start: [&str; 2], end: [&str; 2]) -> bool {
    let [old, new] = compared(Form::Text, start, end);
    old == new
}

#[test]
fn the_same_deed_on_unlike_start_states_is_no_difference() {
    assert!(is_same(["format 1\ncash 5\n", "format 2\ncash 5\n"], ["format 1\ncash 9\n", "format 2\ncash 9\n"]));
    assert!(is_same(["ann host 5 a b\n", "ann 5\n"], ["ann host 7 a b\n", "ann 7\n"]));
    let rows = |cash: &str| [format!("ann x 0 0 {cash} 0 end{}\n", " 0".repeat(30)), format!("ann 0 0 {cash} 0 end\n")];
    assert!(is_same(rows("0").each_ref().map(String::as_str), rows("7").each_ref().map(String::as_str)));
    assert!(is_same(["log\n", "log\nmigrated\n"], ["log\nsold\n", "log\nmigrated\nsold\n"]));
    assert!(is_same(["work 0\n", "work 100\n"], ["work 100\n", "work 100\n"]));
}

#[test]
fn what_only_one_version_did_remains() {
    let start = ["v1 cash 5\n", "v2 cash 5\n"];
    assert_eq!(compared(Form::Text, start, ["v1 cash 7\n", "v2 cash 8\n"]), ["v1 cash 7\n", "v1 cash 8\n"]);
    assert!(!is_same(["work 0\n", "work 100\n"], ["work 5\n", "work 100\n"]));
    assert!(!is_same(["work 0\n", "work 100\n"], ["work 5\n", "work 105\n"]));
    assert!(!is_same(["ann a b\n", "ann\n"], ["ann a c\n", "ann\n"]));
}

#[test]
fn a_record_that_only_one_version_removed_remains_whatever_its_form() {
    assert!(!is_same(["ship 1 a\nend\n", "ship 1 b\nend\n"], ["end\n", "ship 1 b\nend\n"]));
    assert!(!is_same(["ship 1\nend\n", "end\nvessel one\n"], ["end\n", "end\nvessel one\n"]));
    assert!(!is_same(["end\nvessel one\n", "ship 1\nend\n"], ["end\nvessel one\n", "end\n"]));
}

#[test]
fn a_binary_header_is_left_out_and_the_rest_is_compared() {
    let start = ["\x01--00", "\x02--00"];
    assert_eq!(compared(Form::Binary, start, ["\x01--07", "\x02--08"]), ["\x01--07", "\x01--08"]);
}

#[test]
fn a_field_that_one_version_alone_changes_always_shows() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let old: Vec<Vec<u8>> = (0..6).map(|_| (0..5).map(|_| random.u8(..3)).collect()).collect();
        let mut new = old.clone();
        for _ in 0..4 {
            new[random.usize(..6)][random.usize(..5)] = random.u8(3..6);
        }
        let mut end = [old.clone(), new.clone()];
        end[random.usize(..2)][random.usize(..6)][random.usize(..5)] = 9;
        let [old, new, old_end, new_end] =
            [&old, &new, &end[0], &end[1]].map(|rows| rows.iter().map(|row| format!("{row:?}\n")).collect::<String>());
        assert!(is_same([&old, &new], [&old, &new]), "seed {seed}");
        assert!(!is_same([&old, &new], [&old_end, &new_end]), "seed {seed}");
    }
}

#[test]
fn losing_what_only_one_start_state_has_remains() {
    assert!(!is_same(["1,ann\n2,bob\n", "1,ann,a@x\n2,bob,b@x\n"], ["1,amy\n2,bob\n", "1,amy\n2,bob,b@x\n"]));
    let start = ["v1\nann\nbob\n", "v2\nann\nbob\nadmin\n"];
    let [_, new] = compared(Form::Text, start, ["v1\nann\n", "v2\nann\n"]);
    assert_eq!(new, "v1\nann\n‹removed what only its start state has: admin›\n");
}

#[test]
fn the_same_deed_on_another_record_remains() {
    let start = ["1,ann,0\n2,bob,0\n", "1,bob,0\n2,ann,0\n"];
    assert!(!is_same(start, ["2,bob,0\n", "2,ann,0\n"]));
    assert!(!is_same(start, ["1,ann,5\n2,bob,0\n", "1,bob,5\n2,ann,0\n"]));
}

#[test]
fn the_same_text_in_another_column_or_under_another_heading_remains() {
    assert!(!is_same(["ann | 0 | 0\n", "ann | 0 | 0 | 0\n"], ["ann | 7 | 0\n", "ann | 7 | 0 | 0\n"]));
    let headers = ["name,debit,credit\n", "name,credit,debit\n"];
    assert!(!is_same(headers, headers.map(|it| format!("{it}ann,7,0\n")).each_ref().map(String::as_str)));
    let schemas = ["schema: \"t\" (cash, debt)\n", "schema: \"t\" (debt, cash)\n"];
    assert!(!is_same(schemas, schemas.map(|it| format!("{it}t: 7 | 0\n")).each_ref().map(String::as_str)));
    assert!(is_same(schemas, schemas.map(|it| format!("{it}other: 7 | 0\n")).each_ref().map(String::as_str)));
    let lists = ["users:\n- ann\n", "users:\n- ann\nadmins:\n- root\n"];
    assert!(!is_same(lists, lists.map(|it| format!("{it}- bob\n")).each_ref().map(String::as_str)));
}

#[test]
fn a_line_that_only_one_version_writes_or_moves_remains() {
    assert!(!is_same(["v1\n", "v2\nsaved\n"], ["v1\nsaved\n", "v2\nsaved\n"]));
    assert!(!is_same(["a\nb\n", "a\nx\nb\n"], ["a\nb\n", "a\nb\nx\n"]));
}

#[test]
fn a_header_tells_which_of_some_equal_values_is_the_new_column() {
    let start = ["name,cash\nann,0\n", "name,cash,debt\nann,0,0\n"];
    assert!(is_same(start, ["name,cash\nann,7\n", "name,cash,debt\nann,7,0\n"]));
    assert!(!is_same(start, ["name,cash\nann,7\n", "name,cash,debt\nann,0,7\n"]));
    let start = ["name,cash\nann,0\n", "name,debt,cash\nann,0,0\n"];
    assert!(!is_same(start, ["name,cash\nann,7\n", "name,debt,cash\nann,7,0\n"]));
}
