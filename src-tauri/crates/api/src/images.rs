//! Converts images to and from the `data:` URLs in which the API carries them. An image's type is
//! always detected from its bytes, never taken from its file name or URL.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::{Failure, MAX_MESSAGE_BYTES};

/// The image types that every agent accepts.
const SUPPORTED_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Encodes an image as a `data:` URL. If the image is unsupported or too large, the error refers to
/// it as `name`.
pub fn encode_image_url(bytes: &[u8], name: &str) -> Result<Arc<str>, Failure> {
    let mime_type = infer::get(bytes).map(|detected| detected.mime_type());
    let Some(mime_type) = mime_type.filter(|mime_type| SUPPORTED_TYPES.contains(mime_type)) else {
        return Err(Failure::Usage(format!(
            "{name} is not a PNG, JPEG, GIF or WebP image. Convert it, or mention its path in \
             your message instead."
        )));
    };
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(Failure::Usage(format!(
            "{name} is larger than {} MB. Make it smaller, or mention its path in your message \
             instead.",
            MAX_MESSAGE_BYTES >> 20
        )));
    }
    Ok(format!("data:{mime_type};base64,{}", BASE64_STANDARD.encode(bytes)).into())
}

/// Reads an image file and encodes it as a `data:` URL.
pub fn read_image_as_url(path: &Path) -> Result<Arc<str>, Failure> {
    let name = path.display().to_string();
    let bytes = read_up_to_limit(path).map_err(|error| {
        Failure::Usage(format!("{name} cannot be read: {error}. Check the path."))
    })?;
    encode_image_url(&bytes, &name)
}

/// Decodes an image's base64 `data:` URL. Any other text gives an empty result, which
/// [`encode_image_url`] rejects.
pub fn decode_image_url(url: &str) -> Vec<u8> {
    url.split_once(";base64,")
        .and_then(|(_, data)| BASE64_STANDARD.decode(data).ok())
        .unwrap_or_default()
}

/// Reads at most one byte more than a message can hold: enough to tell that a file is too large.
fn read_up_to_limit(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_MESSAGE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
