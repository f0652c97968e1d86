//! Sends input far beyond each limit to an engine whose memory limit is much smaller than the
//! input.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_core::session::State;
use smoor_testkit::{TestProcess, Transcript, eventually};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use crate::rig::{Rig, assert_says};

const MEMORY_BYTES: u64 = 500 << 20;
const INPUT_BYTES: u64 = 4 * MEMORY_BYTES;

/// Starts an engine with a memory limit. Thread stacks count towards the limit, so the number of
/// threads is fixed.
async fn serve_in_little_memory(rig: &Rig) -> TestProcess {
    rig.home.install("prlimit");
    let mut command = rig.home.command(rig.home.path("bin/prlimit"));
    command
        .arg(format!("--data={MEMORY_BYTES}"))
        .arg(&rig.smoorctl)
        .arg("serve")
        .env("TOKIO_WORKER_THREADS", "2");
    let engine = TestProcess::start(command.stderr(Stdio::null()));
    rig.listening().await;
    engine
}

#[tokio::test]
async fn a_line_of_a_transcript() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let past = Transcript::of(&rig.project, &["one"]);
    let mut file = File::options()
        .write(true)
        .open(rig.home.save(&past))
        .unwrap();
    file.seek(SeekFrom::End(INPUT_BYTES.cast_signed())).unwrap();
    file.write_all(b"\n").unwrap();
    rig.configure("vault.scope = 'off'");

    let _engine = serve_in_little_memory(&rig).await;
    assert_eq!(
        (
            rig.sync().await.files_flawed,
            rig.show(past.id()).await.lower_bound
        ),
        (1, true)
    );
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
    let output = rig
        .run(&["new", "--agent", "claude", "--wait", "one"])
        .await;
    assert_says(&output.stderr, &["64 MB"]);
    assert_eq!(rig.status().await.pool.used, 0);
}

#[tokio::test]
async fn a_request_and_an_image() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    let _engine = serve_in_little_memory(&rig).await;
    let socket = UnixStream::connect(rig.home.path(".local/share/smoor/smoor.sock"))
        .await
        .unwrap();
    let (replies, mut requests) = socket.into_split();
    tokio::spawn(
        async move { io::copy(&mut io::repeat(b' ').take(INPUT_BYTES), &mut requests).await },
    );
    let reply = eventually("the refusal", BufReader::new(replies).lines().next_line()).await;
    assert_says(&reply.unwrap().unwrap(), &["too long", "10 MB"]);

    let image = rig.home.write("large.png", smoor_testkit::PNG);
    File::options()
        .write(true)
        .open(&image)
        .unwrap()
        .set_len(INPUT_BYTES)
        .unwrap();
    let output = rig
        .run(&["send", past.id(), "--image", image.to_str().unwrap(), "two"])
        .await;
    assert_says(&output.stderr, &["10 MB"]);
    assert_eq!(
        (output.code, rig.show(past.id()).await.state),
        (2, State::Closed)
    );
}

/// Returns the process's peak memory so far, in bytes.
fn peak_memory(pid: u32) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))
        .unwrap();
    kilobytes.trim().parse::<usize>().unwrap() << 10
}

#[tokio::test]
async fn a_request_of_any_shape_takes_memory_in_proportion_to_its_size() {
    const BYTES: usize = 24 << 20;
    // Each shape has a start, a part that is repeated, an end, and the expected reason for refusal.
    let shapes = [
        (r#"{"type":"status","x":["#, "0,", "0]}", "too long"),
        (r#"{"type":"status","x":"#, "[", "}", "too long"),
        (r#"{"type":"status","#, r#""a":0,"#, r#""a":0}"#, "too long"),
        (
            r#"{"type":"configure","patch":{"prices":["#,
            r#"{"":0},"#,
            "{}]}}",
            "too long",
        ),
        (
            r#"{"type":"configure","patch":{"vault":{"scope":""#,
            "a",
            r#""}}}"#,
            "too long",
        ),
        (r#"{"type":"search","text":""#, "a ", r#""}"#, "too long"),
        (
            r#"{"type":"send","text":"hi","id":""#,
            "a",
            r#""}"#,
            "too long",
        ),
        (
            r#"{"type":"send","id":"a","text":"hi","images":""#,
            "\u{7f}",
            r#""}"#,
            "too long",
        ),
        (r#"""#, "\u{7f}", r#"""#, "too long"),
        (
            r#"{"type":"send","id":"a","text":"hi","images":["#,
            r#""","#,
            r#"""]}"#,
            "values",
        ),
        (
            r#"{"type":"send","id":"a","text":"\n"#,
            "a",
            r#""}"#,
            "larger than 10 MB",
        ),
        (
            r#"{"type":"send","id":"a","text":"","images":["data:image/png;base64,"#,
            "AAAA",
            r#""]}"#,
            "larger than 10 MB",
        ),
    ];
    let rig = Rig::new().await;
    for (start, repeated, end, reason) in shapes {
        let engine = serve_in_little_memory(&rig).await;
        rig.sync().await;
        let before = peak_memory(engine.pid());
        let (replies, mut requests) = UnixStream::connect(rig.socket())
            .await
            .unwrap()
            .into_split();
        let line = format!(
            "{start}{}{end}\n{{\"type\":\"status\"}}\n",
            repeated.repeat(BYTES / repeated.len())
        );
        requests.write_all(line.as_bytes()).await.unwrap();
        let mut replies = BufReader::new(replies).lines();
        for expected in [reason, "{\"ok\""] {
            assert_says(
                &eventually("a reply", replies.next_line())
                    .await
                    .unwrap()
                    .unwrap(),
                &[expected],
            );
        }
        let growth = peak_memory(engine.pid()) - before;
        assert!(growth < 4 * BYTES, "{start}: {} MB", growth >> 20);
        engine.terminate().await;
    }
}
