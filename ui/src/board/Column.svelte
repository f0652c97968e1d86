<!--
  One column of the board. The Closed column can hold thousands of cards, so it draws only the cards
  in view.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import { Virtualizer, type VirtualizerHandle } from "virtua/svelte";
  import type { Session } from "../bindings/Session";
  import type { State } from "../bindings/State";
  import StateHeading from "../components/StateHeading.svelte";
  import { clock } from "../lib/clock.svelte";
  import { stateName } from "../lib/format";
  import { moveTo } from "../lib/moves";
  import { dateHeading } from "../lib/order";
  import { store } from "../lib/store.svelte";
  import Card from "./Card.svelte";
  import { drag } from "./drag.svelte";
  import { filter } from "./filter.svelte";
  import { cursor } from "./keyboard.svelte";
  import { visibleIn } from "./selection.svelte";

  const { column, emptyText }: { column: State; emptyText: string } = $props();

  let list = $state<VirtualizerHandle>();
  let scroller = $state<HTMLElement>();
  const sessions = $derived(visibleIn(column));
  const lost = $derived(
    column === "closed" ? store.closed.filter(({ closed }) => closed?.cause === "lost") : [],
  );
  const drop = $derived(
    drag.current?.over === column ? moveTo(drag.current.session, column) : null,
  );
  const hasCursor = $derived(sessions.some(({ id }) => id === cursor.id));

  /**
   * Whether a pointer button is down. The column must not scroll between a press and its release,
   * because that would move the button away and lose the click.
   */
  let isPointerDown = false;

  $effect(() => {
    const id = cursor.id;
    if (hasCursor && !isPointerDown) untrack(() => scrollToCard(id));
  });

  function scrollToCard(id: string | null): void {
    if (list) {
      const index = sessions.findIndex((session) => session.id === id);
      list.scrollToIndex(index, { align: "nearest" });
    } else {
      const card = scroller?.querySelector(`[data-session="${CSS.escape(id ?? "")}"]`);
      card?.scrollIntoView({ block: "nearest" });
    }
  }

  /** Returns the date heading above a closed card, or null if the previous card has the same. */
  function heading(index: number): string | null {
    const [current, previous] = [sessions[index], sessions[index - 1]].map(
      (session) => session && dateHeading(session, clock.now),
    );
    return current === previous ? null : (current ?? null);
  }
</script>

<svelte:window
  onpointerdowncapture={() => (isPointerDown = true)}
  onpointerupcapture={() => (isPointerDown = false)}
  onpointercancelcapture={() => (isPointerDown = false)}
/>

{#snippet datedCard(session: Session, index: number)}
  {#if heading(index)}<p class="caption dim">{heading(index)}</p>{/if}
  <Card {session} />
{/snippet}

<section class="panel" data-column={column} aria-label={stateName(column)}>
  <StateHeading state={column} count={sessions.length} />
  {#if drop}<p class="drop accent">Drop to {drop.verb.toLowerCase()}</p>{/if}
  {#if lost.length > 1}
    <button
      class="primary"
      disabled={lost.some((session) => session.phase)}
      onclick={() => store.runBulkAction("restore_lost")}
    >
      Restore {lost.length} lost sessions
    </button>
  {/if}
  <div data-cards bind:this={scroller}>
    {#if sessions.length === 0}
      <p class="caption dim">{filter.isOn ? "No sessions match the filters." : emptyText}</p>
    {:else if column !== "closed"}
      {#each sessions as session (session.id)}<Card {session} />{/each}
    {:else}
      <Virtualizer bind:this={list} data={sessions} getKey={({ id }) => id} children={datedCard} />
    {/if}
  </div>
</section>

<style>
  section {
    flex: 1;
    gap: 10px;
    padding: 10px;
  }

  [data-cards] {
    flex: 1;
    overflow-anchor: none;
    overflow-y: auto;
  }

  .caption {
    padding: 2px 4px 8px;
  }

  .drop {
    flex: none;
    padding: 28px;
    border: 1.5px dashed;
    border-radius: 10px;
    background: var(--panel);
    text-align: center;
  }
</style>
