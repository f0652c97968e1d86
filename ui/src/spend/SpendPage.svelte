<!--
  The Spend screen: totals, a chart by day, tables by project, model and session, and keep-warm
  advice.
-->
<script module lang="ts">
  import type { Period } from "../lib/dateRange";

  /** The chosen date range, which is kept while another screen is open. */
  const choice = $state<{ period: Period | "Custom"; since: string; until: string }>({
    period: "Last 30 days",
    since: "",
    until: "",
  });
</script>

<script lang="ts">
  import type { Advice } from "../bindings/Advice";
  import type { CacheSpend } from "../bindings/CacheSpend";
  import type { DateRange } from "../bindings/DateRange";
  import type { Grouping } from "../bindings/Grouping";
  import type { Outcome } from "../bindings/Outcome";
  import type { SpendRow } from "../bindings/SpendRow";
  import { call } from "../lib/api";
  import { clock } from "../lib/clock.svelte";
  import { day, firstDay, PERIODS } from "../lib/dateRange";
  import { compactNumber, folderName, money, plural } from "../lib/format";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { sessionPage, SETTINGS } from "../lib/route.svelte";
  import { exportSpend } from "../lib/shell";
  import { store } from "../lib/store.svelte";
  import AdviceTile from "./AdviceTile.svelte";
  import DayChart from "./DayChart.svelte";
  import GroupTable from "./GroupTable.svelte";
  import KeepWarmReport from "./KeepWarmReport.svelte";
  import Tile from "./Tile.svelte";
  import { chartDays, groupRows, hitRate, sessionOf, total, type Group } from "./totals";

  const byDay = new LatestReply<SpendRow[]>();
  const bySession = new LatestReply<SpendRow[]>();
  const caches = new LatestReply<CacheSpend>();
  const advice = new LatestReply<Advice>();
  let exported = $state<{ text: string; failed: boolean } | null>(null);

  const isScanning = $derived(store.status?.scanning);
  const today = $derived(day(clock.now));
  const since = $derived(
    choice.period === "Custom" ? choice.since || null : firstDay(choice.period, clock.now),
  );
  const until = $derived((choice.period === "Custom" && choice.until) || null);
  const rows = $derived(bySession.value ?? []);
  const days = $derived(chartDays(byDay.value ?? [], { since, until }, today));
  const all = $derived(total(rows));
  const unpriced = $derived([
    ...new Set(rows.filter((row) => row.cost_usd === null).map((row) => row.model)),
  ]);

  $effect(() => {
    void store.spendRevision;
    const range = { since, until };
    void byDay.load(() => loadSpend("day", range));
    void bySession.load(() => loadSpend("session", range));
    void caches.load(() => call({ type: "caches", ...range }));
  });

  // The advice replays a month of history, which one turn hardly changes, so it is not reloaded
  // with the spend.
  $effect(() => {
    if (!isScanning) void advice.load(() => call({ type: "advise" }));
  });

  /** Loads a report. Days are cut in the engine's time zone, as is the header's total for today. */
  function loadSpend(by: Grouping, range: DateRange): Promise<Outcome<SpendRow[]>> {
    return call({ type: "spend", by, ...range });
  }

  function choose(period: typeof choice.period): void {
    if (period === "Custom") [choice.since, choice.until] = [since ?? days[0] ?? today, today];
    choice.period = period;
  }

  async function onexport(by: Grouping): Promise<void> {
    const report = await loadSpend(by, { since, until });
    const saved =
      "ok" in report ? await exportSpend(report.ok, `smoor-spend-by-${by}.csv`) : report;
    if ("error" in saved) exported = { text: saved.error.message, failed: true };
    else exported = saved.ok === null ? null : { text: `Saved to ${saved.ok}`, failed: false };
  }
</script>

{#snippet project({ key }: Group)}{folderName(key)}{/snippet}

{#snippet model({ key }: Group)}{key}{/snippet}

{#snippet session({ key, sample }: Group)}
  <a href={store.sessions.has(key) ? sessionPage(key) : undefined}>{sample.title ?? key}</a>
  <span class="dim">{store.agentName(sample)} · {folderName(sample.project ?? "")}</span>
{/snippet}

<main data-page="spend">
  {#if bySession.value}
    <div class="columns">
      <Tile
        name={choice.period}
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
      {#if caches.value}
        <Tile
          name="Spent rebuilding expired caches"
          value={money(caches.value.rebuild_usd, false)}
          caption={plural(caches.value.rebuilds, "rebuild")}
        />
      {/if}
      {#if advice.value}<AdviceTile advice={advice.value} />{/if}
    </div>
  {/if}
  <section class="box stack">
    <p class="row">
      <b class="grow">By day</b>
      {#if choice.period === "Custom"}
        <input type="date" name="since" aria-label="Start date" bind:value={choice.since} />
        <input type="date" name="until" aria-label="End date" bind:value={choice.until} />
      {/if}
      <select name="period" aria-label="Date range" bind:value={() => choice.period, choose}>
        {#each [...PERIODS, "Custom"] as period (period)}<option>{period}</option>{/each}
      </select>
      <button onclick={() => onexport("day")}>Export CSV</button>
    </p>
    {#if exported}<p class={exported.failed ? "danger" : "dim"} role="status">
        {exported.text}
      </p>{/if}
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
      <p class="accent">
        These models have no price, so their usage is not included: {unpriced.join(", ")}.
        <a class="link" href={SETTINGS}>Add a price</a>.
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
    <div class="columns">
      <GroupTable
        by="project"
        groups={groupRows(rows, (row) => row.project)}
        label={project}
        {onexport}
      />
      <GroupTable
        by="model"
        groups={groupRows(rows, (row) => row.model)}
        label={model}
        {onexport}
      />
    </div>
    <GroupTable by="session" groups={groupRows(rows, sessionOf)} label={session} {onexport} />
  {/if}
  {#if caches.value && advice.value}<KeepWarmReport
      caches={caches.value}
      advice={advice.value}
    />{/if}
</main>

<style>
  main {
    flex-direction: column;
    overflow-y: auto;
  }

  .columns {
    display: grid;
    grid-auto-columns: minmax(0, 1fr);
    grid-auto-flow: column;
    gap: 12px;
  }

  main :is(input, select) {
    width: auto;
    padding-block: 4px;
  }

  a[href]:hover {
    text-decoration: underline;
  }
</style>
