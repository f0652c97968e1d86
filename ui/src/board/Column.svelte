<script lang="ts">
  import { restoreLost } from "../api";
  import type { State } from "../bindings/State";
  import { clock } from "../clock.svelte";
  import { STATE_NAMES } from "../format";
  import { moveTo } from "../moves";
  import { inColumn, period } from "../order";
  import StateHeading from "../parts/StateHeading.svelte";
  import { store } from "../store.svelte";
  import Card from "./Card.svelte";
  import { drag } from "./drag.svelte";

  const PAGE = 100;

  const { column, hint }: { column: State; hint: string } = $props();

  let limit = $state(PAGE);
  const sessions = $derived(inColumn(store.sessions.values(), column));
  const shown = $derived(sessions.slice(0, limit));
  const periods = $derived(column === "closed" ? shown.map((session) => period(session, clock.now)) : []);
  const lost = $derived(sessions.filter((session) => session.closed?.cause === "lost"));
  const drop = $derived(drag.current?.over === column ? moveTo(drag.current.session, column) : null);
</script>

<section class="panel" data-column={column} aria-label={STATE_NAMES[column]}>
  <StateHeading state={column} count={sessions.length} />
  <div class="cards">
    {#if drop}
      <p class="drop ember">Drop to {drop.verb.toLowerCase()}</p>
    {/if}
    {#if lost.length > 1}
      <button class="primary" disabled={lost.some((session) => session.phase)} onclick={restoreLost}>
        Restore the {lost.length} lost sessions
      </button>
    {/if}
    {#each shown as session, index (session.id)}
      {#if periods[index] !== periods[index - 1]}
        <p class="remark dim">{periods[index]}</p>
      {/if}
      <Card {session} />
    {:else}
      <p class="remark dim">{hint}</p>
    {/each}
    {#if sessions.length > limit}
      <button onclick={() => (limit += PAGE)}>Show older</button>
    {/if}
  </div>
</section>

<style>
  section {
    flex: 1;
    gap: 10px;
    padding: 10px;
  }

  .cards {
    display: flex;
    flex: 1;
    flex-direction: column;
    gap: 8px;
    overflow-y: auto;
  }

  .remark {
    padding: 2px 4px 0;
  }

  .drop {
    position: sticky;
    top: 0;
    padding: 28px;
    border: 1.5px dashed;
    border-radius: 10px;
    background: var(--panel);
    text-align: center;
  }
</style>
