//! A prompt cache whose entries end. It follows the vendors' descriptions, and is not their service.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use smoor_core::Tokens;

use super::ModelRequest;

const CHARACTERS_A_TOKEN: usize = 4;
const OUTPUT_TOKENS: u64 = 5;

#[derive(Default)]
pub(super) struct Cache {
    pub lead: Duration,
    /// By the hash of a prefix: when it was last used, and its lifetime.
    entries: HashMap<u64, (Instant, Duration)>,
}

impl Cache {
    /// Reads the longest prefix that it has, which renews that, and writes on to each later mark.
    pub(super) fn charge(&mut self, request: &ModelRequest) -> Tokens {
        let (now, mut hasher, mut characters) =
            (Instant::now() + self.lead, DefaultHasher::new(), 0);
        let prefix = |(text, mark): (String, Option<Duration>)| {
            text.hash(&mut hasher);
            characters += text.len();
            (
                hasher.finish(),
                (characters / CHARACTERS_A_TOKEN) as u64,
                mark,
            )
        };
        let prefixes: Vec<_> = request.cacheable().into_iter().map(prefix).collect();
        let is_live = |hash| {
            self.entries
                .get(hash)
                .is_some_and(|(used, lifetime)| now < *used + *lifetime)
        };
        let mut tokens = Tokens {
            output: OUTPUT_TOKENS,
            ..Tokens::default()
        };
        if let Some(&(hash, length, _)) = prefixes.iter().rfind(|(hash, ..)| is_live(hash)) {
            self.entries.get_mut(&hash).unwrap().0 = now;
            tokens.cache_read = length;
        }
        for &(hash, length, mark) in &prefixes {
            if let Some(lifetime) = mark.filter(|_| length > tokens.prompt()) {
                let new = length - tokens.prompt();
                *(if lifetime == Duration::from_hours(1) {
                    &mut tokens.cache_write_1h
                } else {
                    &mut tokens.cache_write_5m
                }) += new;
                self.entries.insert(hash, (now, lifetime));
            }
        }
        Tokens {
            input: prefixes.last().unwrap().1 - tokens.prompt(),
            ..tokens
        }
    }
}
