//! Model ids as clouds and gateways write them.

use std::sync::LazyLock;

use regex_lite::Regex;

pub(super) struct Name {
    /// As the model's maker writes it.
    pub canonical: String,
    /// It names a cloud's endpoint in one region.
    pub is_regional: bool,
}

impl Name {
    pub(super) fn of(recorded: &str) -> Self {
        static DECORATED: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?sx) ^ (?:.*/)?
                (?: (?: (?<region>[a-z-]+) \. )? (?:anthropic|openai) \. )?
                (?<model>.*?) (?: -v\d+(?::\d+)? )? (?: @ (?<date>\d{8})? [^\[]* )? (?: \[\w+\] )? $";
            Regex::new(pattern).expect("the pattern is tested")
        });
        let recorded = recorded.trim().to_lowercase();
        let parts = DECORATED
            .captures(&recorded)
            .expect("every part of the pattern is optional");
        let model = &parts["model"];
        // Gateways write Claude's versions with a dot.
        let model = if model.starts_with("claude") {
            model.replace('.', "-")
        } else {
            model.to_owned()
        };
        Self {
            canonical: parts.name("date").map_or_else(
                || model.clone(),
                |date| format!("{model}-{}", date.as_str()),
            ),
            is_regional: parts
                .name("region")
                .is_some_and(|region| region.as_str() != "global"),
        }
    }
}

/// Whether what follows a known name makes it another version, as in "-5" and "0", and unlike a date.
pub(super) fn continues_version(rest: &str) -> bool {
    let digits = rest
        .trim_start_matches(['-', '.'])
        .bytes()
        .take_while(u8::is_ascii_digit)
        .count();
    matches!(digits, 1 | 2)
}
