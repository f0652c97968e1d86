//! The server-sent events of one reply, in either vendor's format.

use std::convert::Infallible;
use std::iter;
use std::time::Duration;

use axum::response::sse::Event;
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use uuid::Uuid;

use super::{Gate, Reply};

/// The headers from which Codex reads how much of its usage limit is used.
const USAGE_LIMIT_HEADERS: [(&str, &str); 2] = [
    ("x-codex-primary-used-percent", "13"),
    ("x-codex-primary-window-minutes", "300"),
];

/// Events that are sent in order. An event that has to wait also holds back all later events.
pub(super) struct EventStream(Vec<(Timing, Value)>);

/// When an event is sent.
#[derive(Clone)]
enum Timing {
    Immediately,
    After(Gate),
    /// The event repeats for ever at this interval.
    Every(Duration),
}

impl EventStream {
    pub(super) fn new(first_event: Value) -> Self {
        Self(vec![(Timing::Immediately, first_event)])
    }

    pub(super) fn push(&mut self, event: Value) {
        self.0.push((Timing::Immediately, event));
    }

    /// Adds an event, made by `delta`, for each piece of a text reply. Returns the complete text.
    pub(super) fn push_text(&mut self, reply: Reply, delta: impl Fn(&str) -> Value) -> String {
        let pieces = match reply {
            Reply::WithoutUsage => vec![(Timing::Immediately, "k".to_owned())],
            Reply::Text(text) => vec![(Timing::Immediately, text)],
            Reply::Endless { piece, every } => vec![(Timing::Every(every), piece)],
            Reply::Held {
                beginning,
                gate,
                end,
            } => vec![(Timing::Immediately, beginning), (Timing::After(gate), end)],
            other => panic!("{other:?} is not a text"),
        };
        let mut text = String::new();
        for (timing, piece) in pieces {
            self.0.push((timing, delta(&piece)));
            text += &piece;
        }
        text
    }

    pub(super) fn into_response(self) -> Response {
        let events = self.0.into_iter().flat_map(|(timing, event)| {
            let count = match timing {
                Timing::Every(_) => usize::MAX,
                _ => 1,
            };
            iter::repeat_n((timing, event), count)
        });
        let events = stream::iter(events).then(async |(timing, event)| {
            match timing {
                Timing::Immediately => {}
                Timing::After(gate) => gate.opened().await,
                Timing::Every(interval) => tokio::time::sleep(interval).await,
            }
            let name = event["type"].as_str().unwrap();
            Ok::<_, Infallible>(Event::default().event(name).data(event.to_string()))
        });
        let request_id = [("request-id", new_id("req"))];
        (request_id, USAGE_LIMIT_HEADERS, Sse::new(events)).into_response()
    }
}

/// Returns a random id of the form `prefix_…`, as both vendors use.
pub(super) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}
