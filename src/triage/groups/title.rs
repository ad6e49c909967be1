//! A group's title: the command or function, and what happened.

use itertools::Itertools;

use super::Member;
use crate::compare::Focus;
use crate::model::text::{counted, listed};
use crate::model::{ChangeKind, Severity, Signature};
use crate::store::TestResult;

/// A title is made from so many tests of a group at most, spread over all of it.
const MOST_MEMBERS: usize = 2000;
const MOST_COMMANDS: usize = 2;
const MOST_WORDS: usize = 3;
const MANY_CHANGES: usize = 3;

/// The first of `members` is the example.
pub(super) fn of(members: &[Member], results: &[TestResult]) -> String {
    let members: Vec<_> = members.iter().step_by(members.len().div_ceil(MOST_MEMBERS)).collect();
    let mains: Vec<_> = members.iter().filter_map(|member| main_signature(member, results)).collect();
    let example: Vec<_> = members[0].signatures(results).collect();
    let all: Vec<_> = members.iter().flat_map(|member| member.signatures(results)).collect();
    let what = what_happened(&mains, &example, &all);
    let subject = match results[members[0].result].samples.focus {
        Focus::StartState => Some("start state".to_owned()),
        Focus::Banner => Some("banner".to_owned()),
        Focus::Test => subject(&mains).or_else(|| shared_function(&members, results)),
    };
    subject.map_or(what.clone(), |subject| format!("{subject}: {what}"))
}

fn shared_function(members: &[&Member], results: &[TestResult]) -> Option<String> {
    let functions = members.iter().map(|member| results[member.result].samples.changed_function.as_ref());
    Some(format!("in {}()", functions.into_iter().all_equal_value().ok()??))
}

/// What was printed reads better than its trace in the data.
fn main_signature<'a>(member: &Member, results: &'a [TestResult]) -> Option<&'a Signature> {
    // Where much changed, a heading that changed too says the most.
    let is_rewritten = member.signatures.len() > MANY_CHANGES;
    member.signatures(results).min_by_key(|it| {
        let is_in_file = it.severity == Severity::Data;
        let is_grave = matches!(it.clue.kind, ChangeKind::Ending | ChangeKind::Status);
        let weight = match it.clue.kind {
            ChangeKind::Many => 0,
            ChangeKind::Text if is_rewritten => u32::MAX,
            _ => it.clue.lines,
        };
        (it.clue.kind == ChangeKind::Minor, is_in_file, !is_grave, std::cmp::Reverse(weight))
    })
}

fn what_happened(mains: &[&Signature], example: &[&Signature], all: &[&Signature]) -> String {
    let main = mains[0];
    let is_in_file = main.severity == Severity::Data;
    let alike = || all.iter().filter(|it| (it.severity == Severity::Data) == is_in_file);
    match &main.clue.kind {
        ChangeKind::Cell(_) => {
            let columns =
                alike().filter_map(|it| if let ChangeKind::Cell(name) = &it.clue.kind { Some(name) } else { None });
            let columns: Vec<_> = columns.unique().collect();
            if columns.len() > 1 && !is_in_file {
                return format!("values in {}: {}", counted(columns.len(), "column"), listed(&columns));
            }
        }
        ChangeKind::File(change) if example.len() > 1 => {
            let files: Vec<_> =
                example.iter().filter(|it| it.clue.kind == main.clue.kind).map(|it| &it.command).unique().collect();
            if files.len() > 1 {
                return format!("{} {change}: {}", counted(files.len(), "file"), listed(&files));
            }
        }
        _ => {}
    }
    let is_on_line = |it: &&&Signature| (it.clue.site, it.clue.line) == (main.clue.site, main.clue.line);
    let line_title = main.clue.line_title.as_ref().filter(|_| example.iter().filter(is_on_line).count() > 1);
    let title = line_title.unwrap_or(&main.title);
    let others = example
        .iter()
        .filter(|it| line_title.is_none() || !is_on_line(it))
        .filter(|it| it.clue.kind != ChangeKind::Minor && it.title != main.title);
    let others = others.map(|it| &it.title).unique().count();
    let is_one_of_many =
        main.clue.lines > 2 && !matches!(main.clue.kind, ChangeKind::Ending | ChangeKind::Failure { .. });
    let is_bare = matches!(main.clue.kind, ChangeKind::Answer | ChangeKind::Row | ChangeKind::Cell(_));
    let varies = mains.iter().any(|other| other.title != main.title);
    let is_cut = main.title.ends_with('…') && main.clue.kind == ChangeKind::Text;
    let hides_others = is_cut && mains.iter().any(|other| other.clue.text != main.clue.text);
    match others {
        0 if is_one_of_many => format!("{title} (in {} lines)", main.clue.lines),
        0 if hides_others => format!("{title}, and the like"),
        0 if varies && (is_bare || main.clue.wordings.len() == 1 && main.clue.kind == ChangeKind::Text) => {
            format!("{title}, and the like")
        }
        0 => title.clone(),
        _ => format!("{title} (and {others} more)"),
    }
}

/// What the tests' inputs have in common. `None` for a change that is under many commands.
fn subject(mains: &[&Signature]) -> Option<String> {
    let asked: Vec<_> = mains.iter().filter(|it| !it.input.is_empty()).collect();
    let first = asked.first()?;
    let inputs = || asked.iter().map(|it| it.input.as_str());
    let commands: Vec<_> = asked.iter().map(|it| &it.command).unique().take(MOST_COMMANDS + 1).collect();
    let is_in = |name: &String, other: &Signature| {
        let mut words = other.input.split(|character: char| !character.is_alphanumeric() && character != '_');
        other.clue.names.contains(name) || words.any(|word| word == name)
    };
    let shared = first.clue.names.iter().filter(|name| asked.iter().all(|other| is_in(name, other)));
    let shared: Vec<_> = shared.take(MOST_COMMANDS).collect();
    match shared.as_slice() {
        [name] if commands.len() > 1 || commands[0] == *name => return Some(with_shared_words(name, inputs())),
        [_, _] if inputs().any(|input| input != first.input) => return Some(shared.iter().join(", ")),
        _ if commands.len() == 1 => return Some(first.command.clone()),
        _ => {}
    }
    if asked.iter().any(|it| it.clue.names.is_empty()) {
        return None;
    }
    if commands.len() <= MOST_COMMANDS {
        return Some(commands.iter().join(", "));
    }
    asked.iter().map(|it| it.command.split(' ').next()).all_equal_value().ok().flatten().map(str::to_owned)
}

/// `show sect build` for `show sect`, if every input goes on with that word.
fn with_shared_words<'a>(name: &str, inputs: impl Iterator<Item = &'a str> + Clone) -> String {
    let mut subject = name.to_owned();
    while subject.split(' ').count() < MOST_WORDS {
        let next = inputs.clone().map(|input| input.strip_prefix(&subject)?.strip_prefix(' ')?.split(' ').next());
        let is_plain = |word: &&str| {
            word.len() > 1 && !word.starts_with('-') && word.chars().all(|it| it.is_alphabetic() || it == '-')
        };
        let Some(word) = next.into_iter().all_equal_value().ok().flatten().filter(is_plain) else { break };
        subject = format!("{subject} {word}");
    }
    subject
}
