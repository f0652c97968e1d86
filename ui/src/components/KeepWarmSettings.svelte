<!-- The keep-warm settings, which both the Settings and the Spend screen show. -->
<script lang="ts">
  import type { WarmPolicy } from "../bindings/WarmPolicy";
  import { modeName, modesWith } from "../lib/keepWarm";
  import { store } from "../lib/store.svelte";
  import SettingRow from "./SettingRow.svelte";

  const { policy }: { policy: WarmPolicy } = $props();

  function set(keep_warm: Record<string, unknown>): void {
    void store.configure({ keep_warm });
  }
</script>

<SettingRow label="Default mode" hint="The longest time after a turn for which Smoor sends pings.">
  {#snippet children(aria)}
    <select name="mode" {...aria} bind:value={() => policy.mode, (mode) => set({ mode })}>
      {#each modesWith(policy.mode) as mode (mode)}
        <option value={mode}>{modeName(mode)}</option>
      {/each}
    </select>
  {/snippet}
</SettingRow>
<SettingRow label="Use the 1-hour cache" hint="Applies when a session next starts.">
  {#snippet children(aria)}
    <input
      type="checkbox"
      name="one_hour"
      {...aria}
      bind:checked={
        () => policy.one_hour, (isChecked) => set({ cache_lifetime: isChecked ? "1h" : null })
      }
    />
  {/snippet}
</SettingRow>
<SettingRow label="Pause keep-warm" hint="Stops the pings of every session, whatever its mode.">
  {#snippet children(aria)}
    <input
      type="checkbox"
      name="paused"
      {...aria}
      bind:checked={() => policy.paused, (isChecked) => set({ paused: isChecked || null })}
    />
  {/snippet}
</SettingRow>
