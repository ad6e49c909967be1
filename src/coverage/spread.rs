//! From the items that differ to every function that depends on one, by way of names.
//!
//! A change to a function that only runs spreads no further, because coverage tells who ran it. Any other change
//! spreads to all that mentions a name that it defines. So does one to a function's type or place, which code can
//! depend on without running it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use fixedbitset::FixedBitSet;

use super::index::Index;
use super::moves::Moves;
use super::source::{Expansions, Item, Kind, LINE, Paste, STRINGIFY, WHOLE_FILE, file_name};
use super::{Cause, ChangedFunction, Impact, Map};

/// These differ from one build to the next.
const BUILD_TIMES: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
/// These are often set otherwise in the instrumented build, which then lacks the calls that stand under them.
const OF_THE_BUILD: [&str; 4] = ["__OPTIMIZE__", "__NO_INLINE__", "NDEBUG", "debug_assertions"];
/// Each use of it is one more than the last.
const COUNTER: &str = "__COUNTER__";
/// A function that mentions one of these can tell the line from which it is called.
const CALLERS_LINE: [&str; 3] = ["source_location", "__builtin_LINE", "track_caller"];
/// These can start a process that lacks the variable which says where its counters go.
const OWN_ENVIRONMENT: [&str; 8] =
    ["clearenv", "env_clear", "execle", "execve", "execvpe", "fexecve", "posix_spawn", "posix_spawnp"];
/// Where the sources of compilers and of other people's libraries lie.
const FOREIGN: [&str; 6] = ["/usr/", "/lib/gcc/", "/include/c++/", "/rustc/", "/.cargo/", "/.rustup/"];

pub(super) struct SourceFile<'a> {
    pub path: &'a str,
    pub old: Vec<Item>,
    /// `None` if the file is the same.
    pub new: Option<Vec<Item>>,
    pub comes_or_goes: bool,
    /// The bits of the functions that were compiled from it.
    pub compiled: Vec<usize>,
}

/// A file, and one of its old items.
type Place = (usize, usize);

enum Wave<'a> {
    /// A name, and the one compiled file that can see it, if it is private.
    Name(&'a str, Option<usize>),
    File(usize),
    /// The file is pasted into the middle of an item.
    Fragment(usize),
}

/// The names whose meaning depends on something other than the tokens of the item that uses them.
struct Sensitive<'a> {
    to_line: HashSet<&'a str>,
    to_spacing: HashSet<&'a str>,
    to_order: HashSet<&'a str>,
}

pub(super) struct Program<'a> {
    files: &'a [SourceFile<'a>],
    map: &'a Map,
    mentioners: HashMap<&'a str, Vec<Place>>,
    /// By file name, the files that include it. An include that a macro names stands under `None`.
    includers: HashMap<Option<&'a str>, Vec<usize>>,
    pasters: Vec<(Place, &'a [Paste])>,
    /// The macros that form names, and those that use them.
    pasting: HashSet<&'a str>,
    expansions: Expansions<'a>,
    /// Each with the change that started it.
    waves: VecDeque<(Wave<'a>, String)>,
    touched: BTreeMap<Place, Cause>,
    has_spread: bool,
    impact: Impact,
}

impl<'a> Program<'a> {
    pub fn new(files: &'a [SourceFile<'a>], map: &'a Map) -> Self {
        let (mut mentioners, mut includers, mut pasters) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
        for (file, source) in files.iter().enumerate() {
            for (index, item) in source.old.iter().enumerate() {
                item.mentions.iter().for_each(|name| mentioners.entry(name.as_str()).or_default().push((file, index)));
                match &item.kind {
                    Kind::Include(name) => includers.entry(name.as_deref()).or_default().push(file),
                    Kind::Macro { pastes: Some(parts), .. } => pasters.push(((file, index), parts.as_slice())),
                    _ => {}
                }
            }
        }
        let expansions = Expansions::of(files.iter().flat_map(|file| file.old.iter().chain(file.new.iter().flatten())));
        let mut program = Self {
            files,
            map,
            mentioners,
            includers,
            pasters,
            pasting: HashSet::new(),
            expansions,
            waves: VecDeque::new(),
            touched: BTreeMap::new(),
            has_spread: false,
            impact: Impact::default(),
        };
        program.pasting = program.through_macros(program.pasters.iter().map(|(place, _)| &*program.item(*place).name));
        program
    }

    /// `unplaced` are the bits of the functions that were compiled from no file of the sources.
    pub fn impact(mut self, unplaced: &[usize]) -> Impact {
        let [to_spacing, to_order] = [STRINGIFY, COUNTER].map(|name| self.through_macros([name]));
        let sensitive = Sensitive { to_line: self.placed_names(), to_spacing, to_order };
        for file in 0..self.files.len() {
            self.compare(file, &sensitive);
            self.compare_order(file);
            self.compare_counting(file, &sensitive);
        }
        let times = BUILD_TIMES.into_iter().filter(|name| self.mentioners.contains_key(name));
        self.waves.extend(times.map(|name| (Wave::Name(name, None), format!("`{name}`"))));
        self.spread();

        let mut functions: Vec<_> =
            self.touched.iter().filter_map(|(place, cause)| self.changed(*place, cause)).collect();
        // Nobody can tell what these depend on.
        for bit in unplaced.iter().filter(|_| self.has_spread) {
            let super::Function { name, file, line } = self.map.functions[*bit].clone();
            if !FOREIGN.iter().any(|folder| file.contains(folder)) {
                let cause = Cause::Depends("code that is not among the sources".to_owned());
                functions.push(ChangedFunction { name, file, line, cause, bits: vec![*bit] });
            }
        }
        self.impact.functions.splice(0..0, functions);
        self.impact.functions.sort_by_key(|function| matches!(function.cause, Cause::Depends(_)));
        self.impact.forking = self.forking();
        let mut seen = HashSet::new();
        self.impact.unexplained.retain(|reason| seen.insert(reason.clone()));
        self.impact
    }

    /// The bits of the functions that start a process which may leave no counters.
    fn forking(&self) -> FixedBitSet {
        let mut starts = OWN_ENVIRONMENT.to_vec();
        if ["_exit", "_Exit", "quick_exit", "abort", "kill"].iter().any(|name| self.mentioners.contains_key(name)) {
            starts.extend(["fork", "vfork"]);
        }
        let starts = self.through_macros(starts);
        let places = starts.iter().filter_map(|name| self.mentioners.get(name)).flatten();
        places.flat_map(|place| self.bits(*place)).collect()
    }

    fn item(&self, (file, index): Place) -> &'a Item {
        &self.files[file].old[index]
    }

    fn is_macro(&self, name: &str) -> bool {
        let mut items = self.mentioners.get(name).into_iter().flatten().map(|place| self.item(*place));
        items.any(|item| matches!(item.kind, Kind::Macro { .. }) && item.name == name)
    }

    fn may_form(&self, paste: &Paste, name: &str) -> bool {
        match paste {
            // Many names end in any one letter, such as the `f` that makes `sinf` of `sin`. So the rest must be a name.
            Paste::End(letter) if letter.len() == 1 => name.strip_suffix(letter).is_some_and(|stem| {
                let mut pastes = self.pasters.iter().flat_map(|(_, parts)| *parts);
                stem.is_empty() || self.mentioners.contains_key(stem) || pastes.any(|other| other.fits(stem))
            }),
            _ => paste.fits(name),
        }
    }

    /// `names`, and the macros that come down to any of them.
    fn through_macros(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(names));
        while let Some(name) = pending.pop() {
            if found.insert(name) {
                let users = self.mentioners.get(name).into_iter().flatten().map(|place| self.item(*place));
                pending.extend(users.filter(|it| matches!(it.kind, Kind::Macro { .. })).map(|it| it.name.as_str()));
            }
        }
        found
    }

    /// The names whose meaning depends on the line where they are used.
    fn placed_names(&self) -> HashSet<&'a str> {
        let places = CALLERS_LINE.iter().filter_map(|name| self.mentioners.get(name)).flatten();
        let names = places.map(|place| self.item(*place)).flat_map(|item| match &item.kind {
            Kind::Function { rivals, .. } => rivals,
            _ => &item.defines,
        });
        self.through_macros(names.map(String::as_str).chain([LINE]))
    }

    fn bits(&self, place: Place) -> Vec<usize> {
        let (item, compiled) = (self.item(place), self.files[place.0].compiled.iter().copied());
        let is_its = |function: &super::Function| item.lines.contains(&function.line) || function.name == item.name;
        compiled.filter(|bit| is_its(&self.map.functions[*bit])).collect()
    }

    fn changed(&self, place: Place, cause: &Cause) -> Option<ChangedFunction> {
        let (item, bits, file) = (self.item(place), self.bits(place), self.files[place.0].path.to_owned());
        let name = if item.is_function() { item.name.clone() } else { self.map.functions[*bits.first()?].name.clone() };
        Some(ChangedFunction { name, file, line: *item.lines.start(), cause: cause.clone(), bits })
    }

    /// Whether other files may see even its private names.
    fn is_shared(&self, file: usize) -> bool {
        let name = file_name(self.files[file].path);
        !name.ends_with(".c") && !name.ends_with(".cc") && !name.ends_with(".cpp")
            || self.includers.contains_key(&Some(name))
            || self.includers.contains_key(&None)
            || self.mentioners.contains_key(format!("#{name}").as_str())
    }

    /// Starts from the items of a file that differ.
    fn compare(&mut self, file: usize, sensitive: &Sensitive) {
        let source = &self.files[file];
        let Some(new) = &source.new else { return };
        let (before, after) = (Index::of(&source.old), Index::of(new));
        if source.comes_or_goes {
            self.waves.push_back((Wave::File(file), source.path.to_owned()));
        }
        for (index, item) in source.old.iter().enumerate() {
            if !after.hashes.contains(&item.hash) {
                let is_gone = after.count(item) < before.count(item);
                self.edit(file, item, is_gone || after.lacks_heading_of(item));
                if after.lacks_signature_of(item) {
                    self.retype(file, item, &self.title(file, item));
                }
                self.touch((file, index), if is_gone { Cause::Deleted } else { Cause::Edited });
            } else if !after.placements.contains(&(item.hash, item.placement))
                && !matches!(item.kind, Kind::Macro { .. })
                && uses_any(item, &sensitive.to_line)
            {
                self.touch((file, index), Cause::Depends("its line numbers".to_owned()));
            } else if !after.spacings.contains(&(item.hash, item.spacing)) && uses_any(item, &sensitive.to_spacing) {
                self.touch((file, index), Cause::Depends("its spacing, which a macro turns into text".to_owned()));
            }
        }
        for item in new.iter().filter(|item| !before.hashes.contains(&item.hash)) {
            let is_added = after.count(item) > before.count(item);
            self.edit(file, item, is_added || before.lacks_heading_of(item));
            self.affect(file, item, &self.title(file, item));
            if before.lacks_signature_of(item) {
                self.retype(file, item, &self.title(file, item));
            }
            if is_added && item.is_function() {
                if self.may_be_found_by_name(source, item) {
                    let title = self.title(file, item);
                    self.impact
                        .unexplained
                        .push(format!("{title} is new, and only code from elsewhere can be using it"));
                }
                let (name, file, line) = (item.name.clone(), source.path.to_owned(), *item.lines.start());
                let bits = self.new_callers(item);
                self.impact.functions.push(ChangedFunction { name, file, line, cause: Cause::Added, bits });
            }
        }
    }

    /// Whether `added` is a function of C that nothing calls, but that `dlsym` or the linker may find, as a plugin's
    /// hook or in place of a library's.
    fn may_be_found_by_name(&self, source: &SourceFile, added: &Item) -> bool {
        let mut all = self.files.iter().flat_map(|file| file.new.as_ref().unwrap_or(&file.old));
        let is_user = |item: &Item| item.name != added.name && item.mentions.contains(&added.name);
        let is_built = source.comes_or_goes || !source.compiled.is_empty();
        is_built
            && !added.is_private
            && !source.path.ends_with(".rs")
            && !added.name.contains("::")
            && !all.any(is_user)
    }

    /// Starts from the items of a file that have moved. Each sees other declarations, and others see it.
    fn compare_order(&mut self, file: usize) {
        let SourceFile { path, old, new: Some(new), .. } = &self.files[file] else { return };
        // In Rust, only macros are looked up in the order of the text.
        let matters = |item: &Item| {
            !path.ends_with(".rs")
                || matches!(item.kind, Kind::Opaque(_))
                || item.mentions.iter().any(|name| self.is_macro(name))
        };
        let moves = Moves::between(old, new, matters);
        let origin = format!("the order of {path}");
        for index in moves.departed {
            self.touch((file, index), Cause::Depends(origin.clone()));
            self.retype(file, &old[index], &origin);
        }
        for index in moves.arrived {
            self.affect(file, &new[index], &origin);
            self.retype(file, &new[index], &origin);
        }
    }

    /// Starts from the uses of `__COUNTER__` in a file, if they differ.
    fn compare_counting(&mut self, file: usize, sensitive: &Sensitive) {
        let SourceFile { old, new: Some(new), .. } = &self.files[file] else { return };
        let counting =
            |items: &'a [Item]| items.iter().filter(|it| uses_any(it, &sensitive.to_order)).map(|it| it.hash);
        if !counting(old).eq(counting(new)) {
            self.waves.push_back((Wave::Name(COUNTER, None), format!("`{COUNTER}`")));
        }
    }

    /// The bits of the edited functions whose new text leads to `added`, if need be through other new functions.
    fn new_callers(&self, added: &'a Item) -> Vec<usize> {
        let (mut bits, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![added]);
        while let Some(callee) = pending.pop() {
            let name = callee.name.rsplit("::").next().unwrap_or_default();
            if !seen.insert(name) {
                continue;
            }
            for (file, source) in self.files.iter().enumerate() {
                for caller in source.new.iter().flatten().filter(|it| it.is_function() && it.mentions.contains(name)) {
                    match source.old.iter().position(|old| old.is_function() && old.name == caller.name) {
                        Some(old) if source.old[old].hash != caller.hash => bits.extend(self.bits((file, old))),
                        Some(_) => {}
                        None => pending.push(caller),
                    }
                }
            }
        }
        bits
    }

    fn title(&self, file: usize, item: &Item) -> String {
        match (&item.kind, self.files[file].path) {
            (Kind::Include(_), path) => format!("the includes of {path}"),
            (_, path) if item.name.is_empty() => format!("{path}:{}", item.lines.start()),
            (_, path) => format!("`{}` in {path}", item.name),
        }
    }

    /// What follows only from a change to an item's own text.
    fn edit(&mut self, file: usize, item: &'a Item, comes_or_goes: bool) {
        let title = self.title(file, item);
        let is_used = |name: &String| {
            let mut all = self.files.iter().flat_map(|file| file.old.iter().chain(file.new.iter().flatten()));
            all.any(|other| other.mentions.contains(name) && !other.defines.contains(name))
        };
        match &item.kind {
            Kind::Opaque(_) => {}
            _ if !item.parses || !self.expansions.explain(item) => {
                self.impact.unexplained.push(format!("{title} changed, and does not parse"));
            }
            Kind::Variable if !item.defines.iter().any(is_used) => {
                self.impact.unexplained.push(format!("{title} changed, and only code from elsewhere can be using it"));
            }
            Kind::Function { rivals, .. } if comes_or_goes => self.send(file, item, rivals, &title),
            Kind::Import(names) => {
                self.send(file, item, names, &title);
                self.waves.push_back((Wave::File(file), title));
            }
            _ => {}
        }
    }

    fn touch(&mut self, place: Place, cause: Cause) {
        if self.touched.contains_key(&place) {
            return;
        }
        let (file, item) = (place.0, self.item(place));
        let origin = if let Cause::Depends(origin) = &cause { origin.clone() } else { self.title(file, item) };
        self.touched.insert(place, cause);
        self.affect(file, item, &origin);
        let Kind::Function { rivals, .. } = &item.kind else { return };
        let callers = rivals.iter().filter_map(|name| self.mentioners.get(name.as_str())).flatten().copied();
        let is_conditional =
            |caller: &Place| OF_THE_BUILD.iter().any(|name| self.item(*caller).mentions.contains(*name));
        for caller in callers.filter(is_conditional).collect::<Vec<_>>() {
            self.touch(caller, Cause::Depends(origin.clone()));
        }
        let source = &self.files[file];
        let bits = self.bits(place);
        // Where coverage does not tell who runs it, its callers stand in.
        if bits.is_empty() {
            let is_header = self.is_shared(file) && !source.path.ends_with(".rs");
            if item.name == "main" || source.compiled.is_empty() && !is_header {
                self.impact
                    .unexplained
                    .push(format!("{} is affected, and is not in the instrumented build", source.path));
            }
            self.send(file, item, rivals, &origin);
        } else if bits.iter().any(|bit| self.map.counted_late.contains(*bit)) {
            if item.name == "main" {
                self.impact.unexplained.push(format!(
                    "clang's `--coverage` cannot tell which tests reach {origin}; \
                     use `-fprofile-instr-generate -fcoverage-mapping`"
                ));
            }
            self.send(file, item, rivals, &origin);
        }
    }

    /// What follows when an item means something else, for whatever reason.
    fn affect(&mut self, file: usize, item: &'a Item, origin: &str) {
        let is_declaration = matches!(item.kind, Kind::Variable | Kind::Declaration);
        // In `enum { COLOURS }` a macro lists the names.
        let is_formed = |name: &String| {
            self.pasting.contains(name.as_str()) || item.mentions.contains("enum") && self.is_macro(name)
        };
        let why_not = match item.kind {
            Kind::Opaque(why) => Some(why),
            _ if !item.is_function() && !self.expansions.explain(item) => Some("does not parse"),
            _ if is_declaration && item.defines.iter().any(is_formed) => Some("has a name that a macro forms"),
            _ => None,
        };
        if let Some(why) = why_not {
            let title = self.title(file, item);
            let how = if title == origin { "changed".to_owned() } else { format!("depends on {origin}") };
            self.impact.unexplained.push(format!("{title} {how}, and {why}"));
        }
        if matches!(item.kind, Kind::Include(_) | Kind::Setting) {
            self.waves.push_back((Wave::File(file), origin.to_owned()));
        }
        self.waves.push_back((Wave::Fragment(file), origin.to_owned()));
        self.send(file, item, &item.defines, origin);
    }

    /// What follows when a function has another type or place, if `item` is one.
    fn retype(&mut self, file: usize, item: &'a Item, origin: &str) {
        if let Some(signature) = item.signature() {
            self.send(file, item, &signature.names, origin);
        }
    }

    fn send(&mut self, file: usize, item: &Item, names: &'a [String], origin: &str) {
        let scope = (item.is_private && !self.is_shared(file)).then_some(file);
        let wave = |name: &'a String| if name == WHOLE_FILE { Wave::File(file) } else { Wave::Name(name, scope) };
        self.waves.extend(names.iter().map(|name| (wave(name), origin.to_owned())));
    }

    fn spread(&mut self) {
        let (mut names, mut files, mut fragments) = (HashSet::new(), HashSet::new(), HashSet::new());
        let is_shared: Vec<_> = (0..self.files.len()).map(|file| self.is_shared(file)).collect();
        while let Some((wave, origin)) = self.waves.pop_front() {
            self.has_spread |= !matches!(wave, Wave::Fragment(_));
            let mentioners = |name: &str| self.mentioners.get(name).into_iter().flatten().copied();
            let changed_name = if let Wave::Name(name, _) = wave { Some(name) } else { None };
            let places: Vec<Place> = match wave {
                Wave::Name(name, scope) if names.insert((name, scope)) => {
                    let may_form = |(_, parts): &&(Place, &[Paste])| parts.iter().any(|part| self.may_form(part, name));
                    let users = mentioners(name).chain(self.pasters.iter().filter(may_form).map(|(place, _)| *place));
                    users.filter(|(file, _)| scope.is_none_or(|own| own == *file || is_shared[*file])).collect()
                }
                Wave::File(file) if files.insert(file) => {
                    let named = [Some(file_name(self.files[file].path)), None];
                    let includers = named.iter().filter_map(|name| self.includers.get(name)).flatten();
                    self.waves.extend(includers.map(|includer| (Wave::File(*includer), origin.clone())));
                    (0..self.files[file].old.len()).map(|index| (file, index)).collect()
                }
                Wave::Fragment(file) if fragments.insert(file) => {
                    mentioners(&format!("#{}", file_name(self.files[file].path))).chain(mentioners("#")).collect()
                }
                _ => Vec::new(),
            };
            for place in places {
                let item = self.item(place);
                if changed_name.is_some_and(|name| item.signature().is_some_and(|it| it.mentions.contains(name))) {
                    self.retype(place.0, item, &origin);
                }
                let is_specifier = changed_name.is_some_and(|name| item.specifiers.iter().any(|it| it == name));
                if is_specifier && !self.expansions.explain(item) {
                    let title = self.title(place.0, item);
                    self.impact.unexplained.push(format!("{title} depends on {origin}, and does not parse"));
                }
                self.touch(place, Cause::Depends(origin.clone()));
            }
        }
    }
}

fn uses_any(item: &Item, names: &HashSet<&str>) -> bool {
    item.mentions.iter().any(|name| names.contains(name.as_str()))
}
