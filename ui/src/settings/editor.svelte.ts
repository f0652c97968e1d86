import pLimit from "p-limit";
import { SvelteMap } from "svelte/reactivity";
import type { SettingsFile } from "../bindings/SettingsFile";
import { call, errorMessage } from "../lib/api";
import { go, SETTINGS } from "../lib/route.svelte";
import type { EnqueueEdit, Field } from "./field";
import { ListField, type RowFormat } from "./listField.svelte";
import { TextField } from "./textField.svelte";
import { patchOf, valueAt, type TextKind } from "./values";

/**
 * The window's copy of config.toml, and what the user has typed into the Settings screen. It
 * outlives that screen, so that unsaved text survives navigation and a lost engine.
 */
class SettingsEditor {
  /** The model whose price the Settings screen is to show next. */
  modelToPrice = $state<string | null>(null);
  #file = $state.raw<SettingsFile | null>(null);
  #loadError = $state<string | null>(null);
  readonly #fields = new SvelteMap<string, Field>();
  /** Loads and saves run one at a time, so that a load never returns values from before a save. */
  readonly #inTurn = pLimit(1);

  /** The file as it was last loaded. It is kept while the engine cannot be reached. */
  get file(): SettingsFile | null {
    return this.#file;
  }

  get loadError(): string | null {
    return this.#loadError;
  }

  /** The settings fields whose typed text was refused, and so is not in effect. */
  get refusedFields(): Field[] {
    return [...this.#fields.values()].filter((field) => field.problem !== null);
  }

  load(): Promise<void> {
    return this.#inTurn(async () => {
      const outcome = await call({ type: "settings" });
      this.#loadError = errorMessage(outcome);
      if ("error" in outcome) return;
      this.#file = outcome.ok;
      for (const [key, field] of this.#fields) this.#follow(key, field);
    });
  }

  /** Saves the setting at a dotted key. Resolves with the reason for a refusal, or with null. */
  save(key: string, value: unknown): Promise<string | null> {
    return this.#inTurn(configure, key, value);
  }

  /** Saves the unsaved text of every field. */
  saveFields(): void {
    for (const field of this.#fields.values()) void field.save();
  }

  textField(key: string, label: string, kind: TextKind): TextField {
    const field = this.#fields.get(key);
    if (field instanceof TextField) return field;
    return this.#register(key, new TextField(label, kind, this.#editorOf(key)));
  }

  listField(key: string, label: string, format: RowFormat): ListField {
    const field = this.#fields.get(key);
    if (field instanceof ListField) return field;
    return this.#register(key, new ListField(label, format, this.#editorOf(key)));
  }

  #editorOf(key: string): EnqueueEdit {
    return (edit) => this.#inTurn(edit, (value) => configure(key, value));
  }

  #register<Kind extends Field>(key: string, field: Kind): Kind {
    this.#follow(key, field);
    this.#fields.set(key, field);
    return field;
  }

  #follow(key: string, field: Field): void {
    if (this.#file?.values) field.follow(valueAt(this.#file.values, key));
  }
}

async function configure(key: string, value: unknown): Promise<string | null> {
  return errorMessage(await call({ type: "configure", patch: patchOf(key, value) }));
}

export const settings = new SettingsEditor();

/** Opens the Settings screen at the price of `model`, in a new row if the model has none. */
export function editPrice(model: string): void {
  settings.modelToPrice = model;
  go(SETTINGS);
}
