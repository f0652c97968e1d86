//! Carries the API between the page and the socket, without looking inside.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::value::RawValue;
use smoor_api::{
    ApiError, Client, Failure, Outcome, Request, Session, SpendRow, markdown, spend_csv,
};
use smoor_core::conversation::Entry;
use tauri::async_runtime::{self, JoinHandle};
use tauri::ipc::Channel;
use tauri::{State, Url, WebviewWindow};
use tauri_plugin_dialog::DialogExt;

use crate::link::Link;

/// A reply as the engine wrote it. Taken apart, a large board would need many times its size.
type Json = Box<RawValue>;

/// The streams that the page has open, by channel.
#[derive(Default)]
pub(crate) struct Streams(Mutex<HashMap<u32, JoinHandle<()>>>);

#[tauri::command]
pub(crate) async fn connect(link: State<'_, Link>) -> Result<(), ApiError> {
    link.connect().await
}

#[tauri::command]
pub(crate) async fn call(link: State<'_, Link>, request: Request) -> Result<Json, ApiError> {
    link.client().call(&request).await
}

/// Unless the page unsubscribes, the last thing that it hears is an error.
#[tauri::command]
pub(crate) fn subscribe(
    link: State<Link>,
    streams: State<Streams>,
    request: Request,
    channel: Channel<Outcome<Json>>,
) {
    let (client, id) = (link.client(), channel.id());
    let task = async_runtime::spawn(async move {
        let Err(error) = forward(&client, &request, &channel).await;
        channel.send(Outcome::Error(error)).ok();
    });
    streams.lock().insert(id, task);
}

#[tauri::command]
pub(crate) fn unsubscribe(streams: State<Streams>, channel: u32) {
    if let Some(task) = streams.lock().remove(&channel) {
        task.abort();
    }
}

#[tauri::command]
pub(crate) async fn pick_folder(window: WebviewWindow) -> Option<PathBuf> {
    let (sender, picked) = tokio::sync::oneshot::channel();
    window
        .dialog()
        .file()
        .set_parent(&window)
        .pick_folder(|folder| drop(sender.send(folder)));
    picked.await.ok()??.into_path().ok()
}

/// Asks where to save the rows as CSV, and returns the place unless the user cancels.
#[tauri::command]
pub(crate) async fn save_spend(
    window: WebviewWindow,
    rows: Vec<SpendRow>,
    name: String,
) -> Result<Option<PathBuf>, ApiError> {
    // Without the mark, spreadsheets misread all that is not ASCII.
    save(&window, name, format!("\u{feff}{}", spend_csv(&rows))).await
}

/// Likewise, for a conversation as Markdown.
#[tauri::command]
pub(crate) async fn export(
    window: WebviewWindow,
    link: State<'_, Link>,
    session: Session,
) -> Result<Option<PathBuf>, ApiError> {
    let entries: Vec<Entry> = link
        .client()
        .call(&Request::Log {
            id: session.id.to_string(),
        })
        .await?;
    save(
        &window,
        format!("{}.md", session.id),
        markdown(&session, &entries),
    )
    .await
}

/// A link in a transcript may name anything, so only the web's and mail's are opened.
#[tauri::command]
pub(crate) fn open_link(url: Url) -> Result<(), ApiError> {
    if !matches!(url.scheme(), "http" | "https" | "mailto") {
        return Err(Failure::Usage(format!(
            "{url} is no web or mail address, so it is not opened."
        ))
        .into());
    }
    let failed = |error| {
        Failure::Usage(format!(
            "No browser could be started ({error}). Copy the address: {url}"
        ))
    };
    Ok(open::that_detached(url.as_str()).map_err(failed)?)
}

async fn save(
    window: &WebviewWindow,
    name: String,
    text: String,
) -> Result<Option<PathBuf>, ApiError> {
    let (sender, picked) = tokio::sync::oneshot::channel();
    window
        .dialog()
        .file()
        .set_parent(window)
        .set_file_name(name)
        .save_file(|file| drop(sender.send(file)));
    let Some(path) = picked
        .await
        .ok()
        .flatten()
        .and_then(|file| file.into_path().ok())
    else {
        return Ok(None);
    };
    match tokio::fs::write(&path, text).await {
        Ok(()) => Ok(Some(path)),
        Err(error) => Err(Failure::NotSaved {
            path,
            cause: error.to_string(),
        }
        .into()),
    }
}

async fn forward(
    client: &Client,
    request: &Request,
    channel: &Channel<Outcome<Json>>,
) -> Result<Infallible, ApiError> {
    let mut updates = client.subscribe(request).await?;
    loop {
        channel.send(Outcome::Ok(updates.next().await?)).ok();
    }
}

impl Streams {
    /// A page that is destroyed cannot unsubscribe.
    pub(crate) fn end_all(&self) {
        self.lock().drain().for_each(|(_, task)| task.abort());
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u32, JoinHandle<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
