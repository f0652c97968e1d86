//! The places in the UI that the shell can open the window on.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use smoor_core::SessionId;

/// A screen or a dialog of the UI.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Page {
    Board,
    NewSession,
    ConfirmQuit,
    /// The board, under a banner with the reason why an action in the tray's menu was refused.
    Refused(String),
    Spend,
    Session(SessionId),
}

impl Page {
    /// Returns the URL fragment that `ui/src/lib/route.svelte.ts` maps to this page.
    pub(super) fn fragment(&self) -> String {
        match self {
            Self::Board => "/".to_owned(),
            Self::NewSession => "/new".to_owned(),
            Self::ConfirmQuit => "/quit".to_owned(),
            Self::Refused(reason) => {
                format!("/refused/{}", utf8_percent_encode(reason, NON_ALPHANUMERIC))
            }
            Self::Spend => "/spend".to_owned(),
            Self::Session(id) => format!("/session/{id}"),
        }
    }
}
