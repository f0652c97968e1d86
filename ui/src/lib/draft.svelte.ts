import { draft, saveDraft } from "./api";
import type { Message } from "../bindings/Message";
import type { Outcome } from "../bindings/Outcome";
import { Latest } from "./latestReply.svelte";

/** What the engine calls a message that has only images: `Message::IMAGE_LABEL`. */
const IMAGE_LABEL = "Attached image";
const SENT_REMEMBERED = 10;
/** The latest that had images. */
let sent: Message[] = [];

/** What the user has written and not sent. The engine keeps it, so it outlives the window. */
export class Draft {
  #text = $state("");
  #images = $state.raw<string[]>([]);
  isSending = $state(false);
  readonly #textSaves = new Latest<null>();
  readonly #imageSaves = new Latest<null>();
  #loaded: Promise<Outcome<Message>>;

  constructor(readonly key: string) {
    this.#loaded = this.#load();
  }

  get text(): string {
    return this.#text;
  }

  set text(text: string) {
    this.#text = text;
    void this.#textSaves.ask(() => this.#save(() => ({ text: this.#text })));
  }

  get images(): string[] {
    return this.#images;
  }

  set images(images: string[]) {
    this.#images = images;
    void this.#imageSaves.ask(() => this.#save(() => ({ images: this.#images })));
  }

  get isEmpty(): boolean {
    return this.#text.trim() === "" && this.#images.length === 0;
  }

  /** Why it is not stored. */
  get failure(): string | null {
    return this.#imageSaves.error ?? this.#textSaves.error;
  }

  /** Takes out what has been sent. More may have been typed meanwhile. */
  drop({ text, images }: Message): void {
    if (images.length > 0) sent = [{ text, images }, ...sent].slice(0, SENT_REMEMBERED);
    if (this.#text.startsWith(text)) this.text = this.#text.slice(text.length);
    if (images.length > 0) this.images = this.#images.filter((image) => !images.includes(image));
  }

  /** The engine gives back only the words of a message. */
  takeBack(texts: string[]): void {
    const find = (words: string): Message | undefined =>
      sent.find(({ text }) => (text.trim() ? text : IMAGE_LABEL) === words);
    const messages = texts.map((text) => find(text) ?? { text: text === IMAGE_LABEL ? "" : text, images: [] });
    this.text = [...messages.map(({ text }) => text), this.#text].filter(Boolean).join("\n\n");
    this.images = [...messages.flatMap(({ images }) => images), ...this.#images];
  }

  /** Takes up what the engine has added to the stored draft, such as the message of a session that was closed unstarted. */
  async refresh(): Promise<void> {
    await this.#loaded;
    const [text, images] = [this.#text, this.#images];
    const stored = await draft(this.key);
    if ("error" in stored) return;
    if (stored.ok.text.startsWith(text) && !this.#text.startsWith(stored.ok.text)) {
      const typedMeanwhile = this.#text.startsWith(text) ? this.#text.slice(text.length) : this.#text;
      this.text = stored.ok.text + typedMeanwhile;
    }
    const added = stored.ok.images.slice(images.length).filter((image) => !this.#images.includes(image));
    if (added.length > 0) this.images = [...this.#images, ...added];
  }

  moveTo(other: Draft): void {
    const { text, images } = this;
    if (this.isSending || this.isEmpty) return;
    [other.text, other.images] = [other.text + text, [...other.images, ...images]];
    this.drop({ text, images });
  }

  async #load(): Promise<Outcome<Message>> {
    const outcome = await draft(this.key);
    if ("ok" in outcome) {
      this.#text = outcome.ok.text + this.#text;
      this.#images = [...outcome.ok.images, ...this.#images];
    }
    return outcome;
  }

  /** A stored draft that could not be loaded is never written over. */
  async #save(part: () => Partial<Message>): Promise<Outcome<null>> {
    this.#loaded = this.#loaded.then((outcome) => ("ok" in outcome ? outcome : this.#load()));
    const loaded = await this.#loaded;
    return "ok" in loaded ? saveDraft(this.key, part()) : loaded;
  }
}

const drafts: Record<string, Draft> = {};

/** `key` is a session's id, or "new". */
export function draftOf(key: string): Draft {
  return (drafts[key] ??= new Draft(key));
}
