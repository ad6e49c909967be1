//! What the store needs to know about the file system that it is on.

use std::path::Path;

use rustix::fs::{Access, access};
use rustix::io::Errno;

/// Whether `path` exists and cannot be written to, for its permissions or for its mount.
pub(super) fn is_read_only(path: &Path) -> bool {
    matches!(access(path, Access::WRITE_OK), Err(Errno::ACCESS | Errno::ROFS | Errno::PERM))
}

/// Whether other hosts may see `path`, which need not exist yet.
#[cfg(target_os = "linux")]
pub fn is_on_network(path: &Path) -> bool {
    /// The numbers by which `statfs` tells them.
    const SHARED: [u32; 13] = [
        0x0000_6969, // NFS
        0x0000_517b, // SMB
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB2
        0x0102_1997, // 9P
        0x00c3_6400, // Ceph
        0x5346_414f, // OpenAFS
        0x6b41_4653, // the kernel's AFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x0116_1970, // GFS2
        0x7461_636f, // OCFS2
        0x6573_5546, // FUSE, which may be sshfs, GlusterFS or virtiofs
    ];
    let Ok(path) = std::path::absolute(path) else { return false };
    let mount = path.ancestors().find_map(|ancestor| rustix::fs::statfs(ancestor).ok());
    mount.is_some_and(|mount| SHARED.contains(&(mount.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_on_network(_path: &Path) -> bool {
    false
}
