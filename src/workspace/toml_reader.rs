//! Reads a TOML file key by key, so that every problem is found, each with its line, and not just the first.

use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::model::{Location, Problem};

/// At the start of a line or in an inline table, and even if it is misspelt. `{password}` is no key.
static PASSWORD_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"((?:^|[,{])\s*pass\w*)[^\w}]").expect("a valid regex"));

pub struct TomlReader<'a> {
    file: &'a Path,
    text: &'a str,
    problems: RefCell<Vec<Problem>>,
}

impl<'a> TomlReader<'a> {
    /// Calls `read` on the top table of `text`, the contents of `file`.
    pub fn read<T>(file: &'a Path, text: &str, read: impl FnOnce(&mut Section) -> T) -> (T, Vec<Problem>) {
        // The parser leaves a CR in a string of several lines, where a shell would take it for part of a word.
        let text = &text.replace("\r\n", "\n");
        let reader = TomlReader { file, text, problems: RefCell::default() };
        let (table, errors) = DeTable::parse_recoverable(text);
        let value = reader.section(Some(table.get_ref()), "", 0..0, read);
        let mut problems = reader.problems.take();
        if !errors.is_empty() {
            // What follows from broken syntax would only mislead.
            let located = |error: &toml::de::Error| reader.location(error.span().unwrap_or(0..0));
            problems = errors.iter().map(|error| Problem::new(error.message()).at(located(error))).collect();
            problems.dedup_by_key(|problem| problem.location.as_ref().map(|location| location.line));
        }
        problems.sort_by_key(|problem| problem.location.as_ref().map(|location| location.line));
        (value, problems)
    }

    fn location(&self, span: Range<usize>) -> Location {
        let location = Location::of_span(self.file, self.text, span);
        // Errors end up in logs.
        let Some(found) = PASSWORD_KEY.captures(&location.excerpt) else { return location };
        Location::of_line(
            self.file,
            location.line,
            &format!("{} = …", &location.excerpt[..found.get_match().start() + found[1].len()]),
        )
    }

    fn report(&self, problem: Problem, span: Range<usize>) {
        self.problems.borrow_mut().push(problem.at(self.location(span)));
    }

    fn section<T>(
        &self,
        table: Option<&DeTable>,
        name: &str,
        span: Range<usize>,
        read: impl FnOnce(&mut Section) -> T,
    ) -> T {
        let mut section = Section { reader: self, table, name, span, known: Vec::new(), missing: Vec::new() };
        let value = read(&mut section);
        section.report_unknown_and_missing();
        value
    }
}

/// One table. A key that nothing asked for is reported as unknown.
pub struct Section<'a> {
    reader: &'a TomlReader<'a>,
    table: Option<&'a DeTable<'a>>,
    name: &'a str,
    span: Range<usize>,
    known: Vec<&'static str>,
    missing: Vec<&'static str>,
}

impl<'a> Section<'a> {
    fn value(&mut self, key: &'static str) -> Option<&'a Spanned<DeValue<'a>>> {
        self.known.push(key);
        self.table?.get(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.is_some_and(|table| table.contains_key(key))
    }

    /// Reports `key` if it is absent.
    pub fn require(&mut self, key: &'static str) -> &mut Self {
        if !self.has(key) {
            self.missing.push(key);
        }
        self
    }

    /// Reports `key` if it is present.
    pub fn refuse(&mut self, key: &'static str, problem: impl FnOnce() -> Problem) {
        if self.has(key) {
            self.known.push(key);
            self.report(key, problem());
        }
    }

    /// The place of `key`, or of the table if it is absent.
    pub fn location(&self, key: &str) -> Location {
        self.reader.location(self.span_of(key))
    }

    fn span_of(&self, key: &str) -> Range<usize> {
        self.table.and_then(|table| table.get(key)).map_or_else(|| self.span.clone(), Spanned::span)
    }

    pub fn report(&self, key: &str, problem: Problem) {
        self.reader.report(problem, self.span_of(key));
    }

    /// Reports a problem that has its place already.
    pub fn report_at(&self, problem: Problem) {
        self.reader.problems.borrow_mut().push(problem);
    }

    pub fn is_empty_list(&self, key: &str) -> bool {
        self.table.and_then(|table| table.get(key)?.get_ref().as_array()).is_some_and(|array| array.is_empty())
    }

    pub fn get<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.parsed(key, Ok)
    }

    /// The value of `key`, after `parse`.
    pub fn parsed<T: DeserializeOwned, U>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(T) -> Result<U, Problem>,
    ) -> Option<U> {
        let value = self.value(key)?;
        self.convert(key, value, parse)
    }

    /// Each string of the list at `key`, after `parse`. One string alone is a list of one.
    pub fn each<U>(&mut self, key: &'static str, parse: impl Fn(String) -> Result<U, Problem>) -> Vec<U> {
        self.items(key).iter().filter_map(|item| self.convert(key, item, &parse)).collect()
    }

    /// The table at `key`, whose keys are the user's own, with each value after `parse`.
    pub fn entries<T: DeserializeOwned, U>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str, T) -> Result<U, Problem>,
    ) -> Vec<U> {
        let table = self.value(key).and_then(|value| self.as_table(key, value));
        let entries = table.into_iter().flatten();
        entries
            .filter_map(|(name, value)| self.convert(name.get_ref(), value, |value| parse(name.get_ref(), value)))
            .collect()
    }

    /// Reads the table at `key`, or an empty one if it is absent.
    pub fn table<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Section) -> T) -> T {
        let table = self.value(key).and_then(|value| self.as_table(key, value));
        self.reader.section(table, key, self.span_of(key), read)
    }

    /// Reads the table at `key`, if there is one.
    pub fn optional_table<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Section) -> T) -> Option<T> {
        self.known.push(key);
        self.has(key).then(|| self.table(key, read))
    }

    /// Reads each table of the list at `key`.
    pub fn tables<T>(&mut self, key: &'static str, mut read: impl FnMut(&mut Section) -> Option<T>) -> Vec<T> {
        let items = self.items(key).iter();
        items
            .filter_map(|item| self.reader.section(Some(self.as_table(key, item)?), key, item.span(), &mut read))
            .collect()
    }

    /// Reads each table within the table at `key`, whose keys are the user's own.
    pub fn named_tables<T>(&mut self, key: &'static str, read: impl Fn(&mut Section) -> Option<T>) -> Vec<(String, T)> {
        let entries = self.value(key).and_then(|value| self.as_table(key, value)).into_iter().flatten();
        let table = |item| self.reader.section(Some(self.as_table(key, item)?), key, item.span(), &read);
        entries.filter_map(|(name, item)| Some((name.get_ref().to_string(), table(item)?))).collect()
    }

    fn items(&mut self, key: &'static str) -> &'a [Spanned<DeValue<'a>>] {
        let Some(value) = self.value(key) else { return &[] };
        value.get_ref().as_array().map_or(std::slice::from_ref(value), |array| array)
    }

    fn as_table(&self, key: &str, value: &'a Spanned<DeValue<'a>>) -> Option<&'a DeTable<'a>> {
        let table = value.get_ref().as_table();
        if table.is_none() {
            let cause = format!("`{key}` needs a table here, not this {}", value.get_ref().type_str());
            self.reader.report(Problem::new(cause), value.span());
        }
        table
    }

    fn convert<T: DeserializeOwned, U>(
        &self,
        key: &str,
        value: &Spanned<DeValue>,
        parse: impl FnOnce(T) -> Result<U, Problem>,
    ) -> Option<U> {
        let typed = T::deserialize(value.clone().into_deserializer()).map_err(|error| match error.message() {
            message if message.ends_with("expected a string") => {
                Problem::new(format!("`{key}` must be a string")).hint("put the value in quotes")
            }
            message => Problem::new(format!("`{key}`: {message}")),
        });
        typed.and_then(parse).map_err(|problem| self.reader.report(problem, value.span())).ok()
    }

    fn report_unknown_and_missing(mut self) {
        for key in self.table.into_iter().flat_map(DeTable::keys) {
            let name: &str = key.get_ref();
            if !self.known.contains(&name) {
                // A misspelt key is one mistake, not an unknown key and a missing one.
                let nearest = crate::model::nearest(name, self.known.iter().copied());
                self.missing.retain(|missing| Some(*missing) != nearest);
                self.reader.report(Problem::unknown("key", name, self.known.iter().copied()), key.span());
            }
        }
        for key in &self.missing {
            let path = if self.name.is_empty() { (*key).to_owned() } else { format!("{}.{key}", self.name) };
            self.reader.report(Problem::new(format!("`{path}` is missing")), self.span.clone());
        }
    }
}
