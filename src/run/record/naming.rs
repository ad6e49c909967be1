//! Names for recorded and converted grains, made from what they send.

use crate::model::Input;

const MOST_WORDS: usize = 4;
const LONGEST: usize = 32;

/// The first words of a dialogue's command. Where it has no letters, its operators are spelt out.
pub fn for_input(input: &Input) -> String {
    const OPERATORS: [(&str, &str); 6] =
        [("**", " power "), ("+", " plus "), ("-", " minus "), ("*", " times "), ("/", " over "), ("%", " mod ")];
    let text = match input {
        Input::Key(key) => key.to_string(),
        Input::Wait(pattern) => format!("wait {pattern}"),
        Input::Resize(size) => format!("resize {size}"),
        Input::Line(line) if line.contains(char::is_alphabetic) => line.to_lowercase().replace('+', " plus "),
        Input::Line(line) => OPERATORS.iter().fold(line.clone(), |line, (sign, word)| line.replace(sign, word)),
    };
    match joined(words(&text)) {
        Some(name) => name,
        None if text.trim().is_empty() => "blank".to_owned(),
        None => "symbols".to_owned(),
    }
}

/// The words that follow the first call of `subject`, which tell one call from another best.
pub fn for_script(script: &str, subject: &str) -> String {
    let script = script.to_lowercase();
    let subject = subject.to_lowercase();
    let is_in_word = |character: char| character.is_alphanumeric() || "_-./".contains(character);
    let call = script
        .match_indices(&subject)
        .map(|(start, _)| start..start + subject.len())
        .find(|call| !script[..call.start].ends_with(is_in_word) && !script[call.end..].starts_with(is_in_word));
    let arguments = call.as_ref().map_or("", |call| &script[call.end..]);
    let from_call = call.map_or(script.as_str(), |call| &script[call.start..]);
    // Short options, numbers and the parts of a local address say little.
    let is_telling = |word: &&str| {
        let is_common = ["eof", "http", "localhost", "port", &subject].contains(word);
        word.chars().count() > 1 && word.contains(char::is_alphabetic) && !is_common
    };
    let without_short_options = arguments.split_whitespace().filter(|it| !it.starts_with('-') || it.starts_with("--"));
    let telling = without_short_options.flat_map(words).filter(is_telling);
    joined(telling).or_else(|| joined(words(from_call))).unwrap_or_else(|| "symbols".to_owned())
}

/// A name for a call of `subject` with these arguments.
pub fn for_arguments(arguments: &str, subject: &str) -> String {
    for_script(&format!("{subject} {arguments}"), subject)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn joined<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
    let name: String = words.take(MOST_WORDS).collect::<Vec<_>>().join("-").chars().take(LONGEST).collect();
    Some(name.trim_end_matches('-').to_owned()).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_what_the_command_does() {
        let name = |line: &str| for_input(&Input::Line(line.to_owned()));
        assert_eq!(name("SELECT count(*) FROM ships WHERE id = 1;"), "select-count-from-ships");
        assert_eq!(name("cat ../../.profile"), "cat-profile");
        assert_eq!([name("1/0"), name("[]"), name(" ")], ["1-over-0", "symbols", "blank"]);
        assert_eq!(name(&"é".repeat(500)).chars().count(), 32);
    }

    #[test]
    fn a_script_is_named_after_what_it_asks_of_the_subject() {
        assert_eq!(for_script("echo '[2,1]' | jq -rc 'sort | first'", "jq"), "sort-first");
        assert_eq!(for_script("cat my.jq | jq --version", "jq"), "version");
        assert_eq!(for_script("curl -s http://127.0.0.1:$port/sacks/rye", "curl"), "sacks-rye");
        assert_eq!(for_script("echo a | grep -c z", "grep"), "grep-c-z");
        assert_eq!(for_script("cd sub", "jq"), "cd-sub");
    }
}
