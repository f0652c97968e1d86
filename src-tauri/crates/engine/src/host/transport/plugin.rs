//! The transport to a plugin inside an agent's terminal UI.
//!
//! A plugin can make HTTP requests but cannot listen, so the engine serves two routes on a private
//! socket. The plugin posts its own lines to `/send`, and waits for the engine's next line at
//! `/receive`. Lines are numbered in both directions, so that a request which fails can be repeated
//! without losing or repeating a line.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::serve::IncomingStream;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;
use smoor_agents::MAX_LINE_BYTES;
use smoor_system::socket::{Connection, Listener};
use tokio::sync::{Mutex, mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::bytes::Bytes;

use super::{Channels, Transport, TransportError};

/// How long a request to `/receive` waits for a line before it is answered without one.
const POLL_DURATION: Duration = Duration::from_mins(5);
/// How long to wait after a connection could not be accepted, as when no file can be opened.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);

/// The socket on which the plugin's requests arrive.
struct PluginListener(Listener);

/// The state that the requests of one plugin share.
struct Exchange {
    /// The process that connected first. A process that it starts can inherit the plugin and the
    /// socket's path, but must not speak for the session.
    owner: OnceLock<Peer>,
    inbox: Mutex<Inbox>,
    outbox: watch::Sender<Outbox>,
}

/// The receiving end of the plugin's lines.
struct Inbox {
    host: mpsc::Sender<Result<Bytes, TransportError>>,
    /// The load of the plugin that has sent lines most recently.
    sender: Option<String>,
    /// How many of that load's lines have been passed to the host.
    count: u64,
}

/// The engine's lines that the plugin has not acknowledged yet.
#[derive(Default)]
struct Outbox {
    lines: VecDeque<String>,
    /// The number of the first of `lines`.
    first: u64,
}

/// The process at the other end of a connection.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Peer {
    pid: Option<u32>,
}

/// The body of a request to `/send`.
#[derive(Deserialize)]
struct Batch {
    /// Identifies one load of the plugin. Each load numbers its lines from zero.
    sender: String,
    /// The number of the first of `lines`.
    first: u64,
    lines: Vec<String>,
}

/// The body of a request to `/receive`.
#[derive(Deserialize)]
struct Poll {
    /// The number of the line that the plugin needs, which acknowledges all earlier lines. It is
    /// `None` from a load of the plugin that has received no line yet.
    next: Option<u64>,
}

/// The reply to a request to `/receive`.
#[derive(Serialize)]
struct NumberedLine {
    number: u64,
    line: String,
}

/// Listens on `socket`, which the plugin polls. Each time that the plugin is loaded, its lines are
/// preceded by the line `{"type":"connected","data":{"pid":…}}`, which names its process.
pub(in crate::host) fn listen(socket: &Path) -> io::Result<Transport> {
    let listener = PluginListener(Listener::bind(socket)?);
    Ok(Transport::spawn(|channels| serve(listener, channels)))
}

async fn serve(listener: PluginListener, channels: Channels) {
    let Channels {
        mut outgoing,
        incoming,
    } = channels;
    let exchange = Arc::new(Exchange {
        owner: OnceLock::new(),
        inbox: Mutex::new(Inbox {
            host: incoming,
            sender: None,
            count: 0,
        }),
        outbox: watch::Sender::default(),
    });
    let routes = Router::new()
        .route("/send", post(accept_lines))
        .route("/receive", post(hand_out_line))
        .layer(DefaultBodyLimit::max(MAX_LINE_BYTES))
        .with_state(exchange.clone())
        .into_make_service_with_connect_info::<Peer>();
    let queue_lines = async {
        while let Some(line) = outgoing.recv().await {
            exchange
                .outbox
                .send_modify(|outbox| outbox.lines.push_back(line));
        }
    };
    tokio::select! {
        () = queue_lines => {}
        _ = axum::serve(listener, routes).into_future() => {}
    }
}

/// Passes the lines of a batch to the host, except for those that the host already has.
async fn accept_lines(
    State(exchange): State<Arc<Exchange>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    Json(batch): Json<Batch>,
) -> Result<StatusCode, StatusCode> {
    exchange.admit(peer)?;
    let mut inbox = exchange.inbox.lock().await;
    if inbox.sender.as_ref() != Some(&batch.sender) {
        let greeting = json!({"type": "connected", "data": {"pid": peer.pid}});
        inbox.pass_on(greeting.to_string()).await;
        inbox.sender = Some(batch.sender);
        inbox.count = 0;
    }
    for (number, line) in (batch.first..=u64::MAX).zip(batch.lines) {
        if number == inbox.count {
            inbox.pass_on(line).await;
            inbox.count += 1;
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Waits for a line that the plugin has not acknowledged, and replies with it.
async fn hand_out_line(
    State(exchange): State<Arc<Exchange>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    Json(poll): Json<Poll>,
) -> Result<Json<NumberedLine>, StatusCode> {
    exchange.admit(peer)?;
    if let Some(next) = poll.next {
        exchange
            .outbox
            .send_modify(|outbox| outbox.acknowledge(next));
    }
    let mut outbox = exchange.outbox.subscribe();
    let waiting = outbox.wait_for(|outbox| !outbox.lines.is_empty());
    let line = match timeout(POLL_DURATION, waiting).await {
        Ok(Ok(outbox)) => outbox.oldest(),
        _ => None,
    };
    line.map(Json).ok_or(StatusCode::NO_CONTENT)
}

impl Exchange {
    fn admit(&self, peer: Peer) -> Result<(), StatusCode> {
        if *self.owner.get_or_init(|| peer) == peer {
            Ok(())
        } else {
            Err(StatusCode::FORBIDDEN)
        }
    }
}

impl Inbox {
    /// Gives a line to the host, or discards it if the host no longer reads.
    async fn pass_on(&self, line: String) {
        self.host.send(Ok(line.into())).await.ok();
    }
}

impl Outbox {
    /// Drops the lines before the line that has the number `next`.
    fn acknowledge(&mut self, next: u64) {
        while self.first < next && self.lines.pop_front().is_some() {
            self.first += 1;
        }
    }

    fn oldest(&self) -> Option<NumberedLine> {
        Some(NumberedLine {
            number: self.first,
            line: self.lines.front()?.clone(),
        })
    }
}

impl axum::serve::Listener for PluginListener {
    type Io = Connection;
    type Addr = Peer;

    async fn accept(&mut self) -> (Connection, Peer) {
        loop {
            match self.0.accept_with_pid().await {
                Ok((connection, pid)) => return (connection, Peer { pid }),
                Err(error) => {
                    tracing::warn!(%error, "could not accept a plugin's connection");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<Peer> {
        let pid = Some(std::process::id());
        Ok(Peer { pid })
    }
}

impl Connected<IncomingStream<'_, PluginListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, PluginListener>) -> Self {
        *stream.remote_addr()
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use serde_json::Value;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// Makes a request as the plugin would, and returns the body of the reply.
    async fn request(socket: &Path, route: &str, body: Value) -> Value {
        let body = body.to_string();
        let request = format!(
            "POST /{route} HTTP/1.0\r\ncontent-type: application/json\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = smoor_system::socket::connect(socket).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
    }

    #[tokio::test]
    async fn repeated_requests_neither_lose_nor_repeat_a_line() {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let mut transport = listen(&socket).unwrap();

        transport.write_line("one".to_owned());
        transport.write_line("two".to_owned());
        for (next, number, line) in [
            (None, 0, "one"),
            (None, 0, "one"),
            (Some(1), 1, "two"),
            (None, 1, "two"),
        ] {
            let reply = request(&socket, "receive", json!({"next": next})).await;
            assert_eq!(reply, json!({"number": number, "line": line}));
        }

        let plugin = async {
            for batch in [
                json!({"sender": "first load", "first": 0, "lines": ["a", "b"]}),
                json!({"sender": "first load", "first": 0, "lines": ["a", "b", "c"]}),
                json!({"sender": "second load", "first": 0, "lines": ["d"]}),
            ] {
                request(&socket, "send", batch).await;
            }
        };
        let host = async {
            let greeting = json!({"type": "connected", "data": {"pid": std::process::id()}});
            let greeting = greeting.to_string();
            for expected in [&greeting, "a", "b", "c", &greeting, "d"] {
                assert_eq!(transport.next_line().await.unwrap(), expected);
            }
        };
        tokio::join!(plugin, host);
    }
}
