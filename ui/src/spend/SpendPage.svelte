<script module lang="ts">
  import type { Period } from "../lib/dateRange";

  /** Kept while another page is open. */
  const choice = $state<{ period: Period | "Custom"; since: string; until: string }>({
    period: "Last 30 days",
    since: "",
    until: "",
  });
</script>

<script lang="ts">
  import { advise, cacheSpend, saveSpend, spend } from "../lib/api";
  import type { Advice } from "../bindings/Advice";
  import type { CacheSpend } from "../bindings/CacheSpend";
  import type { Grouping } from "../bindings/Grouping";
  import type { SpendRow } from "../bindings/SpendRow";
  import { clock } from "../lib/clock.svelte";
  import { folderName, money, plural, roughly } from "../lib/format";
  import { Latest } from "../lib/latestReply.svelte";
  import { day, firstDay, PERIODS } from "../lib/dateRange";
  import { sessionPage, SETTINGS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import AdviceTile from "./AdviceTile.svelte";
  import KeepWarmReport from "./KeepWarmReport.svelte";
  import DayChart from "./DayChart.svelte";
  import GroupTable from "./GroupTable.svelte";
  import Tile from "./Tile.svelte";
  import { chartDays, grouped, hitRate, sessionOf, total, type Group } from "./totals";

  const byDay = new Latest<SpendRow[]>();
  const bySession = new Latest<SpendRow[]>();
  const caches = new Latest<CacheSpend>();
  const advice = new Latest<Advice>();
  let exported = $state<{ text: string; failed: boolean } | null>(null);

  const isScanning = $derived(store.status?.scanning);
  const today = $derived(day(clock.now));
  const since = $derived(choice.period === "Custom" ? choice.since || null : firstDay(choice.period, clock.now));
  const until = $derived((choice.period === "Custom" && choice.until) || null);
  const rows = $derived(bySession.value ?? []);
  const days = $derived(chartDays(byDay.value ?? [], { since, until }, today));
  const all = $derived(total(rows));
  const unpriced = $derived([...new Set(rows.filter((row) => row.cost_usd === null).map((row) => row.model))]);

  $effect(() => {
    void store.spendRevision;
    const range = { since, until };
    void byDay.ask(() => spend("day", range));
    void bySession.ask(() => spend("session", range));
    void caches.ask(() => cacheSpend(range));
  });

  // A month's replay hardly moves with one turn.
  $effect(() => {
    if (!isScanning) void advice.ask(advise);
  });

  function choose(period: typeof choice.period): void {
    if (period === "Custom") [choice.since, choice.until] = [since ?? days[0] ?? today, today];
    choice.period = period;
  }

  async function onexport(by: Grouping): Promise<void> {
    const report = await spend(by, { since, until });
    const saved = "ok" in report ? await saveSpend(report.ok, `smoor-spend-by-${by}.csv`) : report;
    if ("error" in saved) exported = { text: saved.error.message, failed: true };
    else exported = saved.ok === null ? null : { text: `Saved as ${saved.ok}`, failed: false };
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
        remark="API-equivalent, for {plural(all.requests, 'request')} in {plural(all.sessions, 'session')}"
      />
      <Tile
        name="Read from cache"
        value={hitRate(all)}
        remark="of {roughly(all.prompt)} input tokens, with {roughly(all.output)} out"
      />
      {#if caches.value}
        <Tile
          name="Spent rebuilding expired caches"
          value={money(caches.value.rebuild_usd, false)}
          remark={plural(caches.value.rebuilds, "rebuild")}
        />
      {/if}
      {#if advice.value}<AdviceTile advice={advice.value} />{/if}
    </div>
  {/if}
  <section class="box stack">
    <p class="row">
      <b class="grow">By day</b>
      {#if choice.period === "Custom"}
        <input type="date" name="since" aria-label="First day" bind:value={choice.since} />
        <input type="date" name="until" aria-label="Last day" bind:value={choice.until} />
      {/if}
      <select name="period" aria-label="Range" bind:value={() => choice.period, choose}>
        {#each [...PERIODS, "Custom"] as period (period)}<option>{period}</option>{/each}
      </select>
      <button onclick={() => onexport("day")}>Export CSV</button>
    </p>
    {#if exported}<p class={exported.failed ? "bad" : "dim"} role="status">{exported.text}</p>{/if}
    {#if bySession.error}
      <p class="bad" role="alert">{bySession.error}</p>
    {:else if !byDay.value}
      <p class="dim">Reading your history…</p>
    {:else if byDay.value.length === 0}
      <p class="dim">Nothing was spent in this range. Choose a longer one.</p>
    {:else}
      <DayChart rows={byDay.value} {days} />
    {/if}
    {#if unpriced.length > 0}
      <p class="ember">
        Unpriced, and left out of these costs: {unpriced.join(", ")}. <a class="link" href={SETTINGS}>Set a price</a>.
      </p>
    {/if}
    {#if all.lowerBound}
      <p class="dim">≥ marks a lower bound: part of it is unpriced, unreadable, or was not recorded by the agent.</p>
    {/if}
  </section>
  {#if rows.length > 0}
    <div class="columns">
      <GroupTable by="project" groups={grouped(rows, (row) => row.project)} label={project} {onexport} />
      <GroupTable by="model" groups={grouped(rows, (row) => row.model)} label={model} {onexport} />
    </div>
    <GroupTable by="session" groups={grouped(rows, sessionOf)} label={session} {onexport} />
  {/if}
  {#if caches.value && advice.value}<KeepWarmReport caches={caches.value} advice={advice.value} />{/if}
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
