import { SvelteMap } from "svelte/reactivity";
import type { AgentInfo } from "../bindings/AgentInfo";
import type { ApiError } from "../bindings/ApiError";
import type { BoardUpdate } from "../bindings/BoardUpdate";
import type { RestoreRequest } from "../bindings/RestoreRequest";
import type { Session } from "../bindings/Session";
import type { SessionFilter } from "../bindings/SessionFilter";
import type { Status } from "../bindings/Status";
import { call, errorMessage, type RequestOf, type SessionAction } from "./api";
import { draftOf, NEW_SESSION_DRAFT, syncDrafts } from "./draft.svelte";
import { restore } from "./moves";
import { sortForBoard } from "./order";
import { PagedBoard } from "./pagedBoard.svelte";
import { isErrorOutdated, isRecordedOn } from "./requestErrors";
import { followRestore, route } from "./route.svelte";
import { connectToEngine } from "./shell";

/** How many closed sessions are loaded at a time. */
const PAGE_SIZE = 100;

/** The window's copy of the board. Sessions change only through updates that the engine pushes. */
class Store {
  readonly #board = new PagedBoard(PAGE_SIZE);
  /** The loaded sessions, by id. Most closed sessions are not here until `load` asks for them. */
  readonly sessions: ReadonlyMap<string, Session> = this.#board.sessions;
  /** The live, idle and parked sessions, in board order, whatever the filter. */
  readonly open = $derived(this.#board.open);
  /** The loaded closed sessions that match the filter, in board order. */
  readonly closed = $derived(this.matching(this.#board.closed));
  /** The number of closed sessions that match the filter, whether or not they are loaded. */
  readonly closedCount = $derived(this.#board.closedCount);
  /** The closed sessions that a crash or a reboot ended, whatever the filter. */
  readonly lost = $derived(this.#board.closed.filter(({ closed }) => closed?.cause === "lost"));
  /** A value that changes whenever a cost may have changed. */
  readonly spendRevision = $derived(this.#board.spendRevision);
  status = $state.raw<Status | null>(null);
  /** The reason why the window has no connection to an engine. */
  connectionError = $state.raw<ApiError | null>(null);
  /**
   * The error of the last command that concerned no single session, such as a change of settings.
   */
  commandError = $state<string | null>(null);
  /**
   * Whether a session was closed before it started, leaving its message in the New session draft.
   */
  hasSavedDraft = $state(false);
  /**
   * The errors, by session id, that the engine did not record on the session itself, such as a lost
   * connection.
   */
  readonly #errors = new SvelteMap<string, ApiError>();
  /** The refused restore requests, by session id. Choosing a remedy sends the request again. */
  readonly #refusedRestores = new SvelteMap<string, RestoreRequest>();
  readonly #waitingClosed = $derived(this.#board.closed.filter(needsUser));
  /** The sessions that need the user: blocked, stopped and then finished, longest wait first. */
  readonly waiting = $derived(
    sortForBoard([...this.open.filter(needsUser), ...this.#waitingClosed]),
  );
  /**
   * The terminal sessions that are on the screen but not on the board, by id. A terminal's session
   * leaves the board if it ends before its first turn. Its page must stay, to show the agent's last
   * words or to follow the terminal to another conversation.
   */
  readonly #unlisted = new SvelteMap<string, Session>();
  /** The sessions whose pages are open, from left to right. */
  readonly shown = $derived(
    route.sessionIds.flatMap((id) => this.sessions.get(id) ?? this.#unlisted.get(id) ?? []),
  );
  /** The ids that were passed to `load`, once for each call that has not been released. */
  readonly #wantedIds: string[] = [];
  #unwatch = (): void => {};

  /** Connects to the engine, starting one if none is running, and follows the board. */
  async connect(): Promise<void> {
    const connection = await connectToEngine();
    if ("error" in connection) {
      this.connectionError = connection.error;
      return;
    }
    syncDrafts();
    this.#unwatch();
    this.#unwatch = this.#board.follow((outcome) => {
      this.connectionError = "error" in outcome ? outcome.error : null;
      if ("ok" in outcome) this.#observe(outcome.ok);
    });
  }

  /** Changes the filter, and returns to the first page of closed sessions. */
  setFilter(filter: SessionFilter): void {
    this.#board.setPaging({ filter, closed_limit: PAGE_SIZE });
  }

  /** Returns those of the loaded sessions that match the filter. */
  matching(sessions: Session[]): Session[] {
    return this.#board.matching(sessions);
  }

  /**
   * Resolves once the lists of sessions reflect the latest filter and the latest request for a
   * page.
   */
  settled(): Promise<void> {
    return this.#board.settled();
  }

  /** Loads the next page of closed sessions, unless a page is on its way or all are loaded. */
  loadMoreClosed(): void {
    if (this.closed.length < this.closedCount) this.#board.extendBy(PAGE_SIZE);
  }

  /** Keeps a session in `sessions` and up to date, until the returned function is called. */
  load(id: string): () => void {
    const include = (): void => this.#board.setPaging({ include: [...new Set(this.#wantedIds)] });
    this.#wantedIds.push(id);
    include();
    return () => {
      this.#wantedIds.splice(this.#wantedIds.indexOf(id), 1);
      // An effect that runs again releases its sessions just before it loads them anew.
      queueMicrotask(include);
    };
  }

  /**
   * Looks up a session whose page is open but which is not on the board. If its agent has given it
   * another id, the page follows.
   */
  async findUnlisted(id: string): Promise<void> {
    const outcome = await call({ type: "show", id });
    const found = "ok" in outcome ? outcome.ok : null;
    if (found && found.id !== id) followRestore(id, found.id);
    else if (found?.interface === "terminal") this.#unlisted.set(id, found);
    else this.#unlisted.delete(id);
  }

  /** Returns whether a session is absent from `sessions` only because `load` has not finished. */
  isLoading(id: string): boolean {
    return !this.sessions.has(id) && !this.#board.hasLookedUp(id);
  }

  /**
   * Sends a request about one session, and returns whether it succeeded. An error is shown on the
   * session's card.
   */
  async runAction(action: Extract<SessionAction, { id: string }>): Promise<boolean> {
    this.clearError(action.id);
    const session = this.sessions.get(action.id);
    const savesDraft =
      action.type === "close" && session?.is_new === true && session.queued.length > 0;
    const outcome = await call(action);
    this.#refusedRestores.delete(action.id);
    if ("error" in outcome) {
      this.showError(action.id, outcome.error);
      if (action.type === "restore") this.#refusedRestores.set(action.id, action);
      return false;
    }
    if (savesDraft) this.hasSavedDraft = true;
    if (action.type === "restore") followRestore(action.id, outcome.ok.id);
    return true;
  }

  /** Sends a request that acts on several sessions. Each session's card shows its own refusal. */
  async runBulkAction(type: "park_idle" | "restore_lost"): Promise<void> {
    this.commandError = errorMessage(await call({ type }));
  }

  /** Changes settings. `patch` has the shape of config.toml, and a null value removes that key. */
  async configure(patch: Record<string, unknown>): Promise<void> {
    const outcome = await call({ type: "configure", patch });
    this.commandError = errorMessage(outcome);
    // After an error, a fresh copy of the status resets the control that the user changed.
    if (this.status) this.status = "ok" in outcome ? outcome.ok : structuredClone(this.status);
  }

  /** Shows the error of a request on its session's card, unless the card already has that error. */
  showError(id: string, error: ApiError): void {
    if (!isRecordedOn(this.sessions.get(id), error)) this.#errors.set(id, error);
  }

  /** Drops the error of the last request about a session, because another request replaces it. */
  clearError(id: string): void {
    this.#errors.delete(id);
  }

  /** Returns the session's last refused restore request, or a plain request if none was refused. */
  lastRestore({ id }: Session): RequestOf<"restore"> {
    return restore(id, this.#refusedRestores.get(id));
  }

  /** Returns the reason why the last request about a session failed, if it did. */
  refusalOf(session: Session): ApiError | null {
    return this.#errors.get(session.id) ?? session.refusal;
  }

  agentOf(session: Pick<Session, "agent">): AgentInfo | undefined {
    return this.status?.agents.find((agent) => agent.id === session.agent);
  }

  agentName(session: Pick<Session, "agent">): string {
    return this.agentOf(session)?.name ?? session.agent;
  }

  /**
   * Updates the store's own state from a board update, before that update is applied to `sessions`.
   */
  #observe(update: BoardUpdate): void {
    // When a session is closed before it starts, the engine moves its message to the New session
    // draft.
    if (update.removed.some((id) => this.sessions.get(id)?.is_new))
      void draftOf(NEW_SESSION_DRAFT).refresh();
    this.#keepShownTerminals(update.removed);
    this.#dropOutdatedErrors(update);
    this.status = update.status;
  }

  #keepShownTerminals(removed: string[]): void {
    for (const id of this.#unlisted.keys())
      if (!route.sessionIds.includes(id)) this.#unlisted.delete(id);
    for (const session of this.shown)
      if (session.interface === "terminal" && removed.includes(session.id))
        this.#unlisted.set(session.id, session);
  }

  #dropOutdatedErrors({ snapshot, sessions, removed, status }: BoardUpdate): void {
    // A snapshot follows a reconnection. A change of the settings can raise any limit.
    if (snapshot) this.commandError = null;
    if (snapshot || status.settings_revision !== this.status?.settings_revision)
      this.#errors.clear();
    for (const [id, { code }] of this.#errors) {
      const hasFreeSlot = status.pool.used < status.pool.cap;
      if (removed.includes(id) || (code === "pool_full" && hasFreeSlot)) this.#errors.delete(id);
    }
    for (const session of sessions) {
      const [error, before] = [this.#errors.get(session.id), this.sessions.get(session.id)];
      if (error && before && isErrorOutdated(error, before, session))
        this.#errors.delete(session.id);
    }
  }
}

function needsUser({ attention }: Session): boolean {
  return attention !== null;
}

export const store = new Store();
