import type { TerminalSize } from "../../bindings/TerminalSize";
import type { TerminalUpdate } from "../../bindings/TerminalUpdate";
import { call, errorMessage, subscribePaced } from "../../lib/api";
import { theme } from "../../lib/theme.svelte";
import { traitsOf } from "./colours";
import type { Emulator } from "./emulator";
import { fromBase64, toBase64 } from "./encoding";
import { InputQueue } from "./inputQueue";

/**
 * Resolves once the attachment that was closed last has sent its keys. When a terminal moves to
 * another session, the next attachment's keys must not overtake those.
 */
let earlierKeysSent = Promise.resolve();

/**
 * The connection between an emulator and a session's terminal in the engine. Attaching never starts
 * the agent. If the session is parked, the engine wakes it on the first key.
 */
export class Attachment {
  readonly #input = new InputQueue();
  readonly #emulator: Emulator;
  readonly #onmoved: (id: string) => void;
  readonly #unsubscribe: () => void;
  #isClosed = false;
  #isAttached = $state(false);
  #ending = $state<string | null>(null);
  #inputError = $state<string | null>(null);

  /** `onmoved` is called when the terminal goes on with another session, as after /clear. */
  constructor(id: string, emulator: Emulator, onmoved: (id: string) => void) {
    this.#emulator = emulator;
    this.#onmoved = onmoved;
    const traits = traitsOf(theme.isDark);
    const request = { type: "attach", id, size: emulator.size, traits, wake: false } as const;
    this.#unsubscribe = subscribePaced(request, async (outcome) => {
      if ("ok" in outcome) await this.#apply(outcome.ok);
      else this.#end(outcome.error.message);
    });
  }

  get isAttached(): boolean {
    return this.#isAttached;
  }

  /** The message that says why the attachment has ended, or null until it has. */
  get ending(): string | null {
    return this.#ending;
  }

  /** The reason why the latest keys did not reach the terminal. */
  get inputError(): string | null {
    return this.#inputError;
  }

  write(bytes: Uint8Array): void {
    if (this.#ending === null) this.#input.write(bytes);
  }

  resize(size: TerminalSize): void {
    if (this.#ending === null) this.#input.resize(size);
  }

  /** Detaches, once the keys that were already pressed have been sent. */
  close(): void {
    this.#isClosed = true;
    earlierKeysSent = this.#input.flushed().then(this.#unsubscribe);
  }

  async #apply(update: TerminalUpdate): Promise<void> {
    if (this.#isClosed) return;
    switch (update.type) {
      case "attached":
        return this.#begin(update.attachment);
      case "output":
        return this.#emulator.write(fromBase64(update.data));
      case "moved":
        return this.#onmoved(update.id);
      case "ended":
        return this.#end(update.message);
    }
  }

  async #begin(attachment: string): Promise<void> {
    this.#isAttached = true;
    this.#emulator.reset();
    await earlierKeysSent;
    this.#input.open({
      write: async (bytes) => {
        const outcome = await call({ type: "terminal_input", attachment, data: toBase64(bytes) });
        this.#inputError = errorMessage(outcome);
        return "ok" in outcome;
      },
      resize: (size) => call({ type: "resize_terminal", attachment, size }),
    });
  }

  /** Records the first reason for the end. The engine closes the stream after giving its reason. */
  #end(message: string): void {
    this.#isAttached = false;
    this.#ending ??= message;
  }
}
