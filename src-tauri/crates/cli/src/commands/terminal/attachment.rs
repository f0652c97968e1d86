//! Connects the user's terminal to a session's terminal, until one of the two ends or the user
//! detaches.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use smoor_api::{
    ApiError, AttachRequest, Client, EndReason, Environment, ErrorCode, FailureCode,
    ResizeTerminalRequest, ShowRequest, StreamSender, Subscription, TerminalBytes,
    TerminalInputRequest, TerminalSize, TerminalTraits, TerminalUpdate,
};
use smoor_engine::{DetachKey, read_detach_key};
use smoor_system::current_process::TerminationSignals;
use smoor_system::tty::{self, Event};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::timeout;

use super::connect;
use crate::commands::CommandResult;
use crate::console::Console;
use crate::console::keys::{Shortcut, ShortcutScanner};
use crate::context::Context;
use crate::output::{CommandStatus, print_note};
use crate::text;

/// How long a detaching client waits for the engine to take the last keys.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// The session to attach to.
pub(super) struct Target {
    pub id: String,
    /// Whether the engine must switch the session to the terminal and start it.
    pub wake: bool,
}

/// Why a connection to a session's terminal has ended.
enum Ending {
    Shortcut(Shortcut),
    /// The user's terminal is gone, or this process was asked to terminate.
    Interrupted,
    Ended(Ended),
}

/// The engine's last word on a session's terminal. See [`TerminalUpdate::Ended`].
struct Ended {
    reason: EndReason,
    exit_code: Option<i32>,
    can_resume: bool,
    message: String,
}

/// The user's terminal, and the session that it shows.
pub(super) struct Attachment<'a> {
    context: &'a Context,
    console: Console,
    detach_key: DetachKey,
    traits: Option<TerminalTraits>,
    /// The session's current id, once the terminal has been attached to the session.
    id: Option<String>,
}

impl<'a> Attachment<'a> {
    /// Shows the session that `open` returns, if it returns one. Keys that are typed while `open`
    /// runs are kept for the session.
    pub(super) async fn run(
        context: &'a Context,
        open: impl AsyncFnOnce(&mut Self) -> Result<Option<Target>, ApiError>,
    ) -> CommandResult {
        let mut termination = TerminationSignals::catch();
        let mut attachment = Self {
            context,
            console: Console::open()?,
            detach_key: read_detach_key(context.paths()),
            traits: None,
            id: None,
        };
        let showing = async {
            match open(&mut attachment).await? {
                Some(target) => attachment.show(target).await,
                None => Ok(Ending::Interrupted),
            }
        };
        let ending = tokio::select! {
            ending = showing => ending,
            () = termination.requested() => Ok(Ending::Interrupted),
        };
        attachment.finish(ending).await
    }

    /// Returns what the engine needs to know about the user's terminal, which is asked only once.
    pub(super) async fn describe_terminal(&mut self) -> (TerminalSize, TerminalTraits) {
        let traits = match self.traits.take() {
            Some(traits) => traits,
            None => self.console.query_traits().await,
        };
        (Console::size(), self.traits.insert(traits).clone())
    }

    /// Shows a session, and shows it again each time that the user comes back after Ctrl+Z.
    async fn show(&mut self, Target { id, wake }: Target) -> Result<Ending, ApiError> {
        let mut outcome = match self.relay(id.clone(), wake).await {
            Err(error) => Err(self.with_details(error, id).await),
            ending => ending,
        };
        while let (Ok(Ending::Shortcut(Shortcut::Suspend)), Some(id)) = (&outcome, &self.id) {
            self.console.suspend()?;
            outcome = self.relay(id.clone(), false).await;
        }
        outcome
    }

    /// Attaches to a session, and passes output and keys along until either side ends.
    async fn relay(&mut self, id: String, wake: bool) -> Result<Ending, ApiError> {
        let client = connect(self.context).await?;
        let (size, traits) = self.describe_terminal().await;
        let request = AttachRequest {
            id: id.clone(),
            size,
            traits,
            environment: Some(Environment::current()),
            wake,
            in_window: false,
        };
        let (mut updates, sender) = client.attach(request).await?;
        let attachment = loop {
            if let TerminalUpdate::Attached { attachment } = updates.next().await? {
                break attachment;
            }
        };
        let id = self.id.insert(id);
        if self.console.take_over().is_err() {
            return Ok(Ending::Interrupted);
        }

        // Events are queued, so that an engine that is slow to take them holds up no shortcut.
        let (queue, queued) = mpsc::unbounded_channel();
        let mut sending = pin!(send_events(queued, sender, attachment));
        let ending = tokio::select! {
            ending = write_output(&mut updates, id) => return ending,
            ending = read_events(&mut self.console, self.detach_key, &queue) => ending,
            () = &mut sending => unreachable!("the queue is open"),
        };
        drop(queue);
        timeout(FLUSH_TIMEOUT, sending).await.ok();
        Ok(ending)
    }

    /// Adds to a refusal where the session runs, and the id that the next command needs. The user
    /// may have named the session in another way.
    async fn with_details(&self, mut error: ApiError, id: String) -> ApiError {
        if matches!(error.code, ErrorCode::Refused(_))
            && let Ok(session) = self.context.client().call(ShowRequest { id }).await
        {
            error.message = text::terminal::refusal(&error.message, &session);
        }
        error
    }

    /// Gives the terminal back, says what has happened, and returns the command's exit status.
    async fn finish(self, ending: Result<Ending, ApiError>) -> CommandResult {
        match &ending {
            Ok(Ending::Ended(ended)) if ended.reason == EndReason::Exited => {
                self.console.close_after_exit();
            }
            _ => drop(self.console),
        }
        let Some(id) = self.id else {
            return ending.map(|_| CommandStatus::Failed);
        };
        match ending {
            Ok(Ending::Shortcut(_) | Ending::Interrupted) => {
                print_note(&text::terminal::detached(&id));
                Ok(CommandStatus::Success)
            }
            Ok(Ending::Ended(ended)) => report_end(ended, id, &self.context.client()).await,
            Err(mut error) => {
                if error.code == ErrorCode::Failed(FailureCode::Disconnected) {
                    error.message = text::terminal::engine_lost(&id);
                }
                Err(error)
            }
        }
    }
}

/// Says why a session's terminal has ended and how to go on, and returns the command's exit status.
async fn report_end(ended: Ended, id: String, client: &Client) -> CommandResult {
    if ended.reason == EndReason::Closed
        && let Ok(session) = client.call(ShowRequest { id: id.clone() }).await
        && let Some(refusal) = session.refusal
    {
        // Unlike the message, the refusal has its remedies.
        return Err(refusal);
    }
    // An agent that exits has the last word on its own screen.
    if ended.reason != EndReason::Exited {
        print_note(&ended.message);
    }
    if ended.can_resume {
        print_note(&text::terminal::way_back(&id));
    }
    Ok(match (ended.exit_code, ended.reason) {
        (Some(code), _) => CommandStatus::of_agent(code),
        (None, EndReason::Chat | EndReason::Replaced) => CommandStatus::Success,
        (None, _) => CommandStatus::Failed,
    })
}

/// Writes a session's output to the user's terminal, and keeps `id` current.
async fn write_output(
    updates: &mut Subscription<TerminalUpdate>,
    id: &mut String,
) -> Result<Ending, ApiError> {
    loop {
        match updates.next().await? {
            TerminalUpdate::Output { data } => {
                if tty::write(&data.0).is_err() {
                    return Ok(Ending::Interrupted);
                }
            }
            TerminalUpdate::Moved { id: moved } => *id = moved.to_string(),
            TerminalUpdate::Ended {
                reason,
                exit_code,
                can_resume,
                message,
            } => {
                return Ok(Ending::Ended(Ended {
                    reason,
                    exit_code,
                    can_resume,
                    message,
                }));
            }
            TerminalUpdate::Attached { .. } | TerminalUpdate::Unknown => {}
        }
    }
}

/// Queues the user's keys and resizes, until the user presses a shortcut or the terminal is gone.
async fn read_events(
    console: &mut Console,
    detach_key: DetachKey,
    queue: &UnboundedSender<Event>,
) -> Ending {
    let mut scanner = ShortcutScanner::new(detach_key);
    while let Some(mut event) = console.next_event().await {
        let shortcut = match &mut event {
            Event::Input(input) => scanner.scan(input),
            Event::Resized => None,
        };
        queue.send(event).ok();
        if let Some(shortcut) = shortcut {
            return Ending::Shortcut(shortcut);
        }
    }
    Ending::Interrupted
}

/// Sends the queued events to the engine, and returns when the queue is closed and empty.
async fn send_events(
    mut queued: UnboundedReceiver<Event>,
    mut sender: StreamSender,
    attachment: String,
) {
    while let Some(event) = queued.recv().await {
        let attachment = attachment.clone();
        let sent = match event {
            Event::Input(input) if input.is_empty() => continue,
            Event::Input(input) => {
                let data = TerminalBytes(input);
                sender.send(TerminalInputRequest { attachment, data }).await
            }
            Event::Resized => {
                let size = Console::size();
                sender
                    .send(ResizeTerminalRequest { attachment, size })
                    .await
            }
        };
        if sent.is_err() {
            // The stream's other direction reports why the connection has ended.
            pending::<()>().await;
        }
    }
}
