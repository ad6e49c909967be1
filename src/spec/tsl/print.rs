//! Frames as text, in the format of the TSL generator of Irvine, Oregon State and Georgia Tech.

use std::io::{self, Write};

use super::{Branch, Category, Spec};
use crate::model::text::visible;

impl Spec {
    pub fn write_frames(&self, out: &mut impl Write) -> io::Result<()> {
        let mut number = 0_u64;
        for lone in self.lone_choices() {
            number += 1;
            let category = &self.categories[lone.category];
            let follows = match lone.branch {
                Some(Branch::If) => "  (follows [if])",
                Some(Branch::Else) => "  (follows [else])",
                None => "",
            };
            let line = line(category, 0, &category.choices[lone.choice].name);
            write!(out, "\nTest Case {number:<3}\t\t<{}>{follows}\n{line}\n", lone.mark)?;
        }
        let names = self.categories.iter().map(|category| &category.name).chain(&self.headings);
        let width = names.map(String::len).max().unwrap_or(0);
        // For each category, its part of the key and its line: first for no choice, then for each choice.
        let pieces = self.categories.iter().map(|category| {
            let names = ["<n/a>"].into_iter().chain(category.choices.iter().map(|choice| choice.name.as_str()));
            names.enumerate().map(|(key, name)| (format!("{key}."), line(category, width, name))).collect()
        });
        let pieces: Vec<Vec<_>> = pieces.collect();
        let mut combinations = self.combinations();
        while let Some(chosen) = combinations.advance() {
            number += 1;
            let mut chosen = pieces.iter().zip(chosen).map(|(pieces, it)| &pieces[it.map_or(0, |index| index + 1)]);
            write!(out, "\nTest Case {number:<3}\t\t(Key = ")?;
            chosen.clone().try_for_each(|(key, _)| out.write_all(key.as_bytes()))?;
            out.write_all(b")\n")?;
            chosen.try_for_each(|(_, line)| out.write_all(line.as_bytes()))?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}

/// The width counts bytes, as that tool does.
fn line(category: &Category, width: usize, choice: &str) -> String {
    let harmless = |name: &str| name.split('\t').map(visible).collect::<Vec<_>>().join("\t");
    let padding = " ".repeat(width.saturating_sub(category.name.len()));
    format!("   {}{padding} :  {}\n", harmless(&category.name), harmless(choice))
}
