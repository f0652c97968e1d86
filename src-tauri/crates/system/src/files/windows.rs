//! File operations on Windows.
//!
//! No permissions are set here: a file inherits its folder's access list, and under the user's
//! profile that list admits no other user.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::windows::fs::MetadataExt;
use std::path::Path;

/// The start of 1970 in Windows's file times, which count ticks of 100 ns since 1601.
const TICKS_UNTIL_1970: i64 = 116_444_736_000_000_000;

pub fn private_options() -> OpenOptions {
    OpenOptions::new()
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Does nothing: NTFS journals the changes to a folder, and a folder cannot be opened as a file.
pub fn sync_folder_of(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn make_folder_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Fails unless the user can both read and write the file.
pub fn check_read_and_write(path: &Path) -> io::Result<()> {
    OpenOptions::new()
        .read(true)
        .append(true)
        .open(path)
        .map(drop)
}

/// Returns the file's modification time, in seconds since 1970.
pub fn modified(file: &Metadata) -> i64 {
    changed(file) / 1_000_000_000
}

/// Returns the time of the last write to the file, in nanoseconds since 1970.
pub fn changed(file: &Metadata) -> i64 {
    file.last_write_time()
        .cast_signed()
        .saturating_sub(TICKS_UNTIL_1970)
        .saturating_mul(100)
}

/// Fills `bytes` from the file at `offset`, and then restores the file's position.
pub fn read_exact_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let position = file.stream_position()?;
    let read = file
        .seek(SeekFrom::Start(offset))
        .and_then(|_| file.read_exact(bytes));
    file.seek(SeekFrom::Start(position)).and(read)
}
