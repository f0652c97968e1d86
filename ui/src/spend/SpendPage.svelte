<!--
  The Spend screen: totals, a chart, tables by project, model, session and day, and keep-warm
  advice.
-->
<script module lang="ts">
  import { checkRange, RANGE_NAMES, type RangeChoice } from "./range";

  /** The chosen date range, which is kept while another screen is open. */
  const choice = $state<RangeChoice>({ name: "Last 30 days", since: "", until: "" });
  /** The path of the chosen project, or null for all projects. */
  let chosenProject = $state<string | null>(null);
</script>

<script lang="ts">
  import { format, parseISO } from "date-fns";
  import type { Advice } from "../bindings/Advice";
  import type { CacheSpend } from "../bindings/CacheSpend";
  import type { DateRange } from "../bindings/DateRange";
  import type { Grouping } from "../bindings/Grouping";
  import type { Outcome } from "../bindings/Outcome";
  import type { SpendRow } from "../bindings/SpendRow";
  import ProjectFilter from "../components/ProjectFilter.svelte";
  import { call } from "../lib/api";
  import { clock } from "../lib/clock.svelte";
  import { day } from "../lib/dateRange";
  import { compactNumber, money, plural } from "../lib/format";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { sessionPage } from "../lib/route.svelte";
  import { exportSpend } from "../lib/shell";
  import { store } from "../lib/store.svelte";
  import { toast } from "../lib/toast.svelte";
  import { editPrice } from "../settings/editor.svelte";
  import AdviceTile from "./AdviceTile.svelte";
  import DayChart from "./DayChart.svelte";
  import GroupTable from "./GroupTable.svelte";
  import KeepWarmReport from "./KeepWarmReport.svelte";
  import Tile from "./Tile.svelte";
  import {
    chartDays,
    groupRows,
    hitRate,
    modelOf,
    projectGroups,
    sessionOf,
    total,
    UNKNOWN,
    type Group,
  } from "./totals";

  const byDay = new LatestReply<SpendRow[]>();
  const bySession = new LatestReply<SpendRow[]>();
  const byProject = new LatestReply<SpendRow[]>();
  const caches = new LatestReply<CacheSpend>();
  const advice = new LatestReply<Advice>();

  const isScanning = $derived(store.status?.scanning);
  const today = $derived(day(clock.now));
  const checked = $derived(checkRange(choice, clock.now));
  const refusal = $derived("problem" in checked ? checked : null);
  const isRangeValid = $derived(refusal === null);
  const { since, until } = $derived<DateRange>("range" in checked ? checked.range : {});
  const rows = $derived(bySession.value ?? []);
  const days = $derived(chartDays(byDay.value ?? [], { since, until }, today));
  const all = $derived(total(rows));
  const unpriced = $derived([...new Set(rows.filter((row) => row.cost_usd === null).map(modelOf))]);
  const dayTotals = $derived(
    groupRows(byDay.value ?? [], (row) => row.key).sort((a, b) => b.key.localeCompare(a.key)),
  );

  $effect(() => {
    void [store.spendRevision, chosenProject];
    if (!isRangeValid) return;
    const range = { since, until };
    void byDay.load(() => loadSpend("day", range));
    void bySession.load(() => loadSpend("session", range));
    void byProject.load(() => loadSpend("project", range));
    void caches.load(() => call({ type: "caches", ...range }));
  });

  // The advice replays a month of history, which one turn hardly changes, so it is not reloaded
  // with the spend.
  $effect(() => {
    if (!isScanning) void advice.load(() => call({ type: "advise" }));
  });

  /** Loads a report. Days are cut in the engine's time zone, as is the header's total for today. */
  function loadSpend(by: Grouping, range: DateRange): Promise<Outcome<SpendRow[]>> {
    return call({ type: "spend", by, project: chosenProject, exact_project: true, ...range });
  }

  function choose(name: RangeChoice["name"]): void {
    if (name === "Custom")
      [choice.since, choice.until] = [since ?? days[0] ?? today, until ?? today];
    choice.name = name;
  }

  async function onexport(by: Grouping): Promise<void> {
    const report = await loadSpend(by, { since, until });
    const saved =
      "ok" in report ? await exportSpend(report.ok, `smoor-spend-by-${by}.csv`) : report;
    if ("error" in saved) store.commandError = saved.error.message;
    else if (saved.ok !== null) toast.show(`Saved to ${saved.ok}`);
  }
</script>

{#snippet project({ key, sample }: Group)}<bdi>{sample.project_name ?? key}</bdi>{/snippet}

{#snippet model({ key }: Group)}{key}{/snippet}

{#snippet date({ key }: Group)}
  {key === UNKNOWN ? key : format(parseISO(key), "EEE, MMM d, yyyy")}
{/snippet}

{#snippet dayField(field: "since" | "until", label: string)}
  <input
    name={field}
    aria-label={label}
    aria-invalid={refusal?.field === field}
    placeholder="yyyy-mm-dd"
    spellcheck="false"
    bind:value={choice[field]}
  />
{/snippet}

{#snippet session({ key, sample }: Group)}
  <!-- A forgotten session has no title, and no page to open. -->
  {const hasPage = $derived(sample.title !== null || store.sessions.has(key))}
  <a href={hasPage ? sessionPage(key) : undefined}>{sample.title ?? key}</a>
  <span class="dim">{store.agentName(sample)} · <bdi>{sample.project_name}</bdi></span>
{/snippet}

{#snippet report()}
  {#if bySession.value}
    <div class="tiles">
      <Tile
        name={choice.name}
        value={money(all.usd, all.lowerBound)}
        caption="API-equivalent, for {plural(all.requests, 'request')} in {plural(
          all.sessions,
          'session',
        )}"
      />
      <Tile
        name="Read from cache"
        value={hitRate(all)}
        caption="of {compactNumber(all.prompt)} input tokens · {compactNumber(
          all.output,
        )} output tokens"
      />
      <!-- The figures for caches and keep-warm are only known for all projects together. -->
      {#if caches.value && chosenProject === null}
        <Tile
          name="Spent rebuilding expired caches"
          value={money(caches.value.rebuild_usd, false)}
          caption={plural(caches.value.rebuilds, "rebuild")}
        />
      {/if}
      {#if advice.value && chosenProject === null}<AdviceTile advice={advice.value} />{/if}
    </div>
  {/if}
  <section class="box stack">
    <h2>Spend by day</h2>
    {#if bySession.error}
      <p class="danger" role="alert">{bySession.error}</p>
    {:else if !byDay.value}
      <p class="dim">Reading your history…</p>
    {:else if byDay.value.length === 0}
      <p class="dim">No spend in this date range. Try a longer range.</p>
    {:else}
      <DayChart rows={byDay.value} {days} />
    {/if}
    {#if unpriced.length > 0}
      <p class="row wrap" data-unpriced>
        <span class="accent">The usage of models without a price is not included.</span>
        {#each unpriced as name (name)}
          <button class="compact one-line" onclick={() => editPrice(name)}>
            Set a price for {name}
          </button>
        {/each}
      </p>
    {/if}
    {#if all.lowerBound}
      <p class="dim">
        ≥ marks a minimum. Some usage has no price, could not be read, or was not recorded by the
        agent.
      </p>
    {/if}
  </section>
  {#if rows.length > 0}
    <div class="tables">
      <GroupTable
        by="project"
        groups={projectGroups(byProject.value ?? [], rows)}
        label={project}
        {onexport}
      />
      <GroupTable
        by="model"
        groups={groupRows(rows, (row) => row.model)}
        label={model}
        {onexport}
      />
      <GroupTable by="session" groups={groupRows(rows, sessionOf)} label={session} {onexport} />
      <GroupTable by="day" groups={dayTotals} label={date} {onexport} />
    </div>
  {/if}
  {#if caches.value && advice.value && chosenProject === null}<KeepWarmReport
      caches={caches.value}
      advice={advice.value}
    />{/if}
{/snippet}

<main data-page="spend">
  <div class="row range">
    <h1 class="grow">Spend</h1>
    <ProjectFilter bind:value={chosenProject} />
    {#if choice.name === "Custom"}
      {@render dayField("since", "Start date")}
      <span class="dim">to</span>
      {@render dayField("until", "End date")}
    {/if}
    <select name="period" aria-label="Date range" bind:value={() => choice.name, choose}>
      {#each RANGE_NAMES as name (name)}<option>{name}</option>{/each}
    </select>
  </div>
  {#if refusal}
    <p class="box danger" role="alert">{refusal.problem}</p>
  {:else}
    {@render report()}
  {/if}
</main>

<style>
  main {
    flex-direction: column;
    overflow-y: var(--scrolling);
  }

  h1 {
    font-size: 16px;
  }

  .range :is(input, select) {
    width: 128px;
    padding-block: 4px;
  }

  .tiles,
  .tables {
    display: grid;
    grid-template-columns: repeat(2, minmax(0, 1fr));
    gap: 12px;
  }

  [data-unpriced] button {
    max-width: 100%;
  }

  @media (min-width: 1001px) {
    .tiles {
      grid-template-columns: repeat(4, minmax(0, 1fr));
    }
  }

  @media (max-width: 1000px) {
    .tables {
      grid-template-columns: minmax(0, 1fr);
    }
  }

  a[href]:hover {
    text-decoration: underline;
  }
</style>
