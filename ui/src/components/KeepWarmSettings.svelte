<!-- The keep-warm settings, which both the Settings and the Spend screen show. -->
<script lang="ts">
  import type { WarmPolicy } from "../bindings/WarmPolicy";
  import { modeName, modesWith } from "../lib/keepWarm";
  import { store } from "../lib/store.svelte";

  const { policy }: { policy: WarmPolicy } = $props();

  function set(keep_warm: Record<string, unknown>): void {
    void store.configure({ keep_warm });
  }
</script>

<label class="row">
  <span class="grow">Default mode</span>
  <select name="mode" bind:value={() => policy.mode, (mode) => set({ mode })}>
    {#each modesWith(policy.mode) as mode (mode)}<option value={mode}>
        {modeName(mode)}
      </option>{/each}
  </select>
</label>
<label class="row">
  <span class="grow">Use the 1-hour cache (applies when a session next starts)</span>
  <input
    type="checkbox"
    name="one_hour"
    bind:checked={
      () => policy.one_hour, (isChecked) => set({ cache_lifetime: isChecked ? "1h" : null })
    }
  />
</label>
<label class="row">
  <span class="grow">Pause keep-warm</span>
  <input
    type="checkbox"
    name="paused"
    bind:checked={() => policy.paused, (isChecked) => set({ paused: isChecked || null })}
  />
</label>

<style>
  select {
    width: auto;
    padding-block: 4px;
  }
</style>
