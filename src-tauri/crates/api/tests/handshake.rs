//! Tests the version handshake against scripted engines of other versions. `tests/e2e/contract.rs`
//! in the workspace's root covers the real engine.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{ApiError, Client, ErrorCode, FailureCode, FilesRequest, PROTOCOL};
use smoor_system::socket::Listener;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// The result of one call to a fake engine, and the `type` of each request that the fake engine
/// received.
struct Exchange {
    result: Result<Vec<String>, ApiError>,
    received: Vec<String>,
}

/// Sends a `files` request to an engine that answers the handshake with `hello_reply`.
async fn call_engine_that_replies(hello_reply: Value) -> Exchange {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let socket = folder.path().join("smoor.sock");
    let mut listener = Listener::bind(&socket).expect("a socket");
    let engine = async {
        let (input, mut output) = listener.accept().await?;
        let mut lines = BufReader::new(input).lines();
        let mut received = Vec::new();
        while let Some(line) = lines.next_line().await? {
            let request: Value = serde_json::from_str(&line)?;
            let request_type = request["type"].as_str().unwrap_or_default();
            let reply = match request_type {
                "hello" => hello_reply.clone(),
                _ => json!({"ok": ["README.md"]}),
            };
            received.push(request_type.to_owned());
            output.write_all(format!("{reply}\n").as_bytes()).await?;
        }
        std::io::Result::Ok(received)
    };
    let client = Client::new(socket);
    let request = FilesRequest {
        cwd: "/".into(),
        text: String::new(),
    };
    let (result, received) = tokio::join!(client.call(request), engine);
    Exchange {
        result,
        received: received.expect("the engine's connection"),
    }
}

/// Asserts that the call failed with `code` before its request was sent. Returns the message.
#[track_caller]
fn assert_not_sent(exchange: Exchange, code: FailureCode) -> String {
    assert_eq!(exchange.received, ["hello"]);
    let error = exchange.result.expect_err("the call must fail");
    assert_eq!(error.code, ErrorCode::Failed(code));
    error.message
}

#[tokio::test]
async fn another_release_with_the_same_protocol_is_compatible() {
    let hello = json!({"ok": {"version": "9.0.0", "protocol": PROTOCOL, "later_field": true}});
    let exchange = call_engine_that_replies(hello).await;
    assert_eq!(exchange.received, ["hello", "files"]);
    assert_eq!(exchange.result, Ok(vec!["README.md".to_owned()]));
}

#[tokio::test]
async fn an_engine_with_a_newer_protocol_asks_for_an_update() {
    let hello = json!({"ok": {"version": "9.0.0", "protocol": PROTOCOL + 1}});
    let exchange = call_engine_that_replies(hello).await;
    let message = assert_not_sent(exchange, FailureCode::IncompatibleVersion);
    assert!(message.contains("version 9.0.0"), "{message}");
    assert!(message.contains("Update this program"), "{message}");
}

#[tokio::test]
async fn an_engine_without_the_handshake_asks_for_a_restart() {
    // This is how version 0.1.0 answers any request type that it does not know.
    let hello = json!({"error": {
        "code": "usage",
        "message": "This is not a request that Smoor knows: unknown variant `hello`.",
        "remedies": [],
    }});
    let exchange = call_engine_that_replies(hello).await;
    let message = assert_not_sent(exchange, FailureCode::IncompatibleVersion);
    assert!(message.contains("version 0.1.0, protocol 0"), "{message}");
    assert!(message.contains("Quit the running Smoor"), "{message}");
}

#[tokio::test]
async fn any_other_error_during_the_handshake_is_passed_on() {
    let hello = json!({"error": {"code": "too_many_clients", "message": "Full.", "remedies": []}});
    let exchange = call_engine_that_replies(hello).await;
    assert_eq!(
        assert_not_sent(exchange, FailureCode::TooManyClients),
        "Full."
    );
}
