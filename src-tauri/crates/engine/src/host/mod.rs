//! One hosted process, from its spawn until nothing of it is left.

mod pipes;
mod stop;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use smoor_agents::{Codec, Translation};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, Exit, ExitStatus, Launch};
use smoor_core::board::{Consent, Generation, Input, Purpose, Subject};
use smoor_history::History;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use self::pipes::{LAST_WORDS, Pipes};
use crate::actor::Inbox;

/// Generous, since the user's own start-up hooks run within it.
const START_LIMIT: Duration = Duration::from_secs(90);

/// Dropping this stops the process. Either way the actor gets exactly one `Exited`.
pub(crate) struct Host {
    commands: mpsc::UnboundedSender<AgentCommand>,
}

struct Task {
    generation: Generation,
    launch: Launch,
    history: History,
    inbox: Inbox,
    ready: bool,
}

impl Host {
    pub(crate) fn spawn(generation: Generation, launch: Launch, history: History, inbox: Inbox) -> Self {
        let (commands, receiver) = mpsc::unbounded_channel();
        tokio::spawn(Task { generation, launch, history, inbox, ready: false }.run(receiver));
        Self { commands }
    }

    pub(crate) fn tell(&self, command: AgentCommand) {
        self.commands.send(command).ok();
    }
}

impl Task {
    async fn run(mut self, commands: mpsc::UnboundedReceiver<AgentCommand>) {
        let exit = match self.start().await {
            Ok((child, codec)) => self.host(child, codec, commands).await,
            Err(refusal) => {
                self.report(AgentEvent::Unusable(refusal));
                Exit { status: ExitStatus::Unknown, stderr: String::new() }
            }
        };
        if self.ready {
            self.remember_transcript().await;
        }
        self.inbox.input(Input::Exited { generation: self.generation, exit });
    }

    async fn start(&self) -> Result<(Child, Box<dyn Codec>), Refusal> {
        let (command, codec) = self.history.host(self.launch.clone()).await?;
        let mut command = Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, a Ctrl-C meant for Smoor cannot end it before it is parked.
        command.process_group(0).kill_on_drop(true);
        let child = command.spawn().map_err(|error| refused(format!("it could not be started ({error})")))?;
        Ok((child, codec))
    }

    async fn host(
        &mut self,
        mut child: Child,
        mut codec: Box<dyn Codec>,
        mut commands: mpsc::UnboundedReceiver<AgentCommand>,
    ) -> Exit {
        let mut pipes = Pipes::take(&mut child);
        let mut out = Translation::default();
        codec.open(child.id().unwrap_or_default(), &mut out);
        let mut start_limit = Box::pin(sleep(START_LIMIT));
        let status = loop {
            self.deliver(&mut out, &pipes).await;
            tokio::select! {
                line = pipes.line() => match line {
                    Ok(line) => codec.decode(&line, &mut out),
                    Err(error) => self.report(AgentEvent::Unusable(refused(format!("its output failed ({error})")))),
                },
                command = commands.recv() => match command {
                    Some(command) => codec.encode(command, &mut out),
                    None => break pipes.discarding_output(stop::stop(&mut child)).await,
                },
                () = &mut start_limit, if !self.ready => {
                    let cause = format!("it did not answer within {} s", START_LIMIT.as_secs());
                    self.report(AgentEvent::Unusable(refused(cause)));
                    break pipes.discarding_output(stop::stop(&mut child)).await;
                }
                status = child.wait() => {
                    while let Ok(Some(Ok(line))) = timeout(LAST_WORDS, pipes.line_or_end()).await {
                        codec.decode(&line, &mut out);
                    }
                    self.deliver(&mut out, &pipes).await;
                    break status;
                }
            }
        };
        Exit { status: exit_status(status), stderr: pipes.stderr().await }
    }

    async fn deliver(&mut self, out: &mut Translation, pipes: &Pipes) {
        out.lines.drain(..).for_each(|line| pipes.write(line));
        for mut event in out.events.drain(..) {
            match &event {
                // Nothing is sent until it is sure that this process alone has this very conversation.
                AgentEvent::Ready { pid } => match self.history.confirm_opened(&self.launch, *pid).await {
                    Ok(()) => self.ready = true,
                    Err(refusal) => event = AgentEvent::Unusable(refusal),
                },
                AgentEvent::Named(id) => self.launch.id = id.clone(),
                AgentEvent::Cleared(id) => {
                    self.remember_transcript().await;
                    self.launch.id = id.clone();
                }
                _ => {}
            }
            self.report(event);
        }
    }

    /// Takes the fingerprint of what the process left, so that a later cut shows, and brings the vault
    /// up to date. If that is not whole, the last good fingerprint stays, and the next proof gives the reason.
    async fn remember_transcript(&mut self) {
        let (id, agent) = (self.launch.id.clone(), self.launch.agent.clone());
        let subject =
            Subject { id, agent, folder: None, own_pid: None, consent: Consent::default(), purpose: Purpose::Stop };
        if let Err(refusal) = self.history.prove(subject).await {
            tracing::warn!(session = %self.launch.id, reason = ?refusal.code(), "its process left no whole transcript");
        }
    }

    fn report(&self, event: AgentEvent) {
        self.inbox.input(Input::Heard { generation: self.generation, event });
    }
}

fn refused(cause: String) -> Refusal {
    Refusal::AgentRefused { cause }
}

fn exit_status(status: io::Result<std::process::ExitStatus>) -> ExitStatus {
    let known = status.ok().and_then(|it| it.code().map(ExitStatus::Code).or(it.signal().map(ExitStatus::Signal)));
    known.unwrap_or(ExitStatus::Unknown)
}
