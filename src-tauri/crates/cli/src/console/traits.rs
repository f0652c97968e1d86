//! Asks a terminal about itself, and separates its replies from the keys that the user has typed.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use smoor_api::TerminalTraits;

/// The queries for the two default colours, the terminal's name and the kitty keyboard protocol.
/// Every terminal answers the last query, for its device attributes, which so marks the end.
pub(super) const QUERIES: &str = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b[>0q\x1b[?u\x1b[c";

/// Matches a reply to any of the [`QUERIES`].
static REPLY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          \x1b\] (?<slot>1[01]) ; (?<colour>[^\x07\x1b]*) (?: \x07 | \x1b\\ )
        | \x1bP>\| (?<name>[^\x1b]*) \x1b\\
        | \x1b\[\? [0-9]* (?<kitty>u)
        | \x1b\[\? [0-9;]* (?<end>c)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// All that a terminal has sent since it was given the [`QUERIES`].
#[derive(Default)]
pub(super) struct Replies {
    /// One character for each byte, because keys need not be valid UTF-8.
    input: String,
}

impl Replies {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.input.extend(bytes.iter().copied().map(char::from));
    }

    /// Whether the terminal has answered the last query.
    pub(super) fn is_complete(&self) -> bool {
        let is_last = |reply: Captures| reply.name("end").is_some();
        REPLY.captures_iter(&self.input).any(is_last)
    }

    /// Returns what the replies say, and the bytes that are no reply.
    pub(super) fn finish(self) -> (TerminalTraits, Vec<u8>) {
        let mut traits = TerminalTraits::default();
        for reply in REPLY.captures_iter(&self.input) {
            let group = |name| reply.name(name).map(|found| found.as_str());
            let colour = group("colour").and_then(parse_colour);
            match group("slot") {
                Some("10") => traits.foreground = colour,
                Some(_) => traits.background = colour,
                None => {}
            }
            traits.name = traits.name.or(group("name").map(str::to_owned));
            traits.kitty_keyboard |= group("kitty").is_some();
        }
        let keys = REPLY.replace_all(&self.input, "");
        let bytes = keys.chars().filter_map(|byte| u8::try_from(byte).ok());
        (traits, bytes.collect())
    }
}

/// Parses a colour such as `rgb:ffff/8000/0000`, whose channels have one to four digits.
fn parse_colour(text: &str) -> Option<[u8; 3]> {
    let (_, channels) = text.split_once(':')?;
    let mut channels = channels.split('/').map(|digits| {
        let repeated = digits.repeat(2);
        u8::from_str_radix(repeated.get(..2)?, 16).ok()
    });
    Some([channels.next()??, channels.next()??, channels.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_separated_from_the_keys_among_them() {
        let mut replies = Replies::default();
        replies.add(b"a\x1b]10;rgb:ffff/8000/0000\x07\xc3\x1b]11;rgb:1/2");
        replies.add(b"/3\x1b\\\xa9\x1bP>|foot(1.2)\x1b\\\x1b[A\x1b[?0u\x1b[?62");
        assert!(!replies.is_complete());
        replies.add(b";4c\r");
        assert!(replies.is_complete());
        let traits = TerminalTraits {
            foreground: Some([0xff, 0x80, 0]),
            background: Some([0x11, 0x22, 0x33]),
            name: Some("foot(1.2)".to_owned()),
            kitty_keyboard: true,
        };
        assert_eq!(replies.finish(), (traits, "aé\x1b[A\r".into()));
    }
}
