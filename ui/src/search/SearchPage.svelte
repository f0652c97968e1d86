<!-- The Search screen: filters, and the sessions that match the header's search box. -->
<script lang="ts">
  import { onDestroy } from "svelte";
  import type { Hit } from "../bindings/Hit";
  import ProjectFilter from "../components/ProjectFilter.svelte";
  import { call } from "../lib/api";
  import { clock } from "../lib/clock.svelte";
  import { firstDay, PERIODS } from "../lib/dateRange";
  import { ago } from "../lib/format";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { go, sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { bestResult, query } from "./query.svelte";

  const PAGE_SIZE = 30;

  /** The latest results, with the text that they are for. */
  const results = new LatestReply<{ text: string; hits: Hit[] }>();
  let limit = $state(PAGE_SIZE);
  const hits = $derived(results.value?.hits ?? []);

  const since = $derived(firstDay(query.period, clock.now));
  const isIndexing = $derived(Boolean(store.status?.scanning || store.status?.progress));

  $effect(() => {
    // While the history is being indexed, partial results are better than waiting.
    const request = {
      text: query.text,
      agent: query.agent,
      project: query.project,
      exact_project: true,
      since,

      limit,
      wait: !isIndexing,
    };
    void results.load(async () => {
      const outcome = await call({ type: "search", ...request });
      return "ok" in outcome ? { ok: { text: request.text, hits: outcome.ok } } : outcome;
    });
  });

  $effect(() => {
    if (!bestResult.isWanted || results.value?.text !== query.text) return;
    bestResult.isWanted = false;
    if (hits[0]) go(sessionPage(hits[0].id, hits[0].place));
  });

  onDestroy(() => (bestResult.isWanted = false));

  function moveFocus({ key, currentTarget }: KeyboardEvent & { currentTarget: HTMLElement }): void {
    const next = {
      ArrowDown: currentTarget.nextElementSibling,
      ArrowUp: currentTarget.previousElementSibling,
    }[key];
    if (next instanceof HTMLElement) next.focus();
  }
</script>

<main data-page="search">
  <div class="stack results">
    <p class="row">
      <select name="agent" aria-label="Agent" bind:value={query.agent}>
        <option value={null}>All agents</option>
        {#each store.status?.agents ?? [] as { id, name } (id)}<option value={id}>
            {name}
          </option>{/each}
      </select>
      <ProjectFilter bind:value={query.project} />
      <select name="period" aria-label="Date range" bind:value={query.period}>
        {#each PERIODS as period (period)}<option>{period}</option>{/each}
      </select>
    </p>
    {#if isIndexing}<p class="accent" role="status">
        Your history is still being indexed, so some results may be missing.
      </p>{/if}
    {#if results.error}<p class="danger" role="alert">{results.error}</p>{/if}
    {#each hits as hit (hit.id)}
      <a
        class="box stack"
        href={sessionPage(hit.id, hit.place)}
        data-hit={hit.id}
        onkeydown={moveFocus}
      >
        <span class="row">
          <b class="one-line" dir="auto">{hit.title}</b>
          <span class="tag dim">{store.agentName(hit)}</span>
          <span class="grow one-line dim" title={hit.cwd}>{hit.project_name}</span>
          {#if hit.last_activity}<span class="dim when">
              {ago(hit.last_activity, clock.now)}
            </span>{/if}
        </span>
        <span class="snippet" dir="auto">
          {#each hit.parts as { text, matches }, index (index)}{#if matches}<mark>
                {text}
              </mark>{:else}{text}{/if}{/each}
        </span>
      </a>
    {:else}
      {#if query.text.trim() === ""}
        <p class="dim">Search for words in prompts, replies, commands and file names.</p>
      {:else if results.value?.text === query.text}
        <p class="dim">
          No sessions contain all of these words. Try fewer words or different filters.
        </p>
      {/if}
    {/each}
    {#if hits.length === limit}<button onclick={() => (limit += PAGE_SIZE)}>
        Show more
      </button>{/if}
  </div>
</main>

<style>
  main {
    align-items: flex-start;
    justify-content: center;
    overflow-y: var(--scrolling);
  }

  .results {
    gap: 8px;
    width: min(100%, 900px);
  }

  select,
  b {
    min-width: 0;
  }

  .grow {
    min-width: 5em;
  }

  a:hover {
    border-color: var(--dim);
  }

  .when {
    flex: none;
  }

  .snippet {
    overflow-wrap: anywhere;
  }

  mark {
    border-radius: 3px;
    background: var(--accent);
    color: var(--on-accent);
  }
</style>
