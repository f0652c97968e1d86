<!-- The conversation. It draws only the rows in view, and follows the stream only from its end. -->
<script lang="ts">
  import { tick, untrack, type Snippet } from "svelte";
  import { SvelteSet } from "svelte/reactivity";
  import { Virtualizer, type VirtualizerHandle } from "virtua/svelte";
  import type { Place } from "../../bindings/Place";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import { highlighting } from "./highlight";
  import Markdown from "./Markdown.svelte";
  import type { Reading } from "./loadedConversation.svelte";
  import type { Row } from "./rows";
  import ConversationRow from "./ConversationRow.svelte";

  interface Props {
    session: Session;
    reading: Reading;
    costs: TurnCost[];
    /** What is being looked for. */
    sought: string;
    /** What comes after the last entry. */
    children: Snippet;
  }

  const { session, reading, costs, sought, children }: Props = $props();

  const AT_END_PX = 8;
  const LOAD_WITHIN_PX = 1500;
  /** The list scrolls by itself as it measures its rows. Only a scroll this soon after the user's hand is theirs. */
  const BY_HAND_MS = 1000;

  /** The rows that the user has opened or folded. */
  const toggled = new SvelteSet<string>();
  const costByEntry = $derived(new Map(costs.map((cost) => [cost.entry, cost])));
  let viewport = $state<HTMLElement>();
  let list = $state<VirtualizerHandle>();
  let isFollowing = $state(true);
  let found = $state<string | null>(null);
  let handAt = -Infinity;
  let lastTop = 0;

  export async function show({ offset, entry }: Place): Promise<void> {
    const index = (): number => reading.rows.findIndex((row) => row.entry.id === entry);
    [isFollowing, found] = [false, entry];
    toggled.delete(entry);
    if (index() < 0) await reading.jumpTo(offset);
    await tick();
    if (index() >= 0 && found === entry) list?.scrollToIndex(index(), { align: "start", offset: -60 });
  }

  export async function showEnd(): Promise<void> {
    if (!reading.hasEnd) await reading.jumpTo("end");
    isFollowing = true;
    settle();
  }

  function settle(): void {
    if (!viewport) return;
    if (isFollowing) viewport.scrollTop = viewport.scrollHeight;
    void loadWhatIsNear(viewport);
  }

  function onscroll({ currentTarget: view }: { currentTarget: HTMLElement }): void {
    const isByHand = performance.now() - handAt < BY_HAND_MS;
    if (isByHand) {
      handAt = performance.now();
      const isAtEnd = reading.hasEnd && below(view) < AT_END_PX;
      isFollowing = view.scrollTop < lastTop ? isFollowing && isAtEnd : isFollowing || isAtEnd;
    }
    lastTop = view.scrollTop;
    void loadWhatIsNear(view);
  }

  async function loadWhatIsNear(view: HTMLElement): Promise<void> {
    const isShort = view.scrollHeight <= view.clientHeight;
    if (view.scrollTop < LOAD_WITHIN_PX && (isShort || !isFollowing)) await reading.loadEarlier();
    if (below(view) < LOAD_WITHIN_PX) await reading.loadLater();
    if (isFollowing) await reading.letGoOfEarliest();
  }

  function below(view: HTMLElement): number {
    return view.scrollHeight - view.scrollTop - view.clientHeight;
  }

  function byHand(event: Event): void {
    handAt = performance.now();
    if (event instanceof WheelEvent && event.deltaY < 0 && viewport?.scrollTop) isFollowing = false;
  }

  function onResize(element: HTMLElement): () => void {
    const observer = new ResizeObserver(() => untrack(settle));
    observer.observe(element);
    return () => observer.disconnect();
  }

  function toggle(id: string): void {
    if (!toggled.delete(id)) toggled.add(id);
    // Or what was opened would push its own heading out of view.
    isFollowing = false;
    requestAnimationFrame(
      () => (isFollowing = viewport !== undefined && reading.hasEnd && below(viewport) < AT_END_PX),
    );
  }

  /** While the agent retries, the line that counts its attempts stands for the transcript's record of the failure. */
  function isShownAsRetry(row: Row): boolean {
    const isRetrying = session.notices.some(({ kind }) => kind === "retry");
    return isRetrying && row.entry.detail?.type === "error" && row.entry.id === reading.rows.at(-1)?.entry.id;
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
    onwheel={byHand}
    onpointerdown={byHand}
    onpointermove={(event) => event.buttons && byHand(event)}
    onkeydown={byHand}
    {@attach onResize}
  >
    <div {@attach onResize} {@attach highlighting(sought)}>
      {#key reading.epoch}
        <Virtualizer
          bind:this={list}
          data={reading.rows}
          getKey={(row) => row.entry.id}
          shift={reading.hasShifted}
          scrollRef={viewport}
        >
          {#snippet children(row)}
            {const id = $derived(row.entry.id)}
            <div class={["item", { found: id === found }]}>
              {#if !isShownAsRetry(row)}
                <ConversationRow
                  {row}
                  {session}
                  cost={costByEntry.get(id)}
                  isSought={id === found}
                  isToggled={toggled.has(id)}
                  ontoggle={() => toggle(id)}
                />
              {/if}
            </div>
          {/snippet}
        </Virtualizer>
      {/key}
      <div class="item stack end">
        {#if reading.problem}<p class="bad">{reading.problem}</p>{/if}
        {#if reading.hasEnd}
          {#if reading.draft}<div data-role="assistant"><Markdown text={reading.draft} /></div>{/if}
          {@render children()}
        {/if}
      </div>
    </div>
  </div>
  {#if !isFollowing}
    <button class={{ primary: session.prompts.length > 0 }} onclick={showEnd}>
      ↓ {session.prompts.length > 0 ? "It needs you" : "Latest"}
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
    box-shadow: inset 3px 0 var(--ember);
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
