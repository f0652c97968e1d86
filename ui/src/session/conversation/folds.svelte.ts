import { SvelteMap } from "svelte/reactivity";
import type { EntryPosition } from "../../bindings/EntryPosition";
import { routeKey } from "./target";

/**
 * Remembers which tool calls, and runs of tool calls, are unfolded in one conversation. The rows
 * cannot do that themselves, because they are destroyed when they leave the viewport.
 */
export class Folds {
  /** Whether the user unfolded or folded something, by its key. */
  readonly #choices = new SvelteMap<string, boolean>();
  /**
   * The row that is being revealed, such as that of Find's current match, preceded by the calls
   * that started its enclosing subagents.
   */
  #route = $state.raw<EntryPosition[]>([]);
  /** The keys of the row that is being revealed and of the subagent calls that enclose it. */
  readonly #routeKeys = $derived(
    this.#route.map((_, depth) => routeKey(this.#route.slice(0, depth + 1))),
  );

  /** `onchoose` is called whenever the user folds or unfolds something. */
  constructor(private readonly onchoose: () => void) {}

  /** Unfolds the row at the end of `route`, and everything that contains that row. */
  reveal(route: EntryPosition[]): void {
    this.#route = route;
    for (const key of this.#routeKeys) this.#choices.delete(key);
  }

  isRevealed(key: string): boolean {
    return this.#routeKeys.includes(key);
  }

  /** Returns the revealed row in the conversation of the subagent that the row `key` started. */
  revealedInside(key: string): EntryPosition | undefined {
    return this.isRevealed(key) ? this.#route[this.#routeKeys.indexOf(key) + 1] : undefined;
  }

  /** Returns whether the user unfolded or folded `key`, or undefined if they did neither. */
  choiceFor(key: string): boolean | undefined {
    return this.#choices.get(key);
  }

  isOpen(key: string, isOpenByDefault = false): boolean {
    return this.choiceFor(key) ?? (isOpenByDefault || this.isRevealed(key));
  }

  choose(keys: string[], isOpen: boolean): void {
    for (const key of keys) this.#choices.set(key, isOpen);
    this.onchoose();
  }
}
