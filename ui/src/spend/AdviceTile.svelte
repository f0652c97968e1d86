<!-- The keep-warm setting that would have saved the most, with a button that applies it. -->
<script lang="ts">
  import type { Advice } from "../bindings/Advice";
  import { dollars } from "../lib/format";
  import { modeName } from "../lib/keepWarm";
  import { store } from "../lib/store.svelte";
  import Tile from "./Tile.svelte";

  const { advice }: { advice: Advice } = $props();

  const { mode, one_hour, net_usd, ping_usd, premium_usd } = $derived(advice.best);
  const isOff = $derived(mode === "off" && !one_hour);
  const isChosen = $derived(
    store.status?.keep_warm.mode === mode && (store.status.keep_warm.one_hour || !one_hour),
  );
  const choice = $derived(
    mode === "off"
      ? "The 1-hour cache"
      : `Keep-warm (${modeName(mode)})${one_hour ? " with the 1-hour cache" : ""}`,
  );
</script>

<Tile
  name={isOff ? "Recommended keep-warm mode" : `${choice} would have saved`}
  value={isOff ? "Off" : dollars(net_usd)}
  caption={isOff
    ? `Keep-warm would not have saved money in the last ${advice.days} days`
    : `in the last ${advice.days} days, after costs of ${dollars(ping_usd + premium_usd)}`}
>
  {#if isChosen && mode !== "off" && store.status?.keep_warm.paused}
    <button class="primary" onclick={() => store.configure({ keep_warm: { paused: null } })}>
      Resume pings
    </button>
  {:else if isChosen}
    <span class="dim">In use</span>
  {:else}
    <button
      class="primary"
      onclick={() =>
        store.configure({ keep_warm: { mode, ...(one_hour ? { cache_lifetime: "1h" } : {}) } })}
    >
      {isOff ? "Turn off" : "Turn on"}
    </button>
  {/if}
</Tile>
