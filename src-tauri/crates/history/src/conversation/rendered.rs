//! The text that a reader sees of Markdown, as the window renders it.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

/// The URL schemes that the window shows as links. Any other Markdown link is shown as it was
/// written.
const OPENABLE_SCHEMES: [&str; 3] = ["http:", "https:", "mailto:"];

/// Returns the visible text of `markdown`, with a line break after each block.
pub(super) fn rendered_text(markdown: &str) -> String {
    let mut text = String::with_capacity(markdown.len());
    // The text that closes each link that is open.
    let mut link_ends = Vec::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for event in Parser::new_ext(markdown, options) {
        if matches!(event, Event::Start(Tag::Image { .. })) {
            text.push('!');
        }
        match event {
            Event::Text(part) | Event::Code(part) | Event::Html(part) | Event::InlineHtml(part) => {
                text.push_str(&part);
            }
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    ..
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    ..
                },
            ) => {
                if link_type == LinkType::Email || is_openable(&dest_url) {
                    link_ends.push(String::new());
                } else {
                    text.push('[');
                    link_ends.push(format!("]({dest_url})"));
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) => text.extend(link_ends.pop()),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {}
            _ => text.push('\n'),
        }
    }
    text
}

fn is_openable(url: &str) -> bool {
    let url = url.to_ascii_lowercase();
    OPENABLE_SCHEMES
        .iter()
        .any(|scheme| url.starts_with(scheme))
}
