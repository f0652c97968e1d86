<!--
  One setting, as a text field, a menu or a checkbox. Each change is saved to config.toml at once.
-->
<script lang="ts">
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { call, errorMessage } from "../lib/api";
  import { asText, fromText, patchOf, valueAt, type SettingKind } from "./values";

  interface Props {
    file: SettingsFile;
    /** The setting's dotted key in config.toml. */
    key: string;
    label: string;
    kind?: SettingKind;
    /** The choices of a menu, as a map from each value to its label. */
    options?: Record<string, string>;
    /** What an empty field shows if no value applies in its place. */
    placeholder?: string;
  }

  const { file, key, label, kind = "text", options, placeholder }: Props = $props();

  const defaultValue = $derived(valueAt(file.defaults, key));
  const saved = $derived(valueAt(file.values ?? {}, key));
  const savedText = $derived(asText(saved));
  /** The field's text. What the user types stays until the value in the file changes. */
  let text = $derived(savedText);
  let choice = $derived(saved ?? defaultValue);
  let error = $state<string | null>(null);

  async function save(value: unknown): Promise<void> {
    error = errorMessage(await call({ type: "configure", patch: patchOf(key, value) }));
    if (error) choice = saved ?? defaultValue;
  }
</script>

<label class="row">
  <span class="grow">{label}</span>
  {#if kind === "switch"}
    <input
      type="checkbox"
      name={key}
      bind:checked={() => choice === true, (isChecked) => save((choice = isChecked))}
    />
  {:else if options}
    <select name={key} bind:value={() => choice, (value) => save((choice = value))}>
      {#each Object.entries(options) as [value, name] (value)}<option {value}>{name}</option>{/each}
    </select>
  {:else}
    <input
      name={key}
      placeholder={asText(defaultValue) || placeholder}
      spellcheck="false"
      aria-invalid={error !== null}
      bind:value={text}
      onchange={() => save(fromText(text, kind))}
    />
  {/if}
</label>
{#if error}<p class="danger" role="alert">{error}</p>{/if}

<style>
  label :is(input:not([type]), select) {
    width: 300px;
    padding-block: 4px;
  }
</style>
