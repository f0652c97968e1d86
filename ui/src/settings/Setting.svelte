<script lang="ts">
  import { configure } from "../lib/api";
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { asText, fromText, patchOf, valueAt, type Kind } from "./values";

  interface Props {
    file: SettingsFile;
    key: string;
    label: string;
    kind?: Kind;
    /** By value, its label. */
    options?: Record<string, string>;
    placeholder?: string;
  }

  const { file, key, label, kind = "text", options, placeholder }: Props = $props();

  const usual = $derived(valueAt(file.defaults, key));
  const saved = $derived(valueAt(file.values ?? {}, key));
  const savedText = $derived(asText(saved));
  /** These follow the file, and what is typed stays until that changes. */
  let text = $derived(savedText);
  let choice = $derived(saved ?? usual);
  let error = $state<string | null>(null);

  async function save(value: unknown): Promise<void> {
    const outcome = await configure(patchOf(key, value));
    error = "error" in outcome ? outcome.error.message : null;
    if (error) choice = saved ?? usual;
  }
</script>

<label class="row">
  <span class="grow">{label}</span>
  {#if kind === "switch"}
    <input type="checkbox" name={key} bind:checked={() => choice === true, (is) => save((choice = is))} />
  {:else if options}
    <select name={key} bind:value={() => choice, (value) => save((choice = value))}>
      {#each Object.entries(options) as [value, name] (value)}<option {value}>{name}</option>{/each}
    </select>
  {:else}
    <input
      name={key}
      placeholder={placeholder ?? asText(usual)}
      spellcheck="false"
      aria-invalid={error !== null}
      bind:value={text}
      onchange={() => save(fromText(text, kind))}
    />
  {/if}
</label>
{#if error}<p class="bad" role="alert">{error}</p>{/if}

<style>
  label :is(input:not([type]), select) {
    width: 300px;
    padding-block: 4px;
  }
</style>
