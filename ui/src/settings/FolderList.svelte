<!-- A setting that is a list of folders. -->
<script lang="ts">
  import Plus from "@lucide/svelte/icons/plus";
  import { tick, untrack } from "svelte";
  import { pickFolder } from "../lib/shell";
  import { settings } from "./editor.svelte";
  import type { Row } from "./listField.svelte";
  import ListRow from "./ListRow.svelte";
  import { FOLDER_ROW } from "./rowFormats";

  interface Props {
    /** The setting's dotted key in config.toml. */
    key: string;
    label: string;
    hint: string;
  }

  const { key, label, hint }: Props = $props();

  const list = untrack(() => settings.listField(key, label, FOLDER_ROW));
  let element: HTMLElement;

  async function add(): Promise<void> {
    list.add("");
    await tick();
    element.querySelector<HTMLElement>("[data-row]:last-child input")?.focus();
  }

  async function browse(row: Row): Promise<void> {
    const folder = await pickFolder();
    if (folder === null) return;
    row.type(0, folder);
    await list.saveRow(row);
  }
</script>

<div class="list" data-list={key} bind:this={element}>
  <p class="row">
    <span class="grow">{label}</span>
    <button class="compact" onclick={add}><Plus />Add folder</button>
  </p>
  <p class="dim hint">{hint}</p>
  {#each list.rows as row, index (row)}
    <ListRow {list} {row} columns={[{ name: `${key}.${index}`, label, example: "Folder path" }]}>
      <button onclick={() => browse(row)}>Browse…</button>
    </ListRow>
  {/each}
</div>

<style>
  .list {
    --columns: minmax(0, 1fr) auto auto;
  }

  .hint:not(:last-child) {
    margin-bottom: 6px;
  }
</style>
