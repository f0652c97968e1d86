//! Validates a message from the user before it is stored or sent to an agent.

use std::sync::Arc;

use smoor_api::{ApiError, MAX_MESSAGE_BYTES, decode_image_url, encode_image_url};
use smoor_core::{Message, Refusal};

use super::usage;

/// Builds a message, unless it is empty, is too large or has an unsupported image. A message that
/// looks like a shell command is refused too, unless the user has chosen to send it `as_text`.
pub(super) fn validate_message(
    text: String,
    images: &[Arc<str>],
    as_text: bool,
) -> Result<Message, ApiError> {
    if text.trim().is_empty() && images.is_empty() {
        return Err(usage("The message is empty. Write something to send."));
    }
    let images = validate_images(images, text.len())?;
    let message = Message { text, images };
    if message.looks_like_shell_command() && !as_text {
        return Err(Refusal::ShellCommand.into());
    }
    Ok(message)
}

/// Checks that the images are supported and fit in a message with `text_bytes` of text. Returns
/// them encoded afresh, so that each URL names the type that its bytes really have.
pub(super) fn validate_images(
    urls: &[Arc<str>],
    text_bytes: usize,
) -> Result<Vec<Arc<str>>, ApiError> {
    let images: Vec<Vec<u8>> = urls.iter().map(|url| decode_image_url(url)).collect();
    let image_bytes: usize = images.iter().map(Vec::len).sum();
    if text_bytes + image_bytes > MAX_MESSAGE_BYTES {
        return Err(usage(format!(
            "The message is larger than {} MB. Save its contents in a file, and mention that \
             file's path instead.",
            MAX_MESSAGE_BYTES >> 20
        )));
    }
    images
        .iter()
        .zip(1..)
        .map(|(bytes, number)| Ok(encode_image_url(bytes, &format!("Image {number}"))?))
        .collect()
}
