//! Every request that the engine accepts: first a table of them, then a struct for each.
//!
//! In all requests, `id` is a session's id or a unique prefix of it, and a path begins with `/` or
//! `~/`. A request without fields is an empty struct rather than a unit struct, so that unknown
//! fields are ignored there too.
//!
//! To add a request, add a row and a struct here. The compiler then asks for an arm in the
//! engine's dispatcher, with a handler that returns the reply type named in the row.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smoor_core::agent::Answer;
use smoor_core::board::Paging;
use smoor_core::catalog::{Catalog, ProjectChoices};
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::session::{Interface, State};
use smoor_core::tasks::Task;
use smoor_core::{AgentId, Message, Verdict};
use ts_rs::TS;

use crate::protocol::request_table;
use crate::{
    Advice, BoardUpdate, CacheSpend, ConversationUpdate, DateRange, DetachedProcess, EditorCommand,
    EngineVersion, Environment, Focus, Found, Grouping, Hit, Overview, Page, PageSelector,
    ProjectSummary, Quitting, ReadingUpdate, Session, SettingsFile, SpendRow, Status, Synced,
    Terminal, TerminalBytes, TerminalSize, TerminalTraits, TerminalUpdate, Withdrawal,
};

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

/// Asks for the engine's version. [`Client`](crate::Client) sends this first on every connection;
/// other programs need not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct HelloRequest {}

/// Asks for the state of the engine as a whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StatusRequest {}

/// Parks every hosted session, and ends the engine. The reply comes before the engine has ended.
/// This request and its reply keep their shape in every protocol.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct QuitRequest {
    /// Whether to interrupt no work. Each session is then parked when it becomes idle, and the
    /// engine ends when none is running.
    #[serde(default)]
    pub when_idle: bool,
}

/// Runs the health checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DoctorRequest {}

/// Asks the engine to scan, index, copy and verify the whole history, and replies when that is
/// done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SyncRequest {}

/// Asks for the contents of `config.toml`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SettingsRequest {}

/// Changes `config.toml`, preserving its comments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ConfigureRequest {
    /// The values to change, in the shape of the file. A null removes that key.
    #[ts(type = "Record<string, unknown>")]
    pub patch: Map<String, Value>,
}

/// Lists the sessions that match all the given filters, newest first.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct ListRequest {
    pub state: Option<State>,
    pub agent: Option<AgentId>,
    /// The name of a project, or a folder. A folder selects the project that it is in, and every
    /// project below it.
    pub project: Option<PathBuf>,
    /// Only sessions whose title, folder, project or branch has each of these words are listed.
    pub text: Option<String>,
    /// If true, only sessions that need the user's attention are listed, the most urgent first.
    pub needs_you: Option<bool>,
    pub limit: Option<usize>,
}

/// Lists the projects that have sessions, most recently active first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ProjectsRequest {}

/// Lists the folders that complete the partly typed path `text`. Each result keeps the typed parent
/// folder as it is, such as `~/`, and ends with a path separator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FoldersRequest {
    pub text: String,
}

/// Asks for one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ShowRequest {
    pub id: String,
}

/// Verifies a session's transcript afresh, without changing anything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct CheckRequest {
    pub id: String,
    /// The folder to assume for the restore, instead of the session's own.
    pub cwd: Option<PathBuf>,
}

/// Finds where an external session runs, and selects its tmux pane if it has one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FocusRequest {
    pub id: String,
}

/// Asks for the command that opens a session's folder, or a file, in the user's editor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct EditRequest {
    pub id: String,
    /// The file to open instead of the folder. A relative path starts at the session's folder.
    pub path: Option<PathBuf>,
    /// The line to open the file at, counting from 1.
    pub line: Option<NonZeroU32>,
}

/// Asks for every entry of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct LogRequest {
    pub id: String,
}

/// Asks for one page of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct PageRequest {
    pub id: String,
    /// The subagent whose conversation to read, instead of the session's own.
    pub subagent: Option<String>,
    pub which: PageSelector,
}

/// Finds the entries of a conversation that contain `text`, ignoring case.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct FindRequest {
    pub id: String,
    pub text: String,
    /// A search snippet. The match that shares the most words with it becomes `Found::best`.
    pub near: Option<String>,
    /// Whether to match only whole words, and to ignore the punctuation between them.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub whole_words: bool,
    /// The hash that a search hit gives for its entry of the conversation. The reply has that
    /// entry's position in `Found::hit`.
    pub fingerprint: Option<String>,
}

/// Asks for a conversation's tokens, the cost of each turn and the files edited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct OverviewRequest {
    pub id: String,
}

/// Searches all conversations. The best hit comes first.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SearchRequest {
    /// The words that a session must all contain. No character has a special meaning.
    pub text: String,
    pub agent: Option<AgentId>,
    /// The name of a project, or a folder. A folder selects the project that it is in, and every
    /// project below it.
    pub project: Option<PathBuf>,
    /// Whether `project` is a project's own path, and selects none of the projects below it.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub exact_project: bool,
    /// Only sessions that were active on this day or later are searched.
    #[ts(as = "Option<String>")]
    pub since: Option<Date>,
    /// The IANA time zone of `since`. The default is the engine's zone.
    pub tz: Option<String>,
    pub limit: Option<usize>,
    /// Whether to bring the search index up to date first.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

impl SearchRequest {
    pub const DEFAULT_LIMIT: usize = 50;
}

/// Asks for the tokens used and their cost over a range of days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SpendRequest {
    pub by: Grouping,
    /// The name of a project, or a folder. A folder selects the project that it is in, and every
    /// project below it.
    pub project: Option<PathBuf>,
    /// Whether `project` is a project's own path, and selects none of the projects below it.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub exact_project: bool,
    #[serde(flatten)]
    pub days: DateRange,
}

/// Asks what keep-warm and expired caches cost over a range of days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CachesRequest(pub DateRange);

/// Asks which keep-warm settings would have saved the most money.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct AdviseRequest {
    /// The number of past days to consider. The default is 30.
    pub days: Option<u16>,
}

/// Starts a new session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct NewRequest {
    pub agent: AgentId,
    pub cwd: PathBuf,
    #[serde(default)]
    #[ts(optional = nullable)]
    pub interface: Interface,
    /// For a terminal session, the terminal in which the client will show it. An agent can choose
    /// its colours before that client has attached.
    pub traits: Option<TerminalTraits>,
    /// The first message, which can be empty if `interface` is `terminal`.
    pub text: String,
    /// Whether the user has confirmed that a text which begins with `!` is meant for the model.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub as_text: bool,
    /// The attached images, as `data:` URLs.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub images: Vec<Arc<str>>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Whether the user has confirmed a permission mode that skips all checks.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub skip_checks: bool,
    /// Whether to start even though the agent would ignore an invalid settings file.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub ignore_invalid_settings: bool,
    /// Whether to run the session in a new git worktree of `cwd`, on a new branch.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub worktree: bool,
    /// Whether the user trusts `cwd`. This must be confirmed once for each folder.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub trust: bool,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Starts the terminal session that a command line for an agent asks for, or prepares the session
/// that it resumes. Attach to the session next, with `wake` unless the session `is_new`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct RunRequest {
    pub agent: AgentId,
    /// The caller's working folder.
    pub cwd: PathBuf,
    /// A folder that the user has named instead of `cwd`. A session that is resumed moves there.
    pub folder: Option<PathBuf>,
    /// Whether to run a new session in a new git worktree of the folder, on a new branch.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub worktree: bool,
    /// The agent's own arguments, which must open its terminal UI.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub arguments: Vec<String>,
    /// The id of the session to resume, if the arguments ask for a picker.
    pub picked: Option<String>,
    /// The environment in which the agent runs. It also selects the agent's home.
    pub environment: Environment,
    pub size: TerminalSize,
    #[serde(default)]
    #[ts(optional = nullable)]
    pub traits: TerminalTraits,
}

/// Lists the sessions among which the user picks if a `run` request's arguments ask for a picker,
/// most recent first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ResumableRequest(pub RunRequest);

/// Proves the conversation that a command line resumes or forks, before the caller runs that command
/// line without Smoor. A resume is also refused if the conversation is open in any process.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CheckRunRequest(pub RunRequest);

/// Changes a session's model, effort or permission mode from its next model request on. Choices
/// that are left out stay as they are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SetRequest {
    pub id: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    /// Whether the user has confirmed a permission mode that skips all checks.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub skip_checks: bool,
}

/// Asks for an agent's models and commands. If the agent has never run under Smoor, it is started
/// briefly to report them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct CatalogRequest {
    pub agent: AgentId,
    pub cwd: Option<PathBuf>,
}

/// Asks for the agent, model and other options with which the latest new session in `cwd` was
/// started.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ProjectChoicesRequest {
    pub cwd: PathBuf,
}

/// Asks for a draft: a message that the user has begun to write and has not sent. The reply is an
/// empty message if there is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DraftRequest {
    /// A session's full id, or "new" for the draft of the next new session.
    pub key: String,
}

/// Saves a message that the user has begun to write and has not sent. If the text or the images are
/// left out, that part stays as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct SaveDraftRequest {
    /// A session's full id, or "new" for the draft of the next new session.
    pub key: String,
    pub text: Option<String>,
    /// The attached images, as `data:` URLs.
    pub images: Option<Vec<Arc<str>>>,
}

/// Suggests the paths under `cwd` that match `text` best, for an `@` mention. Files that git
/// ignores are left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FilesRequest {
    pub cwd: PathBuf,
    pub text: String,
}

/// Sends a message to a session, waking it first if it is parked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SendRequest {
    pub id: String,
    pub text: String,
    /// Whether the user has confirmed that a text which begins with `!` is meant for the model.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub as_text: bool,
    /// The attached images, as `data:` URLs.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub images: Vec<Arc<str>>,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Answers a permission prompt or a question from the agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct AnswerRequest {
    pub id: String,
    /// The id of the prompt. It can be left out while only one prompt is open.
    pub prompt: Option<String>,
    pub answer: Answer,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Interrupts the current turn, and replies once the turn has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct InterruptRequest {
    pub id: String,
}

/// Asks the agent to resume a turn that was interrupted or has failed. A parked or closed session
/// is started first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ContinueRequest {
    pub id: String,
    /// Whether to delay the reply until the turn has ended or needs the user.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wait: bool,
}

/// Sends the messages that were still queued when Smoor or the agent last exited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ConfirmRequest {
    pub id: String,
}

/// Takes back a session's queued and unsent messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WithdrawRequest {
    pub id: String,
}

/// Marks a finished turn, an error or a refusal as seen by the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AcknowledgeRequest {
    pub id: String,
}

/// Clears a session's notices: the warnings that its agent has reported outside the conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DismissNoticesRequest {
    pub id: String,
}

/// Lists a session's background tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TasksRequest {
    pub id: String,
}

/// Stops one of a session's background tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StopTaskRequest {
    pub id: String,
    /// The id of the task.
    pub task: String,
}

/// Lists the processes that a session's agent started and that now run independently of the agent,
/// such as a tmux server or a `nohup` job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DetachedRequest {
    pub id: String,
}

/// Stops a process that has detached from a session's agent, such as a `nohup` job, with its
/// descendants. The reply lists the detached processes that remain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct StopDetachedRequest {
    pub id: String,
    pub pid: u32,
}

/// Sets a session's title.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RenameRequest {
    pub id: String,
    /// The new title. An empty title brings back the one that the agent chose.
    pub title: String,
}

/// Pins or unpins a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct KeepRequest {
    pub id: String,
    /// Whether the session is to be pinned.
    pub kept: bool,
}

/// Sets a session's keep-warm mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WarmRequest {
    pub id: String,
    /// One of "off", "auto", "1h" to "48h", or "default" to follow the settings.
    pub mode: String,
}

/// Sends the next keep-warm ping at once, and replies when the ping has finished.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PingRequest {
    pub id: String,
}

/// Sets a session's budget.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct BudgetRequest {
    pub id: String,
    /// An amount in US dollars such as "2.50", or "off", or "default" to follow the settings.
    pub usd: String,
}

/// Lets a session that has a budget continue with the unpriced models that it has already used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AllowUnpricedRequest {
    pub id: String,
}

/// Verifies a session's transcript, then stops its process. The session stays on the board.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ParkRequest {
    pub id: String,
}

/// Parks every idle session that is hosted and not pinned. The reply lists them all; a session that
/// could not be parked has its `refusal` set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ParkIdleRequest {}

/// Stops a session's process, if it has one, and marks the session as closed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CloseRequest {
    pub id: String,
}

/// Verifies a session's transcript, then restores a closed session or wakes a parked one.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct RestoreRequest {
    pub id: String,
    /// A folder to run the session in from now on.
    pub cwd: Option<PathBuf>,
    /// Whether the user trusts `cwd`.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub trust: bool,
    /// An agent home to move the session to, because its own home is gone.
    pub home: Option<PathBuf>,
    /// Whether to put the session back on the board without starting a process.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub parked: bool,
    /// Whether to continue even if the transcript has changed since Smoor last saw it. The
    /// transcript must still pass the proof.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub accept: bool,
    /// Whether to replace a refused transcript with the vault's copy. A missing transcript is
    /// replaced without this.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub from_vault: bool,
    /// Whether to continue with a repaired copy if the transcript is damaged. The copy is a new
    /// session.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub repair: bool,
    /// Whether the agent may resume its goal, queued input or scheduled prompts.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub start_work: bool,
    /// Whether to start even though the agent would ignore an invalid settings file.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub ignore_invalid_settings: bool,
}

/// Restores several sessions. The most recently used ones get the free slots, and the others come
/// back parked. The reply lists them all; a session that could not be restored has its `refusal`
/// set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RestoreManyRequest {
    pub ids: Vec<String>,
    /// Whether to restore all of the sessions as parked.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub parked: bool,
}

/// Restores every session that was lost in a crash or reboot. The reply lists them all; a session
/// that could not be restored has its `refusal` set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RestoreLostRequest {}

/// Prepares a session to be opened in the agent's own terminal UI: verifies it as a restore does,
/// and parks it if it is idle. The `parked` field is ignored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ResumeRequest(pub RestoreRequest);

/// Switches a session between chat and the agent's terminal UI. If the switch has to wait for a
/// turn or other work, the reply has `next_interface` set. Naming the interface in use cancels that
/// switch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SetInterfaceRequest {
    pub id: String,
    pub interface: Interface,
}

/// Says whether an external session is to become a parked terminal session when its process exits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct AdoptRequest {
    pub id: String,
    pub on_exit: bool,
}

/// Removes a closed session's card, title, search entries and vault copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ForgetRequest {
    pub id: String,
}

/// Deletes Smoor's copies of text that a session's files no longer contain, for example after a
/// redaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DropOldCopiesRequest {
    pub id: String,
}

/// Removes the git worktree of a closed session. The branch is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RemoveWorktreeRequest {
    pub id: String,
    /// Whether files that git ignores may be deleted with the worktree.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub with_ignored: bool,
}

/// Streams the board: a snapshot, then the changes.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct WatchRequest {
    /// Limits the closed sessions that are sent. Without this, every session is sent.
    pub paging: Option<Paging>,
}

/// Changes which closed sessions an open `watch` stream covers. The stream then reports the
/// sessions that the client must add or drop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SetPagingRequest {
    /// The id of the `watch` stream to change, from `paging.watch` in its updates.
    pub watch: String,
    pub paging: Paging,
}

/// Streams a conversation: its latest entries, then each new one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FollowRequest {
    pub id: String,
}

/// Streams a conversation in pages: the last page, then whatever is added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ReadRequest {
    pub id: String,
}

/// Marks a session as being on screen, which suspends its idle timer. Streams the session's
/// background tasks: first all of them, then those that change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ViewRequest {
    pub id: String,
}

/// Streams a session's terminal: the current screen, then the agent's output.
///
/// The client may send `terminal_input` and `resize_terminal` requests on this stream's own
/// connection, which is the fastest way to send them. There they get no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields = nullable)]
pub struct AttachRequest {
    pub id: String,
    pub size: TerminalSize,
    #[serde(default)]
    #[ts(optional = nullable)]
    pub traits: TerminalTraits,
    /// The names and values of the environment variables for the agent, if it has to be started.
    /// They are never written to disk.
    pub environment: Option<Environment>,
    /// Whether to start the session's terminal UI if it is not running. A closed session is then
    /// restored, and a chat session is switched to the terminal. Otherwise the first key does that.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub wake: bool,
    /// Whether the client is the app's window, and not one of the user's own terminals. Quitting
    /// the app leaves the engine running while such a terminal is attached.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub in_window: bool,
}

/// Sends what the user has typed to an attached terminal. A client waits for each reply before it
/// sends more, so that the keys stay in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TerminalInputRequest {
    /// The id that the `attach` stream began with.
    pub attachment: String,
    pub data: TerminalBytes,
}

/// Reports the new size of an attached client's terminal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ResizeTerminalRequest {
    /// The id that the `attach` stream began with.
    pub attachment: String,
    pub size: TerminalSize,
}
