import { SvelteMap } from "svelte/reactivity";
import type { Task } from "../bindings/Task";
import { subscribe } from "../lib/api";

/**
 * A session's background tasks. The `view` subscription that delivers them also tells the engine
 * that the session is on screen, which keeps the session from being parked for inactivity.
 */
export class WatchedTasks {
  readonly #tasks = new SvelteMap<string, Task>();
  readonly newestFirst = $derived([...this.#tasks.values()].reverse());

  /** Follows the tasks of session `id`, and returns the function that stops following. */
  watch(id: string): () => void {
    return subscribe({ type: "view", id }, (outcome) => {
      if ("ok" in outcome) for (const task of outcome.ok) this.#tasks.set(task.id, task);
    });
  }
}
