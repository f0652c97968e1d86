<!--
  One column of the board. The Closed column can hold thousands of cards, so it draws only the cards
  in view, and loads more as the user nears its end.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import { Virtualizer, type VirtualizerHandle } from "virtua/svelte";
  import type { Session } from "../bindings/Session";
  import type { State } from "../bindings/State";
  import StateHeading from "../components/StateHeading.svelte";
  import { clock } from "../lib/clock.svelte";
  import { stateName } from "../lib/format";
  import { moveTo, whyImmovable } from "../lib/moves";
  import { dateHeading } from "../lib/order";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import Card from "./Card.svelte";
  import { drag } from "./drag.svelte";
  import { filter } from "./filter.svelte";
  import RestoreLostButton from "./RestoreLostButton.svelte";

  interface Props {
    column: State;
    sessions: Session[];
    emptyText: string;
  }

  const { column, sessions, emptyText }: Props = $props();

  /** The height of a card that is not open, with the gap below it. */
  const CARD_HEIGHT_PX = 81;
  /** How many cards before the end of the Closed column the next page is loaded. */
  const LOAD_AHEAD = 15;

  let list = $state<VirtualizerHandle>();
  const isClosed = $derived(column === "closed");
  const hasCursor = $derived(sessions.some(({ id }) => id === cursor.id));
  const dropHint = $derived.by(() => {
    if (drag.current?.over !== column) return null;
    const { session } = drag.current;
    const move = moveTo(session, column);
    return move ? `Drop to ${move.verb.toLowerCase()}` : whyImmovable(session, column);
  });

  // A card that is not drawn cannot scroll itself into view.
  $effect(() => {
    const id = cursor.reveal?.id;
    if (!hasCursor || !list) return;
    const index = untrack(() => sessions.findIndex((session) => session.id === id));
    if (index >= 0) untrack(() => list?.scrollToIndex(index, { align: "nearest" }));
  });

  function loadNearEnd(offset: number): void {
    if (!list) return;
    const left = list.getScrollSize() - offset - list.getViewportSize();
    if (left < LOAD_AHEAD * CARD_HEIGHT_PX) store.loadMoreClosed();
  }

  /**
   * Returns the date heading above a closed card, or null if the previous card has the same
   * heading.
   */
  function heading(index: number): string | null {
    const [current, previous] = [sessions[index], sessions[index - 1]].map(
      (session) => session && dateHeading(session, clock.now),
    );
    return current === previous ? null : (current ?? null);
  }
</script>

{#snippet datedCard(session: Session, index: number)}
  {#if heading(index)}<p class="date dim">{heading(index)}</p>{/if}
  <Card {session} />
{/snippet}

<section class="panel" data-column={column} aria-label={stateName(column)}>
  <header class="row">
    <StateHeading state={column} count={isClosed ? store.closedCount : sessions.length} />
    {#if isClosed}<RestoreLostButton />{/if}
  </header>
  <div data-cards>
    {#if sessions.length === 0}
      <p class="empty dim">{filter.isOn ? "No sessions match the filters." : emptyText}</p>
    {:else if isClosed}
      <Virtualizer
        bind:this={list}
        data={sessions}
        getKey={({ id }) => id}
        itemSize={CARD_HEIGHT_PX}
        onscroll={loadNearEnd}
        children={datedCard}
      />
    {:else}
      {#each sessions as session (session.id)}<Card {session} />{/each}
    {/if}
  </div>
  {#if dropHint}<p class="drop accent">{dropHint}</p>{/if}
</section>

<style>
  section {
    position: relative;
    min-height: 0;
    padding-top: 6px;
  }

  header {
    flex-wrap: wrap;
    justify-content: space-between;
    gap: 0 8px;
    min-height: 26px;
    padding: 0 8px 2px;
  }

  [data-cards] {
    flex: 1;
    padding-inline: 8px;
    overflow: hidden var(--scrolling);
    overflow-anchor: none;
  }

  .date {
    padding: 0 4px 2px;
    font-size: 11px;
  }

  .empty {
    padding: 2px 4px;
  }

  .drop {
    position: absolute;
    inset: 34px 8px 8px;
    display: grid;
    padding: 16px;
    border: 1.5px dashed;
    border-radius: 9px;
    background: color-mix(in srgb, var(--panel) 88%, transparent);
    place-content: center;
    text-align: center;
  }
</style>
