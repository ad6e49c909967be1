//! Specifications from which tests and configurations are derived.

pub mod covering;
pub mod generate;
pub mod model;
pub mod tsl;

use crate::model::Problem;
use crate::workspace::without_control_characters;

/// Fails on a control character, even in a comment: where lines end in CR alone, that comment is the rest of the file.
fn check_characters(line: &str) -> Result<(), Problem> {
    let line = line.trim();
    // The advice for the others is about grains.
    let is_apt = line.contains(['\r', '\0']);
    without_control_characters(line).map_err(|problem| if is_apt { problem } else { Problem { hint: None, ..problem } })
}
