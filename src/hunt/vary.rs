//! Varying a grain's arguments, within limits that keep it the same command and aim it at nothing new.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::alphabet::{lines_of, verb_of};
use crate::model::{Grain, Input};

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

/// Signs that a grain names a file, a host, a port or a process. Such a grain is only ever sent as it is.
static REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?i)[/\\~$`]|\.\.|\w\.\pL|\w@\w|\d\.\d+\.\d|::|\w:\d{2,5}\b|\b(?:localhost|host|port|bind|connect|listen|attach",
        r"|migrate|replicaof|slaveof|kill|pid|path|dir|file|cd|open|exec|execute|source|shell|system)\b"
    ))
});
/// A number, a name, or an id such as `3,-1` or `a17`.
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"-?\d+(?:,-?\d+)+|-?\d+\b|\w+"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"-?\d+"));
/// The end of the text after which a shell expects another command.
static BEFORE_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:[|;&]|\b(?:do|then|else|xargs|env|nohup)\s)[\s({!]*\z"));

const LIMITS: [i64; 14] =
    [100, 127, 255, 256, 999, 1000, 32_767, 65_536, 1_000_000, (1 << 31) - 1, -(1 << 31), 1 << 32, i64::MAX, i64::MIN];
const OUTSIZED: u64 = 10_000;
/// A refusal that names ever new numbers tells of the state, and not of a limit.
const MOST_LIMITS_OF_VERB: usize = 24;
/// A countdown starts from at most 2 to this power.
const LONGEST_COUNTDOWN: u32 = 13;

/// Words by their form, so that a name is replaced by a name and a pair of numbers by a pair.
#[derive(Clone, Debug, Default)]
pub(super) struct Words(BTreeMap<String, BTreeSet<String>>);

impl Words {
    fn add(&mut self, word: &str) {
        self.0.entry(form_of(word)).or_default().insert(word.to_owned());
    }

    fn has(&self, word: &str) -> bool {
        self.0.get(&form_of(word)).is_some_and(|words| words.contains(word))
    }

    fn like(&self, word: &str, random: &mut Rng) -> Option<String> {
        random.choice(self.0.get(&form_of(word))?).cloned()
    }

    pub fn add_arguments(&mut self, grain: &Grain) {
        for argument in &arguments(grain) {
            self.add(argument.word);
        }
    }
}

fn form_of(word: &str) -> String {
    let class = |it: char| match it {
        _ if it.is_numeric() || it == '-' => '9',
        _ if it.is_uppercase() => 'A',
        _ if it.is_alphabetic() || it == '_' => 'a',
        _ => it,
    };
    let mut classes: Vec<_> = word.chars().map(class).collect();
    classes.dedup();
    String::from_iter(classes)
}

/// A word of a grain that may be varied.
struct Argument<'a> {
    word: &'a str,
    input: usize,
    place: Range<usize>,
    /// Its position among the arguments, and the word before it.
    slots: [Slot; 2],
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    At(usize),
    After(String),
}

/// No command is among them, nor the first word of a later line, unless that is a lone number.
fn arguments(grain: &Grain) -> Vec<Argument<'_>> {
    let (mut found, mut before) = (Vec::new(), "");
    for (input, line) in grain.inputs.iter().enumerate() {
        let Input::Line(line) = line else { continue };
        let words: Vec<_> = WORD.find_iter(line).collect();
        let is_value = input > 0 && words.len() == 1 && NUMBER.is_match(line);
        for (index, word) in words.iter().enumerate() {
            let is_command =
                index == 0 || (!is_number(word.as_str()) && BEFORE_COMMAND.is_match(&line[..word.start()]));
            if !is_command || is_value {
                let slots = [Slot::At(found.len()), Slot::After(before.to_lowercase())];
                found.push(Argument { word: word.as_str(), input, place: word.range(), slots });
            }
            before = word.as_str();
        }
    }
    found
}

/// The arguments that the universe uses, and the limits that the subject has named.
#[derive(Default)]
pub(super) struct Vocabulary {
    all: Words,
    /// By verb.
    slots: BTreeMap<(String, Slot), Words>,
    limits: BTreeMap<String, BTreeSet<i64>>,
    /// The first two words of grains that are kept out, unless an allowed grain starts the same way.
    barred: BTreeSet<String>,
}

fn opening(grain: &Grain) -> String {
    lines_of(grain).flat_map(str::split_whitespace).take(2).collect::<Vec<_>>().join(" ").to_lowercase()
}

fn reaches_out(grain: &Grain) -> bool {
    lines_of(grain).any(|line| REACHES_OUT.is_match(line))
}

impl Vocabulary {
    pub fn new(allowed: &[&Grain], barred: &[&Grain]) -> Self {
        let mut vocabulary = Self { barred: barred.iter().map(|grain| opening(grain)).collect(), ..Self::default() };
        for grain in allowed {
            vocabulary.barred.remove(&opening(grain));
        }
        for grain in allowed.iter().filter(|grain| !reaches_out(grain)) {
            for Argument { word, slots, .. } in arguments(grain) {
                vocabulary.all.add(word);
                for slot in slots {
                    vocabulary.slots.entry((verb_of(grain), slot)).or_default().add(word);
                }
            }
        }
        vocabulary
    }

    /// Adds the names and ids in a line of output to `seen`. A name counts only if some grain uses it as an argument,
    /// since output also lists commands and files.
    pub fn pick_from(&self, line: &str, seen: &mut Words) {
        let words = WORD.find_iter(line).map(|word| word.as_str());
        words
            .filter(|word| self.all.has(word) || (word.len() <= 9 && NUMBER.is_match(word)))
            .for_each(|it| seen.add(it));
    }

    /// A number in a refusal that `grain` did not say itself is likely a limit, as in "at most 60".
    pub fn note_refusal(&mut self, grain: &Grain, lines: &[String]) {
        let said: Vec<_> = lines_of(grain).flat_map(numbers).collect();
        let limits = self.limits.entry(verb_of(grain)).or_default();
        let room = MOST_LIMITS_OF_VERB.saturating_sub(limits.len());
        limits.extend(lines.iter().flat_map(|line| numbers(line)).filter(|number| !said.contains(number)).take(room));
    }

    /// `grain` with one argument changed, if it has any that may be. `seen` comes from earlier in the sequence.
    pub fn vary(&self, grain: &Grain, seen: &Words, random: &mut Rng) -> Option<Grain> {
        let (arguments, verb) = (arguments(grain), verb_of(grain));
        let argument = random.choice(&arguments)?;
        let (word, is_first) = (argument.word, argument.slots[0] == Slot::At(0));
        let in_slot = self.slots.get(&(verb.clone(), argument.slots[random.usize(..2)].clone()));
        let drawn = match (NUMBER.is_match(word), random.u8(..8)) {
            (true, 0..3) => None,
            (true, 3 | 4) => self.near_limit(&verb, word, random),
            (true, 5) => self.all.like(word, random),
            (true, 6) => seen.like(word, random),
            // The first argument may be a subcommand, so it takes only what has stood there before.
            (false, _) if is_first => self.slots.get(&(verb, Slot::At(0)))?.like(word, random),
            (false, 0..3) => seen.like(word, random),
            _ => in_slot.and_then(|words| words.like(word, random)),
        };
        let replacement = drawn.filter(|it| it != word).or_else(|| near_boundary(word, random))?;
        self.replaced(grain, argument, &replacement)
    }

    fn near_limit(&self, verb: &str, word: &str, random: &mut Rng) -> Option<String> {
        let limit = random.choice(self.limits.get(verb).filter(|_| is_number(word))?)?;
        Some(limit.saturating_add(random.choice([0, 0, 1, -1])?).to_string())
    }

    /// `grain` again and again, with one of its numbers halving down to 1. Where the subject refuses what is too
    /// much, this uses up whatever the number draws on, to the last unit, and so meets the limit exactly.
    pub fn countdown(&self, grain: &Grain, random: &mut Rng) -> Vec<Grain> {
        let amounts: Vec<_> = arguments(grain).into_iter().filter(|argument| is_number(argument.word)).collect();
        let Some(amount) = random.choice(amounts) else { return Vec::new() };
        let usual = amount.word.parse().ok().and_then(u64::checked_ilog2).unwrap_or(0);
        let powers = (0..=(usual + random.u32(1..=6)).min(LONGEST_COUNTDOWN)).rev().chain([0]);
        powers.filter_map(|power| self.replaced(grain, &amount, &(1 << power).to_string())).collect()
    }

    fn replaced(&self, grain: &Grain, argument: &Argument, replacement: &str) -> Option<Grain> {
        let mut varied = grain.clone();
        if let Input::Line(line) = &mut varied.inputs[argument.input] {
            line.replace_range(argument.place.clone(), replacement);
        }
        (!reaches_out(grain) && !reaches_out(&varied) && !self.barred.contains(&opening(&varied))).then_some(varied)
    }
}

fn is_number(word: &str) -> bool {
    word.parse::<i64>().is_ok()
}

fn numbers(line: &str) -> impl Iterator<Item = i64> {
    WORD.find_iter(line).filter_map(|word| word.as_str().parse().ok())
}

pub(super) fn is_outsized(grain: &Grain) -> bool {
    lines_of(grain).flat_map(numbers).any(|number| number.unsigned_abs() >= OUTSIZED)
}

/// `word` with one of its numbers at or beside a boundary.
fn near_boundary(word: &str, random: &mut Rng) -> Option<String> {
    let found = random.choice(NUMBER.find_iter(word).collect::<Vec<_>>())?;
    let number = i128::from(found.as_str().parse::<i64>().ok()?);
    let near = [number + 1, number - 1, number + 1, number - 1, number * 2, number / 2, number * 10, 0, 1, 2, -1];
    let other = if random.u8(..8) == 0 { random.choice(LIMITS).map(i128::from) } else { random.choice(near) }?;
    (other != number).then(|| format!("{}{other}{}", &word[..found.start()], &word[found.end()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grain(text: &str) -> Grain {
        Grain { inputs: text.lines().map(|line| Input::Line(line.into())).collect(), ..Grain::default() }
    }

    /// Everything that `text` is varied into, after the subject has printed `output`.
    fn variants(text: &str, universe: &[&str], output: &str) -> BTreeSet<String> {
        let grains: Vec<_> = universe.iter().chain([&text]).map(|text| grain(text)).collect();
        let vocabulary = Vocabulary::new(&grains.iter().collect::<Vec<_>>(), &[&grain("wipe 0")]);
        let (mut seen, mut random) = (Words::default(), Rng::with_seed(1));
        vocabulary.pick_from(output, &mut seen);
        let varied = (0..2000).filter_map(|_| vocabulary.vary(&grain(text), &seen, &mut random));
        varied.map(|grain| lines_of(&grain).collect::<Vec<_>>().join("\n")).collect()
    }

    #[test]
    fn arguments_take_boundaries_and_what_was_printed() {
        let varied = variants("send 7 ann 2,3", &["greet joe"], "ship 4711 of joe is at 8,-9; try shutdown");
        for wanted in ["send 0 ann 2,3", "send 8 ann 2,3", "send 4711 ann 2,3", "send 7 joe 2,3", "send 7 ann 8,-9"] {
            assert!(varied.contains(wanted), "{wanted}");
        }
        assert!(varied.iter().all(|line| line.starts_with("send ") && !line.contains("shutdown")));
    }

    #[test]
    fn a_number_in_a_refusal_is_tried_as_a_limit() {
        let (mut vocabulary, mut random) = (Vocabulary::default(), Rng::with_seed(1));
        vocabulary.note_refusal(&grain("take 900"), &["error: 900 is more than 617".to_owned()]);
        let varied = (0..200).filter_map(|_| vocabulary.vary(&grain("take 3"), &Words::default(), &mut random));
        let varied: BTreeSet<_> = varied.flat_map(|grain| Vec::from_iter(lines_of(&grain).flat_map(numbers))).collect();
        assert_eq!(Vec::from_iter(varied.range(300..999)), [&616, &617, &618]);
    }

    #[test]
    fn a_countdown_uses_up_any_stock_below_its_start() {
        let grains = Vocabulary::default().countdown(&grain("take oats 20"), &mut Rng::with_seed(1));
        let amounts: Vec<_> = grains.iter().flat_map(lines_of).flat_map(numbers).collect();
        for stock in 1..=64 {
            assert_eq!(amounts.iter().fold(stock, |left, amount| if *amount > left { left } else { left - amount }), 0);
        }
        assert_eq!(Vocabulary::default().countdown(&grain("kill 20"), &mut Rng::with_seed(1)), []);
    }

    #[test]
    fn no_path_address_or_command_is_invented() {
        for text in ["copy a/b 3", "read notes.txt 3", "join 10.0.0.1 80", "join db:5432", "set port 80", "kill 7"] {
            assert_eq!(variants(text, &["copy x y"], "x y 9"), BTreeSet::new());
        }
        assert_eq!(variants("tool list", &["tool show", "say erase"], "erase"), ["tool show".to_owned()].into());
        assert_eq!(variants("tool | sort; tool | xargs cat", &["tool | rm", "tool rm"], "rm"), BTreeSet::new());
        assert!(!variants("wipe 1", &[], "").contains("wipe 0"));
    }
}
