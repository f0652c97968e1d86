//! File operations on Unix: private files and folders, durable renames, and file times.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, access};

/// Returns options with which a newly created file is accessible only to the user.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Creates a folder and its missing parents, accessible only to the user, and syncs them so that
/// they survive a power cut. An existing folder is left as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path
        .ancestors()
        .take_while(|folder| !folder.exists())
        .collect();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    missing.into_iter().try_for_each(sync_folder_of)
}

/// Syncs the folder that holds `path`, so that the creation, renaming or removal of `path` survives
/// a power cut.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent() else {
        return Ok(());
    };
    match File::open(folder.join("."))?.sync_all() {
        // Some network file systems cannot sync a folder.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

/// Makes an existing folder accessible only to the user.
pub fn make_folder_private(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

/// Fails unless the user can both read and write the file. The file is not opened, because closing
/// a file that was open for writing sends an event to file watchers.
pub fn check_read_and_write(path: &Path) -> io::Result<()> {
    Ok(access(path, Access::READ_OK | Access::WRITE_OK)?)
}

/// Returns the file's modification time, in seconds since 1970.
pub fn modified(file: &Metadata) -> i64 {
    file.mtime()
}

/// Returns the time of the file's last change, in nanoseconds since 1970. This is the ctime, which
/// reveals even a replacement that preserves the modification time.
pub fn changed(file: &Metadata) -> i64 {
    file.ctime()
        .saturating_mul(1_000_000_000)
        .saturating_add(file.ctime_nsec())
}

/// Fills `bytes` from the file at `offset`, without moving the file's position.
pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}
