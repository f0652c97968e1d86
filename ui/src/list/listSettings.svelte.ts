import { SvelteSet } from "svelte/reactivity";
import { Remembered, rememberedFlag } from "../lib/remembered.svelte";
import { COLUMNS, DIRECTIONS, type Column, type Sort } from "./grouping";

/** How the user has arranged the list. The collapsed projects are forgotten on a restart. */
class ListSettings {
  readonly #column = new Remembered<Column>("list-sort-column", "now", COLUMNS);
  readonly #direction = new Remembered<Sort["direction"]>(
    "list-sort-direction",
    "ascending",
    DIRECTIONS,
  );
  readonly showsClosed = rememberedFlag("list-shows-closed", false);
  /** The paths of the projects whose rows are hidden. */
  readonly collapsed = new SvelteSet<string>();

  get sort(): Sort {
    return { column: this.#column.current, direction: this.#direction.current };
  }

  /** Sorts by a column, or reverses the order if the list is sorted by that column already. */
  sortBy(column: Column): void {
    const isDescending =
      column === this.#column.current
        ? this.#direction.current === "ascending"
        : column === "spend";
    this.#column.current = column;
    this.#direction.current = isDescending ? "descending" : "ascending";
  }

  toggleProject(path: string): void {
    if (!this.collapsed.delete(path)) this.collapsed.add(path);
  }
}

export const listSettings = new ListSettings();
