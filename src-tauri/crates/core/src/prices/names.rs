//! Normalizes the model ids that cloud platforms and gateways report.

use std::sync::LazyLock;

use regex_lite::Regex;

/// A model id without the prefixes and suffixes that a cloud platform or a gateway adds.
pub(super) struct ModelName {
    /// The model's name as its maker writes it.
    pub canonical: String,
    /// Whether the id names a cloud endpoint in one region.
    pub is_regional: bool,
}

impl ModelName {
    pub(super) fn parse(recorded: &str) -> Self {
        static DECORATED: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?sx) ^ (?:.*/)?
                (?: (?: (?<region>[a-z-]+) \. )? (?:anthropic|openai) \. )?
                (?<model>.*?) (?: -v\d+(?::\d+)? )?
                (?: @ (?<date>\d{8})? [^\[]* )? (?: \[\w+\] )? $";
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
            canonical: match parts.name("date") {
                Some(date) => format!("{model}-{}", date.as_str()),
                None => model,
            },
            is_regional: parts
                .name("region")
                .is_some_and(|region| region.as_str() != "global"),
        }
    }
}

/// Whether the text that follows a known model's name makes the whole name another version of that
/// model. One or two digits do, as in "-5" or "0", but a date does not.
pub(super) fn continues_version(rest: &str) -> bool {
    let digits = rest
        .trim_start_matches(['-', '.'])
        .bytes()
        .take_while(u8::is_ascii_digit)
        .count();
    matches!(digits, 1 | 2)
}
