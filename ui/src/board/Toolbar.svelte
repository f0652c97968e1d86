<!-- The board's filters, and the actions for the selected cards. -->
<script lang="ts">
  import type { State } from "../bindings/State";
  import { folderName } from "../lib/format";
  import { moveTo } from "../lib/moves";
  import { store } from "../lib/store.svelte";
  import { filter } from "./filter.svelte";
  import { moveAll, selection } from "./selection.svelte";

  const MOVES: [string, State][] = [
    ["Restore or wake", "idle"],
    ["Park", "parked"],
    ["Close", "closed"],
  ];

  const closedFolders = $derived(new Set(store.closed.map(({ cwd }) => cwd)));
  const folders = $derived(
    [...new Set([...store.open.map(({ cwd }) => cwd), ...closedFolders, filter.project])].filter(
      (cwd) => cwd !== null,
    ),
  );
  const projects = $derived(
    folders
      .map((cwd) => ({ cwd, name: folderName(cwd) }))
      .sort((a, b) => a.name.localeCompare(b.name)),
  );

  /** Returns whether another project has the same name. The projects are sorted by name. */
  function isAmbiguous(index: number): boolean {
    return [index - 1, index + 1].some((other) => projects[other]?.name === projects[index]?.name);
  }
</script>

<div class="row wrap" role="toolbar" tabindex="-1" aria-label="Filters and selection">
  <input
    name="filter"
    aria-label="Filter sessions"
    placeholder="Filter sessions  /"
    bind:value={filter.text}
  />
  <select name="project" aria-label="Project" bind:value={filter.project}>
    <option value={null}>All projects</option>
    {#each projects as { cwd, name }, index (cwd)}<option value={cwd}>
        {isAmbiguous(index) ? `${name} (${cwd})` : name}
      </option>{/each}
  </select>
  <select name="agent" aria-label="Agent" bind:value={filter.agent}>
    <option value={null}>All agents</option>
    {#each store.status?.agents ?? [] as { id, name } (id)}<option value={id}>{name}</option>{/each}
  </select>
  {#if filter.isOn}<button onclick={() => filter.clear()}>Clear filters</button>{/if}
  <span class="grow"></span>
  {#if selection.sessions.length > 0}
    <p class="row" data-selection>
      <span role="status">{selection.sessions.length} selected</span>
      {#each MOVES as [verb, target] (target)}
        <button
          disabled={!selection.sessions.some((session) => moveTo(session, target))}
          onclick={() => moveAll(selection.sessions, target)}
        >
          {verb}
        </button>
      {/each}
      <button onclick={selection.clear}>Clear selection</button>
    </p>
  {/if}
</div>

<style>
  div :is(input:not([type]), select) {
    width: 170px;
    padding-block: 4px;
    text-overflow: ellipsis;
  }
</style>
