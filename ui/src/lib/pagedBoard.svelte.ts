import { SvelteMap, SvelteSet } from "svelte/reactivity";
import type { BoardUpdate } from "../bindings/BoardUpdate";
import type { Outcome } from "../bindings/Outcome";
import type { Paging } from "../bindings/Paging";
import type { PagingState } from "../bindings/PagingState";
import type { Session } from "../bindings/Session";
import type { SessionFilter } from "../bindings/SessionFilter";
import { call, subscribe } from "./api";
import { keepPlace, withChanges } from "./order";

export const NO_FILTER: SessionFilter = {
  text: "",
  agent: null,
  project: null,
  attention_kind: null,
};

/**
 * A copy of part of the board: every session that is open, needs the user or was lost, and the
 * newest closed sessions that match a filter. The engine evaluates the filter, and pushes each
 * session that enters the copy, changes or leaves.
 */
export class PagedBoard {
  readonly sessions = new SvelteMap<string, Session>();
  /** The live, idle and parked sessions, in board order, whatever the filter. */
  open = $state.raw<Session[]>([]);
  /** The closed sessions that have been loaded, in board order, whatever the filter. */
  closed = $state.raw<Session[]>([]);
  #state = $state.raw<PagingState | null>(null);
  /** The number of closed sessions that match the filter, whether or not they are loaded. */
  readonly closedCount = $derived(this.#state?.closed_count ?? 0);
  /**
   * A value that changes whenever a cost may have changed, including when another engine takes
   * over.
   */
  readonly spendRevision = $derived(`${this.#state?.watch} ${this.#state?.spend_revision}`);
  /** The number of the latest change of filter or page size that the engine has applied. */
  readonly #revision = $derived(this.#state?.revision);
  /** The ids of the sessions that are loaded, but that a filtered list leaves out. */
  readonly #hidden = new SvelteSet<string>();
  #paging: Paging;
  /**
   * The sessions that were asked for by id, whatever the filter, and that the engine has since sent
   * if they exist.
   */
  #included = $state.raw<string[]>([]);
  /** The id of the engine's stream, from its first update until the stream ends. */
  #watch: string | null = null;
  #isFollowing = false;
  readonly #onSettled: (() => void)[] = [];

  constructor(closedLimit: number) {
    this.#paging = { closed_limit: closedLimit, filter: NO_FILTER, include: [], revision: 0 };
  }

  /**
   * Subscribes to the board with the current filter and page size, until the returned function is
   * called. `listener` sees each update before the update is applied.
   */
  follow(listener?: (outcome: Outcome<BoardUpdate>) => void): () => void {
    this.#isFollowing = true;
    const unsubscribe = subscribe({ type: "watch", paging: this.#paging }, (outcome) => {
      listener?.(outcome);
      if ("ok" in outcome) this.#apply(outcome.ok);
      else this.#disconnect();
    });
    return () => {
      unsubscribe();
      this.#disconnect();
    };
  }

  /** Changes which sessions are loaded. The change shows once the engine has applied it. */
  setPaging(changes: Partial<Omit<Paging, "revision">>): void {
    const changed = { ...this.#paging, ...changes };
    if (JSON.stringify(changed) === JSON.stringify(this.#paging)) return;
    this.#paging = { ...changed, revision: changed.revision + 1 };
    this.#sendPaging();
  }

  /** Asks for more closed sessions, unless the engine has yet to answer an earlier change. */
  extendBy(count: number): void {
    if (this.#revision === this.#paging.revision)
      this.setPaging({ closed_limit: this.#paging.closed_limit + count });
  }

  /**
   * Returns whether the loaded sessions reflect the latest filter and page size, or no engine is
   * there to answer.
   */
  isSettled(): boolean {
    return this.#revision === this.#paging.revision || !this.#isFollowing;
  }

  /**
   * Resolves once the loaded sessions reflect the latest filter and page size, or no engine is
   * there to answer.
   */
  async settled(): Promise<void> {
    if (!this.isSettled()) await new Promise<void>((resolve) => this.#onSettled.push(resolve));
  }

  /** Returns whether the engine has answered the request to include a session. */
  hasLookedUp(id: string): boolean {
    return this.#included.includes(id);
  }

  /**
   * Returns those of the given sessions that pass the filter. They must have come from this board.
   */
  matching(sessions: Session[]): Session[] {
    return this.#hidden.size === 0 ? sessions : sessions.filter(({ id }) => !this.#hidden.has(id));
  }

  #sendPaging(): void {
    // This request fails only if the stream has ended, which the stream reports itself.
    if (this.#watch) void call({ type: "set_paging", watch: this.#watch, paging: this.#paging });
  }

  #apply(update: BoardUpdate): void {
    this.#applySessions(update);
    if (!update.paging) return;
    const { watch, hidden } = update.paging;
    this.#state = update.paging;
    this.#watch = watch;
    for (const id of this.#hidden) if (!hidden.includes(id)) this.#hidden.delete(id);
    for (const id of hidden) this.#hidden.add(id);
    if (this.isSettled()) {
      this.#included = this.#paging.include;
      this.#settle();
    } else if (update.snapshot) {
      // The paging changed before the stream had an id.
      this.#sendPaging();
    }
  }

  #applySessions({ snapshot, sessions, removed }: BoardUpdate): void {
    for (const session of sessions) keepPlace(session, this.sessions.get(session.id));
    const gone = snapshot ? [...this.sessions.keys()] : removed;
    for (const id of gone) this.sessions.delete(id);
    for (const session of sessions) this.sessions.set(session.id, session);

    const touched = [...gone, ...sessions.map(({ id }) => id)];
    const open = sessions.filter(({ state }) => state !== "closed");
    const closed = sessions.filter(({ state }) => state === "closed");
    this.open = withChanges(this.open, touched, open);
    this.closed = withChanges(this.closed, touched, closed);
  }

  #disconnect(): void {
    this.#isFollowing = false;
    this.#watch = null;
    this.#settle();
  }

  #settle(): void {
    for (const resolve of this.#onSettled.splice(0)) resolve();
  }
}
