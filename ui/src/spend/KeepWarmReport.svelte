<!-- What keep-warm has cost and saved, and what each mode would have saved. -->
<script lang="ts">
  import type { Advice } from "../bindings/Advice";
  import type { CacheSpend } from "../bindings/CacheSpend";
  import DetailRow from "../components/DetailRow.svelte";
  import KeepWarmSettings from "../components/KeepWarmSettings.svelte";
  import { dollars, plural } from "../lib/format";
  import { modeName } from "../lib/keepWarm";
  import { store } from "../lib/store.svelte";
  import BarChart from "./BarChart.svelte";

  const { caches, advice }: { caches: CacheSpend; advice: Advice } = $props();

  const plain = $derived(advice.trials.filter((trial) => !trial.one_hour));
  const hourly = $derived(advice.trials.filter((trial) => trial.one_hour));
  const series = $derived(
    [
      { label: "With actual cache lifetimes", data: plain.map((trial) => trial.net_usd) },
      { label: "With the 1-hour cache", data: hourly.map((trial) => trial.net_usd) },
    ].filter(({ data }) => data.length > 0),
  );
</script>

<div class="parts" data-warm>
  <section class="box stack">
    <h2>Keep-warm in this date range</h2>
    <DetailRow name="Cost of {plural(caches.pings, 'ping')}" value={dollars(caches.ping_usd)} />
    <DetailRow name="Rebuild costs avoided" value={dollars(caches.saved_usd)} />
    <DetailRow name="Net savings" value={dollars(caches.net_usd)} />
    <p class="grow dim">
      Keep-warm sends a small request (a ping) just before a session's cache expires, and stops once
      the pings have cost as much as one rebuild. It applies only to sessions that Smoor hosts, and
      has no known benefit on a subscription.
    </p>
    {#if store.status}<KeepWarmSettings policy={store.status.keep_warm} />{/if}
  </section>
  <section class="box stack">
    <h2>Estimated net savings by mode, last {advice.days} days</h2>
    <BarChart
      name="Net savings by mode"
      labels={plain.map((trial) => modeName(trial.mode))}
      {series}
      stacked={false}
    />
  </section>
</div>

<style>
  .parts {
    display: grid;
    grid-template-columns: minmax(0, 1fr) minmax(0, 2fr);
    gap: 12px;
  }

  @media (max-width: 900px) {
    .parts {
      grid-template-columns: minmax(0, 1fr);
    }
  }
</style>
