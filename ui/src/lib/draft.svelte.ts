import type { ApiError } from "../bindings/ApiError";
import type { Message } from "../bindings/Message";
import { call } from "./api";
import { backedUpKeys, deleteBackup, readBackup, writeBackup } from "./draftBackup";

/** The key of the draft in the New session dialog. Every other draft's key is a session id. */
export const NEW_SESSION_DRAFT = "new";

const EMPTY: Message = { text: "", images: [] };

/**
 * A message that the user has written and not sent. The engine stores every change, so a draft
 * outlives the window. While the engine cannot do that, the window keeps a backup.
 */
export class Draft {
  #text = $state("");
  #images = $state.raw<string[]>([]);
  #sending = $state.raw<Message | null>(null);
  #imageError = $state<string | null>(null);
  #saveError = $state<string | null>(null);
  /**
   * Whether the draft that the engine stores has been loaded. Until then, it is never overwritten.
   */
  #isLoaded = false;
  /** The parts of the draft, its text or its images, that the engine has yet to store. */
  readonly #unsaved = { text: false, images: false };
  /** The load or save of the draft that is in progress. There is at most one. */
  #syncing: Promise<void> | null = null;
  /** The number of calls of `sync`, which tells an exchange that it has to go round again. */
  #syncCalls = 0;

  constructor(readonly key: string) {
    const backup = readBackup(key);
    if (backup) {
      this.#text = backup.text;
      this.#images = backup.images;
      this.#isLoaded = backup.isComplete;
      this.#unsaved.text = this.#unsaved.images = true;
    }
    void this.sync();
  }

  get text(): string {
    return this.#text;
  }

  set text(text: string) {
    this.#text = text;
    this.#unsaved.text = true;
    void this.sync();
  }

  get images(): string[] {
    return this.#images;
  }

  set images(images: string[]) {
    this.#images = images;
    this.#imageError = null;
    this.#unsaved.images = true;
    void this.sync();
  }

  get isEmpty(): boolean {
    return this.#text.trim() === "" && this.#images.length === 0;
  }

  /** The message that has left the field, and that the engine has not accepted yet. */
  get sending(): Message | null {
    return this.#sending;
  }

  /** The reason why the draft's images can be neither saved nor sent. */
  get imageError(): string | null {
    return this.#imageError;
  }

  /** The reason why the draft is kept neither by the engine nor in a backup. */
  get saveError(): string | null {
    return this.#saveError;
  }

  /**
   * Empties the field, and passes its contents to `deliver`. The message stays in the stored draft
   * meanwhile, and returns to the field unless `deliver` resolves with true.
   */
  async send(deliver: (message: Message) => Promise<boolean>): Promise<void> {
    const message = { text: this.#text, images: this.#images };
    this.#sending = message;
    this.#text = "";
    this.#images = [];
    const wasAccepted = await deliver(message);
    this.#sending = null;
    this.prepend(wasAccepted ? [] : [message]);
  }

  /** Puts messages in front of the draft, each as a paragraph of its own. */
  prepend(messages: Message[]): void {
    const { text, images } = joined([...messages, this]);
    this.text = text;
    this.images = images;
  }

  /**
   * Removes a message that stayed in the field while it was sent, and keeps whatever the user has
   * added since.
   */
  removeSent({ text, images }: Message): void {
    if (this.#text.startsWith(text) || text.startsWith(this.#text))
      this.text = this.#text.slice(text.length);
    if (images.length > 0) this.images = this.#images.filter((image) => !images.includes(image));
  }

  /** Moves the contents of this draft to the `other` draft. */
  moveTo(other: Draft): void {
    if (this.isEmpty) return;
    other.prepend([this]);
    this.removeSent(this);
  }

  /**
   * Merges in what the engine has added to the stored draft, such as the message of a session that
   * was closed before it started.
   */
  async refresh(): Promise<void> {
    await this.sync();
    const { text, images } = this;
    const stored = await call({ type: "draft", key: this.key });
    if ("error" in stored || !this.#isLoaded) return;
    if (stored.ok.text.startsWith(text) && !this.#text.startsWith(stored.ok.text)) {
      const typedMeanwhile = this.#text.startsWith(text)
        ? this.#text.slice(text.length)
        : this.#text;
      this.text = stored.ok.text + typedMeanwhile;
    }
    const added = stored.ok.images
      .slice(images.length)
      .filter((image) => !this.#images.includes(image));
    if (added.length > 0) this.images = [...this.#images, ...added];
  }

  /**
   * Loads the draft that the engine stores if that has not been done, and then saves every change.
   */
  sync(): Promise<void> {
    this.#syncCalls += 1;
    return (this.#syncing ??= this.#syncUntilCurrent());
  }

  async #syncUntilCurrent(): Promise<void> {
    let servedCalls: number;
    do {
      servedCalls = this.#syncCalls;
      await this.#saveOrBackUp();
    } while (servedCalls !== this.#syncCalls);
    this.#syncing = null;
  }

  async #saveOrBackUp(): Promise<void> {
    let error: ApiError | null;
    do error = await (this.#isLoaded ? this.#saveOnePart() : this.#load());
    while (!error && (this.#unsaved.text || this.#unsaved.images));
    if (error) {
      const backup = { ...this.#toStore(), isComplete: this.#isLoaded };
      const isKept = await writeBackup(this.key, backup);
      this.#saveError = isKept ? null : `This draft has not been saved. ${error.message}`;
    } else {
      this.#saveError = null;
      await deleteBackup(this.key);
    }
  }

  async #load(): Promise<ApiError | null> {
    const outcome = await call({ type: "draft", key: this.key });
    if ("error" in outcome) return outcome.error;
    const { text, images } = joined([outcome.ok, this]);
    this.#text = text;
    this.#images = images;
    this.#isLoaded = true;
    return null;
  }

  /** Saves the text or else the images. The images are large, so they are not sent on every key. */
  async #saveOnePart(): Promise<ApiError | null> {
    const part = this.#unsaved.text ? "text" : "images";
    if (!this.#unsaved[part]) return null;
    this.#unsaved[part] = false;
    const outcome = await call({
      type: "save_draft",
      key: this.key,
      [part]: this.#toStore()[part],
    });
    if ("ok" in outcome) return null;
    if (part === "images" && outcome.error.code === "usage") {
      // The refusal is out of date if the images have changed again.
      if (!this.#unsaved.images) this.#imageError = outcome.error.message;
      return null;
    }
    this.#unsaved[part] = true;
    return outcome.error;
  }

  #toStore(): Message {
    return joined([this.#sending ?? EMPTY, this]);
  }
}

/** Combines messages into one, with a paragraph for each text. */
function joined(messages: Message[]): Message {
  const texts = messages.map(({ text }) => text).filter((text) => text !== "");
  return { text: texts.join("\n\n"), images: messages.flatMap(({ images }) => images) };
}

const drafts: Record<string, Draft> = {};

/** Returns the draft for a session id, or for `NEW_SESSION_DRAFT`. */
export function draftOf(key: string): Draft {
  return (drafts[key] ??= new Draft(key));
}

/** Gives a newly connected engine every draft that was written while there was no engine. */
export function syncDrafts(): void {
  for (const key of [...backedUpKeys(), ...Object.keys(drafts)]) void draftOf(key).sync();
}
