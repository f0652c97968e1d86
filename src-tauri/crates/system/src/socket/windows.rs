//! A named pipe, to which no other user can write. Its name is random and stands in a file in the
//! user's own folder, so that nobody can listen there first.

use std::path::Path;
use std::time::Duration;
use std::{fs, io, mem};

use tokio::io::{ReadHalf, WriteHalf};
use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use uuid::Uuid;

const ERROR_PIPE_BUSY: i32 = 231;
const TRY_AGAIN: Duration = Duration::from_millis(10);

pub type Connection = NamedPipeClient;
pub type Reader = ReadHalf<NamedPipeServer>;
pub type Writer = WriteHalf<NamedPipeServer>;

#[derive(Debug)]
pub struct Listener {
    name: String,
    next: NamedPipeServer,
}

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let name = format!(r"\\.\pipe\smoor-{}", Uuid::new_v4());
        let next = ServerOptions::new()
            .first_pipe_instance(true)
            .create(&name)?;
        fs::write(path, &name)?;
        Ok(Self { name, next })
    }

    pub async fn accept(&mut self) -> io::Result<(Reader, Writer)> {
        self.next.connect().await?;
        Ok(tokio::io::split(mem::replace(
            &mut self.next,
            ServerOptions::new().create(&self.name)?,
        )))
    }
}

pub async fn connect(path: &Path) -> io::Result<Connection> {
    let name = fs::read_to_string(path)?;
    loop {
        match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                tokio::time::sleep(TRY_AGAIN).await
            }
            opened => return opened,
        }
    }
}

/// Here that shows only when its reply is written.
pub fn has_gone(_: &Writer) -> bool {
    false
}
