//! Recognizes the file systems on Linux whose files can change without a file event.

use std::path::Path;

/// The `statfs` magic numbers of the file systems that another machine or process can write to.
const SHARED_FILE_SYSTEMS: [u32; 15] = [
    0x0000_6969, // NFS
    0x0000_517B, // SMB
    0xFF53_4D42, // CIFS
    0xFE53_4D42, // SMB 2 and 3
    0x6573_5546, // FUSE, which includes sshfs and virtiofs
    0x0102_1997, // 9p
    0x00C3_6400, // Ceph
    0x5346_414F, // OpenAFS
    0x6B41_4653, // kAFS
    0x7375_7245, // Coda
    0x0BD0_0BD0, // Lustre
    0x4750_4653, // GPFS
    0x0116_1970, // GFS2
    0x7461_636F, // OCFS2
    0x786F_4256, // VirtualBox shared folders
];

/// Whether `path` is on a file system that must be polled for changes, such as a network mount.
pub fn needs_polling(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|mount| SHARED_FILE_SYSTEMS.contains(&(mount.f_type as u32)))
}
