import type { EntryMatches } from "../../../bindings/EntryMatches";
import type { Found } from "../../../bindings/Found";
import type { HitPlace } from "../../../bindings/HitPlace";
import { call } from "../../../lib/api";
import { LatestReply } from "../../../lib/latestReply.svelte";
import type { Target } from "../target";
import { matchAt, numberOf, totalOf } from "./numbering";
import type { Pattern } from "./pattern";

interface Query extends Pattern {
  /** The search hit that the query comes from, until the user changes the query. */
  hit: HitPlace | null;
}

/**
 * The state of Find in one conversation. The engine searches the entire transcript, and not only
 * the rows that are drawn.
 */
export class Finder {
  #query = $state.raw<Query | null>(null);
  /**
   * The query that the current matches are for. It differs from the typed query while the engine is
   * searching.
   */
  #answered = $state.raw<Query | null>(null);
  #rows = $state.raw<EntryMatches[]>([]);
  #current = $state.raw<Target | null>(null);
  readonly #reply = new LatestReply<Found>();
  readonly #total = $derived(totalOf(this.#rows));
  readonly #number = $derived(this.#current && numberOf(this.#rows, this.#current));

  /** `show` is called with each match that becomes the current one. */
  constructor(
    private readonly sessionId: string,
    private readonly show: (target: Target) => void,
  ) {}

  /** What the find bar's field holds, or null while the bar is closed. */
  get query(): Pattern | null {
    return this.#query;
  }

  /** The pattern whose matches have been counted, and are to be marked. */
  get pattern(): Pattern | null {
    return this.#answered;
  }

  get status(): string {
    if (!this.#query?.text.trim()) return "";
    if (this.#reply.error) return this.#reply.error;
    if (!this.#answered) return "Searching…";
    if (this.#number !== null) return `${this.#number + 1} of ${this.#total}`;
    if (this.#total === 0) return "No matches";
    return this.#total === 1 ? "1 match" : `${this.#total} matches`;
  }

  /** Whether the search hit is in a part of the session's files that the view cannot show. */
  get isHitMissing(): boolean {
    return Boolean(this.#answered?.hit) && this.#reply.value?.hit === null;
  }

  open(): void {
    this.#query ??= { text: "", wholeWords: false, hit: null };
  }

  /** Finds the words of a search hit, and shows the hit itself first. */
  openAt(hit: HitPlace): void {
    this.#search({ text: hit.text, wholeWords: true, hit });
  }

  close(): void {
    this.#query = this.#answered = this.#current = null;
    this.#rows = [];
  }

  setText(text: string): void {
    // A hit turns on whole words. The half of a word that the user is typing would not match them.
    const wholeWords = this.#query?.hit === null && this.#query.wholeWords;
    this.#search({ text, wholeWords, hit: null });
  }

  toggleWholeWords(): void {
    if (this.#query)
      this.#search({ ...this.#query, wholeWords: !this.#query.wholeWords, hit: null });
  }

  /** Counts the matches again, because the conversation has grown. The current match stays. */
  refresh(): void {
    if (this.#query) this.#search(this.#query);
  }

  /** Goes to the next (1) or previous (-1) match, and wraps around at the ends. */
  step(by: 1 | -1): void {
    if (this.#answered !== this.#query || this.#total === 0) return;
    const from = this.#number ?? (by === 1 ? -1 : 0);
    this.#select(matchAt(this.#rows, (from + by + this.#total) % this.#total));
  }

  #search(query: Query): void {
    this.#query = query;
    if (query.text.trim() === "") return this.#accept(query, { matches: [], hit: null });
    void this.#reply.load(async () => {
      const outcome = await call({
        type: "find",
        id: this.sessionId,
        text: query.text,
        whole_words: query.wholeWords,
        fingerprint: query.hit?.fingerprint,
      });
      if ("ok" in outcome && query === this.#query) this.#accept(query, outcome.ok);
      return outcome;
    });
  }

  #accept(query: Query, { matches, hit }: Pick<Found, "matches" | "hit">): void {
    const isRefresh = query === this.#answered;
    this.#answered = query;
    this.#rows = matches;
    if (isRefresh) return;
    if (hit && query.hit) {
      // The hit's row has no match if the words are in a text that is not shown, such as a URL.
      const number = numberOf(matches, { route: hit, occurrence: query.hit.occurrence });
      this.#select(number === null ? { route: hit, occurrence: null } : matchAt(matches, number));
    } else {
      this.#select(matchAt(matches, this.#total - 1));
    }
  }

  #select(target: Target | null): void {
    this.#current = target;
    if (target) this.show(target);
  }
}
