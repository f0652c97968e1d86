//! Takes screenshots of the real window, with the real agents and a simulated model.
//! `scripts/screenshots` builds and runs this program.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Parser;
use jiff::Timestamp;
use smoor_testkit::{Home, Model, SampleDay};

const README_SIZE: (u32, u32) = (1_440, 860);
const ALL_SIZES: [(u32, u32); 3] = [(900, 600), README_SIZE, (3_840, 2_160)];

struct Theme {
    name: &'static str,
    gtk_theme: &'static str,
    /// The screens that the README shows in this theme.
    readme_screens: &'static [&'static str],
}

const THEMES: [Theme; 2] = [
    Theme {
        name: "dark",
        gtk_theme: "Adwaita:dark",
        readme_screens: &["board", "session"],
    },
    Theme {
        name: "light",
        gtk_theme: "Adwaita",
        readme_screens: &["spend"],
    },
];

#[derive(Parser)]
struct Arguments {
    /// The path of the `smoor` program, which must have `smoorctl` beside it
    smoor: PathBuf,
    /// Save every screen, theme and size in this folder, instead of the README's pictures in docs/
    folder: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let Arguments { smoor, folder } = Arguments::parse();
    let smoor = smoor.canonicalize()?;
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let sizes = match &folder {
        Some(folder) => {
            fs::create_dir_all(folder)?;
            &ALL_SIZES[..]
        }
        None => &[README_SIZE],
    };
    for theme in THEMES {
        let model = Model::start().await;
        let mut home = Home::with_claude(&model);
        home.install_codex(&model);
        smoor_engine::demo::write_history(&home.path(""), Timestamp::now())?;
        let day = SampleDay::start(&mut home, &model, &smoor, theme.gtk_theme).await;

        let mut screenshots = Vec::new();
        for &(width, height) in sizes {
            day.window.resize(width, height).await;
            day.tour(async |screen| {
                let path = match &folder {
                    Some(folder) => folder.join(format!("{screen}-{}-{width}.png", theme.name)),
                    None if theme.readme_screens.contains(&screen) => {
                        docs.join(format!("{screen}.png"))
                    }
                    None => return,
                };
                screenshots.push((path, day.window.screenshot().await));
            })
            .await;
        }
        for (path, png) in screenshots {
            fs::write(path, png)?;
        }
    }
    Ok(())
}
