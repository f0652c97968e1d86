//! Recognizes the file systems on macOS whose files can change without a file event.

use std::path::Path;

const MNT_LOCAL: u32 = 0x1000;

/// Whether `path` is on a file system that must be polled for changes, such as a network mount.
pub fn needs_polling(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|mount| {
        // A FUSE or virtiofs mount can claim to be local.
        let name = mount.f_fstypename.map(|character| character as u8);
        let name = String::from_utf8_lossy(&name).to_lowercase();
        mount.f_flags & MNT_LOCAL == 0 || name.contains("fuse") || name.contains("virtio")
    })
}
