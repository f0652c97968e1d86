<script lang="ts">
  import type { WarmPolicy } from "../bindings/WarmPolicy";
  import { store } from "../lib/store.svelte";
  import { modeName, modesWith } from "../lib/keepWarm";

  const { policy }: { policy: WarmPolicy } = $props();

  function set(keep_warm: Record<string, unknown>): void {
    void store.configure({ keep_warm });
  }
</script>

<label class="row">
  <span class="grow">Usual mode</span>
  <select name="mode" bind:value={() => policy.mode, (mode) => set({ mode })}>
    {#each modesWith(policy.mode) as mode (mode)}<option value={mode}>{modeName(mode)}</option>{/each}
  </select>
</label>
<label class="row">
  <span class="grow">Ask for the 1 h cache lifetime, from each process's next start</span>
  <input
    type="checkbox"
    name="one_hour"
    bind:checked={() => policy.one_hour, (is) => set({ cache_lifetime: is ? "1h" : null })}
  />
</label>
<label class="row">
  <span class="grow">Pause all pings</span>
  <input type="checkbox" name="paused" bind:checked={() => policy.paused, (is) => set({ paused: is || null })} />
</label>

<style>
  select {
    width: auto;
    padding-block: 4px;
  }
</style>
