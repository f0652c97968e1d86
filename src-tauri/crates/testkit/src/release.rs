//! Saves, loads and queries the data of a released version, as kept in `tests/released`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::{Home, TestProcess, eventually};

const DATA: &str = ".local/share/smoor";
const CONFIG: &str = ".config/smoor/config.toml";

/// A `smoorctl` program and the home that it runs in. It uses only the documented command line and
/// socket protocol, as a user's own script would.
pub struct Installation<'a> {
    home: &'a Home,
    smoorctl: &'a Path,
}

impl<'a> Installation<'a> {
    pub fn new(home: &'a Home, smoorctl: &'a Path) -> Self {
        Self { home, smoorctl }
    }

    /// Copies the database, the vault and the settings into a release's folder.
    pub fn save_to(&self, release: &Path) {
        let data = self.home.path(DATA);
        copy_folder(&data.join("vault"), &release.join("data/vault"));
        fs::copy(data.join("smoor.db"), release.join("data/smoor.db")).unwrap();
        fs::copy(self.home.path(CONFIG), release.join("config.toml")).unwrap();
    }

    /// Installs a release's data and settings, as if Smoor had been upgraded on the same machine.
    ///
    /// Sessions belong to agent homes under the scratch home in which the data was made, so that
    /// path is replaced with this home's. All scratch homes have paths of the same length, so no
    /// offset in a file changes.
    pub fn load_from(&self, release: &Path) {
        let config = fs::read(release.join("config.toml")).unwrap();
        self.home.write(CONFIG, config);
        copy_folder(&release.join("data"), &self.home.path(DATA));

        let home = self.home.variable("HOME").as_bytes();
        let common_prefix = &home[..=home.iter().rposition(|&byte| byte == b'-').unwrap()];
        for file in self.home.files(DATA) {
            let mut bytes = fs::read(&file).unwrap();
            for start in 0..bytes.len() {
                if bytes[start..].starts_with(common_prefix) {
                    bytes[start..start + home.len()].copy_from_slice(home);
                }
            }
            fs::write(file, bytes).unwrap();
        }
    }

    /// Starts an engine, and waits until it has read all history.
    pub async fn serve(&self) -> TestProcess {
        let engine = self.home.serve(self.smoorctl).await;
        self.home.request(&json!({"type": "sync"})).await;
        engine
    }

    /// Runs a command, and returns its result as a line of `answers.jsonl`. An array is a
    /// `smoorctl` command line, and an object is a request for the socket.
    pub async fn answer(&self, command: &Value) -> Value {
        let (exit, printed) = match command.as_array() {
            Some(arguments) => self.run(arguments).await,
            None => (0, self.home.request(command).await.to_string()),
        };
        let printed = printed.replace(self.home.variable("HOME"), "~");
        let printed: Value = serde_json::from_str(&printed).expect(&printed);
        json!({"command": command, "exit": exit, "printed": printed})
    }

    async fn run(&self, arguments: &[Value]) -> (i32, String) {
        let mut command = self.home.command(self.smoorctl);
        command
            .args(arguments.iter().map(|word| word.as_str().unwrap()))
            .arg("--json")
            .current_dir(self.home.folder("shop"));
        let output = eventually("smoorctl", command.output()).await.unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        (output.status.code().unwrap(), printed)
    }
}

fn copy_folder(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let copy = to.join(entry.path().strip_prefix(from).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}
