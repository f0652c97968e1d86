import { SvelteMap } from "svelte/reactivity";
import { call, callOnMany, configure, connect, watch, type Action } from "./api";
import type { AgentInfo } from "./bindings/AgentInfo";
import type { ApiError } from "./bindings/ApiError";
import type { BoardUpdate } from "./bindings/BoardUpdate";
import type { RestoreRequest } from "./bindings/RestoreRequest";
import type { Session } from "./bindings/Session";
import type { Status } from "./bindings/Status";
import { draftOf } from "./composer/draft.svelte";
import { restore } from "./moves";
import { inOrder, replacing } from "./order";
import { followRestore } from "./route.svelte";

/** The window's copy of the board. Only what the engine pushes changes it. */
class Store {
  readonly sessions = new SvelteMap<string, Session>();
  /** Apart from the rest, as they can be thousands and seldom change. Both are in their columns' order. */
  closed = $state.raw<Session[]>([]);
  open = $state.raw<Session[]>([]);
  status = $state.raw<Status | null>(null);
  /** Why there is no engine to talk to. */
  outage = $state.raw<ApiError | null>(null);
  /** Why the last change of the settings, or the like, was not made. */
  unsaved = $state<string | null>(null);
  /** A session was closed before it began, and its message is now the draft of the next new session. */
  hasSavedDraft = $state(false);
  /** Changes whenever a cost may have. */
  spendRevision = $state(0);
  /** Errors that the engine did not put on the session itself, such as a lost connection. */
  readonly #errors = new SvelteMap<string, ApiError>();
  /** The restores that were refused, which a remedy asks for again. */
  readonly #refusedRestores = new SvelteMap<string, RestoreRequest>();
  /** Those that need the user, the longest wait first. */
  readonly waiting = $derived(inOrder([...this.open, ...this.closed].filter(({ attention }) => attention !== null)));
  #unwatch = (): void => {};

  async connect(): Promise<void> {
    const connection = await connect();
    if ("error" in connection) {
      this.outage = connection.error;
      return;
    }
    this.#unwatch();
    this.#unwatch = watch((outcome) => {
      this.outage = "error" in outcome ? outcome.error : null;
      if ("ok" in outcome) this.#apply(outcome.ok);
    });
  }

  /** False if it came to nothing. */
  async act(action: Extract<Action, { id: string }>): Promise<boolean> {
    this.#errors.delete(action.id);
    const session = this.sessions.get(action.id);
    const savesDraft = action.type === "close" && session?.is_new === true && session.queued.length > 0;
    const outcome = await call(action);
    if (savesDraft && "ok" in outcome) this.hasSavedDraft = true;
    if ("error" in outcome) this.#errors.set(action.id, outcome.error);
    if ("error" in outcome && action.type === "restore") this.#refusedRestores.set(action.id, action);
    else this.#refusedRestores.delete(action.id);
    if ("ok" in outcome && action.type === "restore") followRestore(action.id, outcome.ok.id);
    return "ok" in outcome;
  }

  /** Each session shows its own refusal. */
  async actOnMany(type: "park_idle" | "restore_lost"): Promise<void> {
    const outcome = await callOnMany(type);
    this.unsaved = "error" in outcome ? outcome.error.message : null;
  }

  async configure(patch: Record<string, unknown>): Promise<void> {
    const outcome = await configure(patch);
    this.unsaved = "error" in outcome ? outcome.error.message : null;
    // A control that was changed in vain goes back to what is in force.
    if (this.status) this.status = "ok" in outcome ? outcome.ok : structuredClone(this.status);
  }

  lastRestore({ id }: Session): ReturnType<typeof restore> {
    return restore(id, this.#refusedRestores.get(id));
  }

  /** Why the last thing asked of a session came to nothing. */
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
    if (update.snapshot || update.sessions.some((it) => it.cost_usd !== this.sessions.get(it.id)?.cost_usd)) {
      this.spendRevision += 1;
    }
    // A new session that is closed leaves its message in that draft.
    if (update.removed.some((id) => this.sessions.get(id)?.is_new)) void draftOf("new").refresh();
    if (update.snapshot) this.sessions.clear();
    for (const id of update.removed) this.sessions.delete(id);
    for (const session of update.sessions) {
      // Each request, even one that is refused, sends its session again.
      if (this.sessions.get(session.id)?.state !== session.state) this.#errors.delete(session.id);
      this.sessions.set(session.id, session);
    }
    const touched = [...update.removed, ...update.sessions.map(({ id }) => id)];
    const revised = (old: Session[], isClosed: boolean): Session[] =>
      replacing(
        update.snapshot ? [] : old,
        touched,
        update.sessions.filter(({ state }) => (state === "closed") === isClosed),
      );
    [this.open, this.closed] = [revised(this.open, false), revised(this.closed, true)];
    this.status = update.status;
  }
}

export const store = new Store();
