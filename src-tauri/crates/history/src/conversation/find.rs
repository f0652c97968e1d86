//! Finds a piece of text within one conversation.
//!
//! Only the texts that the conversation view shows are searched, in the form in which it shows
//! them, so that the view can mark every match that is counted. The view draws each of these texts
//! in an element with the attribute `data-text`.

use std::collections::HashMap;
use std::path::PathBuf;

use smoor_api::{EntryMatches, EntryPosition, FindRequest, Found};
use smoor_core::conversation::{Call, CallKind, Detail, Entry, FileChange, Role};
use smoor_store::fingerprint;

use super::pattern::Pattern;
use super::rendered::rendered_text;

/// Counts the matches of a text in each row of a conversation.
pub(super) struct MatchFinder {
    pattern: Pattern,
    /// The session's folder. The view shows the paths inside this folder as relative paths.
    folder: Option<PathBuf>,
    /// The search snippet that the user came from, in lower case. The row that shares the most
    /// words with the snippet is the best match.
    near: String,
    /// The fingerprint of the entry that a search hit refers to.
    wanted_fingerprint: Option<String>,
    /// Where the conversation view shows the search hit's entry: the calls that started the
    /// enclosing subagents, and then the entry's row.
    hit: Option<Vec<EntryPosition>>,
    rows: HashMap<Vec<EntryPosition>, Row>,
}

/// The matches in one message, or in one tool call and its results.
#[derive(Default)]
struct Row {
    /// The key that sorts a subagent's rows directly after the call that started the subagent.
    order: Vec<usize>,
    in_texts: usize,
    in_requested_changes: usize,
    /// The number of matches in the file changes that a tool's result reports. The conversation
    /// view shows those changes in place of the ones that the call requested.
    in_applied_changes: Option<usize>,
    /// How many words of the search snippet the row contains, which decides the best match.
    nearness: usize,
}

impl MatchFinder {
    pub(super) fn new(request: &FindRequest, folder: Option<PathBuf>) -> Self {
        Self {
            pattern: Pattern::new(&request.text, request.whole_words),
            folder,
            near: request.near.as_deref().unwrap_or_default().to_lowercase(),
            wanted_fingerprint: request.fingerprint.clone(),
            hit: None,
            rows: HashMap::new(),
        }
    }

    /// Counts the matches in an entry towards the row that shows it. `route` lists the calls that
    /// started the enclosing subagents, and then that row.
    pub(super) fn add(&mut self, route: &[EntryPosition], entry: &Entry) {
        let mut row = self
            .rows
            .remove(route)
            .unwrap_or_else(|| self.new_row(route));
        row.in_texts += self.count_in_entry(entry);
        match &entry.detail {
            Some(Detail::Call(call)) => {
                row.in_requested_changes = self.count_in_changes(&call.changes);
            }
            Some(Detail::Outcome(outcome)) if !outcome.changes.is_empty() => {
                row.in_applied_changes
                    .get_or_insert_with(|| self.count_in_changes(&outcome.changes));
            }
            _ => {}
        }
        // A search hit never comes from a result or from thinking, because those are not indexed.
        if matches!(entry.role, Role::User | Role::Assistant | Role::ToolCall) {
            row.nearness = self.nearness(&entry.text);
            if self.is_hit(route, entry) {
                self.hit = Some(route.to_vec());
            }
        }
        self.rows.insert(route.to_vec(), row);
    }

    pub(super) fn finish(self) -> Found {
        let mut rows: Vec<_> = self
            .rows
            .into_iter()
            .filter(|(_, row)| row.count() > 0)
            .collect();
        rows.sort_by(|(_, first), (_, second)| first.order.cmp(&second.order));

        let mut found = Found {
            hit: self.hit,
            ..Found::default()
        };
        let mut best_nearness = 0;
        for (route, row) in rows {
            if found.places.last() != route.first() {
                found.places.extend(route.first().cloned());
            }
            if row.nearness >= best_nearness {
                best_nearness = row.nearness;
                found.best = found.places.len() - 1;
            }
            found.matches.push(EntryMatches {
                count: row.count(),
                route,
            });
        }
        found
    }

    fn new_row(&self, route: &[EntryPosition]) -> Row {
        let parent = route
            .split_last()
            .and_then(|(_, outer)| self.rows.get(outer));
        let mut order = parent.map_or_else(Vec::new, |parent| parent.order.clone());
        order.push(self.rows.len());
        Row {
            order,
            ..Row::default()
        }
    }

    /// Whether a search hit refers to this entry. Of several entries with the same text, the last
    /// one that is nested least in subagents is chosen.
    fn is_hit(&self, route: &[EntryPosition], entry: &Entry) -> bool {
        self.hit.as_ref().is_none_or(|hit| route.len() <= hit.len())
            && self
                .wanted_fingerprint
                .as_ref()
                .is_some_and(|wanted| *wanted == fingerprint(&entry.text))
    }

    fn nearness(&self, text: &str) -> usize {
        if self.near.is_empty() {
            return 0;
        }
        let text = text.to_lowercase();
        let words = self.near.split_whitespace();
        words.filter(|word| text.contains(word)).count()
    }

    /// Counts the matches in an entry, apart from those in its file changes.
    fn count_in_entry(&self, entry: &Entry) -> usize {
        match (&entry.detail, entry.role) {
            (Some(Detail::Call(call)), _) => self.count_in_call(call),
            (Some(Detail::Image { .. }), _) => 0,
            (Some(Detail::Markdown), _) | (_, Role::Assistant | Role::Thinking) => {
                self.count_in_markdown(&entry.text)
            }
            _ => self.pattern.count_in(&entry.text),
        }
    }

    /// Counts the matches in a tool call. The call's one-line subject repeats its input, and so
    /// counts only if the call starts a subagent.
    fn count_in_call(&self, call: &Call) -> usize {
        let in_input = match call.kind {
            CallKind::Tool => self.pattern.count_in(&call.input),
            CallKind::Plan => self.count_in_markdown(&call.input),
            CallKind::Subagent => {
                self.pattern.count_in(&call.subject) + self.count_in_markdown(&call.input)
            }
        };
        let todos = call.todos.iter();
        in_input
            + todos
                .map(|todo| self.pattern.count_in(&todo.text))
                .sum::<usize>()
    }

    fn count_in_markdown(&self, markdown: &str) -> usize {
        self.pattern.count_in(&rendered_text(markdown))
    }

    fn count_in_changes(&self, changes: &[FileChange]) -> usize {
        let texts = changes.iter().flat_map(|change| {
            let lines = change.diff.lines();
            let code = lines.filter_map(|line| line.strip_prefix(['+', '-', ' ']));
            code.chain([self.relative_path(&change.path)])
        });
        texts.map(|text| self.pattern.count_in(text)).sum()
    }

    fn relative_path<'a>(&self, path: &'a str) -> &'a str {
        let folder = self.folder.as_deref().and_then(|folder| folder.to_str());
        folder
            .and_then(|folder| path.strip_prefix(folder)?.strip_prefix('/'))
            .unwrap_or(path)
    }
}

impl Row {
    fn count(&self) -> usize {
        self.in_texts + self.in_applied_changes.unwrap_or(self.in_requested_changes)
    }
}
