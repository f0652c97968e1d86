import type { EnqueueEdit, Field } from "./field";

/** How the items of a list in config.toml map to rows of text cells. */
export interface RowFormat {
  cellsOf(item: unknown): string[];
  itemOf(cells: string[]): unknown;
  /** Returns what identifies an item, even after its other cells have changed. */
  identityOf(cells: string[]): string;
  /** Returns a request to fill in the required cells, or null if they are filled in. */
  missingIn(cells: string[]): string | null;
}

/**
 * One row of a setting that is a list. The `ListField` that owns the row saves it, and sets its
 * fields.
 */
export class Row {
  cells: string[];
  /** The cells as they were last saved. They stay in force while the typed cells are refused. */
  saved: string[] | null = null;
  problem = $state<string | null>(null);
  isRemoved = $state(false);
  readonly #initial: string[];

  constructor(cells: string[]) {
    this.cells = $state([...cells]);
    this.#initial = cells;
  }

  type(column: number, text: string): void {
    this.cells[column] = text;
  }

  /** Returns whether `cells` differ from what the row last saved, or began with. */
  isChangedBy(cells: string[]): boolean {
    return !isEqual(cells, this.saved ?? this.#initial);
  }
}

/** A setting that is a list. Each row is saved by itself, so a refused row holds up no other. */
export class ListField implements Field {
  readonly label: string;
  readonly #format: RowFormat;
  readonly #enqueue: EnqueueEdit;
  #rows = $state.raw<Row[]>([]);

  constructor(label: string, format: RowFormat, enqueue: EnqueueEdit) {
    this.label = label;
    this.#format = format;
    this.#enqueue = enqueue;
  }

  get rows(): Row[] {
    return this.#rows.filter((row) => !row.isRemoved);
  }

  get problem(): string | null {
    return this.rows.find((row) => row.problem !== null)?.problem ?? null;
  }

  follow(value: unknown): void {
    const { cellsOf, identityOf } = this.#format;
    // A file that was edited by hand may have a single value where the list should be.
    const inFile = [value ?? []].flat().map(cellsOf);
    if (isEqual(inFile, this.#items((row) => row.saved)?.map(cellsOf) ?? [])) return;

    let unmatched = this.#rows;
    const rows = inFile.map((cells) => {
      const isSameItem = ({ saved }: Row): boolean =>
        saved !== null && identityOf(saved) === identityOf(cells);
      const row = unmatched.find(isSameItem) ?? new Row(cells);
      unmatched = unmatched.filter((other) => other !== row);
      if (!row.isChangedBy(row.cells)) row.cells = [...cells];
      row.saved = cells;
      return row;
    });
    const unsaved = unmatched.filter((row) => row.saved === null || row.isChangedBy(row.cells));
    for (const row of unsaved) row.saved = null;
    this.#rows = [...rows, ...unsaved];
  }

  /** Adds a row that begins as `item`. Nothing is saved until the user changes the row. */
  add(item: unknown): Row {
    const row = new Row(this.#format.cellsOf(item));
    this.#rows = [...this.#rows, row];
    return row;
  }

  /**
   * Removes a row from the list setting. The row is hidden before the save ends, so that the other
   * rows do not move during the user's next click.
   */
  remove(row: Row): Promise<void> {
    row.isRemoved = true;
    return this.#enqueue(async (saveValue) => {
      const others = this.#items((other) => (other === row ? null : other.saved));
      row.problem = row.saved === null ? null : await saveValue(others);
      if (row.problem === null) this.#rows = this.#rows.filter((other) => other !== row);
      else row.isRemoved = false;
    });
  }

  saveRow(row: Row): Promise<void> {
    // By the time that the edit runs, the user may be typing in the row's next cell.
    const cells = [...row.cells];
    return this.#enqueue(async (saveValue) => {
      if (row.isRemoved || !row.isChangedBy(cells)) {
        row.problem = null;
        return;
      }
      const items = this.#items((other) => (other === row ? cells : other.saved));
      row.problem = this.#format.missingIn(cells) ?? (await saveValue(items));
      if (row.problem === null) row.saved = cells;
    });
  }

  async save(): Promise<void> {
    await Promise.all(this.rows.map((row) => this.saveRow(row)));
  }

  discard(): void {
    this.#rows = this.#rows.filter((row) => row.saved !== null);
    for (const row of this.#rows) {
      row.cells = [...(row.saved ?? [])];
      row.problem = null;
    }
  }

  /** Returns the list to save, given each row's cells. An empty list is null, the default. */
  #items(cellsOf: (row: Row) => string[] | null): unknown[] | null {
    const rows = this.#rows.map(cellsOf).filter((cells) => cells !== null);
    return rows.length > 0 ? rows.map(this.#format.itemOf) : null;
  }
}

function isEqual(left: unknown[], right: unknown[]): boolean {
  return JSON.stringify(left) === JSON.stringify(right);
}
