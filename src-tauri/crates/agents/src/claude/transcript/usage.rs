//! Finds the billed responses in a transcript.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use smoor_core::{Response, Standing, Tokens};

use super::{Kind, Record};

/// The lines of one response come close together, so only this many are remembered between reads.
const REMEMBERED_RESPONSES: u64 = 32;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Counter {
    /// By message id: the key that its first line in this file gave it, and in which order.
    keys: HashMap<String, (String, u64)>,
    responses: u64,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheWrites>,
}

#[derive(Default, Deserialize)]
struct CacheWrites {
    ephemeral_5m_input_tokens: Option<u32>,
    ephemeral_1h_input_tokens: Option<u32>,
}

impl Counter {
    pub(super) fn add(&mut self, record: &Record, file_name: &str, responses: &mut Vec<Response>) {
        let session = record.session_id.as_deref().unwrap_or(file_name);
        let response = match record.kind {
            Kind::Progress => record.echo().and_then(|echo| self.response(&echo, session, true)),
            _ => self.response(record, session, record.is_sidechain()),
        };
        responses.extend(response);
    }

    pub(super) fn forget_old(&mut self) {
        self.keys.retain(|_, (_, order)| *order + REMEMBERED_RESPONSES > self.responses);
    }

    fn response(&mut self, record: &Record, session: &str, side: bool) -> Option<Response> {
        if record.kind != Kind::Assistant {
            return None;
        }
        let message = record.message().filter(|message| !message.is_synthetic())?;
        let usage: Usage = serde_json::from_str(message.usage?.get()).ok()?;
        let id = message.id.as_ref().or(record.request_id.as_ref()).or(record.uuid.as_ref())?;
        let standing = match (&record.request_session_id, record.forked_from.is_some(), side) {
            (Some(_), ..) => Standing::NamesOrigin,
            (None, false, false) => Standing::Main,
            (None, false, true) => Standing::Side,
            (None, true, false) => Standing::Copy,
            (None, true, true) => Standing::SideCopy,
        };
        Some(Response {
            key: self.key(id, record),
            session: record.request_session_id.as_deref().unwrap_or(session).into(),
            model: message.model.unwrap_or_else(|| "unknown".to_owned()),
            at: record.timestamp.as_deref().and_then(|text| text.parse().ok()),
            tokens: usage.tokens(),
            standing,
        })
    }

    /// A gateway that sends no request id may use a message id again, while a true copy of a line
    /// keeps its uuid. So without a request id, the first line's uuid joins the key.
    fn key(&mut self, id: &str, record: &Record) -> String {
        let (key, _) = self.keys.entry(id.to_owned()).or_insert_with(|| {
            self.responses += 1;
            match (&record.request_id, &record.uuid) {
                (None, Some(uuid)) => (format!("{id} {uuid}"), self.responses),
                _ => (id.to_owned(), self.responses),
            }
        });
        key.clone()
    }
}

impl Usage {
    /// A cache write with no recorded lifetime counts as a five-minute one.
    fn tokens(self) -> Tokens {
        let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
        let split = self.cache_creation.unwrap_or_default();
        let hour = count(split.ephemeral_1h_input_tokens);
        let written = count(self.cache_creation_input_tokens).max(hour + count(split.ephemeral_5m_input_tokens));
        Tokens {
            input: count(self.input_tokens),
            output: count(self.output_tokens),
            cache_read: count(self.cache_read_input_tokens),
            cache_write_5m: written - hour,
            cache_write_1h: hour,
        }
    }
}
