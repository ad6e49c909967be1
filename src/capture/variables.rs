//! Telling the variables that the suite set from those that the tester already had.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

pub(super) type Variables = BTreeMap<BString, BString>;

/// Shells set these by themselves.
const OF_SHELLS: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];
/// Test runners and build tools keep their books in the variables whose names start so. Many hold a test's name or a
/// process id, which would make every call a new one.
const OF_RUNNERS: &[&str] = &[
    "MAKEFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    "MAKE_TERM",
    "MFLAGS",
    "BASH_FUNC_",
    "BATS_",
    "PYTEST_",
    "PYENV_",
    "_PYENV_",
    "TOX_",
    "CARGO",
    "NEXTEST",
    "RUSTUP_",
    "RUST_RECURSION_COUNT",
    "npm_",
    "JEST_",
    "VITEST",
    "NODE_TEST_",
    "CTEST_",
    "MESON_",
    "HARNESS_",
    "CRAMTMP",
    "PRYSK_",
    "TESTFILE",
    "TESTSHELL",
    "SHARNESS_",
    "BUNDLER_",
];
/// A session has these of its own, so a grain unsets one that the suite had unset.
const OF_SESSIONS: [&str; 8] = ["PATH", "HOME", "TMPDIR", "TERM", "LANG", "TZ", "USER", "PAGER"];

pub(super) fn own_variables() -> Variables {
    std::env::vars_os().map(|(name, value)| (name.into_vec().into(), value.into_vec().into())).collect()
}

/// What the suite did to the variables of one call. It holds no value of the tester's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SuiteVariables {
    /// Of one that the suite only extended, just what it added.
    pub set: Variables,
    /// Whether the PATH among those is what the suite added to the one that it was given.
    pub extends_path: bool,
    pub unset: Vec<String>,
    /// Whether nothing is left of the variables that the suite started with, but perhaps those of every session.
    pub is_cleared: bool,
}

impl SuiteVariables {
    /// `inherited` are those that the suite started with.
    pub fn of(call: &Variables, inherited: &Variables) -> Self {
        let mut variables = Self::default();
        for (name, value) in call.iter().filter(|(name, _)| !OF_SHELLS.iter().any(|own| name == own)) {
            let Some(before) = inherited.get(name) else {
                variables.set.insert(name.clone(), value.clone());
                continue;
            };
            if before == value {
                continue;
            }
            let added = added_to(before, value, name);
            variables.extends_path |= name == "PATH" && added.is_some();
            if added.as_ref().is_none_or(|added| !added.is_empty()) {
                variables.set.insert(name.clone(), added.unwrap_or_else(|| value.clone()));
            }
        }
        let is_unset = |name: &&str| inherited.contains_key(name.as_bytes()) && !call.contains_key(name.as_bytes());
        variables.unset = OF_SESSIONS.into_iter().filter(is_unset).map(str::to_owned).collect();
        variables.is_cleared = is_unset(&"PATH");
        variables
    }
}

/// What is left of `value` without the tester's part. `None` if it has none.
fn added_to(before: &[u8], value: &[u8], name: &[u8]) -> Option<BString> {
    let separators = if name.ends_with(b"PATH") { &b":"[..] } else { b": ,;" };
    for separator in separators {
        let known: Vec<_> = before.split(|byte| byte == separator).filter(|item| !item.is_empty()).collect();
        let items: Vec<_> = value.split(|byte| byte == separator).collect();
        let has_any = known.iter().any(|item| items.contains(item));
        let has_all = known.iter().all(|item| items.contains(item));
        if has_any && (has_all || name == b"PATH") {
            return Some(bstr::join([*separator], items.iter().filter(|item| !known.contains(item))).into());
        }
    }
    None
}

pub(super) fn is_runners(name: &[u8]) -> bool {
    OF_RUNNERS.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Whether it lists the folders in which a program looks for its own code.
pub(super) fn finds_code(name: &[u8]) -> bool {
    let names = ["LD_LIBRARY_PATH", "PYTHONPATH", "PERL5LIB", "PERLLIB", "RUBYLIB", "NODE_PATH", "CLASSPATH"];
    names.iter().any(|known| name == known.as_bytes())
}

pub(super) fn is_shell_name(name: &[u8]) -> bool {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_plain && name.first().is_some_and(|first| !first.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(all: &[(&str, &str)]) -> Variables {
        all.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect()
    }

    #[test]
    fn only_what_the_suite_added_is_kept() {
        let inherited = variables(&[("PATH", "/a:/b"), ("FLAGS", "-O -g"), ("KEPT", "1"), ("HOME", "/h"), ("N", "1")]);
        let call = [("PATH", "/new:/b"), ("FLAGS", "-O -g -w"), ("KEPT", "1"), ("N", "12"), ("NEW", ""), ("PWD", "/")];
        let found = SuiteVariables::of(&variables(&call), &inherited);
        assert_eq!(found.set, variables(&[("PATH", "/new"), ("FLAGS", "-w"), ("N", "12"), ("NEW", "")]));
        assert!(found.extends_path && !found.is_cleared);
        assert_eq!(found.unset, ["HOME"]);
    }
}
