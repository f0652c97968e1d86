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

    /// Returns whether the UI shows this page while its URL has this fragment. Two sessions can be
    /// side by side, in the form that `ui/src/lib/panes.ts` describes.
    pub(super) fn is_shown_at(&self, fragment: &str) -> bool {
        let route = fragment.split('?').next().unwrap_or_default();
        match (self, route.strip_prefix("/session/")) {
            (Self::Session(id), Some(panes)) => panes.split('/').any(|part| part == id.as_str()),
            _ => route == self.fragment(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_shown_in_either_pane() {
        let page = Page::Session("a".into());
        for (fragment, is_shown) in [
            ("/session/a", true),
            ("/session/a/right/b?words", true),
            ("/session/b/left/a", true),
            ("/session/ab/right/b", false),
            ("/refused/a", false),
        ] {
            assert_eq!(page.is_shown_at(fragment), is_shown, "{fragment}");
        }
    }
}
