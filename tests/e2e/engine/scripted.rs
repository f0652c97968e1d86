//! A stand-in for an engine of another version.

use std::fs::{self, File};

use serde_json::{Value, json};
use smoor_testkit::eventually;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};

use crate::rig::Rig;

/// Holds the data folder's lock, and answers each request with the member of `replies` that is
/// named after the request's type.
pub(crate) struct ScriptedEngine {
    server: JoinHandle<()>,
    requests: mpsc::UnboundedReceiver<Value>,
}

impl ScriptedEngine {
    pub(crate) fn start(rig: &Rig, replies: Value) -> Self {
        let socket = rig.socket();
        fs::create_dir_all(socket.parent().unwrap()).unwrap();
        let lock = File::create(socket.with_file_name("smoor.lock")).unwrap();
        lock.lock().unwrap();
        let listener = UnixListener::bind(socket).unwrap();
        let (received, requests) = mpsc::unbounded_channel();
        let server = tokio::spawn(async move {
            let (_lock, mut connections) = (lock, JoinSet::new());
            while let Ok((connection, _)) = listener.accept().await {
                connections.spawn(Self::serve(connection, replies.clone(), received.clone()));
            }
        });
        Self { server, requests }
    }

    async fn serve(connection: UnixStream, replies: Value, received: mpsc::UnboundedSender<Value>) {
        // Version 0.1.0 answers a request type that it does not know with this code.
        let unknown = json!({"error": {"code": "usage", "message": "Unknown.", "remedies": []}});
        let (input, mut output) = connection.into_split();
        let mut lines = BufReader::new(input).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let request: Value = serde_json::from_str(&line).unwrap();
            let reply = replies.get(request["type"].as_str().unwrap());
            let line = format!("{}\n", reply.unwrap_or(&unknown));
            output.write_all(line.as_bytes()).await.ok();
            received.send(request).ok();
        }
    }

    /// Waits until a request of this type has been answered, and returns the request.
    pub(crate) async fn receives(&mut self, request_type: &str) -> Value {
        let receiving = async {
            loop {
                let request = self.requests.recv().await.unwrap();
                if request["type"] == request_type {
                    return request;
                }
            }
        };
        eventually(&format!("a `{request_type}` request"), receiving).await
    }

    /// Closes every connection, and releases the lock.
    pub(crate) async fn stop(self) {
        self.server.abort();
        self.server.await.unwrap_err();
    }
}
