<script lang="ts">
  import { search } from "../lib/api";
  import type { Hit } from "../bindings/Hit";
  import { clock } from "../lib/clock.svelte";
  import { ago, folderName } from "../lib/format";
  import { Latest } from "../lib/latestReply.svelte";
  import { firstDay, PERIODS } from "../lib/dateRange";
  import { sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { query } from "./query.svelte";

  const PAGE = 30;

  const hits = new Latest<Hit[]>();
  let limit = $state(PAGE);

  const since = $derived(firstDay(query.period, clock.now));
  const isIndexing = $derived(Boolean(store.status?.scanning || store.status?.progress));
  const projects = $derived([...new Set([...store.sessions.values()].flatMap(({ cwd }) => cwd ?? []))].sort());

  $effect(() => {
    // While the history is first read, what is there so far is better than a wait.
    const request = {
      text: query.text,
      agent: query.agent,
      project: query.project,
      since,
      tz: null,
      limit,
      wait: !isIndexing,
    };
    void hits.ask(() => search(request));
  });

  function pageOf({ id, parts, snippet }: Hit): string {
    return sessionPage(id, { words: parts.find((part) => part.matches)?.text ?? "", near: snippet });
  }

  function step({ key, currentTarget }: KeyboardEvent & { currentTarget: HTMLElement }): void {
    const next = { ArrowDown: currentTarget.nextElementSibling, ArrowUp: currentTarget.previousElementSibling }[key];
    if (next instanceof HTMLElement) next.focus();
  }
</script>

<main data-page="search">
  <div class="stack results">
    <p class="row">
      <select name="agent" aria-label="Agent" bind:value={query.agent}>
        <option value={null}>All agents</option>
        {#each store.status?.agents ?? [] as { id, name } (id)}<option value={id}>{name}</option>{/each}
      </select>
      <select name="project" aria-label="Project" bind:value={query.project}>
        <option value={null}>All projects</option>
        {#each projects as project (project)}<option value={project}>{project}</option>{/each}
      </select>
      <select name="period" aria-label="Range" bind:value={query.period}>
        {#each PERIODS as period (period)}<option>{period}</option>{/each}
      </select>
    </p>
    {#if isIndexing}<p class="ember" role="status">
        Your history is still being indexed, so some hits may be missing.
      </p>{/if}
    {#if hits.error}<p class="bad" role="alert">{hits.error}</p>{/if}
    {#each hits.value ?? [] as hit (hit.id)}
      <a class="box stack" href={pageOf(hit)} data-hit={hit.id} onkeydown={step}>
        <span class="row">
          <b class="one-line">{hit.title}</b>
          <span class="tag dim">{store.agentName(hit)}</span>
          <span class="grow one-line dim" title={hit.cwd}>{folderName(hit.cwd ?? "")}</span>
          {#if hit.last_activity}<span class="dim when">{ago(hit.last_activity, clock.now)}</span>{/if}
        </span>
        <span class="snippet">
          {#each hit.parts as { text, matches }, index (index)}{#if matches}<mark>{text}</mark>{:else}{text}{/if}{/each}
        </span>
      </a>
    {:else}
      {#if query.text.trim() === ""}
        <p class="dim">Type words from a prompt, a reply, a command or a file's name.</p>
      {:else if hits.value}
        <p class="dim">No session has all of those words. Try fewer, or widen the filters.</p>
      {/if}
    {/each}
    {#if hits.value?.length === limit}<button onclick={() => (limit += PAGE)}>Show more</button>{/if}
  </div>
</main>

<style>
  main {
    align-items: flex-start;
    justify-content: center;
    overflow-y: auto;
  }

  .results {
    gap: 8px;
    width: min(100%, 900px);
  }

  select {
    min-width: 0;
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
    background: var(--ember);
    color: var(--on-ember);
  }
</style>
