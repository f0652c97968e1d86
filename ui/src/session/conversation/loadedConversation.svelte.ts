import { tick } from "svelte";
import type { ContextUse } from "../../bindings/ContextUse";
import type { Entry } from "../../bindings/Entry";
import type { Outcome } from "../../bindings/Outcome";
import type { Page } from "../../bindings/Page";
import type { PageSelector } from "../../bindings/PageSelector";
import type { ReadingUpdate } from "../../bindings/ReadingUpdate";
import { call, errorMessage, subscribe } from "../../lib/api";
import { isTyping } from "../../lib/typing";
import { rowsOf, stillUnwritten } from "./rows";

/**
 * The number of messages above which the pages furthest from the viewport are unloaded. Tool calls
 * do not count, because any number of them can be folded into one line.
 */
const MAX_LOADED_MESSAGES = 300;
/** A streaming reply is redrawn at most this often, and less often the longer it is. */
const MIN_REDRAW_INTERVAL_MS = 50;
const CHARACTERS_PER_EXTRA_MS = 100;
/**
 * The longest that a streaming reply's redraw waits for a pause in the user's typing. It waits
 * because a redraw would delay a key press.
 */
const MAX_WAIT_FOR_TYPING_MS = 1_000;

/**
 * The loaded part of a conversation: consecutive pages of the transcript, followed by the entries
 * that the agent has reported but not yet written, and by the reply that the agent is streaming.
 */
export class LoadedConversation {
  pages = $state.raw<Page[]>([]);
  /** The text of the reply that the agent is streaming. */
  partialReply = $state("");
  /** The reason why the conversation could not be read. */
  problem = $state<string | null>(null);
  /** How much of the model's context window the conversation uses. */
  context = $state.raw<ContextUse | null>(null);
  /** A counter that increases whenever the pages are replaced by pages that do not adjoin them. */
  generation = $state(0);
  /** Whether rows were last added or removed at the start of the list rather than at its end. */
  hasShifted = $state(false);
  /** The entries that the agent has reported and not yet written to its transcript. */
  #unwritten = $state.raw<Entry[]>([]);
  /** The offset of the end of the transcript, as far as the engine has reported it. */
  #end = $state(0);
  /**
   * All of the reply that has been streamed so far. The displayed `partialReply` catches up with it
   * at each redraw.
   */
  #streamed = "";
  #redrawTimer: number | undefined;
  #isLoading = false;

  readonly hasStart = $derived((this.pages[0]?.start ?? 0) === 0);
  readonly hasEnd = $derived((this.pages.at(-1)?.end ?? 0) >= this.#end);
  readonly #written = $derived(this.pages.flatMap((page) => page.entries));
  readonly rows = $derived(
    rowsOf(this.hasEnd ? [...this.#written, ...this.#unwritten] : this.#written),
  );

  constructor(readonly id: string) {}

  /** The length of the transcript in bytes. */
  get length(): number {
    return this.#end;
  }

  /**
   * Follows the conversation, and returns the function that stops following. `onmoved` is called if
   * the session continues under another id.
   */
  follow(onmoved: (id: string) => void): () => void {
    return subscribe({ type: "read", id: this.id }, (outcome) => {
      if ("error" in outcome) this.problem = outcome.error.message;
      else if (outcome.ok.type === "moved") onmoved(outcome.ok.id);
      else this.#apply(outcome.ok);
    });
  }

  async loadEarlier(): Promise<void> {
    const [first] = this.pages;
    const earlier = first && !this.hasStart && (await this.#load({ before: first.start }));
    if (!earlier || this.pages[0] !== first) return;
    await this.#setPages([earlier, ...this.pages], "start");
    await this.#setPages(withinLimit(this.pages), "end");
  }

  async loadLater(): Promise<void> {
    const last = this.pages.at(-1);
    const later = last && !this.hasEnd && (await this.#load({ from: last.end }));
    if (!later || this.pages.at(-1) !== last) return;
    if (later.is_last) this.#end = later.end;
    await this.#setPages([...this.pages, later], "end");
    await this.unloadEarliest();
  }

  unloadEarliest(): Promise<void> {
    return this.#setPages(withinLimit(this.pages.toReversed()).reverse(), "start");
  }

  /** Replaces the loaded pages with the pages around a byte offset, or with the last page. */
  async jumpTo(offset: number | "end"): Promise<void> {
    const wanted: PageSelector[] =
      offset === "end" ? ["last"] : [{ before: offset }, { from: offset }];
    const outcomes = await Promise.all(wanted.map((which) => this.#requestPage(which)));
    const pages = outcomes.flatMap((outcome) => ("ok" in outcome ? outcome.ok : []));
    this.problem = outcomes.find((outcome) => "error" in outcome)?.error.message ?? null;
    if (this.problem === null) this.#replace(pages);
    await tick();
  }

  #apply(update: ReadingUpdate): void {
    switch (update.type) {
      case "opened":
        this.#unwritten = update.said;
        this.#end = update.page.end;
        this.problem = update.problem;
        this.context = update.page.context;
        this.#replace([update.page]);
        return this.#setPartialReply(update.draft);
      case "written": {
        const end = this.pages.at(-1)?.end ?? 0;
        if (update.page.start <= end && update.page.end >= end)
          void this.#setPages([...this.pages, update.page], "end");
        this.#unwritten = stillUnwritten(this.#unwritten, update.page.entries);
        this.#end = update.page.end;
        this.context = update.page.context ?? this.context;
        return;
      }
      case "said": {
        const isWritten = this.#written.some(({ id }) => id === update.entry.id);
        this.#unwritten = isWritten ? [] : [...this.#unwritten, update.entry];
        this.hasShifted = false;
        this.problem = null;
        return update.ends_draft ? this.#setPartialReply("") : undefined;
      }
      case "text":
        this.#streamed += update.text;
        if (this.#redrawTimer === undefined)
          this.#scheduleRedraw(performance.now() + MAX_WAIT_FOR_TYPING_MS);
        return;
      case "broken_off":
        return this.#setPartialReply("");
    }
  }

  /** Redraws the streaming reply soon. Until `deadline`, the redraw gives way to typing. */
  #scheduleRedraw(deadline: number): void {
    const delay = MIN_REDRAW_INTERVAL_MS + this.#streamed.length / CHARACTERS_PER_EXTRA_MS;
    this.#redrawTimer = setTimeout(() => {
      if (isTyping() && performance.now() < deadline) this.#scheduleRedraw(deadline);
      else this.#setPartialReply(this.#streamed);
    }, delay);
  }

  #setPartialReply(text: string): void {
    clearTimeout(this.#redrawTimer);
    this.#redrawTimer = undefined;
    this.#streamed = text;
    this.partialReply = text;
  }

  #replace(pages: Page[]): void {
    this.pages = pages;
    this.hasShifted = false;
    this.generation += 1;
  }

  /**
   * Adds or removes pages at one side. The virtual list keeps its scroll position through a change
   * at one side, but not through a change at both sides at once.
   */
  async #setPages(pages: Page[], side: "start" | "end"): Promise<void> {
    if (pages.length === this.pages.length) return;
    this.pages = pages;
    this.hasShifted = side === "start";
    await tick();
  }

  #requestPage(which: PageSelector): Promise<Outcome<Page>> {
    return call({ type: "page", id: this.id, which });
  }

  /** Loads one page. Resolves with null after an error, or if another page is still loading. */
  async #load(which: PageSelector): Promise<Page | null> {
    if (this.#isLoading) return null;
    this.#isLoading = true;
    const outcome = await this.#requestPage(which);
    this.#isLoading = false;
    this.problem = errorMessage(outcome);
    return "ok" in outcome ? outcome.ok : null;
  }
}

/** Returns the leading pages that reach `MAX_LOADED_MESSAGES`, and at least three pages. */
function withinLimit(pages: Page[]): Page[] {
  let count = 0;
  const beyond = pages.findIndex((page) => {
    count += page.entries.filter(({ role }) => role === "user" || role === "assistant").length;
    return count > MAX_LOADED_MESSAGES;
  });
  return beyond < 0 ? pages : pages.slice(0, Math.max(beyond + 1, 3));
}
