//! `smoorctl log --follow` prints each entry once, whatever happens to the session or the engine.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_core::conversation::Entry;
use smoor_testkit::{Reply, Signal, eventually, signal};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::rig::{AGENTS, Rig, assert_says};

/// A running `smoorctl log --follow`.
struct Follower {
    process: Child,
    stdout: Lines<BufReader<ChildStdout>>,
    /// The lines that have been read from `stdout`.
    lines: Vec<String>,
}

impl Follower {
    fn start(rig: &Rig, arguments: &[&str]) -> Self {
        let mut command = rig.home.command(&rig.smoorctl);
        command.args(["log", "--follow"]).args(arguments);
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        Self {
            stdout: BufReader::new(process.stdout.take().unwrap()).lines(),
            process,
            lines: Vec::new(),
        }
    }

    async fn next_line(&mut self, waiting_for: &str) -> Option<&str> {
        let line = eventually(waiting_for, self.stdout.next_line()).await;
        self.lines.push(line.unwrap()?);
        self.lines.last().map(String::as_str)
    }

    async fn read_until(&mut self, text: &str) {
        while !self.next_line(text).await.expect(text).contains(text) {}
    }

    fn press_ctrl_c(&self) {
        signal(self.process.id().unwrap(), Signal::INT);
    }

    /// Waits for the command to exit successfully. Returns its lines of stdout, and its stderr.
    async fn finish(mut self) -> (Vec<String>, String) {
        while self.next_line("the end of the output").await.is_some() {}
        let output = eventually("the exit", self.process.wait_with_output())
            .await
            .unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(0), "{stderr}");
        (self.lines, stderr)
    }
}

fn texts(json_lines: &[String]) -> Vec<String> {
    let text = |line: &String| serde_json::from_str::<Entry>(line).unwrap().text;
    json_lines.iter().map(text).collect()
}

#[tokio::test]
async fn a_hosted_session_is_followed_through_tool_calls_and_a_park_until_the_engine_exits() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let engine = rig.serve().await;
        let id = rig.start_with(agent, "one").await.id.to_string();
        let mut follower = Follower::start(&rig, &[&id, "--json"]);
        follower.read_until("Reply to: one").await;

        for _ in 0..2 {
            rig.send(&id, "again").await;
            follower.read_until("Reply to: again").await;
        }
        rig.model
            .on("use a tool", Reply::command(agent, "echo hello"));
        if !rig.send(&id, "use a tool").await.prompts.is_empty() {
            rig.session(&["answer", &id, "--wait", "allow"]).await;
        }
        rig.session(&["park", &id]).await;
        rig.send(&id, "awake").await;
        follower.read_until("Reply to: awake").await;
        engine.terminate().await;

        let (lines, stderr) = follower.finish().await;
        let log: Vec<Entry> = rig.json(0, &["log", &id]).await;
        let expected: Vec<String> = log.into_iter().map(|entry| entry.text).collect();
        assert!(
            expected.iter().any(|text| text.contains("echo hello")),
            "{expected:?}"
        );
        assert_eq!(texts(&lines), expected, "{agent}");
        assert_says(&stderr, &["Smoor has exited"]);
    }
}

#[tokio::test]
async fn a_long_transcript_that_another_program_extends_is_printed_in_full_until_ctrl_c() {
    let rig = Rig::new().await;
    // A snapshot of the stream has only the last 500 entries.
    let prompts: Vec<String> = (1..=300).map(|number| format!("prompt {number}")).collect();
    let prompts: Vec<&str> = prompts.iter().map(String::as_str).collect();
    let transcript = rig.past_session(&prompts);
    let id = transcript.id().to_owned();
    let _engine = rig.serve().await;
    let mut of_closed = Follower::start(&rig, &[&id[..8]]);
    of_closed.read_until("PROMPT 300").await;

    let external = rig.open_elsewhere(&id).await;
    rig.becomes(&id, |session| session.external).await;
    let mut of_external = Follower::start(&rig, &[&id]);
    of_external.read_until("PROMPT 300").await;
    let old_length = transcript.text().len();
    let addition = transcript.turn("added later").text().split_off(old_length);
    let mut file = File::options()
        .append(true)
        .open(rig.home.transcript(&id))
        .unwrap();
    file.write_all(addition.as_bytes()).unwrap();

    let mut results = Vec::new();
    for mut follower in [of_closed, of_external] {
        follower.read_until("ADDED LATER").await;
        follower.press_ctrl_c();
        results.push(follower.finish().await);
    }
    let log = rig.run(&["log", &id]).await.stdout;
    for (lines, _) in &results {
        assert_eq!(lines.join("\n").trim_end(), log.trim_end());
    }
    assert_says(&results[0].1, &["This session is closed"]);
    assert_eq!(results[1].1, "");
    external.terminate().await;
}

#[tokio::test]
async fn a_cleared_conversation_is_followed_into_its_successor() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let old = rig.start("one").await.id;
    let mut follower = Follower::start(&rig, &[old.as_str()]);
    follower.read_until("Reply to: one").await;

    rig.send(old.as_str(), "/clear").await;
    let successor = rig
        .pushed("the successor", |board| {
            board.sessions.keys().find(|id| **id != old).cloned()
        })
        .await;
    rig.send(successor.as_str(), "two").await;

    follower.read_until("Reply to: two").await;
    follower.press_ctrl_c();
    let (_, stderr) = follower.finish().await;
    assert_eq!(
        stderr,
        format!("The conversation continues as session {successor}.\n")
    );
}

#[tokio::test]
async fn following_needs_an_engine_and_ends_quietly_when_its_pipe_is_closed() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["past"]);
    rig.refused("not_running", &["log", past.id(), "--follow"])
        .await;

    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let mut follower = Follower::start(&rig, &[id.as_str()]);
    follower.read_until("Reply to: one").await;
    drop(follower.stdout);
    rig.send(id.as_str(), "two").await;

    let output = eventually("the exit", follower.process.wait_with_output())
        .await
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
