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

/// A loaded script serves one page, so its memory is free again once that is out.
#[derive(Default)]
pub(crate) struct Prerenderer(Mutex<Option<JoinHandle<Outcome<Context>>>>);

impl Prerenderer {
    /// Loads the script while the web view starts.
    pub(crate) fn prepare(&self, app: AppHandle) {
        *self.loading() = Some(thread::spawn(move || load(&app)));
    }

    /// The markup for `glimpse`, which is JSON.
    pub(crate) fn board(&self, app: &AppHandle, glimpse: &str) -> Outcome<String> {
        let context = match self.loading().take() {
            Some(loading) => loading.join().map_err(|_| "loading the script panicked")?,
            None => load(app),
        };
        context?.with(|js| {
            let board = || js.globals().get::<_, Object>("prerender")?.get::<_, Function>("board")?.call((glimpse,));
            board().catch(&js).map_err(|thrown| thrown.to_string().into())
        })
    }

    fn loading(&self) -> MutexGuard<'_, Option<JoinHandle<Outcome<Context>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn load(app: &AppHandle) -> Outcome<Context> {
    let script = app.asset_resolver().get(SCRIPT.to_owned()).ok_or("the script is not in this build")?;
    let context = Context::full(&Runtime::new()?)?;
    context.with(|js| js.eval::<(), _>(script.bytes).catch(&js).map_err(|thrown| thrown.to_string()))?;
    Ok(context)
}
