use std::path::Path;

use super::*;

fn spec(text: &str) -> Spec {
    let (spec, problems) = parse(Path::new("s"), text);
    assert_eq!(problems, [], "{text}");
    spec
}

fn printed(text: &str) -> String {
    let mut out = Vec::new();
    spec(text).write_frames(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn lone_frames_come_first_and_a_heading_widens_the_column() {
    let text =
        "Parameters:\n cup:\n  tea. [property hot]\n  none. [error]\n  milk.\n lid:\n  on. [if hot] [else] [single]\n";
    let expected = "\nTest Case 1  \t\t<error>\n   cup :  none\n\n\
        \nTest Case 2  \t\t<single>  (follows [else])\n   lid :  on\n\n\
        \nTest Case 3  \t\t(Key = 1.1.)\n   cup        :  tea\n   lid        :  on\n\n\
        \nTest Case 4  \t\t(Key = 3.0.)\n   cup        :  milk\n   lid        :  <n/a>\n\n";
    assert_eq!(printed(text), expected);
}

#[test]
fn else_sets_its_properties_only_when_the_condition_is_false() {
    let text = "a:\n1. [property p]\n2.\nb:\n1. [property lost] [if p] [else] [property q]\nc:\n1. [if q or lost]\n";
    let frames = [vec![Some(0), Some(0), None], vec![Some(1), Some(0), Some(0)]].map(Frame::Combined);
    assert_eq!(spec(text).frames().collect::<Vec<_>>(), frames);
}

#[test]
fn a_choice_may_hold_stops_and_colons_and_keeps_constraints_after_a_comment() {
    let read = spec("#@ command: x {a}\na: #@ note: 1\n v1.2: b[0]. # why\n #@ text: a: #b\n [single]\n");
    let choice = &read.categories[0].choices[0];
    assert_eq!((choice.name.as_str(), choice.effect.mark), ("v1.2: b[0]", Some(Mark::Single)));
    assert_eq!(choice.annotations, [Annotation { name: "text".into(), value: "a: #b".into(), line: 4 }]);
    assert_eq!((read.annotations.len(), read.categories[0].annotations.len()), (1, 1));
}

#[test]
fn not_binds_tighter_than_and_and_and_than_or() {
    for condition in ["a or !b and c", "a||!b&&c", "((a) || (! b && (c)))", "!(!a and (b or !c))"] {
        let read = spec(&format!("x:\n1. [property a, b, c]\ny:\n1. [if {condition}]"));
        let condition = &read.categories[1].choices[0].selector.as_ref().unwrap().condition;
        for bits in 0..8 {
            let is_set = |property: usize| bits >> property & 1 == 1;
            assert_eq!(condition.holds(&is_set), is_set(0) || !is_set(1) && is_set(2));
        }
    }
}

#[test]
fn a_problem_names_its_line_and_its_cause() {
    let deep = format!("b. [if {}p]", "(".repeat(100_000));
    for (line, cause) in [
        ("b [single]", "no full stop"),
        ("b. [Single]", "unknown constraint `Single`"),
        ("b. [if q]", "sets the property `q`"),
        ("b. [if p", "never closed"),
        ("b. [if p &]", "expected `and` or `or`"),
        ("b. [if p] [if p]", "only one"),
        ("b. [else]", "no `[if]`"),
        ("b: [single]", "cannot have constraints"),
        ("b\x1b[2J.", "control character"),
        (&deep, "nested more than"),
    ] {
        let (_, problems) = parse(Path::new("s"), &format!("x:\na. [property p]\n{line}\n"));
        assert!(problems.len() == 1 && problems[0].cause.contains(cause), "{cause}: {problems:?}");
        assert_eq!(problems[0].location.as_ref().unwrap().line, 3);
    }
}

#[test]
fn a_billion_frames_are_counted_without_listing_them() {
    let setters = (0..30).map(|n| format!("s{n}:\non. [property p{n}]\noff.\n"));
    let readers = (0..30).map(|n| format!("r{n}:\nyes. [if p{n}]\n"));
    assert_eq!(spec(&setters.chain(readers).collect::<String>()).count(), Ok(1 << 30));
    assert!(spec(&"c:\na.\nb.\n".repeat(200)).count().unwrap_err().cause.contains("more than"));
}

fn random_spec(random: &mut fastrand::Rng) -> String {
    let mut text = "first:\na. [property p0, p1]\nb. [property p2]\nc. [property p3, p0]\n".to_owned();
    for category in 0..random.usize(1..5) {
        text += &format!("c{category}:\n");
        for choice in 0..random.usize(1..4) {
            let [a, b, c, d] = [(); 4].map(|()| random.usize(0..4));
            let effects = [format!("[property p{c}]"), format!("[property p{d}]"), "[single]".into(), String::new()];
            let [then, otherwise] = [(); 2].map(|()| &effects[random.usize(0..4)]);
            text += &match random.usize(0..4) {
                0 => format!("v{choice}. {then}\n"),
                1 => format!("v{choice}. [if !p{a}] {then}\n"),
                2 => format!("v{choice}. [error] [if p{a}] {then}\n"),
                _ => format!("v{choice}. [if p{a} and !p{b}] {then}\n[else] {otherwise}\n"),
            };
        }
    }
    text
}

#[test]
fn counting_agrees_with_listing() {
    for seed in 0..500 {
        let text = random_spec(&mut fastrand::Rng::with_seed(seed));
        assert_eq!(spec(&text).count(), Ok(spec(&text).frames().count() as u128), "{text}");
    }
}

#[test]
fn a_damaged_spec_gives_a_value_and_problems_with_places() {
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text: Vec<char> = random_spec(&mut random).chars().collect();
        for _ in 0..random.usize(1..8) {
            let damage = ['[', ']', '.', ':', '#', '(', ')', '!', '&', '|', '\n', 'é', '\u{a0}', '\0', ' '];
            let place = random.usize(..text.len());
            text[place] = random.choice(damage).unwrap();
        }
        let text = String::from_iter(text);
        let (spec, problems) = parse(Path::new("s"), &text);
        assert!(problems.iter().all(|it| it.location.as_ref().is_some_and(|it| it.line <= text.lines().count())));
        assert_eq!(spec.count(), Ok(spec.frames().count() as u128), "{text}");
    }
}
