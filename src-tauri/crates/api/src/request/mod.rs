//! Every request that the engine accepts: a table of them here, and their structs by topic.
//!
//! In all requests, `id` is a session's id or a unique prefix of it, and a path begins with `/` or
//! `~/`. A request without fields is an empty struct rather than a unit struct, so that unknown
//! fields are ignored there too.
//!
//! To add a request, add a row here and a struct in its topic's file. The compiler then asks for
//! an arm in the engine's dispatcher, with a handler that returns the reply type named in the row.

mod engine;
mod lifecycle;
mod preferences;
mod reading;
mod spend;
mod starting;
mod streams;
mod terminal;
mod working;

use serde::{Deserialize, Serialize};
use smoor_core::catalog::{Catalog, ProjectChoices};
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::tasks::Task;
use smoor_core::{Message, Verdict};
use ts_rs::TS;

use crate::protocol::request_table;
use crate::{
    Advice, BoardUpdate, CacheSpend, ConversationUpdate, DetachedProcess, EditorCommand,
    EngineVersion, Focus, Found, Hit, Overview, Page, ProjectSummary, Quitting, ReadingUpdate,
    Session, SettingsFile, SpendRow, Status, Synced, Terminal, TerminalUpdate, Withdrawal,
};

pub use self::engine::*;
pub use self::lifecycle::*;
pub use self::preferences::*;
pub use self::reading::*;
pub use self::spend::*;
pub use self::starting::*;
pub use self::streams::*;
pub use self::terminal::*;
pub use self::working::*;

/// The size limit of one message: its text plus its decoded images.
pub const MAX_MESSAGE_BYTES: usize = 10 << 20;

request_table! {
    calls {
        // The engine and its settings
        "hello": Hello(HelloRequest) -> EngineVersion,
        "status": Status(StatusRequest) -> Status,
        "doctor": Doctor(DoctorRequest) -> Vec<Check>,
        "sync": Sync(SyncRequest) -> Synced,
        "settings": Settings(SettingsRequest) -> SettingsFile,
        "configure": Configure(ConfigureRequest) -> Status,
        "quit": Quit(QuitRequest) -> Quitting,

        // Reading sessions and their conversations
        "list": List(ListRequest) -> Vec<Session>,
        "set_paging": SetPaging(SetPagingRequest) -> (),
        "projects": Projects(ProjectsRequest) -> Vec<ProjectSummary>,
        "show": Show(ShowRequest) -> Session,
        "check": Check(CheckRequest) -> Verdict,
        "focus": Focus(FocusRequest) -> Focus,
        "edit": Edit(EditRequest) -> EditorCommand,
        "log": Log(LogRequest) -> Vec<Entry>,
        "page": Page(PageRequest) -> Page,
        "find": Find(FindRequest) -> Found,
        "overview": Overview(OverviewRequest) -> Overview,
        "search": Search(SearchRequest) -> Vec<Hit>,

        // Spend
        "spend": Spend(SpendRequest) -> Vec<SpendRow>,
        "caches": Caches(CachesRequest) -> CacheSpend,
        "advise": Advise(AdviseRequest) -> Advice,

        // Starting a session and choosing its model
        "new": New(NewRequest) -> Session,
        "run": Run(RunRequest) -> Session,
        "check_run": CheckRun(CheckRunRequest) -> (),
        "resumable": Resumable(ResumableRequest) -> Vec<Session>,
        "set": Set(SetRequest) -> Session,
        "catalog": Catalog(CatalogRequest) -> Catalog,
        "folders": Folders(FoldersRequest) -> Vec<String>,
        "project_choices": ProjectChoices(ProjectChoicesRequest) -> Option<ProjectChoices>,

        // Writing a message
        "draft": Draft(DraftRequest) -> Message,
        "save_draft": SaveDraft(SaveDraftRequest) -> (),
        "files": Files(FilesRequest) -> Vec<String>,

        // Working in a session
        "send": Send(SendRequest) -> Session,
        "answer": Answer(AnswerRequest) -> Session,
        "interrupt": Interrupt(InterruptRequest) -> Session,
        "continue": Continue(ContinueRequest) -> Session,
        "confirm": Confirm(ConfirmRequest) -> Session,
        "withdraw": Withdraw(WithdrawRequest) -> Withdrawal,
        "acknowledge": Acknowledge(AcknowledgeRequest) -> Session,
        "dismiss_notices": DismissNotices(DismissNoticesRequest) -> Session,
        "tasks": Tasks(TasksRequest) -> Vec<Task>,
        "stop_task": StopTask(StopTaskRequest) -> Session,
        "detached": Detached(DetachedRequest) -> Vec<DetachedProcess>,
        "stop_detached": StopDetached(StopDetachedRequest) -> Vec<DetachedProcess>,

        // Working in a session's terminal
        "terminal_input": TerminalInput(TerminalInputRequest) -> (),
        "resize_terminal": ResizeTerminal(ResizeTerminalRequest) -> (),

        // A session's preferences
        "rename": Rename(RenameRequest) -> Session,
        "keep": Keep(KeepRequest) -> Session,
        "warm": Warm(WarmRequest) -> Session,
        "ping": Ping(PingRequest) -> Session,
        "budget": Budget(BudgetRequest) -> Session,
        "allow_unpriced": AllowUnpriced(AllowUnpricedRequest) -> Session,

        // Parking, closing and restoring
        "park": Park(ParkRequest) -> Session,
        "park_idle": ParkIdle(ParkIdleRequest) -> Vec<Session>,
        "close": Close(CloseRequest) -> Session,
        "restore": Restore(RestoreRequest) -> Session,
        "restore_many": RestoreMany(RestoreManyRequest) -> Vec<Session>,
        "restore_lost": RestoreLost(RestoreLostRequest) -> Vec<Session>,
        "resume": Resume(ResumeRequest) -> Terminal,
        "set_interface": SetInterface(SetInterfaceRequest) -> Session,
        "adopt": Adopt(AdoptRequest) -> Session,

        // Removing data
        "forget": Forget(ForgetRequest) -> Session,
        "drop_old_copies": DropOldCopies(DropOldCopiesRequest) -> Session,
        "remove_worktree": RemoveWorktree(RemoveWorktreeRequest) -> Session,
    }
    streams {
        "watch": Watch(WatchRequest) -> BoardUpdate,
        "follow": Follow(FollowRequest) -> ConversationUpdate,
        "read": Read(ReadRequest) -> ReadingUpdate,
        "view": View(ViewRequest) -> Vec<Task>,
        "attach": Attach(AttachRequest) -> TerminalUpdate,
    }
}
