//! What each real agent says and writes in a session that does a bit of everything.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, LazyLock};

use smoor_agents::{Agent, Claude, Codec, CodecOutput, Codex};
use smoor_core::Message;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Launch, Opening};
use smoor_testkit::{Home, Model, Reply, eventually};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout};

pub(crate) const PROMPTS: [&str; 4] = ["MK-talk", "MK-run", "MK-write", "MK-fail"];

static RECORDINGS: LazyLock<[Recording; 2]> = LazyLock::new(|| {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    ["claude", "codex"].map(|agent| runtime.block_on(eventually("the recording", record(agent))))
});

pub(crate) struct Recording {
    /// Its home is gone.
    pub agent: Arc<dyn Agent>,
    pub launch: Launch,
    pub heard: Vec<String>,
    /// Each with the number of lines that had been heard before it.
    pub commands: Vec<(usize, AgentCommand)>,
    pub written: Vec<String>,
    pub path: PathBuf,
    pub transcript: Vec<String>,
}

struct Recorder {
    codec: Box<dyn Codec>,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    recording: Recording,
}

pub(crate) fn recording(is_codex: bool) -> &'static Recording {
    &RECORDINGS[usize::from(is_codex)]
}

async fn record(name: &str) -> Recording {
    let model = Model::start().await;
    let home = Home::with_claude(&model);
    home.install_codex(&model);
    let (folder, program) = (
        home.folder("shop"),
        Some(home.path("bin").join(name).canonicalize().unwrap()),
    );
    model.on(PROMPTS[1], Reply::command(name, "touch made"));
    model.on(
        PROMPTS[2],
        Reply::new_file(name, &home.path("note"), "line"),
    );
    model.on(PROMPTS[3], Reply::BadRequest("No.".into()));
    let agent: Arc<dyn Agent> = match name {
        "claude" => Arc::new(Claude::new(home.path(".claude"), program)),
        _ => Arc::new(Codex::new(home.path(".codex"), program)),
    };
    let mut recorder = Recorder::start(&home, agent, &folder).await;
    recorder
        .hear_until(|event| matches!(event, AgentEvent::Ready { .. }))
        .await;
    for prompt in PROMPTS {
        recorder
            .command(AgentCommand::Send(Message {
                text: prompt.into(),
                images: Vec::new(),
            }))
            .await;
        recorder
            .hear_until(|event| *event == AgentEvent::Busy)
            .await;
        recorder
            .hear_until(|event| matches!(event, AgentEvent::Idle { .. }))
            .await;
    }
    recorder.command(AgentCommand::Ping(1)).await;
    recorder
        .hear_until(|event| matches!(event, AgentEvent::PingFinished(..)))
        .await;
    for command in [
        AgentCommand::Choose(Choice::Mode("plan".into())),
        AgentCommand::Interrupt,
        AgentCommand::Probe,
    ] {
        recorder.command(command).await;
    }
    recorder
        .hear_until(|event| matches!(event, AgentEvent::Probed { .. }))
        .await;
    recorder.finish(&home).await
}

impl Recorder {
    async fn start(home: &Home, agent: Arc<dyn Agent>, folder: &Path) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        let launch = crate::support::launch(agent.info().id.as_str(), &id, folder, Opening::New);
        let (wanted, mut codec) = agent.launcher().host(&launch, None).unwrap();
        let mut command = home.command(wanted.get_program());
        command.args(wanted.get_args()).envs(
            wanted
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (mut child, mut opening) = (command.spawn().unwrap(), CodecOutput::default());
        codec.open(1, &mut opening);
        let (input, output) = (
            child.stdin.take().unwrap(),
            BufReader::new(child.stdout.take().unwrap()).lines(),
        );
        tokio::spawn(async move { child.wait().await });
        let (heard, commands, written, path, transcript) = Default::default();
        let recording = Recording {
            agent,
            launch,
            heard,
            commands,
            written,
            path,
            transcript,
        };
        let mut recorder = Self {
            codec,
            input,
            output,
            recording,
        };
        recorder.write(opening.lines).await;
        recorder
    }

    async fn command(&mut self, command: AgentCommand) {
        let mut out = CodecOutput::default();
        self.recording
            .commands
            .push((self.recording.heard.len(), command.clone()));
        self.codec.encode(command, &mut out);
        self.write(out.lines).await;
    }

    /// Whatever is asked is allowed.
    async fn hear_until(&mut self, is_it: impl Fn(&AgentEvent) -> bool) {
        loop {
            let (line, mut out) = (
                self.output.next_line().await.unwrap().unwrap(),
                CodecOutput::default(),
            );
            self.codec.decode(line.as_bytes(), &mut out);
            self.recording.heard.push(line);
            self.write(out.lines).await;
            for event in &out.events {
                if let AgentEvent::PromptOpened(prompt) = event {
                    self.command(AgentCommand::Answer {
                        prompt: prompt.id.clone(),
                        answer: Answer::Allow,
                    })
                    .await;
                }
            }
            if out.events.iter().any(&is_it) {
                return;
            }
        }
    }

    async fn write(&mut self, lines: Vec<String>) {
        for line in lines {
            self.input
                .write_all(format!("{line}\n").as_bytes())
                .await
                .unwrap();
            self.recording.written.push(line);
        }
    }

    /// The agent ends when its input does, and its transcript is then complete.
    async fn finish(mut self, home: &Home) -> Recording {
        drop(self.input);
        while self.output.next_line().await.unwrap().is_some() {}
        let path = home
            .files("")
            .find(|path| self.recording.agent.layout().is_transcript(path))
            .unwrap();
        let transcript = fs::read_to_string(&path)
            .unwrap()
            .lines()
            .map(str::to_owned)
            .collect();
        Recording {
            path,
            transcript,
            ..self.recording
        }
    }
}
