<!-- The sidebar that lists the open sessions by state, and the current session if it is closed. -->
<script lang="ts">
  import StateHeading from "../components/StateHeading.svelte";
  import { inColumn, STATES } from "../lib/order";
  import { sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";

  const { current }: { current: string } = $props();

  const listed = $derived([...store.open, ...store.closed.filter(({ id }) => id === current)]);
  const groups = $derived(STATES.map((state) => ({ state, sessions: inColumn(listed, state) })));
</script>

<nav class="panel" aria-label="Open sessions">
  {#each groups as { state, sessions } (state)}
    {#if sessions.length > 0}
      <StateHeading {state} count={state === "closed" ? null : sessions.length} />
    {/if}
    {#each sessions as { id, title, attention } (id)}
      <a class="row" href={sessionPage(id)} aria-current={id === current ? "page" : undefined}>
        <span class="grow one-line">{title}</span>
        {#if attention}<span class="accent" role="img" aria-label="Needs you">●</span>{/if}
      </a>
    {/each}
  {/each}
</nav>

<style>
  nav {
    flex: none;
    gap: 8px;
    width: clamp(170px, 18vw, 250px);
    padding: 10px;
    overflow-y: auto;
  }

  @media (max-width: 1000px) {
    nav {
      display: none;
    }
  }

  a {
    padding: 10px 12px;
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--card);
    font-weight: 600;
  }

  [aria-current] {
    border-color: var(--accent);
  }
</style>
