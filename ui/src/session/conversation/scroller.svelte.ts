import { tick } from "svelte";
import type { EntryPosition } from "../../bindings/EntryPosition";
import type { LoadedConversation } from "./loadedConversation.svelte";
import { scrollIntoView } from "./scrollIntoView";

const AT_END_PX = 8;
const LOAD_WITHIN_PX = 1500;
/**
 * A scroll counts as the user's only if it comes this soon after their input, because the list
 * also scrolls by itself while it measures its rows.
 */
const USER_SCROLL_WINDOW_MS = 1000;

/**
 * The place in the conversation that the viewport is held at, or null once the user has scrolled
 * elsewhere.
 */
type Anchor = "start" | "end" | "target" | null;

/**
 * Scrolls a conversation, and loads the pages that come near the viewport.
 *
 * A single scroll cannot reach a place, because the list only estimates the heights of the rows
 * that it has not drawn, and because pages and subagents load later. So the scroller stays anchored
 * to the place, and corrects its position after each change, until the user takes over.
 */
export class Scroller {
  viewport = $state<HTMLElement>();
  #anchor = $state<Anchor>("end");
  #lastUserInputAt = -Infinity;
  #lastTop = 0;
  /**
   * The latest scroll to a new place. Each waits for the previous one, so that the last one
   * prevails.
   */
  #move = Promise.resolve();

  /** `locateTarget` returns the range or the row to keep in view, if it has been drawn. */
  constructor(
    private readonly loaded: LoadedConversation,
    private readonly locateTarget: () => Range | Element | null,
  ) {}

  /** Whether the viewport is at the end, and follows new text. */
  get isFollowing(): boolean {
    return this.#anchor === "end";
  }

  toStart(): Promise<void> {
    return this.#moveTo("start", () => (this.loaded.hasStart ? null : 0));
  }

  toEnd(): Promise<void> {
    return this.#moveTo("end", () => (this.loaded.hasEnd ? null : "end"));
  }

  /**
   * Scrolls to the row at this position, or to the match of Find in that row, and holds it in view.
   */
  toTarget({ offset, entry }: EntryPosition): Promise<void> {
    const isLoaded = (): boolean => this.loaded.rows.some((row) => row.entry.id === entry);
    return this.#moveTo("target", () => (isLoaded() ? null : offset));
  }

  /**
   * Scrolls back to the place that the viewport is held at after a change of size or content, and
   * loads the pages that are near.
   */
  keepPosition(): void {
    const { viewport } = this;
    if (!viewport) return;
    if (this.#anchor === "start") viewport.scrollTop = 0;
    if (this.#anchor === "end") viewport.scrollTop = viewport.scrollHeight;
    const target = this.#anchor === "target" && this.locateTarget();
    if (target) scrollIntoView(target, viewport);
    void this.#loadNearbyPages(viewport);
  }

  /** Stops following the end if a row that the user unfolds has pushed the end out of view. */
  noteFold(): void {
    this.#anchor = null;
    requestAnimationFrame(() => {
      if (this.#isAtEnd()) this.#anchor ??= "end";
    });
  }

  /** Stops holding the viewport at the conversation's start, or at a row that was scrolled to. */
  release(): void {
    if (!this.isFollowing) this.#anchor = null;
  }

  noteUserInput(event: Event): void {
    this.#lastUserInputAt = performance.now();
    this.release();
    if (event instanceof WheelEvent && event.deltaY < 0 && this.viewport?.scrollTop)
      this.#anchor = null;
  }

  noteScroll(viewport: HTMLElement): void {
    if (performance.now() - this.#lastUserInputAt < USER_SCROLL_WINDOW_MS) {
      this.#lastUserInputAt = performance.now();
      const wentUp = viewport.scrollTop < this.#lastTop;
      const follows = wentUp
        ? this.isFollowing && this.#isAtEnd()
        : this.isFollowing || this.#isAtEnd();
      this.#anchor = follows ? "end" : null;
    }
    this.#lastTop = viewport.scrollTop;
    if (this.isFollowing) void this.#loadNearbyPages(viewport);
    else this.keepPosition();
  }

  /**
   * Scrolls to a new place and holds the viewport there. `missingPage` returns where to load pages
   * for that place, or null if they are loaded.
   */
  #moveTo(anchor: Anchor, missingPage: () => number | "end" | null): Promise<void> {
    this.#anchor = anchor;
    this.#lastUserInputAt = -Infinity;
    const move: Promise<void> = this.#move.then(async () => {
      if (this.#move !== move) return;
      const place = missingPage();
      if (place !== null) {
        await this.loaded.jumpTo(place);
        // The list is created again for the new pages, and assumes that it begins at the top.
        this.viewport?.scrollTo({ top: 0 });
      }
      await tick();
      this.keepPosition();
    });
    this.#move = move;
    return move;
  }

  async #loadNearbyPages(viewport: HTMLElement): Promise<void> {
    const isShort = viewport.scrollHeight <= viewport.clientHeight;
    if (viewport.scrollTop < LOAD_WITHIN_PX && (isShort || !this.isFollowing))
      await this.loaded.loadEarlier();
    if (pixelsBelow(viewport) < LOAD_WITHIN_PX) await this.loaded.loadLater();
    if (this.isFollowing) await this.loaded.unloadEarliest();
  }

  #isAtEnd(): boolean {
    return (
      this.viewport !== undefined && this.loaded.hasEnd && pixelsBelow(this.viewport) < AT_END_PX
    );
  }
}

function pixelsBelow(viewport: HTMLElement): number {
  return viewport.scrollHeight - viewport.scrollTop - viewport.clientHeight;
}
