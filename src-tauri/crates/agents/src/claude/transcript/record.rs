//! One line of a transcript. Large parts stay unparsed until someone asks for them.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::common::json::lenient;

/// The model named on lines that Claude Code wrote itself, such as API errors.
pub(crate) const SYNTHETIC_MODEL: &str = "<synthetic>";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    User,
    Assistant,
    System,
    Attachment,
    Progress,
    Summary,
    LastPrompt,
    CustomTitle,
    AiTitle,
    /// Smoor's own, in a copy that it repaired. Claude Code passes over it.
    SmoorRepair,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub timestamp: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub version: Option<String>,

    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    /// The wire's name for `isMeta`.
    is_synthetic: Option<bool>,
    is_compact_summary: Option<bool>,
    pub compact_metadata: Option<Compaction>,

    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    pub attachment: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_use_result: Option<&'a RawValue>,

    pub leaf_uuid: Option<String>,
    pub explicit: Option<bool>,
    #[serde(default, deserialize_with = "lenient")]
    pub account: Option<Vec<String>>,
}

/// The messages that a compaction kept, as a list or as the two ends of a stretch.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Compaction {
    pub preserved_messages: Option<KeptList>,
    pub preserved_segment: Option<KeptStretch>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct KeptList {
    #[serde(default)]
    pub uuids: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct KeptStretch {
    pub head_uuid: Option<String>,
    pub tail_uuid: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Message<Content> {
    pub id: Option<String>,
    pub role: Option<Kind>,
    model: Option<String>,
    /// `None` if it is neither text nor a list of blocks.
    pub content: Option<Content>,
    #[serde(skip)]
    pub is_empty_text: bool,
}

#[derive(Default, Deserialize)]
pub(crate) struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    thinking: Option<&'a RawValue>,
    #[serde(borrow)]
    source: Option<&'a RawValue>,
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

impl<'a> Record<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        // Serde would also fill a struct from an array.
        line.trim_start()
            .starts_with('{')
            .then(|| serde_json::from_str(line).ok())?
    }

    pub(crate) fn is_message(&self) -> bool {
        matches!(self.kind, Kind::User | Kind::Assistant)
    }

    /// Whether the record has a `message` field, whatever its kind.
    pub(crate) fn has_message(&self) -> bool {
        self.message.is_some()
    }

    pub(crate) fn is_sidechain(&self) -> bool {
        self.is_sidechain == Some(true)
    }

    /// Written for the model by Claude Code, and not by the user.
    pub(crate) fn is_meta(&self) -> bool {
        self.is_meta.or(self.is_synthetic) == Some(true)
    }

    pub(crate) fn is_compact_summary(&self) -> bool {
        self.is_compact_summary == Some(true)
    }

    pub(crate) fn is_compact_boundary(&self) -> bool {
        self.subtype.as_deref() == Some("compact_boundary")
    }

    pub(crate) fn message(&self) -> Option<Message<Vec<Block<'a>>>> {
        let json = self.message?.get();
        // Nearly all of a transcript's bytes are in lists, which this way are passed over only once.
        serde_json::from_str(json).ok().or_else(|| {
            let Message::<&RawValue> {
                id,
                role,
                model,
                content,
                ..
            } = serde_json::from_str(json).ok()?;
            let is_empty_text = content.is_some_and(|content| content.get() == r#""""#);
            Some(Message {
                id,
                role,
                model,
                content: content.and_then(Block::list),
                is_empty_text,
            })
        })
    }
}

impl<Content> Message<Content> {
    pub(crate) fn is_synthetic(&self) -> bool {
        self.model.as_deref() == Some(SYNTHETIC_MODEL)
    }
}

impl<'a> Block<'a> {
    /// Plain text counts as one text block.
    pub(crate) fn list(content: &'a RawValue) -> Option<Vec<Self>> {
        if content.get().starts_with('"') {
            return Some(vec![Self {
                kind: "text".to_owned(),
                text: Some(content),
                ..Self::default()
            }]);
        }
        serde_json::from_str(content.get()).ok()
    }

    /// It has what its kind needs. New kinds appear all the time, and pass.
    pub(crate) fn is_well_formed(&self) -> bool {
        match self.kind.as_str() {
            "text" => self.text.is_some_and(|text| text.get().starts_with('"')),
            _ => true,
        }
    }

    pub(crate) fn text(&self) -> Option<String> {
        serde_json::from_str(self.text?.get()).ok()
    }

    pub(crate) fn thinking(&self) -> Option<String> {
        serde_json::from_str(self.thinking?.get()).ok()
    }

    pub(crate) fn is_error(&self) -> bool {
        self.is_error.is_some_and(|it| it.get() == "true")
    }

    /// As a `data:` URL. One that is only named by a URL is never fetched.
    pub(crate) fn image(&self) -> Option<String> {
        let source: Value =
            serde_json::from_str(self.source.filter(|_| self.kind == "image")?.get()).ok()?;
        Some(format!(
            "data:{};base64,{}",
            source["media_type"].as_str()?,
            source["data"].as_str()?
        ))
    }

    /// Of a tool result.
    pub(crate) fn parts(&self) -> Vec<Self> {
        self.content.and_then(Self::list).unwrap_or_default()
    }

    pub(crate) fn result_text(&self) -> String {
        self.parts()
            .iter()
            .filter_map(Self::text)
            .collect::<Vec<_>>()
            .join("\n")
    }
}
