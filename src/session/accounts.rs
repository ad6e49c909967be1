//! A sandbox's own list of accounts, which names the private home. Some programs look there, whatever `HOME` says.

use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nix::unistd::{Uid, User, geteuid, getuid};
use serde::{Deserialize, Serialize};

use crate::inputs::Stamp;
use crate::model::{Context, Result};
use crate::workspace::config;

/// The name of the list in a sandbox.
pub(super) const ACCOUNTS: &str = "passwd";

/// The user and the group that root passes for. Nearly every system lists them, as `nobody`.
pub(super) const NOBODY: u32 = 65534;

/// Whether sessions with these settings must not see that root has started them.
pub(super) fn must_hide_root(settings: &config::Sandbox) -> bool {
    settings.hide_root && geteuid().is_root()
}

/// A copy of the system's list, to be mounted over it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accounts {
    pub copy: PathBuf,
    /// Without links.
    pub original: PathBuf,
    /// Of the original, when it was copied.
    pub stamp: Stamp,
}

impl Accounts {
    /// Writes the list in `sandbox`. `None` if the system has none, or the list cannot name the private home.
    pub(super) fn write_in(sandbox: &Path, settings: &config::Sandbox) -> Result<Option<Self>> {
        let home = sandbox.join("home");
        let home = home.as_os_str().as_bytes();
        if home.find_byteset(":\n").is_some() {
            return Ok(None);
        }
        let Ok(original) = fs::canonicalize("/etc/passwd") else { return Ok(None) };
        let Ok(metadata) = original.metadata() else { return Ok(None) };
        let Ok(mut list) = fs::read(&original) else { return Ok(None) };
        let user = if must_hide_root(settings) { Uid::from_raw(NOBODY) } else { getuid() };
        let id = user.to_string();
        if !list.lines().any(|line| line.split_str(":").nth(2) == Some(id.as_bytes())) {
            list = [line_from_directory_service(user).into_bytes(), list].concat();
        }
        let copy = sandbox.join(ACCOUNTS);
        fs::write(&copy, with_home(&list, &id, home)).cannot("write", &copy)?;
        // A subject that root starts may go on as another user.
        fs::set_permissions(&copy, Permissions::from_mode(0o644)).cannot("write", &copy)?;
        Ok(Some(Self { copy, original, stamp: Stamp::of(&metadata) }))
    }

    /// False once the system's list has changed. Replacing it also takes the mount away.
    pub(super) fn is_current(&self) -> bool {
        self.original.metadata().is_ok_and(|now| Stamp::of(&now) == self.stamp)
    }
}

/// The line for a user whom only LDAP or the like knows. Nothing for one whom nobody knows.
fn line_from_directory_service(id: Uid) -> String {
    let Ok(Some(user)) = User::from_uid(id) else { return String::new() };
    let about = user.gecos.to_string_lossy().replace(':', " ");
    format!("{}:x:{}:{}:{about}::{}\n", user.name, user.uid, user.gid, user.shell.display())
}

/// `list`, with `home` as the home folder of the user `id`.
fn with_home(list: &[u8], id: &str, home: &[u8]) -> Vec<u8> {
    let mut changed = Vec::new();
    for line in list.lines() {
        let mut fields: Vec<_> = line.split_str(":").collect();
        if let [_, _, user, _, _, folder, _] = &mut fields[..]
            && *user == id.as_bytes()
        {
            *folder = home;
        }
        changed.extend(fields.join(&b':'));
        changed.push(b'\n');
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_testers_own_line_changes() {
        let list = b"ann:x:7:70:Ann\xe9:/home/ann:/bin/sh\nbob:x:70:7::/home/bob:/bin/sh\n+::::::";
        let expected = b"ann:x:7:70:Ann\xe9:/private:/bin/sh\nbob:x:70:7::/home/bob:/bin/sh\n+::::::\n";
        assert_eq!(with_home(list, "7", b"/private").as_bstr(), expected.as_bstr());
    }
}
