//! What the store needs of a file system that other hosts may share.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::model::{Context, Result};

/// Opens a file that exists only to be locked. NFS gives a shared lock only to a reader, and an exclusive one only to
/// a writer, which rules out locking a folder.
pub fn open_lock(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options.open(path).cannot("open", path)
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
