//! Handles the requests that show a session's terminal and type into it.

use std::future::pending;
use std::io;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use smoor_api::{
    ApiError, AttachRequest, Request, ResizeTerminalRequest, TerminalInputRequest, TerminalUpdate,
};
use smoor_core::board::Action;
use smoor_core::session::Interface;
use smoor_system::tasks::join;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{BoardAccess, Dependencies, FirstMessages, require_terminals, usage};
use crate::callers::{Caller, Callers};
use crate::server::{RequestReader, StreamWriter};
use crate::terminal::{Attachment, Controls, Terminals, Wake};

pub(crate) struct TerminalHandlers {
    board: Arc<BoardAccess>,
    callers: Callers,
    first_messages: FirstMessages,
    terminals: Terminals,
}

impl TerminalHandlers {
    pub(super) fn new(dependencies: &Dependencies, first_messages: FirstMessages) -> Self {
        Self {
            board: Arc::new(BoardAccess::new(dependencies)),
            callers: dependencies.callers.clone(),
            first_messages,
            terminals: dependencies.terminals.clone(),
        }
    }

    /// Streams a terminal, and serves the `requests` that the client sends on the same connection.
    pub(crate) async fn attach(
        &self,
        request: AttachRequest,
        requests: RequestReader,
        mut stream: StreamWriter<AttachRequest>,
    ) -> io::Result<()> {
        // A client may be suspended, or behind a stalled network. It catches up when it reads
        // again.
        stream.allow_stalling();
        let should_wake = request.wake;
        let attachment = match self.open(request).await {
            Ok(attachment) => attachment,
            Err(error) => return stream.fail(error).await,
        };
        let controls = attachment.controls().clone();
        let attached = TerminalUpdate::Attached {
            attachment: controls.attachment().to_owned(),
        };
        let wake = should_wake.then(|| controls.wake()).flatten();
        let waking = wake.map(|wake| join(self.spawn_wake(wake)));
        stream.send(&attached).await?;

        let refused_wake = async {
            match OptionFuture::from(waking).await {
                Some(Err(error)) if !controls.has_ended() => error,
                _ => pending().await,
            }
        };
        let (failure, failed) = oneshot::channel();
        let serving = async {
            let outcome = tokio::select! {
                served = self.serve_requests(requests) => served,
                error = refused_wake => Err(error),
            };
            if let Err(error) = outcome {
                failure.send(error).ok();
                pending().await
            }
        };
        tokio::select! {
            biased;
            () = serving => Ok(()),
            sent = send_updates(attachment, failed, stream) => sent,
        }
    }

    pub(super) async fn input(&self, request: TerminalInputRequest) -> Result<(), ApiError> {
        let controls = self.controls(&request.attachment)?;
        let accepted = controls.input(&request.data.0).await;
        let accepted = accepted.map_err(|refused| usage(refused.to_string()))?;
        if accepted.cancels {
            self.first_messages.discard(&controls.session());
        }
        if let Some(wake) = accepted.wake {
            self.spawn_wake(wake);
        }
        Ok(())
    }

    pub(super) fn resize(&self, request: &ResizeTerminalRequest) -> Result<(), ApiError> {
        self.controls(&request.attachment)?.resize(request.size);
        Ok(())
    }

    async fn open(&self, request: AttachRequest) -> Result<Attachment, ApiError> {
        require_terminals()?;
        let id = self.board.resolve(&request.id).await?;
        // A session keeps the environment that it was run in, with its keys and its PATH.
        if let Some(environment) = request.environment
            && self.callers.environment(&id).is_none()
        {
            let caller = Caller {
                environment: environment.into_variables(),
                prompt: Vec::new(),
            };
            self.callers.set(&id, caller);
        }
        // A client that has asked by one of the session's former ids is told the current one.
        let asked_for = request.id.trim();
        let known_as = if id.as_str().starts_with(asked_for) {
            id.clone()
        } else {
            asked_for.into()
        };
        let attachment = self
            .terminals
            .attach(known_as, request.size, request.traits)
            .await?;
        // The window can show a session whose `run` command the user has interrupted.
        if !request.in_window {
            self.first_messages.note_client(&id);
        }
        Ok(attachment)
    }

    /// Serves the requests on an `attach` stream's own connection, until the client closes that.
    async fn serve_requests(&self, mut requests: RequestReader) -> Result<(), ApiError> {
        requests.allow_idling();
        while let Some(request) = requests.next().await {
            match request? {
                Request::TerminalInput(request) => self.input(request).await?,
                Request::ResizeTerminal(request) => self.resize(&request)?,
                _ => return Err(usage("This request cannot be sent on an `attach` stream.")),
            }
        }
        Ok(())
    }

    fn controls(&self, attachment: &str) -> Result<Controls, ApiError> {
        let detached = || usage("The terminal is no longer attached. Open it again.");
        self.terminals.controls(attachment).ok_or_else(detached)
    }

    /// Starts the session's terminal UI, in a task that goes on if the client leaves.
    fn spawn_wake(&self, wake: Wake) -> JoinHandle<Result<(), ApiError>> {
        let (board, first_messages) = (self.board.clone(), self.first_messages.clone());
        tokio::spawn(async move {
            let outcome = start_ui(&board, &wake).await;
            if let Err(error) = &outcome {
                // The first message of a refused `run` must not be sent at some later start.
                first_messages.discard(&wake.session());
                wake.refuse(error);
            }
            outcome
        })
    }
}

/// Sends a terminal's stream until the terminal ends, or until an error arrives through `failed`.
async fn send_updates(
    mut attachment: Attachment,
    mut failed: oneshot::Receiver<ApiError>,
    mut stream: StreamWriter<AttachRequest>,
) -> io::Result<()> {
    loop {
        let update = tokio::select! {
            update = attachment.next() => update,
            Ok(error) = &mut failed => {
                stream.send(&attachment.leave()).await?;
                return stream.fail(error).await;
            }
        };
        stream.send(&update).await?;
        if matches!(update, TerminalUpdate::Ended { .. }) {
            return Ok(());
        }
    }
}

async fn start_ui(board: &BoardAccess, wake: &Wake) -> Result<(), ApiError> {
    if wake.is_in_chat() {
        let switch = Action::SetInterface(Interface::Terminal);
        board.act(wake.session().as_str(), switch).await?;
    }
    if wake.is_still_wanted().await {
        board.act(wake.session().as_str(), Action::Wake).await?;
    }
    Ok(())
}
