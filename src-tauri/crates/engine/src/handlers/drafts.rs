//! What the user writes: a message that is checked before it is sent, and a draft until then.

use std::path::Path;
use std::sync::Arc;

use smoor_api::{ApiError, MAX_MESSAGE_BYTES, decode_image_url, encode_image_url};
use smoor_core::Message;
use tokio::task::spawn_blocking;

use crate::service::{Service, usage};
use crate::{mentions, store_failed};

impl Service {
    pub(crate) async fn save_draft(
        &self,
        key: &str,
        text: Option<String>,
        images: Option<Vec<Arc<str>>>,
    ) -> Result<(), ApiError> {
        if let Some(text) = text {
            self.store
                .save_draft_text(key, &text)
                .await
                .map_err(store_failed)?;
        }
        if let Some(images) = images {
            self.store
                .save_draft_images(key, &checked(&images, 0)?)
                .await
                .map_err(store_failed)?;
        }
        Ok(())
    }

    pub(crate) async fn files(&self, cwd: &Path, text: String) -> Result<Vec<String>, ApiError> {
        let folder = self.absolute(cwd)?;
        Ok(spawn_blocking(move || mentions::files(&folder, &text))
            .await
            .unwrap_or_default())
    }
}

pub(crate) fn message(text: String, images: &[Arc<str>]) -> Result<Message, ApiError> {
    if text.trim().is_empty() && images.is_empty() {
        return Err(usage("The message is empty. Write something to send."));
    }
    Ok(Message {
        images: checked(images, text.len())?,
        text,
    })
}

fn checked(images: &[Arc<str>], text_bytes: usize) -> Result<Vec<Arc<str>>, ApiError> {
    let images: Vec<Vec<u8>> = images.iter().map(|url| decode_image_url(url)).collect();
    if text_bytes + images.iter().map(Vec::len).sum::<usize>() > MAX_MESSAGE_BYTES {
        return Err(usage(format!(
            "The message is over {} MB. Put it in a file, and name that.",
            MAX_MESSAGE_BYTES >> 20
        )));
    }
    images
        .iter()
        .zip(1..)
        .map(|(bytes, number)| Ok(encode_image_url(bytes, &format!("Image {number}"))?))
        .collect()
}
