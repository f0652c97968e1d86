<script lang="ts">
  import type { Advice } from "../bindings/Advice";
  import { signed } from "../lib/format";
  import Tile from "./Tile.svelte";
  import { store } from "../lib/store.svelte";
  import { modeName } from "../lib/keepWarm";

  const { advice }: { advice: Advice } = $props();

  const { mode, one_hour, net_usd, ping_usd, premium_usd } = $derived(advice.best);
  const isOff = $derived(mode === "off" && !one_hour);
  const isInUse = $derived(store.status?.keep_warm.mode === mode && (store.status.keep_warm.one_hour || !one_hour));
  const choice = $derived(
    mode === "off"
      ? "The 1 h cache lifetime"
      : `Keep-warm at ${modeName(mode).toLowerCase()}${one_hour ? ", with the 1 h lifetime," : ""}`,
  );
</script>

<Tile
  name={isOff ? "The best keep-warm mode for you" : `${choice} would have saved`}
  value={isOff ? "Off" : signed(net_usd)}
  remark="{isOff
    ? 'Nothing else would have paid'
    : `after ${signed(ping_usd + premium_usd)} of its own cost`}, over your last {advice.days} days"
>
  {#if isInUse}
    <span class="dim">In use</span>
  {:else}
    <button
      class="primary"
      onclick={() => store.configure({ keep_warm: { mode, ...(one_hour ? { cache_lifetime: "1h" } : {}) } })}
    >
      {isOff ? "Turn off" : "Turn on"}
    </button>
  {/if}
</Tile>
