//! One writer for a data folder.

use std::fs::{File, TryLockError};
use std::io;
use std::time::Duration;

use smoor_api::{Client, Failure, Paths};
use smoor_system::files;

const RETRY: Duration = Duration::from_millis(50);
const TRIES_BEFORE_SAYING_SO: u32 = 60;

/// The right to write to a data folder. The system frees it however the process ends.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

#[derive(Debug)]
pub enum Claim {
    Ours(Lock),
    /// An engine has the folder, and answers on its socket.
    Served(Client),
}

/// Takes the data folder, or finds who serves it. A holder with no socket is a reading command, or
/// an engine that is starting or ending, so it is waited for.
pub async fn claim(paths: &Paths) -> Result<Claim, Failure> {
    let unusable = |error: io::Error| Failure::DataFolder {
        path: paths.data.clone(),
        cause: error.to_string(),
    };
    let file = open(paths).map_err(unusable)?;
    let client = Client::new(paths.socket());
    let mut tries = 0;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Claim::Ours(Lock { _file: file })),
            Err(TryLockError::WouldBlock) if client.is_running().await => {
                return Ok(Claim::Served(client));
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY).await,
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
        tries += 1;
        if tries == TRIES_BEFORE_SAYING_SO {
            tracing::warn!(
                "waiting for another Smoor process to let go of {}",
                paths.lock().display()
            );
        }
    }
}

fn open(paths: &Paths) -> io::Result<File> {
    files::create_private_folder(&paths.data)?;
    // Whoever can reach the socket can run commands as the user.
    files::make_folder_private(&paths.data)?;
    files::private_options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(paths.lock())
}
