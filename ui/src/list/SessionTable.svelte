<!--
  The list view: a table of sessions, grouped by project. Closed sessions are listed on request,
  except for those that need the user. They are loaded by a button and not by scrolling, because a
  new page adds rows to the groups above too.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import { filter } from "../board/filter.svelte";
  import RestoreLostButton from "../board/RestoreLostButton.svelte";
  import { count, plural } from "../lib/format";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import { sessionView } from "../triage/view.svelte";
  import ColumnHeadings from "./ColumnHeadings.svelte";
  import { groupByProject } from "./grouping";
  import { listSettings } from "./listSettings.svelte";
  import ProjectHeading from "./ProjectHeading.svelte";
  import SessionRow from "./SessionRow.svelte";

  const { showsClosed, collapsed } = listSettings;

  const closed = $derived(
    showsClosed.current ? store.closed : store.closed.filter(({ attention }) => attention !== null),
  );
  const sessions = $derived([...filter.apply(store.open), ...closed]);
  const groups = $derived(groupByProject(sessions, listSettings.sort));
  const visibleRows = $derived(
    groups.flatMap((group) => (collapsed.has(group.path) ? [] : group.sessions)),
  );

  const foldedRows = $derived(sessions.filter(({ project }) => collapsed.has(project ?? "")));

  // A key can move the cursor into a collapsed project, which then has to open.
  $effect(() => {
    const id = cursor.reveal?.id;
    untrack(() => {
      const target = foldedRows.find((session) => session.id === id);
      if (target) collapsed.delete(target.project ?? "");
    });
  });
</script>

<section
  class="panel"
  data-list
  {@attach sessionView(
    () => [visibleRows],
    () => foldedRows,
  )}
>
  <div class="table" role="table" aria-label="Sessions by project">
    <div class="headings" role="rowgroup"><ColumnHeadings /></div>
    <div class="rows" role="rowgroup">
      {#each groups as group (group.path)}
        <ProjectHeading {group} />
        {#if !collapsed.has(group.path)}
          {#each group.sessions as session (session.id)}<SessionRow {session} />{/each}
        {/if}
      {/each}
    </div>
  </div>
  {#if groups.length === 0}
    <p class="empty dim">
      {#if filter.isOn}
        No {showsClosed.current ? "" : "open "}sessions match the filters.
      {:else}
        No sessions are open. Start one with New session{store.closedCount > 0
          ? ", or show the closed ones and restore one"
          : ""}.
      {/if}
    </p>
  {/if}
  <footer class="row wrap">
    <RestoreLostButton />
    {#if showsClosed.current && closed.length < store.closedCount}
      <span class="dim" role="status">The newest {count(closed.length)} are listed.</span>
      <button class="compact" onclick={() => store.loadMoreClosed()}>Load more</button>
    {/if}
    <label class="row">
      <input type="checkbox" name="closed" bind:checked={showsClosed.current} />
      Show {plural(store.closedCount, "closed session")}
    </label>
  </footer>
</section>

<style>
  section {
    flex: 1;
    min-height: 0;
    padding-inline: 8px;
    container-type: inline-size;
  }

  .table {
    display: flex;
    flex-direction: column;
    min-height: 0;
  }

  /* The headings do not stick over the rows, where they could cover part of a command unnoticed. */
  .headings {
    flex: none;
    overflow: hidden;
    border-bottom: 1px solid var(--line);
    scrollbar-gutter: stable;
  }

  .rows {
    overflow: hidden var(--scrolling);
    overflow-anchor: none;
    scrollbar-gutter: stable;
  }

  .table :global(.cells) {
    display: grid;
    grid-template-columns: minmax(0, 5fr) 54px minmax(0, 6fr) 80px 58px 70px;
    gap: 14px;
    padding-inline: 8px;
  }

  .table :global([data-cell]) {
    display: flex;
    align-items: center;
    gap: 6px;
    min-width: 0;
    white-space: nowrap;
  }

  .table :global(:is([data-cell="time"], [data-cell="spend"])) {
    justify-content: flex-end;
    font-variant-numeric: tabular-nums;
  }

  @container (max-width: 820px) {
    .table :global(.cells) {
      grid-template-columns: minmax(0, 4fr) 46px minmax(0, 5fr) 46px 58px;
      gap: 8px;
    }

    .table :global([data-cell="agent"]) {
      display: none;
    }
  }

  .empty {
    padding: 12px 8px;
  }

  footer {
    flex: none;
    justify-content: flex-end;
    min-height: 36px;
    margin-top: auto;
    padding: 4px 8px;
    font-size: 12px;
  }
</style>
