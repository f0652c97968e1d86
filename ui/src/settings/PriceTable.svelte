<!-- The editable table of the user's own model prices. -->
<script lang="ts">
  import Plus from "@lucide/svelte/icons/plus";
  import { tick, untrack } from "svelte";
  import { settings } from "./editor.svelte";
  import type { Row } from "./listField.svelte";
  import ListRow from "./ListRow.svelte";
  import { PRICE_COLUMNS, PRICE_ROW } from "./rowFormats";

  const list = settings.listField("prices", "Custom prices", PRICE_ROW);
  let element: HTMLElement;

  $effect(() => {
    const model = settings.modelToPrice;
    if (model === null) return;
    settings.modelToPrice = null;
    untrack(() => {
      const row = list.rows.find(({ cells }) => cells[0] === model) ?? list.add({ model });
      void focus(row, "input");
    });
  });

  async function focus(row: Row, key: string): Promise<void> {
    await tick();
    const name = `prices.${list.rows.indexOf(row)}.${key}`;
    element.querySelector<HTMLElement>(`[name="${name}"]`)?.focus();
  }
</script>

<div class="prices" data-list="prices" bind:this={element}>
  {#if list.rows.length > 0}
    <p class="headings dim" aria-hidden="true">
      {#each PRICE_COLUMNS as { key, label } (key)}<span>{label}</span>{/each}
    </p>
  {/if}
  {#each list.rows as row, index (row)}
    <ListRow
      {list}
      {row}
      columns={PRICE_COLUMNS.map((column) => ({
        ...column,
        name: `prices.${index}.${column.key}`,
      }))}
    />
  {/each}
  <button class="compact" onclick={() => focus(list.add({}), "model")}><Plus />Add price</button>
</div>

<style>
  .prices {
    --columns: minmax(0, 2.4fr) repeat(5, minmax(0, 1fr)) 102px 28px;
  }

  .headings {
    display: grid;
    grid-template-columns: var(--columns);
    align-items: end;
    gap: 4px;
    margin-bottom: 4px;
    line-height: 1.2;
  }
</style>
