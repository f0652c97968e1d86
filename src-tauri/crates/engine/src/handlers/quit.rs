//! Handles the request that ends the engine.

use std::process;

use smoor_api::{ApiError, QuitRequest, Quitting};
use smoor_core::board::Input;

use super::Dependencies;
use crate::actor::Inbox;

pub(super) struct QuitHandler {
    inbox: Inbox,
}

impl QuitHandler {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            inbox: dependencies.inbox.clone(),
        }
    }

    pub(super) async fn quit(&self, request: QuitRequest) -> Result<Quitting, ApiError> {
        let pool = self.inbox.with_board(|board| board.pool_usage()).await?;
        self.inbox.input(if request.when_idle {
            Input::QuitWhenIdle
        } else {
            Input::Quit
        });
        Ok(Quitting {
            pid: process::id(),
            running: pool.used,
        })
    }
}
