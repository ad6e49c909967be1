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

const LIMITS: [i64; 10] = [100, 255, 256, 999, 1000, 32_767, 65_536, 1_000_000, 2_147_483_647, -2_147_483_648];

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
        arguments(grain).iter().for_each(|(_, _, word)| self.add(word));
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

/// Each word that may be varied, with its input and its place there. The command itself is not among them, nor the
/// first word of a later line that has several, which may be a command too.
fn arguments(grain: &Grain) -> Vec<(usize, Range<usize>, &str)> {
    let mut found = Vec::new();
    for (index, input) in grain.inputs.iter().enumerate() {
        let Input::Line(line) = input else { continue };
        let words: Vec<_> = WORD.find_iter(line).collect();
        let is_value = words.len() == 1 && NUMBER.is_match(line);
        let skipped = usize::from(index == 0 || !is_value);
        found.extend(words.iter().skip(skipped).map(|word| (index, word.range(), word.as_str())));
    }
    found
}

/// The arguments that the universe uses.
#[derive(Default)]
pub(super) struct Vocabulary {
    all: Words,
    /// By verb and position.
    slots: BTreeMap<(String, usize), Words>,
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
            for (position, (_, _, word)) in arguments(grain).iter().enumerate().filter(|_| !reaches_out(grain)) {
                vocabulary.all.add(word);
                vocabulary.slots.entry((verb_of(grain), position)).or_default().add(word);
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

    /// `grain` with one argument changed, if it has any that may be. `seen` comes from earlier in the sequence.
    pub fn vary(&self, grain: &Grain, seen: &Words, random: &mut Rng) -> Option<Grain> {
        let arguments = Some(arguments(grain)).filter(|_| !reaches_out(grain))?;
        let (position, (input, place, word)) = random.choice(arguments.iter().enumerate())?;
        let from_slot = |random: &mut Rng| self.slots.get(&(verb_of(grain), position))?.like(word, random);
        let replacement = match (NUMBER.is_match(word), random.u8(..4)) {
            (true, 0 | 1) => near_boundary(word, random),
            (true, 2) => seen.like(word, random).or_else(|| near_boundary(word, random)),
            // The first argument may be a subcommand, so it takes only what has stood there before.
            (false, 0 | 1) if position > 0 => seen.like(word, random).or_else(|| from_slot(random)),
            _ => from_slot(random),
        };
        let mut varied = grain.clone();
        if let Input::Line(line) = &mut varied.inputs[*input] {
            line.replace_range(place.clone(), &replacement.filter(|it| it != word)?);
        }
        (!reaches_out(&varied) && !self.barred.contains(&opening(&varied))).then_some(varied)
    }
}

/// `word` with one of its numbers at or beside a boundary.
fn near_boundary(word: &str, random: &mut Rng) -> Option<String> {
    let found = random.choice(NUMBER.find_iter(word).collect::<Vec<_>>())?;
    let number = i64::from(found.as_str().parse::<i32>().ok()?);
    let near = [number + 1, number - 1, number + 1, number - 1, number * 2, number / 2, number * 10, 0, 1, 2, -1];
    let other = if random.u8(..8) == 0 { random.choice(LIMITS) } else { random.choice(near) }?;
    Some(format!("{}{other}{}", &word[..found.start()], &word[found.end()..]))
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
    fn no_path_address_or_command_is_invented() {
        for text in ["copy a/b 3", "read notes.txt 3", "join 10.0.0.1 80", "join db:5432", "set port 80", "kill 7"] {
            assert_eq!(variants(text, &["copy x y"], "x y 9"), BTreeSet::new());
        }
        assert_eq!(variants("tool list", &["tool show", "say erase"], "erase"), ["tool show".to_owned()].into());
        assert!(!variants("wipe 1", &[], "").contains("wipe 0"));
    }
}
