//! Relays the engine's API between the UI and the socket, without parsing the replies.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use smoor_api::{ApiError, Client, Outcome, Request};
use tauri::State;
use tauri::async_runtime::{self, JoinHandle};
use tauri::ipc::Channel;
use tokio::sync::Semaphore;

use crate::engine_link::EngineLink;

/// A reply as the engine wrote it. Parsing a large board would take many times its size in memory.
type RawReply = Box<RawValue>;

/// The UI's open subscriptions, by the id of each subscription's channel.
#[derive(Default)]
pub(crate) struct Subscriptions(Mutex<HashMap<u32, Forwarder>>);

/// The task that forwards one subscription's updates to the UI.
struct Forwarder {
    task: JoinHandle<()>,
    /// For a paced subscription, how many more updates may be sent before the UI acknowledges some.
    credit: Option<Arc<Semaphore>>,
}

impl Subscriptions {
    /// Records the task that forwards a subscription which is not paced.
    pub(super) fn add(&self, channel_id: u32, task: JoinHandle<()>) {
        let forwarder = Forwarder { task, credit: None };
        self.0.lock().insert(channel_id, forwarder);
    }

    /// Cancels every subscription, on behalf of a page that was closed or reloaded.
    pub(crate) fn cancel_all(&self) {
        for (_, forwarder) in self.0.lock().drain() {
            forwarder.task.abort();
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
///
/// A channel buffers without limit. With `max_unacknowledged`, the stream is read only as fast as
/// the UI calls [`acknowledge`], so the engine sees a slow client and holds the output back.
#[tauri::command]
pub(super) fn subscribe(
    link: State<EngineLink>,
    subscriptions: State<Subscriptions>,
    mut request: Request,
    channel: Channel<Outcome<RawReply>>,
    max_unacknowledged: Option<u16>,
) {
    if let Request::Attach(attach) = &mut request {
        attach.in_window = true;
    }
    let client = link.client();
    let channel_id = channel.id();
    let credit = max_unacknowledged.map(|count| Arc::new(Semaphore::new(count.into())));
    let task = async_runtime::spawn({
        let credit = credit.clone();
        async move {
            let Err(error) = forward_updates(&client, request, &channel, credit.as_deref()).await;
            channel.send(Outcome::Error(error)).ok();
        }
    });
    let forwarder = Forwarder { task, credit };
    subscriptions.0.lock().insert(channel_id, forwarder);
}

/// Reports that the UI has handled `count` more updates of the paced subscription that sends to the
/// channel with this id.
#[tauri::command]
pub(super) fn acknowledge(subscriptions: State<Subscriptions>, channel: u32, count: u16) {
    if let Some(forwarder) = subscriptions.0.lock().get(&channel)
        && let Some(credit) = &forwarder.credit
    {
        credit.add_permits(count.into());
    }
}

/// Cancels the subscription that sends to the channel with this id.
#[tauri::command]
pub(super) fn unsubscribe(subscriptions: State<Subscriptions>, channel: u32) {
    if let Some(forwarder) = subscriptions.0.lock().remove(&channel) {
        forwarder.task.abort();
    }
}

async fn forward_updates(
    client: &Client,
    request: Request,
    channel: &Channel<Outcome<RawReply>>,
    credit: Option<&Semaphore>,
) -> Result<Infallible, ApiError> {
    let mut updates = client.subscribe_raw(request).await?;
    loop {
        if let Some(credit) = credit
            && let Ok(permit) = credit.acquire().await
        {
            permit.forget();
        }
        channel.send(Outcome::Ok(updates.next().await?)).ok();
    }
}
