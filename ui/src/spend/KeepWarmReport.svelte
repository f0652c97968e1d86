<!-- What pings have come to, and what each mode would have. -->
<script lang="ts">
  import type { Advice } from "../bindings/Advice";
  import type { CacheSpend } from "../bindings/CacheSpend";
  import { plural, signed } from "../lib/format";
  import DetailRow from "../components/DetailRow.svelte";
  import BarChart from "./BarChart.svelte";
  import { store } from "../lib/store.svelte";
  import { modeName } from "../lib/keepWarm";
  import KeepWarmSettings from "../components/KeepWarmSettings.svelte";

  const { caches, advice }: { caches: CacheSpend; advice: Advice } = $props();

  const [plain, hourly] = $derived([false, true].map((is) => advice.trials.filter((trial) => trial.one_hour === is)));
  const series = $derived(
    [
      { label: "Cache lifetimes as they were", data: (plain ?? []).map((trial) => trial.net_usd) },
      { label: "With the 1 h lifetime", data: (hourly ?? []).map((trial) => trial.net_usd) },
    ].filter(({ data }) => data.length > 0),
  );
</script>

<div class="parts" data-warm>
  <section class="box stack">
    <h2>Keep-warm, in this range</h2>
    <DetailRow name="Cost of {plural(caches.pings, 'ping')}" value={signed(caches.ping_usd)} />
    <DetailRow name="Rebuilds that they saved" value={signed(caches.saved_usd)} />
    <DetailRow name="Net" value={signed(caches.net_usd)} />
    <p class="grow dim">
      A ping reads a session's cache just before it ends. Pings stop once they have cost as much as one rebuild, and
      reach only the sessions that Smoor hosts. No benefit is known on a subscription.
    </p>
    {#if store.status}<KeepWarmSettings policy={store.status.keep_warm} />{/if}
  </section>
  <section class="box stack">
    <h2>What each mode would have saved, net, over your last {advice.days} days</h2>
    <BarChart
      name="Net saving by mode"
      labels={(plain ?? []).map((trial) => modeName(trial.mode))}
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
</style>
