import type { EnqueueEdit, Field } from "./field";
import { asText, fromText, type TextKind } from "./values";

/** A setting that is one line of text. */
export class TextField implements Field {
  readonly label: string;
  text = $state("");
  readonly #kind: TextKind;
  readonly #enqueue: EnqueueEdit;
  #savedText = "";
  #problem = $state<string | null>(null);

  constructor(label: string, kind: TextKind, enqueue: EnqueueEdit) {
    this.label = label;
    this.#kind = kind;
    this.#enqueue = enqueue;
  }

  get problem(): string | null {
    return this.#problem;
  }

  follow(value: unknown): void {
    const text = asText(value);
    // The field's own save comes back as "7.5" after "7.50" was typed.
    if (text === asText(fromText(this.#savedText, this.#kind))) return;
    const hasUnsavedText = this.text !== this.#savedText && this.text !== text;
    this.#savedText = text;
    if (!hasUnsavedText) this.discard();
  }

  save(): Promise<void> {
    const { text } = this;
    return this.#enqueue(async (saveValue) => {
      this.#problem = text === this.#savedText ? null : await saveValue(fromText(text, this.#kind));
      if (this.#problem === null) this.#savedText = text;
    });
  }

  discard(): void {
    this.text = this.#savedText;
    this.#problem = null;
  }
}
