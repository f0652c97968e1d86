<!-- A setting that is a menu or a checkbox. Each change is saved at once. -->
<script lang="ts">
  import SettingRow from "../components/SettingRow.svelte";
  import { route, SETTINGS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { settings } from "./editor.svelte";
  import { valueAt } from "./values";

  interface Props {
    /** The setting's dotted key in config.toml. */
    key: string;
    label: string;
    hint: string;
    /** The menu's choices, as a map from each value to its label. Without any, it is a checkbox. */
    options?: Record<string, string>;
  }

  const { key, label, hint, options }: Props = $props();

  const saved = $derived(
    valueAt(settings.file?.values ?? {}, key) ?? valueAt(settings.file?.defaults ?? {}, key),
  );
  let choice = $derived(saved);
  let problem = $state<string | null>(null);

  async function choose(value: unknown): Promise<void> {
    choice = value;
    problem = await settings.save(key, value);
    if (problem === null) return;
    if (route.is(SETTINGS)) choice = saved;
    else store.commandError = `${label} · ${problem}`;
  }
</script>

<SettingRow {label} {hint} {problem}>
  {#snippet children(aria)}
    {#if options}
      <select name={key} {...aria} bind:value={() => choice ?? null, choose}>
        {#each Object.entries(options) as [value, name] (value)}
          <option {value}>{name}</option>
        {/each}
      </select>
    {:else}
      <input type="checkbox" name={key} {...aria} bind:checked={() => choice === true, choose} />
    {/if}
  {/snippet}
</SettingRow>
