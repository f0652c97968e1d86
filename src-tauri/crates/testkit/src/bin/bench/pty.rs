//! A terminal for measurements, which reacts to a program's output at once instead of polling.

use std::ffi::OsStr;
use std::sync::Arc;

use pty_process::{OwnedReadPty, OwnedWritePty, Pty, Size};
use smoor_testkit::{Home, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

const ROWS: u16 = 50;
const COLUMNS: u16 = 160;
/// The queries that programs wait on, and the replies of a plain terminal.
const REPLIES: [(&[u8], &[u8]); 2] = [(b"\x1b[6n", b"\x1b[1;1R"), (b"\x1b[c", b"\x1b[?62c")];

/// A program in a pseudo-terminal whose screen is emulated. Dropping it kills the program.
pub(crate) struct Terminal {
    child: Child,
    keyboard: Arc<Mutex<OwnedWritePty>>,
    screen: watch::Receiver<vt100::Parser>,
    _reader: AbortOnDropHandle<()>,
}

impl Terminal {
    /// Runs `command` in the home's own folder.
    pub(crate) fn start(home: &Home, command: &[impl AsRef<OsStr>]) -> Self {
        let (pty, child) = spawn(home, command);
        let (output, keyboard) = pty.into_split();
        let keyboard = Arc::new(Mutex::new(keyboard));
        let [rows, columns] = [ROWS, COLUMNS].map(|length| length.try_into().unwrap());
        let (parser, screen) = watch::channel(vt100::Parser::new(rows, columns, 0));
        let reader = tokio::spawn(emulate(output, keyboard.clone(), parser));
        Self {
            child,
            keyboard,
            screen,
            _reader: AbortOnDropHandle::new(reader),
        }
    }

    pub(crate) async fn type_text(&self, text: &str) {
        let mut keyboard = self.keyboard.lock().await;
        keyboard.write_all(text.as_bytes()).await.unwrap();
    }

    /// Waits until a line of the screen meets `condition`.
    pub(crate) async fn shows(&self, description: &str, condition: impl Fn(&str) -> bool) {
        let mut screen = self.screen.clone();
        let is_shown = |parser: &vt100::Parser| parser.screen().contents().lines().any(&condition);
        let shown = eventually(description, screen.wait_for(is_shown)).await;
        assert!(shown.is_ok(), "the program ended before {description}");
    }

    /// Asks the program to exit, and waits until it has.
    pub(crate) async fn terminate(mut self) {
        smoor_testkit::signal(self.child.id().unwrap(), smoor_testkit::Signal::TERM);
        eventually("the exit", self.child.wait()).await.unwrap();
    }
}

/// A program in a pseudo-terminal whose output is only searched, so that reading it costs nothing.
pub(crate) struct RawTerminal {
    pty: Pty,
    _child: Child,
}

impl RawTerminal {
    pub(crate) fn start(home: &Home, command: &[impl AsRef<OsStr>]) -> Self {
        let (pty, child) = spawn(home, command);
        Self { pty, _child: child }
    }

    pub(crate) async fn type_text(&mut self, text: &str) {
        self.pty.write_all(text.as_bytes()).await.unwrap();
    }

    /// Reads the output until it has a character that begins with the same byte as `mark`.
    pub(crate) async fn read_until(&mut self, mark: &str) {
        let mut buffer = vec![0; 1 << 16];
        let reading = async {
            loop {
                let length = self.pty.read(&mut buffer).await.unwrap();
                let output = &buffer[..length];
                if output.contains(&mark.as_bytes()[0]) {
                    return;
                }
                self.pty.write_all(&replies_to(output)).await.unwrap();
            }
        };
        eventually(mark, reading).await;
    }
}

fn spawn(home: &Home, command: &[impl AsRef<OsStr>]) -> (Pty, Child) {
    let (pty, pts) = pty_process::open().unwrap();
    pty.resize(Size::new(ROWS, COLUMNS)).unwrap();
    let template = home.command(&command[0]);
    let variables = template.as_std().get_envs();
    let child = pty_process::Command::new(&command[0])
        .args(&command[1..])
        .env_clear()
        .envs(variables.map(|(name, value)| (name, value.unwrap())))
        .env("TERM", "xterm-256color")
        .current_dir(home.path(""))
        .kill_on_drop(true)
        .spawn(pts)
        .unwrap();
    (pty, child)
}

async fn emulate(
    mut output: OwnedReadPty,
    keyboard: Arc<Mutex<OwnedWritePty>>,
    parser: watch::Sender<vt100::Parser>,
) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = output.read(&mut buffer).await {
        let output = &buffer[..length];
        parser.send_modify(|parser| parser.process(output));
        let mut keyboard = keyboard.lock().await;
        keyboard.write_all(&replies_to(output)).await.ok();
    }
}

fn replies_to(output: &[u8]) -> Vec<u8> {
    let is_asked = |(query, _): &(&[u8], _)| memchr::memmem::find(output, query).is_some();
    let asked = REPLIES.into_iter().filter(is_asked);
    asked.flat_map(|(_, reply)| reply).copied().collect()
}
