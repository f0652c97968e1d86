<!-- The editable table of the user's own model prices. -->
<script lang="ts">
  import { untrack } from "svelte";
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

  /** How many of the first columns must be filled in. */
  const REQUIRED_COLUMNS = 3;

  interface Row {
    cells: string[];
    /** The row's last complete contents, which stay in force while a required cell is empty. */
    price: Values | null;
  }

  let rows = $state<Row[]>([]);
  let error = $state<string | null>(null);
  /** What this table has asked to save, oldest first, until each shows up in the file. */
  let ownSaves: string[] = [];

  const savedPrices = $derived(
    (Array.isArray(file.values?.prices) ? file.values.prices : []) as Values[],
  );
  const savedText = $derived(serialize(savedPrices));

  // Only a change made elsewhere replaces the rows. When one of this table's own saves comes back,
  // the user may already be typing in the next cell.
  $effect(() => {
    const ownSave = ownSaves.indexOf(savedText);
    ownSaves = ownSave < 0 ? [] : ownSaves.slice(ownSave + 1);
    if (ownSave < 0)
      rows = untrack(() => savedPrices).map((price) => ({ cells: cellsOf(price), price }));
  });

  function cellsOf(price: Values): string[] {
    return FIELDS.map((name) => asText(price[name]));
  }

  function serialize(prices: Values[]): string {
    return JSON.stringify(prices.map(cellsOf));
  }

  function priceOf(cells: string[]): Values {
    const entries = FIELDS.map((name, index): [string, unknown] => {
      const kind = name === "model" || name === "since" ? "text" : "number";
      return [name, fromText(cells[index] ?? "", kind)];
    });
    return Object.fromEntries(entries);
  }

  async function save(): Promise<void> {
    const isFilled = (cell: string): boolean => cell.trim() !== "";
    let hasIncompleteRow = false;
    for (const row of rows) {
      if (row.cells.slice(0, REQUIRED_COLUMNS).every(isFilled)) row.price = priceOf(row.cells);
      else hasIncompleteRow ||= row.price !== null || row.cells.some(isFilled);
    }
    const prices = rows.flatMap(({ price }) => (price ? [price] : []));
    ownSaves.push(serialize(prices));
    const patch = { prices: prices.length > 0 ? prices : null };
    error = errorMessage(await call({ type: "configure", patch }));
    if (hasIncompleteRow)
      error ??= "Enter a model, an input price and an output price to save this row.";
  }

  function remove(index: number): void {
    rows.splice(index, 1);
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
                bind:value={row.cells[column]}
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
<p><button onclick={() => rows.push({ cells: cellsOf({}), price: null })}>Add price</button></p>

<style>
  th {
    font-weight: inherit;
    text-align: left;
  }

  .model {
    width: 24%;
  }
</style>
