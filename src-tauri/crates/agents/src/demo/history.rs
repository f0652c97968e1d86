//! Writes the demo's projects, and a month of transcripts in each agent's own format.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, iter};

use jiff::Timestamp;
use smoor_core::SessionId;
use uuid::Builder;

use super::conversation::{Conversation, SessionInfo, UserMessage, new_id};
use super::dialect::{self, StepEnd, TurnEnd};
use super::scenes::{CLOSED, FIRST_LOOK, GENERAL_FINDINGS, LATER_TURNS, OPEN};
use super::script::{OpeningState, PastTurn, Scene, Step, Tool};

/// The minutes that pass before each turn. The longer pauses outlast the prompt cache.
const PAUSE_MINUTES: [u64; 7] = [1, 2, 9, 1, 3, 40, 2];
const CALL_TIME: Duration = Duration::from_secs(20);

/// Returns the id and the state of each session that is not closed when the demo starts.
pub fn opening_states() -> impl Iterator<Item = (SessionId, OpeningState)> {
    let states = OPEN.iter().map(|open| open.state);
    (0..).map(session_id).zip(states)
}

/// Writes the demo's transcripts and projects under `home`, and returns the projects' folders. The
/// newest transcript ends shortly before `now`.
pub fn write_history(home: &Path, now: Timestamp) -> io::Result<BTreeSet<PathBuf>> {
    let open = OPEN
        .iter()
        .map(|open| (open.scene, open.findings, open.steps));
    let closed = CLOSED
        .iter()
        .map(|&scene| (scene, GENERAL_FINDINGS, &[][..]));
    let mut projects = BTreeSet::new();
    for (number, (scene, findings, steps)) in open.chain(closed).enumerate() {
        let folder = project_folder(home, scene);
        write_project_files(&folder, scene, steps)?;
        write_transcript(home, number, scene, findings, now)?;
        projects.insert(folder);
    }
    Ok(projects)
}

/// The id of the session with this number, which looks random and is the same in every demo.
fn session_id(number: usize) -> SessionId {
    const SCRAMBLER: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    let bytes = SCRAMBLER.wrapping_mul(number as u128 + 1).to_be_bytes();
    Builder::from_random_bytes(bytes)
        .into_uuid()
        .to_string()
        .into()
}

fn project_folder(home: &Path, scene: Scene) -> PathBuf {
    home.join("code").join(scene.project)
}

/// Writes a project's README, and the files that a session's script edits.
fn write_project_files(folder: &Path, scene: Scene, steps: &[Step]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let readme = format!(
        "# {}\n\nA made-up project for Smoor's demo.\n",
        scene.project
    );
    fs::write(folder.join("README.md"), readme)?;
    for step in steps {
        if let Step::Use(_, Tool::Edit(edit)) | Step::Ask(Tool::Edit(edit)) = step {
            let path = folder.join(edit.path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, edit.old)?;
        }
    }
    Ok(())
}

/// Writes the transcript of the session with this number. Higher numbers are older, and ever
/// further apart.
fn write_transcript(
    home: &Path,
    number: usize,
    scene: Scene,
    findings: &'static str,
    now: Timestamp,
) -> io::Result<()> {
    let first = PastTurn {
        message: scene.title,
        tool: FIRST_LOOK,
        reply: findings,
    };
    // An open session's script continues from its findings, so nothing comes between the two.
    let is_closed = number >= OPEN.len();
    let later_count = if is_closed { 3 + number * 7 % 16 } else { 0 };
    let turns = iter::once(first).chain(LATER_TURNS.into_iter().cycle().take(later_count));
    let pauses = PAUSE_MINUTES.into_iter().cycle().skip(number);
    let turns: Vec<(u64, PastTurn)> = pauses.zip(turns).collect();
    let minutes_ago = 10 + (number as u64).pow(4) / 64;
    let length: u64 = turns.iter().map(|(pause, _)| pause).sum();
    let mut time = now - Duration::from_mins(minutes_ago + length);

    let mut dialect = dialect::for_agent(scene.agent)?;
    let chat = &mut Conversation::new(SessionInfo {
        home: home.to_owned(),
        id: session_id(number),
        folder: project_folder(home, scene),
        branch: Some(scene.branch.to_owned()),
        model: dialect.models()[usize::from(is_closed && number.is_multiple_of(4))]
            .id
            .to_owned(),
    });
    chat.set_time(time);
    dialect.create_transcript(chat);
    for (pause, turn) in turns {
        time += Duration::from_mins(pause);
        chat.set_time(time);
        dialect.begin_turn(chat);
        let text = turn.message.to_owned();
        dialect.read_message(chat, &UserMessage { id: new_id(), text });
        dialect.begin_call(chat, turn.tool);
        chat.set_time(time + CALL_TIME);
        dialect.end_call(chat, turn.tool, &StepEnd::Done);
        dialect.begin_reply(chat);
        dialect.end_reply(chat, turn.reply, true);
        dialect.end_turn(chat, TurnEnd::Completed);
    }
    chat.flush(&mut io::sink())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{Agents, TranscriptPart, TranscriptVerdict, open_transcript};

    #[test]
    fn every_session_of_the_demo_is_found_by_its_agent_and_verified() {
        let home = tempfile::tempdir().unwrap();
        write_history(home.path(), Timestamp::now()).unwrap();

        let agents = Agents::with_settings(home.path(), &BTreeMap::new());
        let scenes = OPEN.iter().map(|open| &open.scene).chain(CLOSED);
        for (number, scene) in scenes.enumerate() {
            let agent = agents.get(&scene.agent.into()).unwrap();
            let path = agent
                .layout()
                .transcripts(&session_id(number))
                .unwrap()
                .remove(0);
            let part = TranscriptPart {
                name: &agent.layout().stable_name(&path).unwrap(),
                input: &mut open_transcript(&path).unwrap(),
            };
            let verdict = agent.verifier().verify(&mut [part]).unwrap();
            assert!(
                matches!(verdict, TranscriptVerdict::Verified(..)),
                "{}: {verdict:?}",
                scene.title
            );
        }
    }
}
