<script lang="ts">
  import { configure } from "../lib/api";
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { asText, fromText, type Values } from "./values";

  const { file }: { file: SettingsFile } = $props();

  const COLUMNS = {
    model: "Model",
    input: "Input",
    output: "Output",
    cache_read: "Cache read",
    cache_write_5m: "Write, 5 min",
    cache_write_1h: "Write, 1 h",
    since: "Since",
  };
  const NAMES = Object.keys(COLUMNS);

  const saved = $derived(JSON.stringify(Array.isArray(file.values?.prices) ? file.values.prices : []));
  let rows = $derived((JSON.parse(saved) as Values[]).map((row) => NAMES.map((name) => asText(row[name]))));
  let error = $state<string | null>(null);

  async function save(): Promise<void> {
    if (rows.some((row) => row.slice(0, 3).some((cell) => cell.trim() === ""))) {
      error = "A price is saved once it has a model, an input and an output.";
      return;
    }
    const cell = (name: string, text = ""): [string, unknown] => [
      name,
      fromText(text, name === "model" || name === "since" ? "text" : "number"),
    ];
    const prices = rows.map((row) => Object.fromEntries(NAMES.map((name, index) => cell(name, row[index]))));
    const outcome = await configure({ prices: prices.length > 0 ? prices : null });
    error = "error" in outcome ? outcome.error.message : null;
  }

  function remove(index: number): void {
    rows = rows.toSpliced(index, 1);
    void save();
  }
</script>

{#if rows.length > 0}
  <table>
    <thead class="dim">
      <tr>
        {#each Object.values(COLUMNS) as label (label)}<th>{label}</th>{/each}<td></td>
      </tr>
    </thead>
    <tbody>
      {#each rows as row, index (index)}
        <tr>
          {#each Object.entries(COLUMNS) as [name, label], column (name)}
            <td class={name}>
              <input
                name="prices.{index}.{name}"
                aria-label={label}
                bind:value={() => row[column] ?? "", (text) => (rows = rows.with(index, row.with(column, text)))}
                onchange={save}
              />
            </td>
          {/each}
          <td><button onclick={() => remove(index)}>Remove</button></td>
        </tr>
      {/each}
    </tbody>
  </table>
{/if}
{#if error}<p class="ember" role="alert">{error}</p>{/if}
<p><button onclick={() => (rows = [...rows, NAMES.map(() => "")])}>Add a price</button></p>

<style>
  th {
    font-weight: inherit;
    text-align: left;
  }

  .model {
    width: 24%;
  }
</style>
