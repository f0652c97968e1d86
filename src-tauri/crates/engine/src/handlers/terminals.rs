//! Handles the requests that show a session's terminal and type into it.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{FutureExt, OptionFuture};
use smoor_api::{
    ApiError, AttachRequest, Request, ResizeTerminalRequest, TerminalInputRequest, TerminalUpdate,
};
use smoor_core::board::Action;
use smoor_core::session::Interface;
use smoor_system::tasks::join;
use tokio::task::JoinHandle;

use super::{BoardAccess, Dependencies, require_terminals, usage};
use crate::callers::{Caller, Callers};
use crate::server::{StreamRequests, StreamWriter};
use crate::terminal::{Attachment, Controls, Terminals, Wake};

pub(crate) struct TerminalHandlers {
    board: Arc<BoardAccess>,
    callers: Callers,
    terminals: Terminals,
}

impl TerminalHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: Arc::new(BoardAccess::new(dependencies)),
            callers: dependencies.callers.clone(),
            terminals: dependencies.terminals.clone(),
        }
    }

    /// Streams a terminal, and serves the `requests` that the client sends on the same connection.
    pub(crate) async fn attach(
        &self,
        request: AttachRequest,
        requests: StreamRequests,
        mut stream: StreamWriter<AttachRequest>,
    ) -> io::Result<()> {
        // A client may be suspended, or behind a stalled network. It catches up when it reads again.
        stream.wait_for_stalled_client();
        let should_wake = request.wake;
        let mut attachment = match self.open(request).await {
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

        let failure = async {
            match OptionFuture::from(waking).await {
                Some(Err(error)) if !controls.has_ended() => error,
                _ => std::future::pending().await,
            }
        };
        let mut failure = pin!(failure);
        let mut serving = pin!(self.serve_requests(requests).fuse());
        let error = loop {
            let update = tokio::select! {
                update = attachment.next() => update,
                error = &mut failure => break error,
                served = &mut serving => match served {
                    Ok(()) => return Ok(()),
                    Err(error) => break error,
                },
            };
            // Keys are served even while the client does not read, and a line is never cut short.
            let mut sending = pin!(stream.send(&update));
            tokio::select! {
                sent = &mut sending => sent?,
                served = &mut serving => match served {
                    Ok(()) => return Ok(()),
                    Err(error) => break sending.await.map(|()| error)?,
                },
            }
            if matches!(update, TerminalUpdate::Ended { .. }) {
                return Ok(());
            }
        };
        stream.send(&attachment.leave()).await?;
        stream.fail(error).await
    }

    pub(super) async fn input(&self, request: TerminalInputRequest) -> Result<(), ApiError> {
        let controls = self.controls(&request.attachment)?;
        let accepted = controls.input(&request.data.0).await;
        if let Some(wake) = accepted.map_err(|refused| usage(refused.to_string()))? {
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
        self.terminals
            .attach(id, request.size, request.traits)
            .await
    }

    /// Serves the requests on an `attach` stream's own connection, until the client closes that.
    async fn serve_requests(&self, mut requests: StreamRequests) -> Result<(), ApiError> {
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
        let board = self.board.clone();
        tokio::spawn(async move {
            let outcome = start_ui(&board, &wake).await;
            if let Err(error) = &outcome {
                wake.refuse(error);
            }
            outcome
        })
    }
}

async fn start_ui(board: &BoardAccess, wake: &Wake) -> Result<(), ApiError> {
    if let Some(id) = wake.session_in_chat() {
        let switch = Action::SetInterface(Interface::Terminal);
        board.act(id.as_str(), switch).await?;
    }
    if let Some(id) = wake.session_to_start().await {
        board.act(id.as_str(), Action::Wake).await?;
    }
    Ok(())
}
