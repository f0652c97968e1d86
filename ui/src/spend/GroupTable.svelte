<!-- A table of spend by day, project, model or session. -->
<script lang="ts">
  import Download from "@lucide/svelte/icons/download";
  import type { Snippet } from "svelte";
  import type { Grouping } from "../bindings/Grouping";
  import { count, money } from "../lib/format";
  import { hitRate, type Group } from "./totals";

  const PAGE_SIZE = 10;

  interface Props {
    by: Grouping;
    groups: Group[];
    label: Snippet<[Group]>;
    onexport: (by: Grouping) => void;
  }

  const { by, groups, label, onexport }: Props = $props();

  let limit = $state(PAGE_SIZE);
</script>

<section class="box stack" data-table={by}>
  <p class="row">
    <b class="grow">By {by}</b>
    <button class="compact" onclick={() => onexport(by)}><Download />Export CSV</button>
  </p>
  <table>
    <thead class="dim">
      <tr>
        <th class="label">{by}</th>
        <th>{by === "project" ? "Sessions" : "Requests"}</th>
        <th>Cache hit rate</th>
        <th>Spend</th>
      </tr>
    </thead>
    <tbody>
      {#each groups.slice(0, limit) as group (group.key)}
        <tr>
          <td class="label one-line" title={group.key}>{@render label(group)}</td>
          <td>{count(by === "project" ? group.sessions : group.requests)}</td>
          <td>{hitRate(group)}</td>
          <td class={{ accent: group.usd === null }}>{money(group.usd, group.lowerBound)}</td>
        </tr>
      {/each}
    </tbody>
  </table>
  {#if groups.length > limit}
    <p><button onclick={() => (limit *= 5)}>Show more ({count(groups.length)} in total)</button></p>
  {/if}
</section>

<style>
  table {
    width: 100%;
    border-collapse: collapse;
    font-variant-numeric: tabular-nums;
    table-layout: fixed;
  }

  th,
  td {
    width: 96px;
    padding: 5px 4px;
    font-weight: inherit;
    text-align: right;
  }

  td {
    border-top: 1px solid var(--line);
  }

  .label {
    width: auto;
    text-align: left;
  }

  th::first-letter {
    text-transform: uppercase;
  }
</style>
