// Sends what the user does in a terminal to the engine, in the order in which they did it.

import type { TerminalSize } from "../../bindings/TerminalSize";

/** The most bytes that one request carries. A longer paste is sent in parts. */
export const MAX_REQUEST_BYTES = 16_384;

/** The requests that deliver a terminal's input. Each resolves once the engine has answered. */
export interface Destination {
  /** Resolves with whether the bytes were accepted. */
  write: (bytes: Uint8Array) => Promise<boolean>;
  resize: (size: TerminalSize) => Promise<unknown>;
}

/**
 * A queue of keys and size changes. Each request has its own connection to the engine, so requests
 * could overtake one another. The queue therefore sends one at a time, and joins what arrives
 * meanwhile.
 */
export class InputQueue {
  #bytes = new Uint8Array();
  /** The latest size that has not been sent. Earlier sizes no longer matter. */
  #size: TerminalSize | null = null;
  #destination: Destination | null = null;
  #sending: Promise<void> | null = null;

  /** Starts sending, beginning with whatever was queued before there was a destination. */
  open(destination: Destination): void {
    this.#destination = destination;
    this.#startSending();
  }

  write(bytes: Uint8Array): void {
    const joined = new Uint8Array(this.#bytes.length + bytes.length);
    joined.set(this.#bytes);
    joined.set(bytes, this.#bytes.length);
    this.#bytes = joined;
    this.#startSending();
  }

  resize(size: TerminalSize): void {
    this.#size = size;
    this.#startSending();
  }

  /** Resolves once no request is on its way. */
  async flushed(): Promise<void> {
    await this.#sending;
  }

  #startSending(): void {
    if (this.#destination && this.#hasWork()) this.#sending ??= this.#sendAll(this.#destination);
  }

  #hasWork(): boolean {
    return this.#size !== null || this.#bytes.length > 0;
  }

  async #sendAll(destination: Destination): Promise<void> {
    while (this.#hasWork()) await this.#sendNext(destination);
    this.#sending = null;
  }

  async #sendNext(destination: Destination): Promise<void> {
    const size = this.#size;
    this.#size = null;
    if (size) {
      await destination.resize(size);
      return;
    }
    const part = this.#bytes.subarray(0, MAX_REQUEST_BYTES);
    this.#bytes = this.#bytes.subarray(part.length);
    // What follows a lost part would mean something else without it, such as the end of a paste.
    if (!(await destination.write(part))) this.#bytes = new Uint8Array();
  }
}
