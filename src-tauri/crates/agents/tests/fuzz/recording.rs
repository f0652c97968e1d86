//! Records a session of each real agent that uses most of its protocol. The recordings are the
//! input that the other fuzz tests mutate.

use std::env;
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

/// The user's messages in a recorded session, whose replies are text, a command, a new file and an
/// error.
pub(crate) const PROMPTS: [&str; 4] = ["MK-talk", "MK-run", "MK-write", "MK-fail"];

static RECORDINGS: LazyLock<[Recording; 2]> = LazyLock::new(|| {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    ["claude", "codex"].map(|agent| runtime.block_on(eventually("the recording", record(agent))))
});

/// Everything that passed between a codec and its agent in one session, and the resulting
/// transcript.
pub(crate) struct Recording {
    /// The agent that was recorded. Its home has since been deleted.
    pub agent: Arc<dyn Agent>,
    pub launch: Launch,
    /// The lines that the agent wrote.
    pub received: Vec<String>,
    /// The commands given to the codec, each with the number of lines that had been received before
    /// it.
    pub commands: Vec<(usize, AgentCommand)>,
    /// The lines that the codec wrote.
    pub written: Vec<String>,
    /// The path that the transcript had.
    pub path: PathBuf,
    pub transcript: Vec<String>,
}

/// A running agent whose session is being recorded.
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
    let folder = home.folder("shop");
    let program = Some(home.path("bin").join(name).canonicalize().unwrap());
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
        .read_until(|event| matches!(event, AgentEvent::Ready { .. }))
        .await;
    for prompt in PROMPTS {
        recorder
            .command(AgentCommand::Send(Message {
                text: prompt.into(),
                images: Vec::new(),
            }))
            .await;
        recorder
            .read_until(|event| *event == AgentEvent::Busy)
            .await;
        recorder
            .read_until(|event| matches!(event, AgentEvent::Idle { .. }))
            .await;
    }
    recorder.command(AgentCommand::Ping(1)).await;
    recorder
        .read_until(|event| matches!(event, AgentEvent::PingFinished(..)))
        .await;
    for command in [
        AgentCommand::Choose(Choice::Mode("plan".into())),
        AgentCommand::Interrupt,
        AgentCommand::Probe,
    ] {
        recorder.command(command).await;
    }
    recorder
        .read_until(|event| matches!(event, AgentEvent::Probed { .. }))
        .await;
    recorder.finish(&home).await
}

impl Recorder {
    async fn start(home: &Home, agent: Arc<dyn Agent>, folder: &Path) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        let launch = crate::support::launch(agent.info().id.as_str(), &id, folder, Opening::New);
        let (requested, mut codec) = agent
            .launcher()
            .host(&launch, None, &env::vars_os().collect())
            .unwrap();
        let mut command = home.command(requested.get_program());
        command.args(requested.get_args()).envs(
            requested
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let input = child.stdin.take().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut opening = CodecOutput::default();
        codec.open(1, &mut opening);
        tokio::spawn(async move { child.wait().await });
        let recording = Recording {
            agent,
            launch,
            received: Vec::new(),
            commands: Vec::new(),
            written: Vec::new(),
            path: PathBuf::new(),
            transcript: Vec::new(),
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
            .push((self.recording.received.len(), command.clone()));
        self.codec.encode(command, &mut out);
        self.write(out.lines).await;
    }

    /// Reads the agent's output until the codec reports an awaited event. Every prompt is allowed.
    async fn read_until(&mut self, is_awaited: impl Fn(&AgentEvent) -> bool) {
        loop {
            let line = self.output.next_line().await.unwrap().unwrap();
            let mut out = CodecOutput::default();
            self.codec.decode(line.as_bytes(), &mut out);
            self.recording.received.push(line);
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
            if out.events.iter().any(&is_awaited) {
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

    /// Closes the agent's input, which makes it exit, and then reads its complete transcript.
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
