<!-- The editable table of the user's own model prices. -->
<script lang="ts">
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { call, errorMessage } from "../lib/api";
  import { asText, fromText, type Values } from "./values";

  const { file }: { file: SettingsFile } = $props();

  const COLUMNS = {
    model: "Model",
    input: "Input",
    output: "Output",
    cache_read: "Cache read",
    cache_write_5m: "Cache write (5 min)",
    cache_write_1h: "Cache write (1 h)",
    since: "Effective from",
  };
  const FIELDS = Object.keys(COLUMNS);

  // Comparing the prices as text keeps unsaved rows when an unrelated setting changes.
  const saved = $derived(
    JSON.stringify(Array.isArray(file.values?.prices) ? file.values.prices : []),
  );
  let rows = $derived(
    (JSON.parse(saved) as Values[]).map((row) => FIELDS.map((name) => asText(row[name]))),
  );
  let error = $state<string | null>(null);

  async function save(): Promise<void> {
    if (rows.some((row) => row.slice(0, 3).some((cell) => cell.trim() === ""))) {
      error = "Enter a model, an input price and an output price to save this row.";
      return;
    }
    const cell = (name: string, text = ""): [string, unknown] => [
      name,
      fromText(text, name === "model" || name === "since" ? "text" : "number"),
    ];
    const prices = rows.map((row) =>
      Object.fromEntries(FIELDS.map((name, index) => cell(name, row[index]))),
    );
    const patch = { prices: prices.length > 0 ? prices : null };
    error = errorMessage(await call({ type: "configure", patch }));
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
                bind:value={
                  () => row[column] ?? "",
                  (text) => (rows = rows.with(index, row.with(column, text)))
                }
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
{#if error}<p class="accent" role="alert">{error}</p>{/if}
<p><button onclick={() => (rows = [...rows, FIELDS.map(() => "")])}>Add price</button></p>

<style>
  th {
    font-weight: inherit;
    text-align: left;
  }

  .model {
    width: 24%;
  }
</style>
