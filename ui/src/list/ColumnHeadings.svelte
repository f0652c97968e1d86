<!-- The headings of the list's columns. Each is a button that sorts by its column. -->
<script lang="ts">
  import ArrowDown from "@lucide/svelte/icons/arrow-down";
  import ArrowUp from "@lucide/svelte/icons/arrow-up";
  import { COLUMNS, type Column } from "./grouping";
  import { listSettings } from "./listSettings.svelte";

  const HEADINGS: Record<Column, { label: string; hint: string }> = {
    session: { label: "Session", hint: "Sort by project and title" },
    state: { label: "State", hint: "Sort by state" },
    now: { label: "Now", hint: "Sort by what needs you: blocked, stopped, then finished" },
    agent: { label: "Agent", hint: "Sort by agent" },
    time: { label: "Time", hint: "Sort by time" },
    spend: { label: "Spend", hint: "Sort by spend" },
  };

  const { sort } = $derived(listSettings);
</script>

<div class="cells" role="row">
  {#each COLUMNS as column (column)}
    {const direction = $derived(sort.column === column ? sort.direction : undefined)}
    <span role="columnheader" aria-sort={direction} data-cell={column}>
      <button title={HEADINGS[column].hint} onclick={() => listSettings.sortBy(column)}>
        {HEADINGS[column].label}
        {#if direction === "ascending"}<ArrowUp />{:else if direction}<ArrowDown />{/if}
      </button>
    </span>
  {/each}
</div>

<style>
  .cells {
    height: 34px;
  }

  button {
    display: inline-flex;
    align-items: center;
    gap: 2px;
    margin-inline: -5px;
    padding: 3px 5px;
    border: 0;
    color: var(--dim);
    font-size: 12px;
    font-weight: normal;
  }

  button:hover {
    background: var(--hover);
  }

  [aria-sort] button {
    color: var(--text);
    font-weight: 600;
  }

  :is([data-cell="time"], [data-cell="spend"]) button {
    flex-direction: row-reverse;
  }
</style>
