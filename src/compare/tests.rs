//! The comparer on made-up observations: properties over seeded random text, and times.

use std::collections::HashMap;
use std::sync::Arc;

use bstr::ByteSlice;
use fastrand::Rng;
use regex::bytes::Regex;

use super::edits::{Form, edits};
use super::*;
use crate::model::{ClientKind, Entry, Exchange, GrainRecord, Mask, MaskTarget, Output, Period, Places, Sent};
use crate::terminal::Printed;

/// Saturday 2027-01-02 06:47:09 UTC.
const THEN: i64 = 1_798_872_429_000;
const DAY: i64 = 86_400_000;

#[derive(Default)]
struct World {
    blobs: HashMap<Hash, Vec<u8>>,
    rules: Rules,
}

impl Contents for World {
    fn blob(&self, hash: &Hash) -> Result<Vec<u8>> {
        Ok(self.blobs[hash].clone())
    }

    fn start_state(&self, _: &Hash) -> Result<Arc<StartState>> {
        Ok(Arc::default())
    }
}

impl World {
    /// A session of one grain that began at `start`, printed `output`, and left `file`.
    fn session(&mut self, start: i64, output: impl AsRef<[u8]>, file: &[u8]) -> Arc<Observation> {
        let printed = Printed { echo: Some(0..0), ..Printed::plain(output.as_ref()) };
        let exchange = Exchange::new(Sent::Line("go".into()), Output::Terminal(printed));
        let content = Hash::of(file);
        self.blobs.insert(content, file.to_vec());
        Arc::new(Observation {
            grains: vec![GrainRecord { name: "g.gr".into(), exchanges: vec![exchange], ..GrainRecord::default() }],
            changes: [("f".into(), Some(Entry::File { mode: 0o644, size: file.len() as u64, content }))].into(),
            period: Period { start, end: start + 500, utc_offset: 0 },
            ..Observation::empty(ClientKind::Dialogue, Hash::of(b""), Places::default())
        })
    }

    fn compare(&self, samples: &Samples) -> Comparison {
        let comparison = Comparer { rules: &self.rules, contents: self }.compare(samples).unwrap();
        assert_eq!(comparison.outcome == Outcome::Differs, !comparison.differences.is_empty());
        assert!(comparison.differences.iter().all(Section::differs), "a difference cannot be seen: {comparison:?}");
        comparison
    }

    fn pair(&mut self, [old, new]: [(i64, &[u8], &[u8]); 2]) -> Comparison {
        let [old, new] = [old, new].map(|(start, output, file)| self.session(start, output, file));
        self.compare(&Samples::pair(Focus::Test, old, new))
    }
}

fn mask(pattern: &str, numbered: bool) -> Mask {
    let target = MaskTarget::Text { pattern: Regex::new(pattern).unwrap(), numbered };
    Mask { label: pattern.to_owned(), target, scope: Default::default(), line: 1 }
}

/// Text of the kinds that are hard to compare.
fn awkward_text(random: &mut Rng) -> Vec<u8> {
    const PIECES: [&[u8]; 18] = [
        b"\n",
        b"\n",
        b"\r\n",
        b" ",
        b"  ",
        b"\t",
        b"word",
        b"id7",
        b"42",
        b"-1.5",
        b"\xff",
        b"\0",
        "日本".as_bytes(),
        b"\x1b[31m",
        "‹".as_bytes(),
        "›".as_bytes(),
        b"> ",
        b"=",
    ];
    (0..random.usize(..40)).flat_map(|_| PIECES[random.usize(..PIECES.len())]).copied().collect()
}

/// `text` after a few small edits.
fn edited(text: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut text = text.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=text.len());
        let end = (start + random.usize(..4)).min(text.len());
        text.splice(start..end, awkward_text(random).into_iter().take(random.usize(..5)));
    }
    text
}

#[test]
fn an_observation_equals_itself() {
    let (mut world, mut random) = (World::default(), Rng::with_seed(1));
    world.rules.masks = vec![mask(r"id\d", true)];
    for _ in 0..300 {
        let (output, file) = (awkward_text(&mut random), awkward_text(&mut random));
        assert_eq!(world.pair([(THEN, &output, &file), (THEN + DAY, &output, &file)]).outcome, Outcome::Same);
    }
}

#[test]
fn any_changed_byte_outside_a_mask_is_found() {
    let (mut world, mut random) = (World::default(), Rng::with_seed(2));
    world.rules.masks = vec![mask(r"pid \d+;", false)];
    for _ in 0..600 {
        let old = [&awkward_text(&mut random)[..], b"x"].concat();
        let mut new = old.clone();
        new[random.usize(..old.len())] ^= random.u8(1..);
        let [old, new] = [(old, "pid 1;"), (new, "pid 2;")].map(|(text, masked)| [masked.as_bytes(), &text].concat());
        for sides in [[(THEN, &*old, &b""[..]), (THEN, &new, b"")], [(THEN, b"", &old), (THEN, b"", &new)]] {
            assert_eq!(world.pair(sides).outcome, Outcome::Differs, "{:?} {:?}", old.as_bstr(), new.as_bstr());
        }
    }
}

#[test]
fn applying_a_diff_gives_the_other_side() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1000 {
        let old = awkward_text(&mut random);
        let new = edited(&old, &mut random);
        let line = |row: &Row| {
            if row.is_changed() {
                row.lines.new.as_ref().map(|it| &new[it.bytes.clone()])
            } else {
                row.lines.old.as_ref().map(|it| &old[it.bytes.clone()])
            }
        };
        let aligned = align_by_likeness(&old, &new);
        let rows: Vec<_> = (0..aligned.row_count()).map(|row| aligned.row(row)).collect();
        assert_eq!(rows.iter().filter_map(line).collect::<Vec<_>>().concat(), new);
        let olds = rows.iter().filter_map(|row| Some(&old[row.lines.old.as_ref()?.bytes.clone()]));
        assert_eq!(olds.collect::<Vec<_>>().concat(), old);
        let in_pairs = |form| edits(form, &old, &new).into_iter().map(|edit| (edit.at, edit.with)).collect();
        for changes in [emphasis(&old, &new), in_pairs(Form::Text), in_pairs(Form::Binary)] {
            let mut patched = old.clone();
            changes.into_iter().rev().for_each(|(at, with)| drop(patched.splice(at, new[with].iter().copied())));
            assert_eq!(patched.as_bstr(), new.as_bstr());
        }
    }
}

#[test]
fn any_samples_give_a_visible_result() {
    let (mut world, mut random) = (World::default(), Rng::with_seed(4));
    for _ in 0..500 {
        let text = awkward_text(&mut random);
        let mut sample = |_| world.session(THEN, edited(&text, &mut random), &edited(&text, &mut random));
        let (old, new): (Vec<_>, Vec<_>) = ((0..4).map(&mut sample).collect(), (0..3).map(&mut sample).collect());
        world.compare(&Samples { focus: Focus::Test, old: old.clone(), new });
        assert_ne!(world.compare(&Samples { focus: Focus::Test, new: old.clone(), old }).outcome, Outcome::Differs);
    }
}

#[test]
fn the_order_of_rules_never_matters() {
    let mut random = Rng::with_seed(5);
    let mut world = World::default();
    world.rules.masks = vec![mask(r"id\d", true), mask(r"\d+", false), mask(r"d7 *\S", false), mask("word", true)];
    for _ in 0..200 {
        let old = awkward_text(&mut random);
        let new = edited(&old, &mut random);
        let before = world.pair([(THEN, &old, &old), (THEN, &new, &new)]);
        random.shuffle(&mut world.rules.masks);
        assert_eq!(world.pair([(THEN, &old, &old), (THEN, &new, &new)]), before);
    }
}

fn spelt(moment: i64, format: &str) -> Vec<u8> {
    jiff::Timestamp::from_millisecond(moment).unwrap().strftime(format).to_string().into_bytes()
}

#[test]
fn each_format_of_the_time_is_masked_days_later_and_matches_only_itself() {
    let formats = [
        "%Y-%m-%dT%H:%M:%S%.3fZ",
        "%Y-%m-%d %H:%M",
        "%a %b %e %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%A, %B %-d, %Y at %I:%M %p",
        "%m/%d/%y %H:%M:%S",
        "log-%Y%m%d-%H%M%S.txt",
        "%Y%m%d%H%M%S",
        "%Y-%m-%d_%H-%M-%S",
        "at %s",
        "at %s%3f",
        "at %s.%6f",
    ];
    let (later, mut world) = (THEN + 3 * DAY + 4_000_000, World::default());
    for (old_format, new_format) in formats.iter().flat_map(|old| formats.iter().map(move |new| (old, new))) {
        let (old, new) = (spelt(THEN + 123, old_format), spelt(later + 456, new_format));
        let is_same = world.pair([(THEN, &old, &old), (later, &new, &new)]).outcome == Outcome::Same;
        assert_eq!(is_same, old_format == new_format, "{} and {}", old.as_bstr(), new.as_bstr());
    }
    for format in formats {
        let (old, wrong) = (spelt(THEN, format), spelt(later + 3_600_000, format));
        assert_eq!(world.pair([(THEN, &old, b""), (later, &wrong, b"")]).outcome, Outcome::Differs, "{format}");
    }
}

#[test]
fn a_constant_that_happens_to_be_the_time_of_one_session_is_equal() {
    let text = |now| [b"opens at 06:47 on 2027-01-02\nnow ", &spelt(now, "%T")[..]].concat();
    let sides = [(THEN, &text(THEN)[..], &b""[..]), (THEN + DAY / 2 * 5, &text(THEN + DAY / 2 * 5), b"")];
    assert_eq!(World::default().pair(sides).outcome, Outcome::Same);
}

#[test]
fn times_in_binary_files_are_masked_in_the_same_encoding_only() {
    let encodings: [fn(i64) -> Vec<u8>; 4] = [
        |ms| (ms / 1000).to_le_bytes().into(),
        |ms| [[0; 4], ((ms / 1000) as u32).to_be_bytes()].concat(),
        |ms| ms.to_le_bytes().into(),
        |ms| (ms as f64 / 1000.0).to_le_bytes().into(),
    ];
    let (later, mut world) = (THEN + 3 * DAY, World::default());
    let mut outcome = |old: Vec<u8>, new: Vec<u8>| {
        let [old, new] = [old, new].map(|stamp| [&b"\0ab"[..], &stamp, b"c"].concat());
        world.pair([(THEN, b"", &old), (later, b"", &new)]).outcome
    };
    for (index, encode) in encodings.iter().enumerate() {
        assert_eq!(outcome(encode(THEN), encode(later)), Outcome::Same);
        assert_eq!(outcome(encode(THEN), encode(later + 60_000)), Outcome::Differs);
        assert_eq!(outcome(encode(THEN), encodings[(index + 1) % 4](later)), Outcome::Differs);
    }
}

#[test]
fn a_time_is_held_to_its_precision_its_dial_and_its_order() {
    let afternoon = THEN + 9 * 3_600_000;
    let outcome = |old: &[(i64, &str)], new: &[(i64, &str)]| {
        let text = |times: &[(i64, &str)], start: i64| {
            times.iter().flat_map(|(offset, format)| spelt(start + offset, format)).collect::<Vec<_>>()
        };
        let later = afternoon + DAY;
        World::default().pair([(afternoon, &text(old, afternoon), b""), (later, &text(new, later), b"")]).outcome
    };
    let in_order = [(100, "from %T%.3f "), (400, "to %T%.3f")];
    assert_eq!(outcome(&in_order, &[(5, "from %T%.3f "), (9, "to %T%.3f")]), Outcome::Same);
    assert_eq!(outcome(&in_order, &[(400, "from %T%.3f "), (100, "to %T%.3f")]), Outcome::Differs);
    assert_eq!(outcome(&[(123, "%s.%6f")], &[(456, "%s.%6f")]), Outcome::Same);
    assert_eq!(outcome(&[(123, "%s.%6f")], &[(456, "%s.%1f")]), Outcome::Differs);
    assert_eq!(outcome(&[(0, "%F %I:%M %p")], &[(0, "%F %I:%M %p")]), Outcome::Same);
    assert_eq!(outcome(&[(0, "%F %I:%M %p")], &[(0, "%F %H:%M %p")]), Outcome::Differs);
    for padded in ["%T.000", "%s000"] {
        let midway = |start: i64| (start + 300, spelt(start, padded));
        let [(old_start, old), (new_start, new)] = [midway(afternoon), midway(afternoon + DAY)];
        assert_eq!(World::default().pair([(old_start, &old, b""), (new_start, &new, b"")]).outcome, Outcome::Same);
    }
    // The second is right, and the fraction lies outside the session.
    assert_eq!(outcome(&[(123, "%T%.3f")], &[(900, "%T%.3f")]), Outcome::Differs);
}

#[test]
fn times_that_changed_places_in_a_binary_file_differ() {
    let file =
        |start: i64, offsets: [i64; 2]| [&b"\0a"[..], &offsets.map(|it| (start + it).to_le_bytes()).concat()].concat();
    let later = THEN + DAY;
    let outcome =
        |offsets| World::default().pair([(THEN, b"", &file(THEN, [10, 300])), (later, b"", &file(later, offsets))]);
    assert_eq!([outcome([20, 200]).outcome, outcome([200, 20]).outcome], [Outcome::Same, Outcome::Differs]);
}

#[test]
fn a_date_in_another_zone_differs_only_where_that_is_another_date() {
    let mut world = World::default();
    let mut session = |start: i64, shift: i64| {
        let mut session = Observation::clone(&world.session(start, spelt(start + shift, "%F"), b""));
        session.period.utc_offset = -11 * 3600;
        Arc::new(session)
    };
    let local = -11 * 3_600_000;
    let noon = THEN + 6 * 3_600_000;
    let pairs = [
        [session(THEN, local), session(THEN + 5 * DAY, 0)],
        [session(THEN, local), session(THEN + 5 * DAY, local)],
        [session(noon, local), session(THEN + 5 * DAY, local)],
    ];
    let outcomes = pairs.map(|[old, new]| world.compare(&Samples::pair(Focus::Test, old, new)).outcome);
    assert_eq!(outcomes, [Outcome::Differs, Outcome::Same, Outcome::Same]);
}
