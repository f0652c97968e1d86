<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { clock } from "../clock.svelte";
  import { memory, money, situation, STATE_NAMES } from "../format";
  import { store } from "../store.svelte";
  import Tasks from "./Tasks.svelte";

  const { session }: { session: Session } = $props();

  const id = $derived(session.id);
  const mode = $derived(
    store.agentOf(session)?.permission_modes.find(({ id }) => id === session.permission_mode)?.label,
  );
</script>

{#snippet fact(name: string, value: string | number | null)}
  {#if value}
    <p class="fact"><span class="dim">{name}</span><span>{value}</span></p>
  {/if}
{/snippet}

<aside class="panel">
  <section class="stack">
    <h2>{STATE_NAMES[session.state]}</h2>
    <p class="dim">{situation(session, clock.now)}</p>
    {@render fact(session.external ? "External process" : "Process", session.pid)}
    {@render fact("Memory", session.memory_bytes && memory(session.memory_bytes))}
    <label class="row" title="It is not parked by the clock or closed automatically, and is evicted last">
      <input type="checkbox" bind:checked={() => session.kept, (kept) => store.act({ type: "keep", id, kept })} />
      Keep
    </label>
  </section>
  {#key id}<Tasks {id} />{/key}
  <section class="stack">
    <h2>Spend</h2>
    {@render fact("API-equivalent", money(session.cost_usd, session.lower_bound))}
    {@render fact("Unpriced", session.unpriced_models.join(", "))}
  </section>
  <section class="stack">
    <h2>{store.agentName(session)}</h2>
    {@render fact("Model", session.model)}
    {@render fact("Mode", mode ?? session.permission_mode)}
    {@render fact("Folder", session.cwd)}
    {@render fact("Branch", session.branch)}
    {@render fact("Id", session.id)}
  </section>
  {#if session.verdict?.restorable}
    <section class="stack">
      <h2>Transcript</h2>
      <p>{session.verdict.message}</p>
      {#each session.verdict.notes as note, index (index)}<p class="note dim">{note}</p>{/each}
    </section>
  {/if}
</aside>

<style>
  aside {
    flex: none;
    gap: 20px;
    width: clamp(190px, 19vw, 250px);
    padding: 14px;
    overflow-y: auto;
  }

  .fact {
    display: flex;
    align-items: baseline;
    justify-content: space-between;
    gap: 12px;
    text-align: right;
    overflow-wrap: anywhere;
  }

  input {
    width: auto;
    accent-color: var(--ember);
  }

  .note {
    overflow-wrap: anywhere;
  }

  .fact .dim {
    flex: none;
  }
</style>
