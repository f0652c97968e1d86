//! Relays the engine's API between the UI and the socket, without parsing the replies.

use std::collections::HashMap;
use std::convert::Infallible;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use smoor_api::{ApiError, Client, Outcome, Request};
use tauri::State;
use tauri::async_runtime::{self, JoinHandle};
use tauri::ipc::Channel;

use crate::engine_link::EngineLink;

/// A reply as the engine wrote it. Parsing a large board would take many times its size in memory.
type RawReply = Box<RawValue>;

/// The tasks that forward the UI's open subscriptions, by the id of each subscription's channel.
#[derive(Default)]
pub(crate) struct Subscriptions(Mutex<HashMap<u32, JoinHandle<()>>>);

impl Subscriptions {
    pub(super) fn add(&self, channel_id: u32, forwarder: JoinHandle<()>) {
        self.0.lock().insert(channel_id, forwarder);
    }
    /// Cancels every subscription, on behalf of a page that was closed or reloaded.
    pub(crate) fn cancel_all(&self) {
        for (_, forwarder) in self.0.lock().drain() {
            forwarder.abort();
        }
    }
}

/// Attaches to the running engine, or starts an engine in the background.
#[tauri::command]
pub(super) async fn connect(link: State<'_, EngineLink>) -> Result<(), ApiError> {
    link.connect().await
}

/// Sends one request to the engine, and returns its reply.
#[tauri::command]
pub(super) async fn call(
    link: State<'_, EngineLink>,
    request: Request,
) -> Result<RawReply, ApiError> {
    link.client().call_raw(request).await
}

/// Forwards a stream of updates to `channel`. If the stream ends before the UI unsubscribes, the
/// last item on the channel is an error.
#[tauri::command]
pub(super) fn subscribe(
    link: State<EngineLink>,
    subscriptions: State<Subscriptions>,
    mut request: Request,
    channel: Channel<Outcome<RawReply>>,
) {
    if let Request::Attach(attach) = &mut request {
        attach.in_window = true;
    }
    let client = link.client();
    let channel_id = channel.id();
    let forwarder = async_runtime::spawn(async move {
        let Err(error) = forward_updates(&client, request, &channel).await;
        channel.send(Outcome::Error(error)).ok();
    });
    subscriptions.add(channel_id, forwarder);
}

/// Cancels the subscription that sends to the channel with this id.
#[tauri::command]
pub(super) fn unsubscribe(subscriptions: State<Subscriptions>, channel: u32) {
    if let Some(forwarder) = subscriptions.0.lock().remove(&channel) {
        forwarder.abort();
    }
}

async fn forward_updates(
    client: &Client,
    request: Request,
    channel: &Channel<Outcome<RawReply>>,
) -> Result<Infallible, ApiError> {
    let mut updates = client.subscribe_raw(request).await?;
    loop {
        channel.send(Outcome::Ok(updates.next().await?)).ok();
    }
}
