//! JSON-RPC as Codex speaks it, with no `jsonrpc` field. Each side numbers its own requests.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Translation, json};

/// Remembers each open request by a `P`, which says what it was for.
pub(super) struct Wire<P> {
    last: u64,
    open: HashMap<u64, P>,
}

pub(super) enum Incoming<P> {
    Reply { purpose: P, outcome: Result<Value, String> },
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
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
    message: String,
}

impl<P> Wire<P> {
    pub(super) fn new() -> Self {
        Self { last: 0, open: HashMap::new() }
    }

    pub(super) fn ask(&mut self, purpose: P, method: &str, params: Value, out: &mut Translation) {
        self.last += 1;
        self.open.insert(self.last, purpose);
        write(json!({"id": self.last, "method": method, "params": params}), out);
    }

    pub(super) fn awaits(&self, is_it: impl Fn(&P) -> bool) -> bool {
        self.open.values().any(is_it)
    }

    pub(super) fn read(&mut self, line: &[u8]) -> Option<Incoming<P>> {
        let Frame { id, method, params, result, error } = json::object(line, &mut String::new())?;
        Some(match (id, method) {
            (Some(id), Some(method)) => Incoming::Request { id, method, params },
            (None, method) => Incoming::Notification { method: method?, params },
            (Some(id), None) => {
                let outcome = error.map_or(Ok(result), |error| Err(error.message));
                Incoming::Reply { purpose: self.open.remove(&id.as_u64()?)?, outcome }
            }
        })
    }
}

pub(super) fn write(frame: Value, out: &mut Translation) {
    out.lines.push(frame.to_string());
}
