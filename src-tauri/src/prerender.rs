//! Runs the window's own components once, outside the web view, to give the board as HTML. A new
//! web view paints that well before it could have loaded and run them itself.

use std::error::Error;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use rquickjs::{CatchResultExt, Context, Function, Object, Runtime};
use tauri::AppHandle;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Built from `ui/src/prerender.ts`.
const SCRIPT: &str = "prerender.js";

/// Holds the script that is being loaded for the next page.
#[derive(Default)]
pub(crate) struct Prerenderer(Mutex<Option<Script>>);

impl Prerenderer {
    /// Loads the script while the web view starts.
    pub(crate) fn prepare(&self, app: &AppHandle) {
        *self.next() = Some(Script::begin(app.clone()));
    }

    /// A page that is loaded again has none prepared.
    pub(crate) fn take(&self, app: &AppHandle) -> Script {
        self.next()
            .take()
            .unwrap_or_else(|| Script::begin(app.clone()))
    }

    fn next(&self) -> MutexGuard<'_, Option<Script>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It serves one page, so its memory is free again once that is out.
pub(crate) struct Script(JoinHandle<Outcome<Context>>);

impl Script {
    fn begin(app: AppHandle) -> Self {
        Self(thread::spawn(move || load(&app)))
    }

    /// The markup for `glimpse`, which is JSON.
    pub(crate) fn board(self, glimpse: &str) -> Outcome<String> {
        let context = self.0.join().map_err(|_| "loading the script panicked")??;
        context.with(|js| {
            let board = || {
                js.globals()
                    .get::<_, Object>("prerender")?
                    .get::<_, Function>("board")?
                    .call((glimpse,))
            };
            board()
                .catch(&js)
                .map_err(|thrown| thrown.to_string().into())
        })
    }
}

fn load(app: &AppHandle) -> Outcome<Context> {
    let script = app
        .asset_resolver()
        .get(SCRIPT.to_owned())
        .ok_or("the script is not in this build")?;
    let context = Context::full(&Runtime::new()?)?;
    context.with(|js| {
        js.eval::<(), _>(script.bytes)
            .catch(&js)
            .map_err(|thrown| thrown.to_string())
    })?;
    Ok(context)
}
