//! The lock that ensures that only one engine writes to a data folder.

use std::fs::{File, TryLockError};
use std::io;
use std::time::Duration;

use smoor_api::{Client, Failure, Paths};
use smoor_system::files;

const RETRY_INTERVAL: Duration = Duration::from_millis(50);
/// How many attempts to lock the data folder, which take three seconds in all, are made before a
/// warning explains the wait.
const ATTEMPTS_BEFORE_WARNING: u32 = 60;

/// The exclusive right to write to a data folder. The operating system releases the lock when the
/// process ends, even after a crash.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

/// The outcome of trying to lock the data folder with [`claim`]: the lock, or a client of the
/// engine that has it.
#[derive(Debug)]
pub enum Claim {
    /// This process holds the lock, and may start an engine.
    Ours(Lock),
    /// Another engine holds the lock, and this client talks to that engine.
    Served(Client),
}

/// Locks the data folder, or connects to the engine that has locked it.
///
/// If the lock's holder does not answer on the socket, this function waits. Such a holder is a
/// read-only command, or an engine that is starting or quitting.
pub async fn claim(paths: &Paths) -> Result<Claim, Failure> {
    let unusable = |error: io::Error| Failure::DataFolder {
        path: paths.data.clone(),
        cause: error.to_string(),
    };
    let file = open_lock_file(paths).map_err(unusable)?;
    let client = Client::new(paths.socket());
    let mut attempts = 0;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Claim::Ours(Lock { _file: file })),
            Err(TryLockError::WouldBlock) if client.is_running().await => {
                return Ok(Claim::Served(client));
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY_INTERVAL).await,
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
        attempts += 1;
        if attempts == ATTEMPTS_BEFORE_WARNING {
            let path = paths.lock();
            tracing::warn!(
                "waiting for another Smoor process to release {}",
                path.display()
            );
        }
    }
}

fn open_lock_file(paths: &Paths) -> io::Result<File> {
    files::create_private_folder(&paths.data)?;
    // An existing folder must be private too: whoever can reach the socket in it can run commands
    // as the user.
    files::make_folder_private(&paths.data)?;
    files::private_options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(paths.lock())
}
