//! Fuzzy matching, and showing what matched.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::style::Style;
use ratatui::text::Span;

use crate::model::text::visible;

pub struct Fuzzy {
    pattern: Pattern,
    matcher: Matcher,
    scratch: Vec<char>,
}

impl Fuzzy {
    /// Each word of `query` must match, in any order. Case never counts.
    pub fn new(query: &str) -> Self {
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        Self { pattern, matcher: Matcher::new(Config::DEFAULT), scratch: Vec::new() }
    }

    /// Higher is better.
    pub fn score(&mut self, text: &str) -> Option<u32> {
        self.pattern.score(Utf32Str::new(text, &mut self.scratch), &mut self.matcher)
    }

    /// `text`, made visible, with `hit` on what any word of the query matches.
    pub fn highlighted(&mut self, text: &str, style: Style, hit: Style) -> Vec<Span<'static>> {
        let (text, mut hits) = (visible(text), Vec::new());
        self.scratch.clear();
        self.scratch.extend(text.chars());
        let haystack =
            if text.is_ascii() { Utf32Str::Ascii(text.as_bytes()) } else { Utf32Str::Unicode(&self.scratch) };
        for atom in &self.pattern.atoms {
            atom.indices(haystack, &mut self.matcher, &mut hits);
        }
        let marked: Vec<_> = text.chars().zip(0..).map(|(character, at)| (character, hits.contains(&at))).collect();
        let span = |run: &[(char, bool)]| {
            let text: String = run.iter().map(|(character, _)| character).collect();
            Span::styled(text, if run[0].1 { style.patch(hit) } else { style })
        };
        marked.chunk_by(|a, b| a.1 == b.1).map(span).collect()
    }
}
