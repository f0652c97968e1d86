//! Writes made-up conversations in each agent's own transcript format, for `smoor --demo`.

mod claude;
mod codex;

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::SessionId;

/// A made-up conversation.
#[derive(Debug)]
pub struct DemoConversation {
    pub id: SessionId,
    /// The session's working folder.
    pub folder: PathBuf,
    pub branch: String,
    pub turns: Vec<DemoTurn>,
}

/// A turn in which the agent runs one command and then replies, which takes two model requests.
#[derive(Debug)]
pub struct DemoTurn {
    pub at: Timestamp,
    pub prompt: String,
    pub command: String,
    /// The command's output.
    pub printed: String,
    pub reply: String,
    /// The input tokens of each request.
    pub context: u32,
    /// How many of the input tokens the first request read from the cache.
    pub cached: u32,
    /// The output tokens of each request.
    pub output: u32,
}

/// Writes each conversation as a transcript in an agent's default home under `user_home`, and
/// creates its working folder. Of every three conversations, two go to Claude Code and one to Codex.
pub fn write_conversations(
    user_home: &Path,
    conversations: impl IntoIterator<Item = DemoConversation>,
) -> io::Result<()> {
    for (index, conversation) in conversations.into_iter().enumerate() {
        let (path, records) = if index % 3 < 2 {
            (claude::path(&conversation), claude::records(&conversation))
        } else {
            (codex::path(&conversation), codex::records(&conversation))
        };
        fs::create_dir_all(&conversation.folder)?;
        write_jsonl(&user_home.join(path), &records)?;
    }
    Ok(())
}

fn write_jsonl(path: &Path, records: &[Value]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let text: String = records.iter().map(|record| format!("{record}\n")).collect();
    fs::write(path, text)
}
