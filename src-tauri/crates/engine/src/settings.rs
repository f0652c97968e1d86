//! `config.toml`.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use smoor_api::Paths;
use smoor_core::AgentId;

const DEFAULT_MAX_PROCESSES: usize = 16;

#[derive(Debug, PartialEq)]
pub(crate) struct Settings {
    pub max_processes: usize,
    pub programs: BTreeMap<AgentId, PathBuf>,
    /// What in the file is not in force, and why.
    pub notices: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    pool: Pool,
    agents: BTreeMap<AgentId, Agent>,
}

#[derive(Default, Deserialize)]
struct Pool {
    max_processes: Option<NonZero<usize>>,
}

#[derive(Deserialize)]
struct Agent {
    path: Option<PathBuf>,
}

impl Settings {
    /// A file with a mistake is left aside whole, with a notice, so that Smoor still starts.
    pub(crate) fn load(paths: &Paths) -> Self {
        let name = paths.settings.display();
        let parsed = match fs::read_to_string(&paths.settings) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Default::default()),
            Err(error) => Err(error.to_string()),
            Ok(text) => parse(&text),
        };
        let (file, notices) = match parsed {
            Ok((file, unknown)) => {
                let notice = |key| format!("{name}: {key} is not a setting of this version, and has no effect.");
                (file, unknown.iter().map(notice).collect())
            }
            Err(cause) => {
                let notice = format!("{name}: {cause}. The defaults are in force. Correct it, and restart Smoor.");
                (File::default(), vec![notice])
            }
        };
        let program = |(id, agent): (AgentId, Agent)| Some((id, expand_home(&agent.path?, &paths.user_home)));
        Self {
            max_processes: file.pool.max_processes.map_or(DEFAULT_MAX_PROCESSES, NonZero::get),
            programs: file.agents.into_iter().filter_map(program).collect(),
            notices,
        }
    }
}

/// No shell has seen a path that was typed into a file or a window.
pub(crate) fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// The settings, and the keys that are none.
fn parse(text: &str) -> Result<(File, Vec<String>), String> {
    let mut unknown = Vec::new();
    let parsed = toml::Deserializer::parse(text)
        .and_then(|table| serde_ignored::deserialize(table, |key| unknown.push(key.to_string())));
    parsed.map(|file| (file, unknown)).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Settings {
        let folder = tempfile::tempdir().unwrap();
        let settings = folder.path().join("config.toml");
        fs::write(&settings, text).unwrap();
        Settings::load(&Paths { user_home: "/home/u".into(), data: folder.path().into(), settings })
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings = load("\u{feff}[pool]\r\nmax_processes = 3\r\n[agents.some]\r\npath = \"~/bin/some\"");
        let programs = [("some".into(), "/home/u/bin/some".into())].into();
        assert_eq!(settings, Settings { max_processes: 3, programs, notices: vec![] });
    }

    #[test]
    fn a_mistake_names_its_line_and_leaves_the_defaults() {
        for mistake in ["0", "-1", "\"many\"", "3 4"] {
            let settings = load(&format!("# mine\n[pool]\nmax_processes = {mistake}\n"));
            assert_eq!(settings.max_processes, 16);
            assert!(settings.notices[0].contains("config.toml: line 3: "), "{:?}", settings.notices);
        }
    }

    #[test]
    fn an_unknown_key_is_named_and_the_rest_holds() {
        let settings = load("[pool]\nmax_processes = 2\nmax_proceses = 5\n");
        assert_eq!(settings.max_processes, 2);
        assert!(settings.notices[0].contains("pool.max_proceses is not a setting"), "{:?}", settings.notices);
    }
}
