//! Images travel as `data:` URLs, whose type is taken from their bytes and never from their names.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::{Failure, MAX_MESSAGE_BYTES};

/// Both agents take these.
const TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// `name` is for the message, if it is no such image.
pub fn image_url(bytes: &[u8], name: &str) -> Result<Arc<str>, Failure> {
    match infer::get(bytes)
        .map(|kind| kind.mime_type())
        .filter(|kind| TYPES.contains(kind))
    {
        None => Err(Failure::Usage(format!(
            "{name} is no PNG, JPEG, GIF or WebP image. Convert it, or name it in the message."
        ))),
        Some(_) if bytes.len() > MAX_MESSAGE_BYTES => Err(Failure::Usage(format!(
            "{name} is over {} MB. Make it smaller, or name it in the message.",
            MAX_MESSAGE_BYTES >> 20
        ))),
        Some(kind) => Ok(format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes)).into()),
    }
}

pub fn image_at(path: &Path) -> Result<Arc<str>, Failure> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    let read = File::open(path).and_then(|file| {
        file.take(MAX_MESSAGE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    });
    read.map_err(|error| {
        Failure::Usage(format!("{name} cannot be read: {error}. Check its path."))
    })?;
    image_url(&bytes, &name)
}

/// Empty unless it is such a URL.
pub fn image_bytes(url: &str) -> Vec<u8> {
    url.split_once(";base64,")
        .and_then(|(_, data)| BASE64_STANDARD.decode(data).ok())
        .unwrap_or_default()
}
