//! The messages that the user sends to an agent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A message that the user has written.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Message {
    pub text: String,
    /// The attached images, as base64 `data:` URLs.
    #[serde(default)]
    pub images: Vec<Arc<str>>,
}

impl Message {
    /// Whether the agents' terminal UIs would run this message as a shell command. A hosted agent
    /// passes such a message to the model instead.
    pub fn looks_like_shell_command(&self) -> bool {
        self.text.trim_start().starts_with('!')
    }
    /// The text that stands for an image where only text can be shown, such as in a title.
    pub const IMAGE_LABEL: &str = "Attached image";

    /// Returns the message's text, or a label if the message has only images.
    pub fn display_text(&self) -> String {
        if self.text.trim().is_empty() {
            Self::IMAGE_LABEL.to_owned()
        } else {
            self.text.clone()
        }
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            images: Vec::new(),
        }
    }
}
