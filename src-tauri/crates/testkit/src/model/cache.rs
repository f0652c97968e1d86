//! A simulated prompt cache whose entries expire. It follows the vendors' documentation, and has
//! not been compared with their services.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use serde_json::Value;
use smoor_core::Tokens;

use super::ModelRequest;

const CHARACTERS_PER_TOKEN: usize = 4;
const OUTPUT_TOKENS: u64 = 5;

#[derive(Default)]
pub(super) struct Cache {
    /// How far the cache's clock is ahead of the real one.
    clock_offset: Duration,
    /// The cached prefixes, by their hash.
    entries: HashMap<u64, CacheEntry>,
}

struct CacheEntry {
    last_used: Instant,
    lifetime: Duration,
}

/// A block of a request, such as a tool definition or a part of a message.
pub(super) struct CacheBlock {
    pub text: String,
    /// The lifetime of the prompt cache entry that ends at this block, if the request asks for such
    /// an entry to be written.
    pub breakpoint: Option<Duration>,
}

/// A model request from its start to the end of one block, which is the unit that the prompt cache
/// stores.
struct Prefix {
    hash: u64,
    tokens: u64,
    breakpoint: Option<Duration>,
}

impl CacheBlock {
    /// Creates a block of a request for the simulated prompt cache. The block's `cache_control`
    /// field is taken out, since moving that field does not change what is cached.
    pub(super) fn new(mut block: Value) -> Self {
        let control = block.as_object_mut().unwrap().remove("cache_control");
        let minutes = control.map(|control| if control["ttl"] == "1h" { 60 } else { 5 });
        Self {
            text: block.to_string(),
            breakpoint: minutes.map(Duration::from_mins),
        }
    }
}

impl Cache {
    pub(super) fn advance_clock(&mut self, time: Duration) {
        self.clock_offset += time;
    }

    /// Returns the request's usage. The longest cached prefix is read, which renews its entry, and
    /// an entry is written for each breakpoint after that prefix.
    pub(super) fn charge(&mut self, request: &ModelRequest) -> Tokens {
        let now = Instant::now() + self.clock_offset;
        let prefixes = prefixes(request);
        let mut tokens = Tokens {
            output: OUTPUT_TOKENS,
            ..Tokens::default()
        };

        for prefix in prefixes.iter().rev() {
            if let Some(entry) = self.entries.get_mut(&prefix.hash)
                && now < entry.last_used + entry.lifetime
            {
                entry.last_used = now;
                tokens.cache_read = prefix.tokens;
                break;
            }
        }
        for prefix in &prefixes {
            if let Some(lifetime) = prefix.breakpoint
                && prefix.tokens > tokens.prompt()
            {
                let written = prefix.tokens - tokens.prompt();
                if lifetime == Duration::from_hours(1) {
                    tokens.cache_write_1h += written;
                } else {
                    tokens.cache_write_5m += written;
                }
                self.entries.insert(
                    prefix.hash,
                    CacheEntry {
                        last_used: now,
                        lifetime,
                    },
                );
            }
        }
        tokens.input = prefixes.last().unwrap().tokens - tokens.prompt();
        tokens
    }
}

/// Returns every prefix of the request, shortest first.
fn prefixes(request: &ModelRequest) -> Vec<Prefix> {
    let mut hasher = DefaultHasher::new();
    let mut characters = 0;
    let mut prefixes = Vec::new();
    for CacheBlock { text, breakpoint } in request.cache_blocks() {
        text.hash(&mut hasher);
        characters += text.len();
        prefixes.push(Prefix {
            hash: hasher.finish(),
            tokens: (characters / CHARACTERS_PER_TOKEN) as u64,
            breakpoint,
        });
    }
    prefixes
}
