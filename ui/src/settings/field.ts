// What the settings editor and its fields need from each other.

/** Saves one setting. Resolves with the reason for a refusal, or with null on success. */
export type SaveValue = (value: unknown) => Promise<string | null>;

/** Runs an edit once all earlier edits and loads of the settings file have finished. */
export type EnqueueEdit = (edit: (saveValue: SaveValue) => Promise<void>) => Promise<void>;

/** A setting that the user types. It keeps what was typed until that is saved or discarded. */
export interface Field {
  readonly label: string;
  /** The reason why what the user typed is not in effect, if it is not. */
  readonly problem: string | null;
  /** Takes the value that is now in the file, without replacing unsaved text. */
  follow(value: unknown): void;
  /** Saves any unsaved text. */
  save(): Promise<void>;
  /** Returns to the value that is in the file. */
  discard(): void;
}
