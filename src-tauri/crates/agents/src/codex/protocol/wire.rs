//! JSON-RPC as Codex speaks it, with no `jsonrpc` field. Each side numbers its own requests.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::CodecOutput;
use crate::common::json;

/// The error code of a request that Codex did not look at, because its queue was full.
const OVERLOADED: i64 = -32001;
/// How often such a request is sent again. Each retry waits for the refusal of the one before.
const MAX_RETRIES: u32 = 20;

/// Remembers each open request by a `P`, which says what it was for.
pub(super) struct Wire<P> {
    last: u64,
    open: HashMap<u64, OpenRequest<P>>,
}

struct OpenRequest<P> {
    purpose: P,
    line: String,
    retries: u32,
}

pub(super) enum Incoming<P> {
    Reply {
        purpose: P,
        outcome: Result<Value, String>,
    },
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
}

#[derive(Deserialize)]
struct Frame {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Error>,
}

#[derive(Deserialize)]
struct Error {
    code: Option<i64>,
    message: String,
}

impl<P> Wire<P> {
    pub(super) fn new() -> Self {
        Self {
            last: 0,
            open: HashMap::new(),
        }
    }

    pub(super) fn ask(&mut self, purpose: P, method: &str, params: Value, out: &mut CodecOutput) {
        self.last += 1;
        let line = json!({"id": self.last, "method": method, "params": params}).to_string();
        out.lines.push(line.clone());
        self.open.insert(
            self.last,
            OpenRequest {
                purpose,
                line,
                retries: 0,
            },
        );
    }

    pub(super) fn awaits(&self, is_it: impl Fn(&P) -> bool) -> bool {
        self.open.values().any(|request| is_it(&request.purpose))
    }

    /// Returns `None` for a line that is not understood, and for a refusal whose request is sent again.
    pub(super) fn read(&mut self, line: &[u8], out: &mut CodecOutput) -> Option<Incoming<P>> {
        let Frame {
            id,
            method,
            params,
            result,
            error,
        } = json::parse_object(line, &mut String::new())?;
        Some(match (id, method) {
            (Some(id), Some(method)) => Incoming::Request { id, method, params },
            (None, method) => Incoming::Notification {
                method: method?,
                params,
            },
            (Some(id), None) => {
                let id = id.as_u64()?;
                let request = self.open.get_mut(&id)?;
                if error
                    .as_ref()
                    .is_some_and(|error| error.code == Some(OVERLOADED))
                    && request.retries < MAX_RETRIES
                {
                    request.retries += 1;
                    out.lines.push(request.line.clone());
                    out.is_control_reply = true;
                    return None;
                }
                let outcome = error.map_or(Ok(result), |error| Err(error.message));
                Incoming::Reply {
                    purpose: self.open.remove(&id)?.purpose,
                    outcome,
                }
            }
        })
    }
}

pub(super) fn write(frame: Value, out: &mut CodecOutput) {
    out.lines.push(frame.to_string());
}
