import type { Message } from "../bindings/Message";
import type { Outcome } from "../bindings/Outcome";
import { call } from "./api";
import { LatestReply } from "./latestReply.svelte";

/** The key of the draft in the New session dialog. Every other draft's key is a session id. */
export const NEW_SESSION_DRAFT = "new";

const SENT_WITH_IMAGES_LIMIT = 10;
/** The most recently sent messages that had images, so that withdrawing one restores its images. */
let sentWithImages: Message[] = [];

/**
 * A message that the user has written and not sent. The engine stores every change, so a draft
 * outlives the window.
 */
export class Draft {
  #text = $state("");
  #images = $state.raw<string[]>([]);
  isSending = $state(false);
  readonly #textSaves = new LatestReply<null>();
  readonly #imageSaves = new LatestReply<null>();
  #loaded: Promise<Outcome<Message>>;

  constructor(readonly key: string) {
    this.#loaded = this.#load();
  }

  get text(): string {
    return this.#text;
  }

  set text(text: string) {
    this.#text = text;
    void this.#textSaves.load(() => this.#save(() => ({ text: this.#text })));
  }

  get images(): string[] {
    return this.#images;
  }

  set images(images: string[]) {
    this.#images = images;
    void this.#imageSaves.load(() => this.#save(() => ({ images: this.#images })));
  }

  get isEmpty(): boolean {
    return this.#text.trim() === "" && this.#images.length === 0;
  }

  /** The reason why the draft could not be saved. */
  get saveError(): string | null {
    return this.#imageSaves.error ?? this.#textSaves.error;
  }

  /**
   * Removes a sent message from the draft, and keeps whatever the user has added since sending it.
   */
  removeSent({ text, images }: Message): void {
    if (images.length > 0)
      sentWithImages = [{ text, images }, ...sentWithImages].slice(0, SENT_WITH_IMAGES_LIMIT);
    if (this.#text.startsWith(text)) this.text = this.#text.slice(text.length);
    if (images.length > 0) this.images = this.#images.filter((image) => !images.includes(image));
  }

  /**
   * Puts withdrawn messages back in front of the draft. The engine returns only their texts, so
   * their images come from the messages that this window remembers sending.
   */
  restoreWithdrawn(texts: string[]): void {
    const messages = texts.map(
      (text) =>
        sentWithImages.find((sent) => sent.text.trim() === text.trim()) ?? { text, images: [] },
    );
    this.text = [...messages.map(({ text }) => text), this.#text].filter(Boolean).join("\n\n");
    this.images = [...messages.flatMap(({ images }) => images), ...this.#images];
  }

  /**
   * Merges in what the engine has added to the stored draft, such as the message of a session that
   * was closed before it started.
   */
  async refresh(): Promise<void> {
    await this.#loaded;
    const { text, images } = this;
    const stored = await call({ type: "draft", key: this.key });
    if ("error" in stored) return;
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

  /** Moves the contents of this draft to the end of the `other` draft. */
  moveTo(other: Draft): void {
    const { text, images } = this;
    if (this.isSending || this.isEmpty) return;
    other.text += text;
    other.images = [...other.images, ...images];
    this.removeSent({ text, images });
  }

  async #load(): Promise<Outcome<Message>> {
    const outcome = await call({ type: "draft", key: this.key });
    if ("ok" in outcome) {
      this.#text = outcome.ok.text + this.#text;
      this.#images = [...outcome.ok.images, ...this.#images];
    }
    return outcome;
  }

  /** Saves the text or the images. A stored draft that could not be loaded is never overwritten. */
  async #save(part: () => Partial<Message>): Promise<Outcome<null>> {
    this.#loaded = this.#loaded.then((outcome) => ("ok" in outcome ? outcome : this.#load()));
    const loaded = await this.#loaded;
    if ("error" in loaded) return loaded;
    return call({ type: "save_draft", key: this.key, ...part() });
  }
}

const drafts: Record<string, Draft> = {};

/** Returns the draft for a session id, or for `NEW_SESSION_DRAFT`. */
export function draftOf(key: string): Draft {
  return (drafts[key] ??= new Draft(key));
}
