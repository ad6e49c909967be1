//! The grain for one call: its script, and the files that it is given.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::Surroundings;
use super::call::{Call, CallInput, Original, bytes_of};
use super::cause::Cause;
use super::environment::Environment;
use super::layout::{Layout, Needs, Style};
use super::preparation::Preparation;
use super::privacy::check_home;
use super::words::{Piece, Word, as_lines, printf, quoted};
use super::zones::Zone;
use crate::inputs::as_path;
use crate::model::{Hash, Result};
use crate::run::record::naming;
use crate::workspace::FileCopy;

/// An input of up to this many bytes is written in the script.
const LONGEST_INLINE: usize = 2048;
/// `sh` can redirect no other.
const HIGHEST_DESCRIPTOR: i32 = 9;

pub(super) struct Draft {
    pub script: String,
    /// By their paths from the data directory.
    pub copies: BTreeMap<PathBuf, FileCopy>,
    pub layout: Layout,
    /// The suite's variables that it goes without, since they hold something of the tester's.
    pub private_variables: Vec<String>,
    /// What the call asks of the subject, in a few words.
    title: String,
}

/// The bytes of a call's files and inputs.
type Loaded = HashMap<Hash, Vec<u8>>;

/// How a script gives a call its input.
#[derive(Default)]
struct Feeding {
    /// A command with its `|`.
    before: String,
    redirections: String,
    /// The lines of a here-document.
    after: String,
}

impl Draft {
    /// The outer error is the capture's, and the inner one the call's.
    pub fn of(call: &Call, style: Style, surroundings: &Surroundings) -> Result<Result<Self, Cause>> {
        let mut loaded = Loaded::new();
        for hash in call.read_contents() {
            loaded.insert(hash, surroundings.contents.read(hash)?);
        }
        Ok(Drafter::new(call, style, &loaded, surroundings).draft())
    }

    /// Equal for calls that are one grain.
    pub fn identity(&self) -> Hash {
        Hash::of_value(&(&self.script, self.hash_of_copies()))
    }

    fn hash_of_copies(&self) -> Hash {
        let copies = self.copies.iter().map(|(path, copy)| (path, Hash::of(&copy.bytes), copy.is_executable));
        Hash::of_value(&copies.collect::<Vec<_>>())
    }

    /// Without a folder or an ending. It depends on nothing but the grain, so another capture gives the same.
    pub fn name(&self) -> String {
        format!("{}-{}", self.title, &self.identity().short()[..8])
    }

    /// The name of the folder of its copies, which grains with the same files share.
    pub fn copies_name(&self) -> Option<String> {
        let first = self.copies.keys().next()?.file_name()?.to_string_lossy();
        let title = naming::for_arguments(&first, "file");
        Some(format!("{title}-{}", &self.hash_of_copies().short()[..12]))
    }
}

struct Drafter<'a> {
    call: &'a Call,
    style: Style,
    loaded: &'a Loaded,
    surroundings: &'a Surroundings,
    environment: Environment,
    layout: Layout,
    preparation: Preparation,
}

impl<'a> Drafter<'a> {
    fn new(call: &'a Call, style: Style, loaded: &'a Loaded, surroundings: &'a Surroundings) -> Self {
        let environment = Environment::of(call, style, surroundings);
        let mut texts: Vec<&[u8]> = call.arguments.iter().chain(environment.values()).map(|text| &text[..]).collect();
        texts.extend(call.read_contents().map(|hash| &loaded[&hash][..]).filter(|bytes| bytes.is_utf8()));
        for (_, entry) in call.files.all() {
            if let Original::Link(target) = &entry.original {
                texts.push(target);
            }
        }
        let needs_file = |(number, input): &(&i32, &CallInput)| {
            input.unnamed_content().is_some_and(|hash| **number != 0 || !is_inline(input, &loaded[&hash], style))
        };
        let input_files = call.inputs.iter().filter(needs_file).map(|(number, _)| input_file(*number)).collect();
        let layout = Layout::new(call, &Needs { texts, input_files }, &surroundings.settings, style);
        let preparation = Preparation::new(&surroundings.subject_name, style);
        Self { call, style, loaded, surroundings, environment, layout, preparation }
    }

    fn draft(mut self) -> Result<Draft, Cause> {
        self.add_files()?;
        let mut arguments = Vec::new();
        for argument in &self.call.arguments {
            arguments.push(self.argument(argument)?);
        }
        let Feeding { before, redirections, after } = self.feeding()?;
        let name = &self.surroundings.subject_name;
        let start = self.environment.command_start(&self.layout, self.surroundings);
        let words: String = arguments.iter().map(|argument| format!(" {}", argument.quoted())).collect();
        let shown: Vec<_> = arguments.iter().map(|argument| argument.filled(|_| String::new())).collect();
        let title = naming::for_arguments(&bstr::join(" ", shown).to_str_lossy(), name);

        let change_of_folder = self.change_of_folder()?;
        let (mut script, copies) = self.preparation.finish();
        script.push_str(&change_of_folder);
        script.push_str(&start.lines);
        script.push_str(&format!("{before}{}{words}{redirections}\n{after}", start.words));
        Ok(Draft { script, copies, layout: self.layout, private_variables: start.private_variables, title })
    }

    /// `text` as the grain has it, unless that holds anything of the tester's.
    fn rewritten(&self, text: &[u8]) -> Result<Word, Cause> {
        check_home(text, &self.surroundings.settings.zones)?;
        self.without_secrets(self.layout.rewritten(text))
    }

    fn without_secrets(&self, word: Word) -> Result<Word, Cause> {
        self.surroundings.privacy.check(&word.with_markers()).map(|()| word)
    }

    /// Paths in binary data stay as they are. A file that was there before the suite ran may name the home folder by chance.
    fn content(&self, hash: Hash, is_recent: bool) -> Result<Word, Cause> {
        let bytes = &self.loaded[&hash];
        if !bytes.is_utf8() {
            self.without_secrets(Word::of(bytes))
        } else if is_recent {
            self.rewritten(bytes)
        } else {
            self.without_secrets(self.layout.rewritten(bytes))
        }
    }

    fn add_files(&mut self) -> Result<(), Cause> {
        for (path, entry) in self.call.files.all() {
            let Some(place) = self.layout.place_of(path, &self.surroundings.settings.zones) else { continue };
            if entry.original != Original::Absent {
                self.surroundings.privacy.check(bytes_of(&place))?;
            }
            match &entry.original {
                Original::Absent => {}
                Original::Folder { mode, .. } => self.preparation.add_folder(place, *mode),
                Original::Link(target) => self.preparation.add_link(place, self.rewritten(target)?),
                Original::File { mode, content } => {
                    let content = content.map(|hash| self.content(hash, entry.is_recent)).transpose()?;
                    self.preparation.add_file(place, &content.unwrap_or_default(), *mode);
                }
            }
        }
        Ok(())
    }

    fn change_of_folder(&self) -> Result<String, Cause> {
        let own = as_path(&self.call.folder);
        let is_shared = matches!(self.surroundings.settings.zones.zone_of(own), Zone::System | Zone::Version);
        let folder = match &self.layout.folder {
            Some(folder) if folder != Path::new("") => Word::of(&operand(folder)),
            None if is_shared && self.style == Style::Exact => self.rewritten(&self.call.folder)?,
            _ => return Ok(String::new()),
        };
        Ok(format!("cd {}\n", folder.quoted()))
    }

    fn argument(&self, argument: &BString) -> Result<Word, Cause> {
        let names_descriptor = |number: &&i32| {
            let names = [format!("/dev/fd/{number}"), format!("/proc/self/fd/{number}")];
            **number > HIGHEST_DESCRIPTOR && names.iter().any(|name| argument.ends_with_str(name))
        };
        let Some(number) = self.call.inputs.keys().find(names_descriptor) else {
            return Ok(self.shortened(self.rewritten(argument)?));
        };
        // As for `<(…)` in bash.
        let start = argument.rfind("/dev/").or(argument.rfind("/proc/")).unwrap_or(0);
        let mut word = self.rewritten(&argument[..start])?;
        word.append(&self.path_of_input(*number));
        Ok(word)
    }

    /// A path in the folder that the call starts in needs no `$data`, if it is a whole argument or an option's value.
    fn shortened(&self, word: Word) -> Word {
        let (option, rest) = match word.pieces() {
            [Piece::Text(option), rest @ ..] if option.starts_with(b"-") && option.ends_with(b"=") => {
                (&option[..], rest)
            }
            all => (&b""[..], all),
        };
        let path = match rest {
            [Piece::Variable("data")] => &b""[..],
            [Piece::Variable("data"), Piece::Text(path)] if path.starts_with(b"/") => &path[1..],
            _ => return word,
        };
        let folder = bytes_of(self.layout.folder.as_deref().unwrap_or(Path::new("")));
        let below = match path.strip_prefix(folder) {
            Some(below) if folder.is_empty() || below.is_empty() => Some(below),
            below => below.and_then(|below| below.strip_prefix(b"/")),
        };
        match below {
            Some(below) if self.style == Style::Short && !below.starts_with(b"/") => {
                Word::of(&[option, &operand(as_path(below))].concat())
            }
            _ => word,
        }
    }

    fn in_data(&self, place: &Path) -> Word {
        let mut word = Word::default();
        word.push_variable("data");
        word.push_text(&[b"/", bytes_of(place)].concat());
        self.shortened(word)
    }

    fn path_of_input(&self, number: i32) -> Word {
        let place = match self.call.inputs.get(&number) {
            Some(CallInput::File(path)) => self.layout.place_of(as_path(path), &self.surroundings.settings.zones),
            _ => None,
        };
        self.in_data(&place.unwrap_or_else(|| input_file(number).into()))
    }

    fn feeding(&mut self) -> Result<Feeding, Cause> {
        let mut feeding = Feeding::default();
        if self.call.is_input_closed {
            feeding.redirections.push_str(" <&-");
        }
        for (&number, input) in &self.call.inputs {
            if let Some(hash) = input.unnamed_content() {
                let content = self.content(hash, true)?;
                if number == 0 && is_inline(input, &self.loaded[&hash], self.style) {
                    self.feed_inline(&content, &mut feeding);
                    continue;
                }
                self.preparation.add_file(input_file(number).into(), &content, 0o644);
            }
            let path = self.path_of_input(number).quoted();
            match number {
                0 if matches!(input, CallInput::Pipe(_)) && self.style == Style::Exact => {
                    feeding.before = format!("{} {path} | ", self.preparation.utility("cat"));
                }
                0 => feeding.redirections.push_str(&format!(" < {path}")),
                ..=HIGHEST_DESCRIPTOR => feeding.redirections.push_str(&format!(" {number}< {path}")),
                _ => {}
            }
        }
        Ok(feeding)
    }

    fn feed_inline(&self, content: &Word, feeding: &mut Feeding) {
        let Some(bytes) = content.as_text() else {
            feeding.before = format!("printf %s {} | ", content.quoted());
            return;
        };
        let lines = as_lines(bytes).and_then(|text| text.strip_suffix('\n'));
        match lines {
            _ if bytes.is_empty() && self.style != Style::Exact => {}
            // Shells disagree on what `echo` makes of these.
            Some(line) if !line.contains(['\n', '\\']) && !line.starts_with('-') => {
                feeding.before = format!("{} {} | ", self.preparation.utility("echo"), quoted(line.as_bytes()));
            }
            Some(lines) if !lines.lines().any(|line| line == "EOF") => {
                feeding.redirections.push_str(" <<'EOF'");
                feeding.after = format!("{lines}\nEOF\n");
            }
            _ => feeding.before = format!("{} | ", printf(bytes)),
        }
    }
}

/// Whether standard input is written in the script.
fn is_inline(input: &CallInput, bytes: &[u8], style: Style) -> bool {
    const LONGEST_BINARY: usize = 128;
    let may_be_piped = style != Style::Exact || matches!(input, CallInput::Pipe(_));
    // No word can hold a zero byte beside a path that is filled in.
    let has_paths_and_zeros = bytes.contains(&0) && bytes.contains(&b'/');
    let longest = if bytes.is_utf8() { LONGEST_INLINE } else { LONGEST_BINARY };
    may_be_piped && !has_paths_and_zeros && bytes.len() <= longest
}

fn input_file(number: i32) -> String {
    if number == 0 { "input".to_owned() } else { format!("input-{number}") }
}

/// A relative path, written so that no program takes it for an option.
pub(super) fn operand(path: &Path) -> Vec<u8> {
    match bytes_of(path) {
        [] => b".".to_vec(),
        path @ [b'-', ..] => [b"./", path].concat(),
        path => path.to_vec(),
    }
}
