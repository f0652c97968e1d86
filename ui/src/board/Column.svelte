<script lang="ts">
  import { untrack } from "svelte";
  import { Virtualizer, type VirtualizerHandle } from "virtua/svelte";
  import type { Session } from "../bindings/Session";
  import type { State } from "../bindings/State";
  import { clock } from "../clock.svelte";
  import { STATE_NAMES } from "../format";
  import { moveTo } from "../moves";
  import { period } from "../order";
  import StateHeading from "../parts/StateHeading.svelte";
  import { store } from "../store.svelte";
  import Card from "./Card.svelte";
  import { drag } from "./drag.svelte";
  import { filter } from "./filter.svelte";
  import { cursor } from "./keys.svelte";
  import { shownIn } from "./selection.svelte";

  const { column, hint }: { column: State; hint: string } = $props();

  let list = $state<VirtualizerHandle>();
  let scroller = $state<HTMLElement>();
  const sessions = $derived(shownIn(column));
  const lost = $derived(column === "closed" ? store.closed.filter((it) => it.closed?.cause === "lost") : []);
  const drop = $derived(drag.current?.over === column ? moveTo(drag.current.session, column) : null);
  const hasCursor = $derived(sessions.some(({ id }) => id === cursor.id));

  /** Scrolling between the press and the release would move the button away, and the click would be lost. */
  let isPointerDown = false;

  $effect(() => {
    const id = cursor.id;
    if (hasCursor && !isPointerDown) untrack(() => reveal(id));
  });

  function reveal(id: string | null): void {
    if (list)
      list.scrollToIndex(
        sessions.findIndex((session) => session.id === id),
        { align: "nearest" },
      );
    else scroller?.querySelector(`[data-session="${CSS.escape(id ?? "")}"]`)?.scrollIntoView({ block: "nearest" });
  }

  function heading(index: number): string | null {
    const [own, before] = [sessions[index], sessions[index - 1]].map(
      (session) => session && period(session, clock.now),
    );
    return own === before ? null : (own ?? null);
  }
</script>

<svelte:window
  onpointerdowncapture={() => (isPointerDown = true)}
  onpointerupcapture={() => (isPointerDown = false)}
  onpointercancelcapture={() => (isPointerDown = false)}
/>

{#snippet dated(session: Session, index: number)}
  {#if heading(index)}<p class="remark dim">{heading(index)}</p>{/if}
  <Card {session} />
{/snippet}

<section class="panel" data-column={column} aria-label={STATE_NAMES[column]}>
  <StateHeading state={column} count={sessions.length} />
  {#if drop}<p class="drop ember">Drop to {drop.verb.toLowerCase()}</p>{/if}
  {#if lost.length > 1}
    <button
      class="primary"
      disabled={lost.some((session) => session.phase)}
      onclick={() => store.actOnMany("restore_lost")}
    >
      Restore the {lost.length} lost sessions
    </button>
  {/if}
  <div data-cards bind:this={scroller}>
    {#if sessions.length === 0}
      <p class="remark dim">{filter.isOn ? "None matches the filters." : hint}</p>
    {:else if column !== "closed"}
      {#each sessions as session (session.id)}<Card {session} />{/each}
    {:else}
      <Virtualizer
        bind:this={list}
        data={sessions}
        getKey={({ id }) => id}
        ssrCount={Math.min(sessions.length, Math.ceil(innerHeight / 110))}
        children={dated}
      />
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

  .remark {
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
