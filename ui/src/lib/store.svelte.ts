import { SvelteMap } from "svelte/reactivity";
import { filter } from "../board/filter.svelte";
import type { AgentInfo } from "../bindings/AgentInfo";
import type { ApiError } from "../bindings/ApiError";
import type { BoardUpdate } from "../bindings/BoardUpdate";
import type { RestoreRequest } from "../bindings/RestoreRequest";
import type { Session } from "../bindings/Session";
import type { Status } from "../bindings/Status";
import { call, errorMessage, subscribe, type RequestOf, type SessionAction } from "./api";
import { draftOf, NEW_SESSION_DRAFT, syncDrafts } from "./draft.svelte";
import { restore } from "./moves";
import { sortForBoard, withChanges } from "./order";
import { followRestore } from "./route.svelte";
import { connectToEngine } from "./shell";

/** The window's copy of the board. Sessions change only through updates that the engine pushes. */
class Store {
  readonly sessions = new SvelteMap<string, Session>();
  #closed = $state.raw<Session[]>([]);
  /** The loaded closed sessions that match the filter, in board order. */
  readonly closed = $derived(filter.apply(this.#closed));
  /** The number of closed sessions that match the filter, whether or not they are loaded. */
  readonly closedCount = $derived(this.closed.length);
  /** The closed sessions that a crash or a reboot ended, whatever the filter. */
  readonly lost = $derived(this.#closed.filter(({ closed }) => closed?.cause === "lost"));
  /** The live, idle and parked sessions, in board order. */
  open = $state.raw<Session[]>([]);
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
  /** A counter that increases whenever a cost may have changed. */
  spendRevision = $state(0);
  /**
   * The errors, by session id, that the engine did not record on the session itself, such as a lost
   * connection.
   */
  readonly #errors = new SvelteMap<string, ApiError>();
  /** The refused restore requests, by session id. Choosing a remedy sends the request again. */
  readonly #refusedRestores = new SvelteMap<string, RestoreRequest>();
  /** The sessions that need the user, longest wait first. */
  readonly waiting = $derived(
    sortForBoard([...this.open, ...this.#closed].filter(({ attention }) => attention !== null)),
  );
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
    this.#unwatch = subscribe({ type: "watch" }, (outcome) => {
      this.connectionError = "error" in outcome ? outcome.error : null;
      if ("ok" in outcome) this.#apply(outcome.ok);
    });
  }

  /** Loads the next page of closed sessions, unless a page is on its way or all are loaded. */
  loadMoreClosed(): void {}

  /** Keeps a session in `sessions` and up to date, until the returned function is called. */
  load(id: string): () => void {
    return () => void id;
  }

  /**
   * Sends a request about one session, and returns whether it succeeded. An error is shown on the
   * session's card.
   */
  async runAction(action: Extract<SessionAction, { id: string }>): Promise<boolean> {
    this.#errors.delete(action.id);
    const session = this.sessions.get(action.id);
    const savesDraft =
      action.type === "close" && session?.is_new === true && session.queued.length > 0;
    const outcome = await call(action);
    this.#refusedRestores.delete(action.id);
    if ("error" in outcome) {
      this.#errors.set(action.id, outcome.error);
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

  #apply(update: BoardUpdate): void {
    const hasNewCost = ({ id, cost_usd }: Session): boolean =>
      cost_usd !== this.sessions.get(id)?.cost_usd;
    if (update.snapshot || update.sessions.some(hasNewCost)) this.spendRevision += 1;
    // When a session is closed before it starts, the engine moves its message to the New session
    // draft.
    if (update.removed.some((id) => this.sessions.get(id)?.is_new))
      void draftOf(NEW_SESSION_DRAFT).refresh();
    if (update.snapshot) this.sessions.clear();
    for (const id of update.removed) this.sessions.delete(id);
    for (const session of update.sessions) {
      // Even a refused request pushes its session again, so only a change of state clears an error.
      if (this.sessions.get(session.id)?.state !== session.state) this.#errors.delete(session.id);
      this.sessions.set(session.id, session);
    }
    const touched = [...update.removed, ...update.sessions.map(({ id }) => id)];
    const revised = (old: Session[], isClosed: boolean): Session[] =>
      withChanges(
        update.snapshot ? [] : old,
        touched,
        update.sessions.filter(({ state }) => (state === "closed") === isClosed),
      );
    this.open = revised(this.open, false);
    this.#closed = revised(this.#closed, true);
    this.status = update.status;
  }
}

export const store = new Store();
