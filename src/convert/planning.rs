//! Putting the tests of all sources into one edit.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::files::{Copier, Project, copies_of};
use super::format::{Language, has_test_ending};
use super::names::{GrainNames, Names};
use super::read::{Remark, Rows};
use super::source::{Candidate, Source, absolute, candidates};
use super::steps::{
    Draft, ShellCode, UNORDERED_AFTER, first_directives, guards, objection_to_typing, steps, unordered_rule,
};
use super::target::Target;
use super::{CONVERTED, Conversion, Converted, Request};
use crate::model::text::counted;
use crate::model::{Problem, Result, Trouble, limits};
use crate::workspace::config::{Driver, Shell};
use crate::workspace::{Kind, Settings, Stamp, StepLine, SuiteLine, WantedFiles, Workspace, WrittenBy, check_size};

/// Room for the stamp of a file.
const STAMP_BYTES: usize = 200;

struct Planner<'a> {
    workspace: &'a Workspace,
    target: &'a Target<'a>,
    suite: &'a str,
    wanted: WantedFiles,
    names: Names<'a>,
    copier: Copier<'a>,
    /// The size of the sources that are kept for converting.
    source_bytes: usize,
    /// The sources whose earlier tests no longer stay as they are.
    replaced: HashSet<PathBuf>,
    tests: BTreeSet<String>,
    converted: Vec<Converted>,
    warnings: Vec<Problem>,
    failures: Vec<Problem>,
    settings: Settings,
    /// Whether `client.shell` can change without changing what a grain of the tester's does.
    is_shell_free: bool,
}

pub(super) fn plan(workspace: &Workspace, request: &Request) -> Result<Conversion> {
    Trouble::unless_empty([&workspace.config_problems[..], &workspace.universe.problems].concat())?;
    let suite = Kind::Suite.checked_name(request.name.as_deref().unwrap_or(CONVERTED))?;
    let target = Target::of(workspace, request.database.as_deref());
    let mut planner = Planner {
        workspace,
        target: &target,
        suite: &suite,
        wanted: WantedFiles::new(WrittenBy::Convert, &suite),
        names: Names::new(workspace, &suite),
        copier: Copier::new(workspace, &target),
        source_bytes: 0,
        replaced: HashSet::new(),
        tests: BTreeSet::new(),
        converted: Vec::new(),
        warnings: Vec::new(),
        failures: Vec::new(),
        settings: Settings::default(),
        is_shell_free: workspace.universe.grains.values().all(|grain| Stamp::ConvertedGrain.is_intact(&grain.text)),
    };
    for source in planner.read_all(request) {
        if let Err(trouble) = planner.convert(source) {
            planner.failures.extend(trouble.0);
        }
    }
    planner.finish(request)
}

/// Whether it was asked for, or is nothing but a test. Any other file is passed over in silence if it does not suit.
fn is_expected(candidate: &Candidate) -> bool {
    candidate.is_named || has_test_ending(&candidate.path)
}

impl Planner<'_> {
    fn read_all(&mut self, request: &Request) -> Vec<Source> {
        let mut all = Vec::new();
        for given in &request.paths {
            match candidates(self.workspace, &request.base, given, request.from) {
                Ok(found) => all.extend(found),
                Err(trouble) => self.failures.extend(trouble.0),
            }
        }
        let mut seen = HashSet::new();
        let mut projects = HashMap::new();
        let mut sources = Vec::new();
        for candidate in all.iter().filter(|candidate| seen.insert(&candidate.path)) {
            let folder = candidate.path.parent().unwrap_or(&candidate.path);
            let project = projects.entry(folder).or_insert_with(|| Project::of(folder, &self.workspace.root));
            match self.read(candidate, project.clone()) {
                Ok(source) => sources.extend(source.map(|source| (candidate, source))),
                Err(trouble) => self.failures.extend(trouble.0),
            }
        }
        // A file that a test names is its helper or its data. A glob, or a test's own folder, takes in other tests too.
        let named =
            sources.iter().flat_map(|(_, it)| it.references.named.iter().filter(|path| !it.path.starts_with(path)));
        let referred: HashSet<_> = named.cloned().collect();
        let is_referred = |path: &Path| path.ancestors().any(|path| referred.contains(path));
        sources.retain(|(candidate, _)| is_expected(candidate) || !is_referred(&candidate.path));
        sources.into_iter().map(|(_, source)| source).collect()
    }

    /// None if the file holds no test for this subject, and need not.
    fn read(&mut self, candidate: &Candidate, project: Project) -> Result<Option<Source>> {
        let format = self.target.reading_of(candidate.format);
        if let Err(problem) = self.target.check(format) {
            // Once is enough for a folder full of them.
            if is_expected(candidate) && !self.failures.contains(&problem) {
                self.failures.push(problem);
            }
            return Ok(None);
        }
        let source = Source::read(&Candidate { format, ..candidate.clone() }, project, self.target)?;
        let reading = &source.reading;
        let is_empty = reading.commands.is_empty() && reading.left_out + reading.skipped == 0;
        if is_empty && candidate.is_named {
            let problem = Problem::new(format!("{} holds no {format} command", candidate.shown.display()));
            self.failures.extend(source.problems(&reading.remarks));
            return Err(problem.hint("if it is in another format, name that with `--from`").into());
        }
        let is_idle = format.language() == Language::Shell && !source.mentions(&self.target.name);
        if is_empty || (is_idle && !is_expected(candidate)) {
            self.replaced.insert(source.path);
            return Ok(None);
        }
        if is_idle {
            let cause = format!("{} never names `{}`", candidate.shown.display(), self.target.name);
            self.warnings.push(Problem::new(cause).hint("its test is skipped unless `client.name` is what it calls"));
        }
        self.check_room(&source)?;
        self.source_bytes += source.text.len();
        Ok(Some(source))
    }

    fn check_room(&self, source: &Source) -> Result<(), Problem> {
        if self.source_bytes + self.copier.bytes <= limits::CONVERTED_BYTES {
            return Ok(());
        }
        let limit = limits::mebibytes(limits::CONVERTED_BYTES);
        let cause = format!("{} is past the limit of {limit} for one conversion", source.shown.display());
        Err(Problem::new(cause).hint("convert fewer files at a time; the suite keeps the earlier ones"))
    }

    fn convert(&mut self, mut source: Source) -> Result<()> {
        if let Some(dialogue) = self.target.dialogue {
            source.reading.leave_out_where(objection_to_typing);
            let long = source.reading.commands.iter().find(|command| command.text.contains('\n'));
            if let Some(command) = long.filter(|_| dialogue.followups.is_empty()) {
                let remark =
                    Remark::new(command.line, "this takes several lines, and no prompt is known for the later");
                return Err(Trouble(source.problems(&[remark.hint("add that prompt to `client.followups`")])));
            }
        }
        let mut remarks = [&source.reading.remarks[..], &source.references.remarks].concat();
        remarks.extend(guards::remarks(&source, &self.target.name));
        let has_commands = !source.reading.commands.is_empty();
        let test = if has_commands { Some(self.add_test(&source, &mut remarks)?) } else { None };
        remarks.sort_by_key(|remark| remark.line);
        self.warnings.extend(source.problems(&remarks));
        self.tests.extend(test.clone());
        self.replaced.insert(source.path);
        self.converted.push(Converted {
            file: source.shown,
            format: source.format,
            test,
            carried: source.reading.commands.len(),
            left_out: source.reading.left_out,
            skipped: source.reading.skipped,
        });
        Ok(())
    }

    /// Gives its name.
    fn add_test(&mut self, source: &Source, remarks: &mut Vec<Remark>) -> Result<String> {
        let shell_code = (source.format.language() == Language::Shell).then(|| ShellCode::of(source));
        if let Some(code) = &shell_code {
            self.choose_shell(source, code)?;
        }
        self.check_room(source)?;
        let stem = self.names.stem_for(source);
        let mut placement = self.copier.place(source, &stem, &mut self.wanted);
        let mut draft =
            Draft { source, target: self.target, stem: &stem, placement: &mut placement, wanted: &mut self.wanted };
        let steps = steps(&mut draft, shell_code.as_ref())?;
        remarks.append(&mut placement.remarks);
        if self.target.dialogue.is_some() && placement.start.is_some() {
            let cause = "a path here leads above the starting folder, where a dialogue finds none of its files";
            remarks.push(Remark::new(source.references.paths.values().copied().min().unwrap_or(1), cause));
        }

        let name = format!("{}/{stem}.ts", self.suite);
        let mut names = GrainNames::new(format!("{}/{stem}", self.suite));
        let mut test = self.names.source_line(source);
        let directives = first_directives(source, &placement);
        let mut grains = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let text = step.text(if index == 0 { &directives } else { "" });
            let grain = names.name_for(step, &text);
            check_size(Path::new(&grain), text.len() + STAMP_BYTES)?;
            let _ = writeln!(test, "{}", StepLine { grain: grain.clone(), ..StepLine::default() });
            grains.push((grain, text));
        }
        if let Some(command) = source.reading.commands.get(limits::GRAINS_IN_TEST).filter(|_| shell_code.is_some()) {
            let cause = format!("here this file passes the limit of {} grains in a test", limits::GRAINS_IN_TEST);
            return Err(Trouble(source.problems(&[Remark::new(command.line, cause)])));
        }
        check_size(Path::new(&name), test.len() + STAMP_BYTES)?;
        for (grain, text) in grains {
            self.wanted.add(self.workspace, Kind::Grain, &grain, text);
        }
        self.warn_of_dropped_edits(&name, &test);
        self.wanted.add(self.workspace, Kind::Test, &name, test);
        if source.reading.commands.iter().any(|command| command.rows == Rows::InAnyOrder) && !self.has_unordered_rule()
        {
            self.settings.rules = Some(unordered_rule(self.suite));
        }
        Ok(name)
    }

    fn choose_shell(&mut self, source: &Source, code: &ShellCode) -> Result<()> {
        if matches!(self.workspace.config.recipe.client.driver, Driver::Command { shell: Shell::Bash, .. }) {
            return Ok(());
        }
        if self.is_shell_free {
            self.settings.bash |= source.reading.names_bash || code.line_for_bash.is_some();
        } else if let Some(line) = code.line_for_bash {
            let remark = Remark::new(line, "this needs bash, and the workspace's other grains are run by `sh`");
            return Err(Trouble(source.problems(&[remark.hint("add `shell = \"bash\"` under [client]")])));
        }
        Ok(())
    }

    fn has_unordered_rule(&self) -> bool {
        self.workspace.config.rules.unordered.iter().any(|rule| {
            let is_for_rows = rule.stretch.as_ref().is_some_and(|stretch| stretch.after.as_str() == UNORDERED_AFTER);
            is_for_rows && (rule.scope.is_everywhere() || rule.scope.grains.matches(self.suite))
        })
    }

    /// An edited grain stays when its command leaves the source, but its test no longer runs it.
    fn warn_of_dropped_edits(&mut self, name: &str, new_text: &str) {
        let old = self.workspace.universe.tests.get(name).filter(|test| Stamp::Converted.is_intact(&test.text));
        for grain in old.iter().flat_map(|test| &test.value).filter_map(|step| self.workspace.grain_of(step)) {
            if !Stamp::ConvertedGrain.is_intact(&grain.text) && !new_text.contains(&grain.value.name) {
                let cause =
                    format!("{} was edited and is kept, but is no longer a step of {name}", grain.file.display());
                self.warnings.push(Problem::new(cause).hint("its command has changed in the source"));
            }
        }
    }

    /// The tests of other sources stay, unless those have gone from a folder that is being converted.
    fn spare_earlier_tests(&mut self, request: &Request) {
        let given: Vec<_> = request.paths.iter().filter_map(|path| absolute(&request.base.join(path)).ok()).collect();
        let folders: HashSet<_> = given.iter().filter_map(|path| path.parent().filter(|_| !path.is_dir())).collect();
        for (source, name) in &self.names.earlier {
            let is_covered = || {
                source.parent().is_some_and(|folder| folders.contains(folder))
                    || given.iter().any(|path| source.starts_with(path))
            };
            if self.replaced.contains(source) || (!source.exists() && is_covered()) {
                continue;
            }
            self.tests.insert((*name).to_owned());
            self.wanted.spare(name);
            for step in self.workspace.step_lines(name) {
                self.wanted.spare(&step.grain);
            }
            let stem = Kind::Test.stem(&name[self.suite.len() + 1..]);
            for folder in copies_of(stem) {
                self.wanted.spare_copies(&folder);
            }
        }
    }

    fn finish(mut self, request: &Request) -> Result<Conversion> {
        self.spare_earlier_tests(request);
        let has_removed_a_test = self.names.earlier.values().any(|name| !self.tests.contains(*name));
        if self.converted.is_empty() && !has_removed_a_test {
            Trouble::unless_empty(self.failures)?;
            let cause = format!("no file there holds a test for `{}`", self.target.name);
            let hint = "in a folder, files are known by endings such as .t, .md, .test, .sql, .py and .sh";
            return Err(Problem::new(cause).hint(hint).into());
        }
        if !self.tests.is_empty() {
            let lines = self.tests.iter().map(|test| SuiteLine::text_for(test) + "\n");
            self.wanted.add(self.workspace, Kind::Suite, self.suite, lines.collect());
        }
        let summary = format!("Converted {} into the suite {}", counted(self.converted.len(), "file"), self.suite);
        let mut update = self.wanted.plan(self.workspace, summary)?;
        update.edit.add_settings(self.workspace, &self.settings)?;
        Ok(Conversion {
            update,
            suite: self.suite.to_owned(),
            tests_in_suite: self.tests.len(),
            converted: self.converted,
            warnings: self.warnings,
            failures: self.failures,
            settings: self.settings,
        })
    }
}
