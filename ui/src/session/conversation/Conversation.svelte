<!--
  A scrolling conversation with its find bar. It draws only the rows in view, loads pages as the
  user nears them, and follows new text only while it is scrolled to the end.
-->
<script lang="ts">
  import ArrowDown from "@lucide/svelte/icons/arrow-down";
  import { tick, untrack, type Snippet } from "svelte";
  import { Virtualizer } from "virtua/svelte";
  import type { EntryPosition } from "../../bindings/EntryPosition";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import { isUnclaimed } from "../../lib/keyEvents";
  import { route } from "../../lib/route.svelte";
  import ConversationBlock from "./ConversationBlock.svelte";
  import FindBar from "./find/FindBar.svelte";
  import { Finder } from "./find/finder.svelte";
  import { Marks } from "./find/marks";
  import { Folds } from "./folds.svelte";
  import type { LoadedConversation } from "./loadedConversation.svelte";
  import Markdown from "./Markdown.svelte";
  import { blocksOf, type Block } from "./runs";
  import { Scroller } from "./scroller.svelte";
  import { ROOT_KEY, routeKey, type Target } from "./target";

  interface Props {
    session: Session;
    loaded: LoadedConversation;
    costs: TurnCost[];
    /** The content to show after the last entry. */
    children: Snippet;
  }

  const { session, loaded, costs, children }: Props = $props();

  const conversation = untrack(() => loaded);
  const scroller = new Scroller(conversation, () => currentMatch ?? targetRow());
  const folds = new Folds(() => scroller.noteFold());
  const finder = new Finder(conversation.id, showTarget);
  const marks = new Marks();
  let findBar = $state<FindBar>();
  let target = $state.raw<Target | null>(null);
  let currentMatch: Range | null = null;

  /** Whether this conversation receives key presses. Two conversations can be side by side. */
  const isActive = $derived(route.sessionId === loaded.id);
  const isLoaded = $derived(loaded.generation > 0);
  const costByEntry = $derived(new Map(costs.map((cost) => [cost.entry, cost])));
  const blocks = $derived(blocksOf(loaded.rows));
  /**
   * The index of the list item that holds the row to scroll to, such as a match of Find. That item
   * is drawn even while it is out of view, so that it can be scrolled to.
   */
  const targetIndexes = $derived.by(() => {
    const id = target?.route[0]?.entry;
    const index = id
      ? blocks.findIndex(({ rows }) => rows.some(({ entry }) => entry.id === id))
      : -1;
    return index < 0 ? undefined : [index];
  });

  $effect(() => {
    const hit = isActive && isLoaded ? route.hit : null;
    if (hit) untrack(() => void find(() => finder.openAt(hit)));
  });

  $effect(() => {
    void loaded.length;
    untrack(() => finder.refresh());
  });

  // A page that only adds calls to a folded run changes no size, yet more pages may be needed.
  $effect(() => {
    void loaded.pages;
    const frame = requestAnimationFrame(() => scroller.keepPosition());
    return () => cancelAnimationFrame(frame);
  });

  /** Opens the find bar, and gives it the focus. */
  export function startFinding(): Promise<void> {
    return find(() => finder.open());
  }

  /** Closes the find bar, and returns whether it was open. */
  export function stopFinding(): boolean {
    if (!finder.query) return false;
    finder.close();
    scroller.release();
    scroller.viewport?.focus();
    return true;
  }

  /** Scrolls to an entry and marks it, loading its page first if necessary. */
  export function show(place: EntryPosition): void {
    showTarget({ route: [place], occurrence: null });
  }

  export function showEnd(): Promise<void> {
    return scroller.toEnd();
  }

  async function find(open: () => void): Promise<void> {
    open();
    await tick();
    findBar?.focus();
  }

  function showTarget(next: Target): void {
    target = next;
    currentMatch = null;
    folds.reveal(next.route);
    if (next.route[0]) void scroller.toTarget(next.route[0]);
  }

  function targetRow(): Element | null {
    const selector = target && `[data-entry="${CSS.escape(routeKey(target.route))}"]`;
    return (selector && scroller.viewport?.querySelector(selector)) || null;
  }

  /**
   * A Svelte attachment that highlights the matches of Find, and does so again whenever rows are
   * drawn.
   */
  function marking(content: HTMLElement): (() => void) | undefined {
    const { pattern } = finder;
    if (!pattern) return undefined;
    const occurrence = target?.occurrence ?? null;
    const draw = (): void => {
      currentMatch = marks.draw(content, pattern, targetRow(), occurrence);
      if (!scroller.isFollowing) scroller.keepPosition();
    };
    const observer = new MutationObserver(draw);
    observer.observe(content, { childList: true, characterData: true, subtree: true });
    untrack(draw);
    return () => {
      observer.disconnect();
      marks.clear();
      currentMatch = null;
    };
  }

  function onResize(element: HTMLElement): () => void {
    const observer = new ResizeObserver(() => scroller.keepPosition());
    observer.observe(element);
    return () => observer.disconnect();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (!isActive || !isUnclaimed(event) || usesHomeAndEnd(event.target)) return;
    if (event.key === "Home") void scroller.toStart();
    else if (event.key === "End") void scroller.toEnd();
    else return;
    event.preventDefault();
  }

  /** Returns whether an element has its own use for Home and End. An empty field has none. */
  function usesHomeAndEnd(element: EventTarget | null): boolean {
    return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement
      ? element.value !== ""
      : element instanceof HTMLSelectElement;
  }

  /**
   * Returns whether a block is the error that the agent is retrying. The status line that counts
   * the attempts is shown instead of that block.
   */
  function isShownAsRetry(block: Block): boolean {
    return (
      session.notices.some(({ kind }) => kind === "retry") &&
      block.rows[0]?.entry.detail?.type === "error" &&
      block.id === blocks.at(-1)?.id
    );
  }
</script>

<svelte:window {onkeydown} />

{#if finder.query}<FindBar bind:this={findBar} {finder} onclose={stopFinding} />{/if}
<div class="frame">
  <!-- svelte-ignore a11y_no_noninteractive_tabindex, a11y_no_noninteractive_element_interactions -->
  <div
    class="viewport"
    role="log"
    aria-label="Conversation"
    aria-live="off"
    tabindex="0"
    bind:this={scroller.viewport}
    onscroll={(event) => scroller.noteScroll(event.currentTarget)}
    onwheel={(event) => scroller.noteUserInput(event)}
    onpointerdown={(event) => scroller.noteUserInput(event)}
    onpointermove={(event) => event.buttons && scroller.noteUserInput(event)}
    onkeydown={(event) => scroller.noteUserInput(event)}
    onfocusin={() => scroller.release()}
    {@attach onResize}
  >
    <div {@attach onResize} {@attach marking}>
      {#key loaded.generation}
        <Virtualizer
          data={blocks}
          getKey={(block) => block.id}
          shift={loaded.hasShifted}
          keepMounted={targetIndexes}
          scrollRef={scroller.viewport}
        >
          {#snippet children(block, index)}
            <div class="item">
              {#if !isShownAsRetry(block)}
                <ConversationBlock
                  {block}
                  {session}
                  {folds}
                  parentKey={ROOT_KEY}
                  isLast={loaded.hasEnd && index === blocks.length - 1}
                  cost={costByEntry.get(block.id)}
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
  {#if !scroller.isFollowing}
    <button class={{ primary: session.prompts.length > 0 }} onclick={showEnd}>
      <ArrowDown />
      {session.prompts.length > 0 ? "Needs your answer" : "Jump to latest"}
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
    overflow: hidden var(--scrolling);
    font-size: 14px;
    outline-offset: -2px;
  }

  .item {
    padding: 10px var(--gutter) 0;
    /* The virtual list ignores the pointer for a moment after a scroll, which would lose a click. */
    pointer-events: auto;
  }

  .end {
    gap: 10px;
    padding-bottom: 12px;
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
