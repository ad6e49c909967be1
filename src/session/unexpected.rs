//! Lines that show that a test lacks something, so that both versions would fail alike and pass for `same`.

use bstr::ByteSlice;
use regex::bytes::RegexSet;

use crate::model::{Observation, Step, text};

const LONGEST: usize = 160;

/// The first line that the grains printed and that an `#@ unexpected:` of any of them matches.
pub(super) fn first_line(steps: &[Step], observation: &Observation) -> Option<String> {
    let sources: Vec<_> = steps.iter().flat_map(|step| &step.grain.unexpected).collect();
    if sources.is_empty() {
        return None;
    }
    let patterns = RegexSet::new(sources).ok()?;
    let exchanges = observation.grains.iter().flat_map(|grain| &grain.exchanges);
    let printed = exchanges.clone().flat_map(|exchange| exchange.raw_outputs()).map(|output| output.as_slice());
    let drawn: Vec<_> = exchanges.filter_map(|exchange| Some(exchange.screen()?.text())).collect();
    let mut lines = printed.chain(drawn.iter().map(String::as_bytes)).flat_map(|output| output.lines());
    let line = lines.find(|line| patterns.is_match(line))?;
    Some(text::shortened(&text::visible(line.trim_ascii()), LONGEST))
}
