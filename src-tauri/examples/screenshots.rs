//! Takes screenshots of the demo in the real window.
//! `scripts/screenshots` builds and runs this program.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use clap::Parser;
use smoor_testkit::{DemoTour, Home};

const README_SIZE: (u32, u32) = (1_280, 800);
const ALL_SIZES: [(u32, u32); 3] = [(640, 600), README_SIZE, (3_840, 2_160)];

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
        readme_screens: &["list", "spend"],
    },
];

#[derive(Parser)]
struct Arguments {
    /// The path of the `smoor` program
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
        let mut home = Home::empty();
        let demo = DemoTour::start(&mut home, &smoor, theme.gtk_theme).await;

        let mut screenshots = Vec::new();
        for &(width, height) in sizes {
            demo.window.resize(width, height).await;
            demo.tour(async |screen| {
                let path = match &folder {
                    Some(folder) => folder.join(format!("{screen}-{}-{width}.png", theme.name)),
                    None if theme.readme_screens.contains(&screen) => {
                        docs.join(format!("{screen}.png"))
                    }
                    None => return,
                };
                // The buttons of a prompt that has just appeared are disabled for a moment.
                tokio::time::sleep(Duration::from_secs(1)).await;
                screenshots.push((path, demo.window.screenshot().await));
            })
            .await;
        }
        for (path, png) in screenshots {
            fs::write(path, png)?;
        }
    }
    Ok(())
}
