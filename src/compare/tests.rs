//! The comparer on made-up observations: properties over seeded random text, and noise over seeded random values.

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
            if row.changed {
                row.new.as_ref().map(|it| &new[it.bytes.clone()])
            } else {
                row.old.as_ref().map(|it| &old[it.bytes.clone()])
            }
        };
        let aligned = align(&old, &new);
        let rows: Vec<_> = (0..aligned.row_count()).map(|row| aligned.row(row)).collect();
        assert_eq!(rows.iter().filter_map(line).collect::<Vec<_>>().concat(), new);
        let olds = rows.iter().filter_map(|row| Some(&old[row.old.as_ref()?.bytes.clone()]));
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

type Draw = fn(&mut Rng) -> String;

/// How many of 30 seeded runs say `differs`, and how many find the first two sessions to be unequal at all. Samples
/// are taken for as long as the comparer wants them.
fn differing(old: Draw, new: Draw) -> (usize, usize) {
    let (mut differing, mut unequal) = (0, 0);
    for seed in 0..30 {
        let (mut world, mut random) = (World::default(), Rng::with_seed(seed));
        let mut samples = Samples { focus: Focus::Test, old: Vec::new(), new: Vec::new() };
        let (mut wanted, mut outcome) = ((1, 1), Outcome::Same);
        while samples.new.len() < wanted.0 || samples.old.len() < wanted.1 {
            samples.new.resize_with(wanted.0.max(samples.new.len()), || world.session(THEN, new(&mut random), b""));
            samples.old.resize_with(wanted.1.max(samples.old.len()), || world.session(THEN, old(&mut random), b""));
            let comparison = world.compare(&samples);
            outcome = comparison.outcome;
            wanted = match comparison.doubt {
                Doubt::Settled => (0, 0),
                Doubt::Steady { .. } => (Doubt::NOISY_PAIRS, Doubt::NOISY_PAIRS),
                Doubt::Open { pairs, olds } => (pairs, olds),
            };
        }
        differing += usize::from(outcome == Outcome::Differs);
        unequal += usize::from(outcome != Outcome::Same);
    }
    (differing, unequal)
}

fn shuffled(random: &mut Rng, mut words: [&str; 5]) -> String {
    random.shuffle(&mut words);
    words.iter().zip(1..).map(|(word, number)| format!("{number}) \"{word}\"\n")).collect()
}

const DIE: Draw = |random| format!("You roll {}.\n", random.u8(1..=6));
const COIN: Draw = |random| ["heads\n", "tails\n"][random.usize(..2)].to_owned();
const ID: Draw = |random| format!("id {:08x} ok\n", random.u32(..));
const TIMING: Draw = |random| format!("took {:6.3} ms, rows 5\n", 1.0 / (random.f64() + 0.05));
const EXPIRY: Draw = |random| format!("expires {}\n", THEN / 1000 + 3600 + random.i64(0..2));
const MEMBERS: Draw = |random| shuffled(random, ["oats", "rye", "wheat", "spelt", "barley"]);
const RETRIES: Draw =
    |random| (0..random.u8(..4)).map(|_| format!("retry in {}\n", random.u8(..))).collect::<String>() + "done\n";

#[test]
fn noise_of_every_kind_is_never_a_difference() {
    let storm: Draw =
        |random| if random.u8(..8) == 0 { "A storm!\nCrops fail.\nSpring.\n" } else { "Spring.\n" }.to_owned();
    let token: Draw = |random| (0..16).map(|_| char::from(random.choice(*b"abcxyzABCXYZ0189+/").unwrap())).collect();
    let signed: Draw = |random| format!("{} {}\n", random.i8(-5..50), random.u8(..3));
    for (index, draw) in [DIE, COIN, ID, TIMING, EXPIRY, MEMBERS, RETRIES, storm, token, signed].into_iter().enumerate()
    {
        let (differing, unequal) = differing(draw, draw);
        assert_eq!((differing, unequal > 0), (0, true), "kind {index}");
    }
}

#[test]
fn a_real_change_in_a_noisy_place_is_found_whenever_the_first_sessions_are_unequal() {
    let changes: [(&str, Draw, Draw); 12] = [
        ("a number became a message", DIE, |_| "You roll error: no die.\n".to_owned()),
        ("stuck", DIE, |_| "You roll 4.\n".to_owned()),
        ("a stuck coin", COIN, |_| "heads\n".to_owned()),
        ("a larger die", DIE, |random| format!("You roll {}.\n", random.u8(1..=20))),
        ("a die that starts at 7", DIE, |random| format!("You roll {}.\n", random.u8(7..=12))),
        ("unsteady", |_| "You roll 4.\n".to_owned(), DIE),
        ("a stuck id", ID, |_| "id 00000000 ok\n".to_owned()),
        ("a longer id", ID, |random| format!("id {:016x} ok\n", random.u64(..))),
        ("the rest of the line", TIMING, |random| TIMING(random).replace("rows 5", "rows 6")),
        ("another range", EXPIRY, |random| format!("expires {}\n", THEN / 1000 + 60 + random.i64(0..2))),
        ("another member", MEMBERS, |random| shuffled(random, ["oats", "rye", "wheat", "spelt", "rye"])),
        ("another word", RETRIES, |random| RETRIES(random).replace("retry", "try")),
    ];
    for (change, old, new) in changes {
        let (differing, unequal) = differing(old, new);
        assert_eq!((differing, unequal > 0), (unequal, true), "{change}");
    }
}
