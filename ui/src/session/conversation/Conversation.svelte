<!--
  A scrolling conversation. It draws only the rows in view, loads pages as the user nears them, and
  follows new text only while it is scrolled to the end.
-->
<script lang="ts">
  import { tick, untrack, type Snippet } from "svelte";
  import { SvelteSet } from "svelte/reactivity";
  import { Virtualizer, type VirtualizerHandle } from "virtua/svelte";
  import type { EntryPosition } from "../../bindings/EntryPosition";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import ConversationRow from "./ConversationRow.svelte";
  import { highlighting } from "./highlight";
  import type { LoadedConversation } from "./loadedConversation.svelte";
  import Markdown from "./Markdown.svelte";
  import type { Row } from "./rows";

  interface Props {
    session: Session;
    loaded: LoadedConversation;
    costs: TurnCost[];
    /** The text to highlight, from the find bar. */
    findText: string;
    /** The content to show after the last entry. */
    children: Snippet;
  }

  const { session, loaded, costs, findText, children }: Props = $props();

  const AT_END_PX = 8;
  const LOAD_WITHIN_PX = 1500;
  /**
   * A scroll counts as the user's only if it comes this soon after their input, because the list
   * also scrolls by itself while it measures its rows.
   */
  const USER_SCROLL_WINDOW_MS = 1000;

  /** The ids of the rows that the user has expanded or collapsed. */
  const toggled = new SvelteSet<string>();
  const costByEntry = $derived(new Map(costs.map((cost) => [cost.entry, cost])));
  let viewport = $state<HTMLElement>();
  let list = $state<VirtualizerHandle>();
  let isFollowing = $state(true);
  let matchId = $state<string | null>(null);
  let lastUserInputAt = -Infinity;
  let lastTop = 0;

  /** Scrolls to an entry and marks it, loading its page first if necessary. */
  export async function show({ offset, entry }: EntryPosition): Promise<void> {
    const index = (): number => loaded.rows.findIndex((row) => row.entry.id === entry);
    isFollowing = false;
    matchId = entry;
    toggled.delete(entry);
    if (index() < 0) await loaded.jumpTo(offset);
    await tick();
    if (index() >= 0 && matchId === entry)
      list?.scrollToIndex(index(), { align: "start", offset: -60 });
  }

  export async function showEnd(): Promise<void> {
    if (!loaded.hasEnd) await loaded.jumpTo("end");
    isFollowing = true;
    keepPosition();
  }

  /**
   * Stays at the end while following, and loads the pages that a change of size has brought near.
   */
  function keepPosition(): void {
    if (!viewport) return;
    if (isFollowing) viewport.scrollTop = viewport.scrollHeight;
    void loadNearbyPages(viewport);
  }

  function onscroll({ currentTarget: view }: { currentTarget: HTMLElement }): void {
    const isUserScroll = performance.now() - lastUserInputAt < USER_SCROLL_WINDOW_MS;
    if (isUserScroll) {
      lastUserInputAt = performance.now();
      const isAtEnd = loaded.hasEnd && pixelsBelow(view) < AT_END_PX;
      isFollowing = view.scrollTop < lastTop ? isFollowing && isAtEnd : isFollowing || isAtEnd;
    }
    lastTop = view.scrollTop;
    void loadNearbyPages(view);
  }

  async function loadNearbyPages(view: HTMLElement): Promise<void> {
    const isShort = view.scrollHeight <= view.clientHeight;
    if (view.scrollTop < LOAD_WITHIN_PX && (isShort || !isFollowing)) await loaded.loadEarlier();
    if (pixelsBelow(view) < LOAD_WITHIN_PX) await loaded.loadLater();
    if (isFollowing) await loaded.unloadEarliest();
  }

  function pixelsBelow(view: HTMLElement): number {
    return view.scrollHeight - view.scrollTop - view.clientHeight;
  }

  function noteUserInput(event: Event): void {
    lastUserInputAt = performance.now();
    if (event instanceof WheelEvent && event.deltaY < 0 && viewport?.scrollTop) isFollowing = false;
  }

  function onResize(element: HTMLElement): () => void {
    const observer = new ResizeObserver(() => untrack(keepPosition));
    observer.observe(element);
    return () => observer.disconnect();
  }

  function toggle(id: string): void {
    if (!toggled.delete(id)) toggled.add(id);
    // Following the end would push the heading of an expanded row out of view.
    isFollowing = false;
    requestAnimationFrame(
      () =>
        (isFollowing =
          viewport !== undefined && loaded.hasEnd && pixelsBelow(viewport) < AT_END_PX),
    );
  }

  /**
   * Returns whether a row is the error that the agent is retrying. The status line that counts the
   * attempts is shown instead of that row.
   */
  function isShownAsRetry(row: Row): boolean {
    const isRetrying = session.notices.some(({ kind }) => kind === "retry");
    return (
      isRetrying &&
      row.entry.detail?.type === "error" &&
      row.entry.id === loaded.rows.at(-1)?.entry.id
    );
  }
</script>

<div class="frame">
  <!-- svelte-ignore a11y_no_noninteractive_tabindex, a11y_no_noninteractive_element_interactions -->
  <div
    class="viewport"
    role="log"
    aria-label="Conversation"
    aria-live="off"
    tabindex="0"
    bind:this={viewport}
    {onscroll}
    onwheel={noteUserInput}
    onpointerdown={noteUserInput}
    onpointermove={(event) => event.buttons && noteUserInput(event)}
    onkeydown={noteUserInput}
    {@attach onResize}
  >
    <div {@attach onResize} {@attach highlighting(findText)}>
      {#key loaded.generation}
        <Virtualizer
          bind:this={list}
          data={loaded.rows}
          getKey={(row) => row.entry.id}
          shift={loaded.hasShifted}
          scrollRef={viewport}
        >
          {#snippet children(row)}
            {const id = $derived(row.entry.id)}
            <div class={["item", { found: id === matchId }]}>
              {#if !isShownAsRetry(row)}
                <ConversationRow
                  {row}
                  {session}
                  cost={costByEntry.get(id)}
                  isMatch={id === matchId}
                  isToggled={toggled.has(id)}
                  ontoggle={() => toggle(id)}
                />
              {/if}
            </div>
          {/snippet}
        </Virtualizer>
      {/key}
      <div class="item stack end">
        {#if loaded.problem}<p class="danger">{loaded.problem}</p>{/if}
        {#if loaded.hasEnd}
          {#if loaded.partialReply}<div data-role="assistant">
              <Markdown text={loaded.partialReply} />
            </div>{/if}
          {@render children()}
        {/if}
      </div>
    </div>
  </div>
  {#if !isFollowing}
    <button class={{ primary: session.prompts.length > 0 }} onclick={showEnd}>
      ↓ {session.prompts.length > 0 ? "Needs your answer" : "Jump to latest"}
    </button>
  {/if}
</div>

<style>
  .frame {
    position: relative;
    display: flex;
    flex: 1;
    min-height: 0;
  }

  .viewport {
    flex: 1;
    overflow: hidden auto;
    font-size: 14px;
    outline-offset: -2px;
  }

  .item {
    padding: 10px var(--gutter) 0;
  }

  .end {
    gap: 10px;
    padding-bottom: 12px;
  }

  .found {
    box-shadow: inset 3px 0 var(--accent);
  }

  button {
    position: absolute;
    right: var(--gutter);
    bottom: 8px;
  }

  button:not(.primary) {
    background: var(--card);
  }
</style>
