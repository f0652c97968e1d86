//! Which conversations are open. Claude Code holds no lock and resumes one twice without a word,
//! but each of its processes writes `sessions/<pid>.json`.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde::Deserialize;
use smoor_core::SessionId;
use smoor_core::session::{Activity, Attention, Holder, Sign};
use smoor_system::processes::{self, Process};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Announcement {
    session_id: SessionId,
    proc_start: Option<String>,
    status: Option<String>,
    waiting_for: Option<String>,
}

pub(super) fn holders(folder: &Path) -> io::Result<Vec<Holder>> {
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?,
    };
    let mut holders = Vec::new();
    for file in files {
        let path = file?.path();
        // The `.key` files beside these are credentials.
        let pid = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json")?.parse().ok());
        // A killed process leaves its file behind, and its pid may have been used again.
        if let Some(pid) = pid
            && let Some(process) = processes::find(pid).filter(|it| !it.has_ended)
            && let Some(Announcement { session_id, proc_start, status, waiting_for }) = read(&path)?
            && is_author(&process, &path, proc_start)
        {
            let activity = match (status.as_deref(), waiting_for.as_deref()) {
                (Some("busy"), _) => Activity::Busy,
                (Some("waiting"), Some("permission prompt")) => Activity::Waiting(Attention::Permission),
                (Some("waiting"), Some("input needed")) => Activity::Waiting(Attention::Question),
                _ => Activity::Idle,
            };
            holders.push(Holder { agent: super::ID.into(), session: session_id, pid, sign: Sign::Says(activity) });
        }
    }
    Ok(holders)
}

/// Any ending but a kill removes the file, and a `/clear` puts another session in it.
pub(super) fn was_left_behind(folder: &Path, holder: &Holder) -> bool {
    read(&folder.join(format!("{}.json", holder.pid)))
        .is_ok_and(|it| it.is_some_and(|it| it.session_id == holder.session))
}

/// The form of `procStart` is known for Linux alone. Elsewhere, one that started after the last write is another.
fn is_author(process: &Process, file: &Path, announced_start: Option<String>) -> bool {
    if cfg!(target_os = "linux") {
        announced_start.is_none_or(|announced| announced == process.started.to_string())
    } else {
        processes::started_at(process) <= file.metadata().and_then(|file| file.modified()).ok()
    }
}

/// The file is rewritten in place, so a read can catch it half written.
fn read(path: &Path) -> io::Result<Option<Announcement>> {
    for _ in 0..5 {
        match fs::read(path).map(|bytes| serde_json::from_slice(&bytes)) {
            Ok(Ok(announcement)) => return Ok(Some(announcement)),
            Ok(Err(_)) => thread::sleep(Duration::from_millis(10)),
            Err(error) if error.kind() == ErrorKind::NotFound => break,
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::process;

    use serde_json::json;

    use super::*;

    fn holders_with(name: &str, proc_start: u64) -> Vec<Holder> {
        let folder = tempfile::tempdir().unwrap();
        let announcement = json!({
            "sessionId": "s", "procStart": proc_start.to_string(), "status": "waiting", "waitingFor": "permission prompt",
        });
        fs::write(folder.path().join(name), announcement.to_string()).unwrap();
        holders(folder.path()).unwrap()
    }

    #[test]
    fn a_living_process_holds_its_session() {
        let (pid, started) = (process::id(), processes::find(process::id()).unwrap().started);
        let sign = Sign::Says(Activity::Waiting(Attention::Permission));
        let holder = Holder { agent: "claude".into(), session: "s".into(), pid, sign };
        assert_eq!(holders_with(&format!("{pid}.json"), started), [holder]);
    }

    #[test]
    fn a_reused_pid_a_dead_one_and_a_key_file_hold_nothing() {
        let (pid, started) = (process::id(), processes::find(process::id()).unwrap().started);
        assert_eq!(holders_with(&format!("{pid}.json"), started - 1), []);
        assert_eq!(holders_with("2147483647.json", started), []);
        assert_eq!(holders_with(&format!("{pid}.key"), started), []);
    }
}
