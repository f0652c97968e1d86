import type { Session } from "../bindings/Session";

/**
 * The session that the keyboard acts on, in the board or the list, and the one prompt that Y, N and
 * the digits answer.
 *
 * The cursor holds ids and not positions, and only the user moves it. A key therefore never reaches
 * a session that took another's place, or a prompt that arrived after the user last aimed.
 */
class Cursor {
  #id = $state<string | null>(null);
  #isOpen = $state(false);
  #promptId = $state<string | null>(null);
  #reveal = $state.raw<{ id: string } | null>(null);

  get id(): string | null {
    return this.#id;
  }

  /** The session to scroll into view. Every move that should scroll makes a new object. */
  get reveal(): { id: string } | null {
    return this.#reveal;
  }

  /** Returns whether a session has the keyboard cursor and shows its details. */
  isOpen(id: string): boolean {
    return this.#id === id && this.#isOpen;
  }

  /**
   * Returns the id of the prompt that Y, N and the digit keys answer, if it belongs to session
   * `id`.
   */
  promptOf(id: string): string | null {
    return this.#id === id ? this.#promptId : null;
  }

  /**
   * Moves the keyboard cursor to a session, opens its details, and makes Y, N and the digit keys
   * answer its first prompt.
   */
  open({ id, prompts }: Session): void {
    this.#id = id;
    this.#isOpen = true;
    this.#promptId = prompts[0]?.id ?? null;
    this.#reveal = { id };
  }

  /**
   * Moves the keyboard cursor to a session without opening it or scrolling, as a click on its
   * button does.
   */
  restOn(id: string): void {
    if (id === this.#id) return;
    this.clear();
    this.#id = id;
  }

  /**
   * Opens the details of the session that has the keyboard cursor, without making Y, N and the
   * digit keys answer its prompt.
   */
  showDetails(): void {
    this.#isOpen = true;
  }

  aimAt(id: string, promptId: string): void {
    this.restOn(id);
    this.#promptId = promptId;
  }

  /**
   * Stops Y, N and the digit keys from answering a prompt, until the user goes to a prompt again.
   */
  disarm(): void {
    this.#promptId = null;
  }

  /**
   * Closes the session's details, and stops scrolling after it. An answered session goes on to
   * other columns by itself, and those must stay where the user left them.
   */
  close(): void {
    this.#isOpen = false;
    this.#reveal = null;
    this.disarm();
  }

  clear(): void {
    this.close();
    this.#id = null;
  }
}

export const cursor = new Cursor();
