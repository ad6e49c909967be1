//! A mount namespace for a keeper, in which some folders are read-only. See mount_namespaces(7).

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, mount_bind, mount_bind_recursive, mount_change, mount_remount};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::users::{enter_user_namespace, give_up_capabilities, unshare};
use crate::inputs::ReadOnly;
use crate::session::accounts::Accounts;

/// The process must have one thread. After a failure it is of no further use.
pub(super) fn mount_read_only(read_only: &ReadOnly, accounts: Option<&Accounts>) -> io::Result<()> {
    // In a user namespace, root could no longer act as other users or own their files.
    let needs_user_namespace = !geteuid().is_root();
    if needs_user_namespace {
        enter_user_namespace(geteuid().as_raw(), getegid().as_raw())?;
    }
    unshare(UnshareFlags::NEWNS)?;
    // What is mounted here must not reach the rest of the system.
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    for path in read_only.exceptions.iter().chain(&read_only.folders) {
        mount_bind_recursive(path, path)?;
    }
    if let Some(accounts) = accounts {
        mount_bind(&accounts.copy, &accounts.original)?;
    }
    for mount in topmost_mounts(&fs::read("/proc/self/mountinfo")?) {
        let is_accounts = accounts.is_some_and(|accounts| accounts.original == mount.point);
        if !read_only.covers(&mount.point) && !is_accounts {
            continue;
        }
        match mount_remount(&mount.point, mount.flags | MountFlags::BIND | MountFlags::RDONLY, "") {
            // Another mount hides it, or it is shut to this user. Then it is out of the subject's reach too.
            Err(Errno::NOENT | Errno::INVAL | Errno::ACCESS) if !read_only.folders.contains(&mount.point) => {}
            result => result?,
        }
    }
    if needs_user_namespace {
        give_up_capabilities()?;
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
struct Mount {
    point: PathBuf,
    /// Those that a remount has to repeat.
    flags: MountFlags,
}

/// The last mount at each point of `table`, which is laid out as proc_pid_mountinfo(5) says.
fn topmost_mounts(table: &[u8]) -> Vec<Mount> {
    let mut mounts: Vec<Mount> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for line in table.lines().rev() {
        let [_, _, _, _, point, options, ..] = line.split_str(" ").collect::<Vec<_>>()[..] else { continue };
        if seen.insert(point) {
            mounts.push(Mount { point: unescaped(point), flags: options.split_str(",").map(flag_of).collect() });
        }
    }
    mounts
}

fn flag_of(option: &[u8]) -> MountFlags {
    match option {
        b"nosuid" => MountFlags::NOSUID,
        b"nodev" => MountFlags::NODEV,
        b"noexec" => MountFlags::NOEXEC,
        b"nosymfollow" => MountFlags::NOSYMFOLLOW,
        _ => MountFlags::empty(),
    }
}

fn unescaped(point: &[u8]) -> PathBuf {
    let bytes = point.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\");
    Path::new(&OsString::from_vec(bytes)).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_is_read_with_its_spaces_and_the_flags_of_its_last_mount() {
        let table = br"21 1 8:1 / /home/a\040b\134040 rw,noexec - ext4 /dev/a rw
22 21 0:5 / /home/a\040b\134040 rw,nosuid,nodev,relatime shared:2 - tmpfs tmpfs rw";
        let expected = Mount { point: r"/home/a b\040".into(), flags: MountFlags::NOSUID | MountFlags::NODEV };
        assert_eq!(topmost_mounts(table), [expected]);
    }
}
