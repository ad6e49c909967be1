//! A user namespace for a keeper. See user_namespaces(7).

use std::fs;
use std::io;

use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, CapabilitySets, UnshareFlags};

use crate::session::accounts::NOBODY;

/// Outside the namespace the process is still root, so the sandbox's files need no other owner.
pub(super) fn hide_root() -> io::Result<()> {
    enter_user_namespace(NOBODY, NOBODY)?;
    give_up_capabilities()
}

pub(super) fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsafe, and no caller asks for that.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Inside, the process's user and group have these ids.
pub(super) fn enter_user_namespace(user: u32, group: u32) -> io::Result<()> {
    let user_outside = geteuid().as_raw();
    let group_outside = getegid().as_raw();
    unshare(UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user_outside} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group_outside} 1"))
}

/// With them, the keeper would find files that its subject cannot.
pub(super) fn give_up_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}
