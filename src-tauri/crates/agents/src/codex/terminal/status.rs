//! The state that Codex's UI reports in `OSC 7501` escape sequences, such as
//! `state=blocked:app=codex:kind=permission`.

/// What the UI has last reported about itself.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum UiStatus {
    /// The UI has no conversation on its screen yet. It may be showing a dialog that it does not
    /// report, such as the announcement of a new model.
    #[default]
    Starting,
    /// The UI asks whether to trust the folder, before it opens a conversation.
    AskingTrust,
    /// The UI shows another dialog before it opens a conversation.
    StartupDialog,
    Idle,
    /// A turn is running, or the UI has more messages queued.
    Working,
    /// The last turn ran to its end, and no message is queued.
    Done,
    /// A dialog is open in the conversation.
    Blocked,
}

impl UiStatus {
    /// Returns the status after the UI has sent this payload.
    pub(super) fn after(self, payload: &str) -> Self {
        let field = |name: &str| {
            let mut fields = payload.split(':').filter_map(|field| field.split_once('='));
            fields.find_map(|(key, value)| (key == name).then_some(value))
        };
        match (field("id"), field("state")) {
            (None, Some("idle" | "error")) => Self::Idle,
            (None, Some("working")) => Self::Working,
            (None, Some("done")) => Self::Done,
            (None, Some("blocked")) => Self::Blocked,
            (Some("startup/trust"), Some("blocked")) => Self::AskingTrust,
            (Some(id), Some("blocked")) if id.starts_with("startup/") => Self::StartupDialog,
            (Some(_), Some("clear")) if self.is_startup_dialog() => Self::Starting,
            _ => self,
        }
    }

    /// Whether keys go to the message box.
    pub(super) fn takes_text(self) -> bool {
        matches!(self, Self::Idle | Self::Working | Self::Done)
    }

    pub(super) fn is_startup_dialog(self) -> bool {
        matches!(self, Self::AskingTrust | Self::StartupDialog)
    }
}
