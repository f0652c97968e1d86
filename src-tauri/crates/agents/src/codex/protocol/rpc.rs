//! JSON-RPC as Codex speaks it: one message per line, without the `jsonrpc` field. Each side
//! numbers its own requests.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::CodecOutput;
use crate::common::json;

/// The error code with which Codex rejects a request unread, because its queue is full.
const OVERLOADED: i64 = -32001;
/// How many times a request is resent to an overloaded Codex. Each retry is sent when the previous
/// attempt has been rejected.
const MAX_RETRIES: u32 = 20;

/// The result of a request, or Codex's error message.
pub(super) type RpcResult = Result<Value, String>;

/// Sends requests and matches them with their replies. The caller tags each request with a purpose
/// of type `P`, and gets that purpose back with the reply.
pub(super) struct RpcClient<P> {
    last_id: u64,
    pending: HashMap<u64, PendingRequest<P>>,
}

struct PendingRequest<P> {
    purpose: P,
    /// The request as it was written, kept for retries.
    line: String,
    retries: u32,
}

/// A message from Codex.
pub(super) enum Incoming<P> {
    Reply {
        purpose: P,
        result: RpcResult,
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

/// The fields that a reply, a request or a notification can have.
#[derive(Deserialize)]
struct RpcMessage {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<RpcError>,
}

#[derive(Deserialize)]
struct RpcError {
    code: Option<i64>,
    message: String,
}

impl<P> RpcClient<P> {
    pub(super) fn new() -> Self {
        Self {
            last_id: 0,
            pending: HashMap::new(),
        }
    }

    pub(super) fn request(
        &mut self,
        purpose: P,
        method: &str,
        params: Value,
        out: &mut CodecOutput,
    ) {
        self.last_id += 1;
        let line = json!({"id": self.last_id, "method": method, "params": params}).to_string();
        out.lines.push(line.clone());
        let request = PendingRequest {
            purpose,
            line,
            retries: 0,
        };
        self.pending.insert(self.last_id, request);
    }

    /// Parses a line from Codex. Returns `None` if the line is not understood, or if it only says
    /// that Codex is overloaded, in which case the request is sent again.
    pub(super) fn read(&mut self, line: &[u8], out: &mut CodecOutput) -> Option<Incoming<P>> {
        let RpcMessage {
            id,
            method,
            params,
            result,
            error,
        } = json::parse_object(line, &mut String::new())?;
        match (id, method) {
            (Some(id), Some(method)) => Some(Incoming::Request { id, method, params }),
            (None, Some(method)) => Some(Incoming::Notification { method, params }),
            (Some(id), None) => self.read_reply(id.as_u64()?, error.map_or(Ok(result), Err), out),
            (None, None) => None,
        }
    }

    fn read_reply(
        &mut self,
        id: u64,
        result: Result<Value, RpcError>,
        out: &mut CodecOutput,
    ) -> Option<Incoming<P>> {
        let request = self.pending.get_mut(&id)?;
        let is_overloaded = matches!(&result, Err(error) if error.code == Some(OVERLOADED));
        if is_overloaded && request.retries < MAX_RETRIES {
            request.retries += 1;
            out.lines.push(request.line.clone());
            out.is_control_reply = true;
            return None;
        }
        Some(Incoming::Reply {
            purpose: self.pending.remove(&id)?.purpose,
            result: result.map_err(|error| error.message),
        })
    }
}

/// Writes a message that expects no reply: a notification, or a reply to a request from Codex.
pub(super) fn write(message: Value, out: &mut CodecOutput) {
    out.lines.push(message.to_string());
}

/// The parameters of `initialize`, which must be the first request to a process.
pub(super) fn initialize_params() -> Value {
    let client = json!({"name": "smoor", "version": env!("CARGO_PKG_VERSION")});
    json!({"clientInfo": client, "capabilities": {"experimentalApi": true}})
}
