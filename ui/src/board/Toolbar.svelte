<!--
  The counts of the sessions that need the user, the filters, and the choice of view. While sessions
  are selected, their actions take the place of the counts.
-->
<script lang="ts">
  import Columns3 from "@lucide/svelte/icons/columns-3";
  import List from "@lucide/svelte/icons/list";
  import X from "@lucide/svelte/icons/x";
  import type { State } from "../bindings/State";
  import ProjectFilter from "../components/ProjectFilter.svelte";
  import AttentionIcon from "../components/session-summary/AttentionIcon.svelte";
  import { endsComposition } from "../lib/ime";
  import { moveTo } from "../lib/moves";
  import { URGENCY } from "../lib/order";
  import { store } from "../lib/store.svelte";
  import { activeView, moveCursor } from "../triage/view.svelte";
  import { filter } from "./filter.svelte";
  import { moveAll, selection } from "./selection.svelte";

  let { view = $bindable() }: { view: "board" | "list" } = $props();

  const VIEWS = [
    { name: "board", label: "Board", Icon: Columns3 },
    { name: "list", label: "List", Icon: List },
  ] as const;
  const MOVES: [string, State][] = [
    ["Restore or wake", "idle"],
    ["Park", "parked"],
    ["Close", "closed"],
  ];

  async function goToFirstMatch(): Promise<void> {
    await filter.settled();
    moveCursor(activeView()?.first);
  }

  /** Goes to the first match on Enter or Down. Escape empties the field, and then leaves it. */
  function onFilterKey(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
    if (endsComposition(event)) return;
    if (event.key === "Enter" || event.key === "ArrowDown") void goToFirstMatch();
    else if (event.key !== "Escape") return;
    else if (filter.text) filter.text = "";
    else event.currentTarget.blur();
    event.preventDefault();
  }
</script>

<div class="row wrap" role="toolbar" tabindex="-1" aria-label="Filters and selection">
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
      <button
        class="icon"
        aria-label="Clear selection"
        title="Clear selection (Esc)"
        onclick={selection.clear}
      >
        <X />
      </button>
    </p>
  {:else}
    <p class="row">
      {#each URGENCY as kind (kind)}
        {const count = $derived(
          store.waiting.filter((session) => session.attention_kind === kind).length,
        )}
        {const isOn = $derived(filter.attentionKind === kind)}
        <button
          class={["kind", { none: count === 0 }]}
          aria-pressed={isOn}
          title={isOn ? "Show all sessions" : `Show only ${kind} sessions`}
          data-kind={kind}
          onclick={() => (filter.attentionKind = isOn ? null : kind)}
        >
          <span class="row" aria-hidden="true"><AttentionIcon {kind} /></span>
          {count}
          {kind}
        </button>
      {/each}
    </p>
  {/if}
  <p class="row filters">
    {#if filter.isOn}<button class="clear" onclick={() => filter.clear()}>
        Clear filters
      </button>{/if}
    <input
      name="filter"
      dir="auto"
      aria-label="Filter sessions"
      placeholder="Filter  /"
      bind:value={filter.text}
      onkeydown={onFilterKey}
    />
    <ProjectFilter bind:value={filter.project} />
    <select name="agent" aria-label="Agent" bind:value={filter.agent}>
      <option value={null}>All agents</option>
      {#each store.status?.agents ?? [] as { id, name } (id)}<option value={id}>
          {name}
        </option>{/each}
    </select>
  </p>
  <p class="row views" role="group" aria-label="View">
    {#each VIEWS as { name, label, Icon } (name)}
      <button aria-pressed={view === name} data-view={name} onclick={() => (view = name)}>
        <Icon />{label}
      </button>
    {/each}
  </p>
</div>

<style>
  .kind {
    display: flex;
    align-items: center;
    gap: 6px;
    border-radius: 15px;
    font-weight: normal;
    font-variant-numeric: tabular-nums;
  }

  .none {
    color: var(--dim);
  }

  .none span {
    filter: grayscale(1);
  }

  .kind[aria-pressed="true"] {
    border-color: var(--text);
    background: var(--card);
  }

  .filters {
    flex: 1 1 400px;
    justify-content: flex-end;
    min-width: 0;
  }

  .filters > :global(:not(.clear)) {
    flex: 0 1 150px;
    min-width: 0;
  }

  .filters :global(:is(input[name], select)) {
    padding-block: 4px;
    text-overflow: ellipsis;
  }

  .views {
    gap: 2px;
    margin-left: auto;
  }

  .views button {
    border-color: transparent;
    color: var(--dim);
    font-weight: normal;
  }

  .views [aria-pressed="true"] {
    background: var(--card);
    color: var(--text);
  }

  @media (max-width: 1000px) {
    .filters {
      flex-basis: 100%;
      order: 1;
    }

    .filters > :global(:not(.clear)) {
      flex-grow: 1;
    }
  }
</style>
