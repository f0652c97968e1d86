import { tick } from "svelte";
import { page, read } from "../../lib/api";
import type { ContextUse } from "../../bindings/ContextUse";
import type { Entry } from "../../bindings/Entry";
import type { Page } from "../../bindings/Page";
import type { ReadingUpdate } from "../../bindings/ReadingUpdate";
import type { Which } from "../../bindings/Which";
import { rowsOf, stillUnwritten } from "./rows";

/** Past this many, the pages furthest from the reader are let go. */
const ENTRIES_KEPT = 600;
/** A reply is drawn anew at most this often, and less often the longer it is. */
const DRAW_EVERY_MS = 50;
const CHARACTERS_A_MS = 100;

/** A run of pages of one conversation, and at its end what the agent is saying. */
export class Reading {
  pages = $state.raw<Page[]>([]);
  draft = $state("");
  problem = $state<string | null>(null);
  context = $state.raw<ContextUse | null>(null);
  /** Goes up when the pages are replaced by ones that do not join them. */
  epoch = $state(0);
  /** The last change of the rows was at their start. */
  hasShifted = $state(false);
  #said = $state.raw<Entry[]>([]);
  #end = $state(0);
  #streamed = "";
  #drawing: number | undefined;
  #isLoading = false;

  readonly hasStart = $derived((this.pages[0]?.start ?? 0) === 0);
  readonly hasEnd = $derived((this.pages.at(-1)?.end ?? 0) >= this.#end);
  readonly #written = $derived(this.pages.flatMap((page) => page.entries));
  readonly rows = $derived(rowsOf(this.hasEnd ? [...this.#written, ...this.#said] : this.#written));

  constructor(readonly id: string) {}

  follow(onmoved: (id: string) => void): () => void {
    return read(this.id, (outcome) => {
      if ("error" in outcome) this.problem = outcome.error.message;
      else if (outcome.ok.type === "moved") onmoved(outcome.ok.id);
      else this.#apply(outcome.ok);
    });
  }

  async loadEarlier(): Promise<void> {
    const [first] = this.pages;
    const earlier = first && !this.hasStart && (await this.#load({ before: first.start }));
    if (!earlier || this.pages[0] !== first) return;
    await this.#change([earlier, ...this.pages], "start");
    await this.#change(withinLimit(this.pages), "end");
  }

  async loadLater(): Promise<void> {
    const last = this.pages.at(-1);
    const later = last && !this.hasEnd && (await this.#load({ from: last.end }));
    if (!later || this.pages.at(-1) !== last) return;
    if (later.is_last) this.#end = later.end;
    await this.#change([...this.pages, later], "end");
    await this.letGoOfEarliest();
  }

  letGoOfEarliest(): Promise<void> {
    return this.#change(withinLimit(this.pages.toReversed()).reverse(), "start");
  }

  async jumpTo(offset: number | "end"): Promise<void> {
    const wanted: Which[] = offset === "end" ? ["last"] : [{ before: offset }, { from: offset }];
    const outcomes = await Promise.all(wanted.map((which) => page(this.id, which)));
    const pages = outcomes.flatMap((outcome) => ("ok" in outcome ? outcome.ok : []));
    this.problem = outcomes.find((outcome) => "error" in outcome)?.error.message ?? null;
    if (this.problem === null) this.#replace(pages);
    await tick();
  }

  #apply(update: ReadingUpdate): void {
    switch (update.type) {
      case "opened":
        [this.#said, this.#end, this.problem] = [update.said, update.page.end, update.problem];
        this.context = update.page.context;
        this.#replace([update.page]);
        return this.#setDraft(update.draft);
      case "written": {
        const end = this.pages.at(-1)?.end ?? 0;
        if (update.page.start <= end && update.page.end >= end) void this.#change([...this.pages, update.page], "end");
        this.#said = stillUnwritten(this.#said, update.page.entries);
        this.#end = update.page.end;
        this.context = update.page.context ?? this.context;
        return;
      }
      case "said": {
        const isWritten = this.#written.some(({ id }) => id === update.entry.id);
        [this.#said, this.hasShifted, this.problem] = [isWritten ? [] : [...this.#said, update.entry], false, null];
        return update.ends_draft ? this.#setDraft("") : undefined;
      }
      case "text":
        this.#streamed += update.text;
        this.#drawing ??= setTimeout(
          () => this.#setDraft(this.#streamed),
          DRAW_EVERY_MS + this.#streamed.length / CHARACTERS_A_MS,
        );
        return;
      case "broken_off":
        return this.#setDraft("");
    }
  }

  #setDraft(text: string): void {
    clearTimeout(this.#drawing);
    [this.draft, this.#streamed, this.#drawing] = [text, text, undefined];
  }

  #replace(pages: Page[]): void {
    [this.pages, this.hasShifted] = [pages, false];
    this.epoch += 1;
  }

  /** The list keeps its place through a change at one end, but not through one at both. */
  async #change(pages: Page[], side: "start" | "end"): Promise<void> {
    if (pages.length === this.pages.length) return;
    [this.pages, this.hasShifted] = [pages, side === "start"];
    await tick();
  }

  async #load(which: Which): Promise<Page | null> {
    if (this.#isLoading) return null;
    this.#isLoading = true;
    const outcome = await page(this.id, which);
    this.#isLoading = false;
    this.problem = "error" in outcome ? outcome.error.message : null;
    return "ok" in outcome ? outcome.ok : null;
  }
}

/** The first of them. */
function withinLimit(pages: Page[]): Page[] {
  let count = 0;
  const beyond = pages.findIndex((page) => (count += page.entries.length) > ENTRIES_KEPT);
  return beyond < 0 ? pages : pages.slice(0, Math.max(beyond + 1, 3));
}
