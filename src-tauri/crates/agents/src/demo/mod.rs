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
/// creates its working folder. Of every three conversations, two go to Claude Code and one to
/// Codex.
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use uuid::Uuid;

    use super::*;
    use crate::{Agents, TranscriptPart, TranscriptVerdict, open_transcript};

    fn conversation(id: &SessionId, user_home: &Path) -> DemoConversation {
        let turn = DemoTurn {
            at: Timestamp::UNIX_EPOCH,
            prompt: "Run the tests".to_owned(),
            command: "cargo test".to_owned(),
            printed: "ok".to_owned(),
            reply: "They pass.".to_owned(),
            context: 2_000,
            cached: 1_000,
            output: 10,
        };
        DemoConversation {
            id: id.clone(),
            folder: user_home.join("shop"),
            branch: "main".to_owned(),
            turns: vec![turn],
        }
    }

    #[test]
    fn each_agent_finds_and_verifies_its_demo_conversations() {
        let home = tempfile::tempdir().unwrap();
        let ids = [(); 3].map(|()| SessionId::from(Uuid::new_v4().to_string()));
        let conversations = ids.iter().map(|id| conversation(id, home.path()));
        write_conversations(home.path(), conversations).unwrap();

        let agents = Agents::with_settings(home.path(), &BTreeMap::new());
        for (id, agent) in ids.iter().zip(["claude", "claude", "codex"]) {
            let agent = agents.get(&agent.into()).unwrap();
            let path = agent.layout().transcripts(id).unwrap().remove(0);
            let part = TranscriptPart {
                name: &agent.layout().stable_name(&path).unwrap(),
                input: &mut open_transcript(&path).unwrap(),
            };
            let verdict = agent.verifier().verify(&mut [part]).unwrap();
            let TranscriptVerdict::Verified(verified, _) = &verdict else {
                panic!("{verdict:?}")
            };
            assert_eq!(verified.turns, 1);
        }
    }
}
