<!--
  The row above a project's sessions, which collapses them. The row counts the sessions that need the
  user, so a collapsed project hides no request.
-->
<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import ChevronRight from "@lucide/svelte/icons/chevron-right";
  import AttentionIcon from "../components/session-summary/AttentionIcon.svelte";
  import { money, plural } from "../lib/format";
  import { URGENCY } from "../lib/order";
  import { COLUMNS, type Group } from "./grouping";
  import { listSettings } from "./listSettings.svelte";

  const { group }: { group: Group } = $props();

  const { path, name, sessions } = $derived(group);
  const isCollapsed = $derived(listSettings.collapsed.has(path));
</script>

<div role="row" data-project={path}>
  <span role="rowheader" aria-colspan={COLUMNS.length}>
    <button
      aria-expanded={!isCollapsed}
      title={path}
      onclick={() => listSettings.toggleProject(path)}
    >
      {#if isCollapsed}<ChevronRight />{:else}<ChevronDown />{/if}
      <bdi class="name one-line">{name}</bdi>
      <span class="dim">{plural(sessions.length, "session")}</span>
      {#each isCollapsed ? URGENCY : [] as kind (kind)}
        {const { length } = $derived(sessions.filter((session) => session.attention_kind === kind))}
        {#if length > 0}<span class="count" data-kind={kind}>
            <AttentionIcon {kind} />{length}
          </span>{/if}
      {/each}
      <span class="total dim">{money(group.usd, group.isLowerBound)}</span>
    </button>
  </span>
</div>

<style>
  button {
    display: flex;
    align-items: center;
    gap: 6px;
    width: 100%;
    height: 28px;
    padding: 0 8px;
    border-width: 0 0 1px;
    border-radius: 0;
    outline-offset: -2px;
    background: var(--card);
    font-weight: normal;
    white-space: nowrap;
  }

  button:hover {
    border-color: var(--line);
    background: color-mix(in srgb, var(--text) 4%, var(--card));
  }

  .name {
    font-weight: 650;
  }

  .count {
    display: flex;
    align-items: center;
    gap: 3px;
    margin-left: 4px;
  }

  .total {
    margin-left: auto;
    font-variant-numeric: tabular-nums;
  }
</style>
