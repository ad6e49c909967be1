//! A choice of option values, and how results name the one that they ran in.

use std::fmt::{self, Display};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::text::visible;
use super::{Fingerprint, Hash};

const ID_DIGITS: usize = 8;

/// Options with their values, in the model's order. The subject keeps its own default for any other option.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Configuration(pub Vec<(String, String)>);

impl Configuration {
    pub fn get(&self, option: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == option).map(|(_, value)| value.as_str())
    }

    /// A short name that depends only on the values, so that it means the same in every run.
    pub fn id(&self) -> String {
        Hash::of_value(&self.0.iter().sorted().collect_vec()).to_string()[..ID_DIGITS].to_owned()
    }
}

/// `season=winter tariffs=on`, as harmless text.
impl Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.0.iter().map(|(option, value)| visible(format!("{option}={value}"))).join(" ");
        f.pad(if settings.is_empty() { "the subject's defaults" } else { &settings })
    }
}

/// What results and verdicts call a test in the configuration with this id: `market/prices.gr @1f0c22ab`.
pub fn labelled(test: &str, id: &str) -> String {
    format!("{test} @{id}")
}

/// The test in such a name, and the id if there is one. A test's own name ends in its extension, never in an id.
pub fn unlabelled(name: &str) -> (&str, Option<&str>) {
    let is_id = |id: &str| id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once(" @").filter(|(_, id)| is_id(id)).map_or((name, None), |(test, id)| (test, Some(id)))
}

/// An option, and those of its values that bring on a difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Term {
    pub option: String,
    pub values: Vec<String>,
    /// As `swapfile=on` or `updatecount>0`.
    pub text: String,
}

/// Terms that together bring on a difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub terms: Vec<Term>,
    /// The test that was run to find them.
    pub test: String,
    /// In how many configurations it was run.
    pub tried: usize,
}

/// What the search for the options behind one group found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blame {
    /// The group is the one of this pair that has this pattern.
    pub pair: usize,
    pub pattern: Fingerprint,
    /// Any one of them is enough.
    pub causes: Vec<Cause>,
    /// Whether they explain every result in the group.
    pub is_complete: bool,
}

/// `only when season=winter and tariffs=on`, as harmless text.
impl Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = |cause: &Cause| cause.terms.iter().map(|term| visible(&term.text)).join(" and ");
        let any = self.causes.iter().map(all).join(", or when ");
        match (self.causes.is_empty(), self.is_complete) {
            (true, _) => f.write_str("no set of options was found that always brings it on"),
            (false, true) => write!(f, "only when {any}"),
            (false, false) => write!(f, "when {any}, and in other configurations too"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_comes_apart_again_and_a_plain_name_does_not() {
        let id = Configuration(vec![("a".into(), "1".into())]).id();
        assert_eq!(unlabelled(&labelled("x @home.gr", &id)), ("x @home.gr", Some(id.as_str())));
        assert_eq!(unlabelled("x @12345.gr"), ("x @12345.gr", None));
    }
}
