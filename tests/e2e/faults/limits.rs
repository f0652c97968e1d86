//! Input far past each limit, to an engine that may use much less memory than the input has.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_core::session::State;
use smoor_testkit::{Running, Transcript, eventually};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;

use crate::rig::{Rig, assert_says};

const MEMORY_BYTES: u64 = 500 << 20;
const INPUT_BYTES: u64 = 4 * MEMORY_BYTES;

/// Each thread's stack counts, so their number must not depend on the machine.
async fn serve_in_little_memory(rig: &Rig) -> Running {
    rig.home.install("prlimit");
    let mut command = rig.home.command(rig.home.path("bin/prlimit"));
    command.arg(format!("--data={MEMORY_BYTES}")).arg(&rig.smoorctl).arg("serve").env("TOKIO_WORKER_THREADS", "2");
    let engine = Running::start(command.stderr(Stdio::null()));
    rig.listening().await;
    engine
}

#[tokio::test]
async fn a_line_of_a_transcript() {
    let rig = Rig::new().await;
    let past = Transcript::of(&rig.project, &["one"]);
    let mut file = File::options().write(true).open(rig.home.save(&past)).unwrap();
    file.seek(SeekFrom::End(INPUT_BYTES.cast_signed())).unwrap();
    file.write_all(b"\n").unwrap();
    rig.configure("vault.scope = 'off'");

    let _engine = serve_in_little_memory(&rig).await;
    assert_eq!((rig.sync().await.files_flawed, rig.show(past.id()).await.lower_bound), (1, true));
    assert_says(&rig.run(&["doctor"]).await.stdout, &["64 MB"]);
    assert_says(&rig.verdict(past.id()).await.message, &["64 MB"]);
    assert_says(&rig.run(&["log", past.id()]).await.stdout, &["one"]);
}

#[tokio::test]
async fn a_line_of_an_agent() {
    let rig = Rig::new().await;
    let endless = rig.home.script("endless", "exec cat /dev/zero");
    rig.configure(&format!("agents.claude.path = {endless:?}"));
    let _engine = serve_in_little_memory(&rig).await;
    let output = rig.run(&["new", "--agent", "claude", "--wait", "one"]).await;
    assert_says(&output.stderr, &["64 MB"]);
    assert_eq!(rig.status().await.pool.used, 0);
}

#[tokio::test]
async fn a_request_and_an_image() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    let _engine = serve_in_little_memory(&rig).await;
    let socket = UnixStream::connect(rig.home.path(".local/share/smoor/smoor.sock")).await.unwrap();
    let (replies, mut requests) = socket.into_split();
    tokio::spawn(async move { io::copy(&mut io::repeat(b' ').take(INPUT_BYTES), &mut requests).await });
    let reply = eventually("the refusal", BufReader::new(replies).lines().next_line()).await;
    assert_says(&reply.unwrap().unwrap(), &["too long", "10 MB"]);

    let image = rig.home.write("large.png", smoor_testkit::PNG);
    File::options().write(true).open(&image).unwrap().set_len(INPUT_BYTES).unwrap();
    let output = rig.run(&["send", past.id(), "--image", image.to_str().unwrap(), "two"]).await;
    assert_says(&output.stderr, &["10 MB"]);
    assert_eq!((output.code, rig.show(past.id()).await.state), (2, State::Closed));
}
