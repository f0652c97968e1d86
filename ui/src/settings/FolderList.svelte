<!-- A setting that is a list of folders, with a Remove button for each and a field to add one. -->
<script lang="ts">
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { call, errorMessage } from "../lib/api";
  import { pickFolder } from "../lib/shell";
  import { patchOf, valueAt } from "./values";

  interface Props {
    file: SettingsFile;
    /** The setting's dotted key in config.toml. */
    key: string;
    label: string;
  }

  const { file, key, label }: Props = $props();

  // A file that was edited by hand may have a single value where the list should be.
  const saved = $derived([valueAt(file.values ?? {}, key) ?? []].flat());
  let folders = $derived(saved);
  let newFolder = $state("");
  let error = $state<string | null>(null);

  async function save(list: unknown[]): Promise<void> {
    const patch = patchOf(key, list.length > 0 ? list : null);
    error = errorMessage(await call({ type: "configure", patch }));
  }

  async function add(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    await save([...new Set([...folders, newFolder.trim()])]);
    if (error === null) newFolder = "";
  }

  /**
   * Removes the row at once. If the row stayed until the file was read again, the controls below
   * would move later, possibly in the middle of the user's next click.
   */
  async function remove(index: number): Promise<void> {
    folders = folders.toSpliced(index, 1);
    await save(folders);
    if (error !== null) folders = saved;
  }

  async function browse(): Promise<void> {
    newFolder = (await pickFolder()) ?? newFolder;
  }
</script>

<div class="stack" data-list={key}>
  <form class="row" onsubmit={add}>
    <label class="grow" for={key}>{label}</label>
    <div class="row controls">
      <input
        id={key}
        name={key}
        placeholder="Folder path"
        spellcheck="false"
        bind:value={newFolder}
      />
      <button type="button" onclick={browse}>Browse…</button>
      <button disabled={newFolder.trim() === ""}>Add</button>
    </div>
  </form>
  {#each folders as folder, index (index)}
    <p class="row controls">
      <code class="grow one-line" title={String(folder)}>{folder}</code>
      <button aria-label="Remove {folder}" onclick={() => remove(index)}> Remove </button>
    </p>
  {/each}
  {#if error}<p class="danger" role="alert">{error}</p>{/if}
</div>

<style>
  .controls {
    align-self: flex-end;
    width: 300px;
  }

  .controls input {
    min-width: 0;
    padding-block: 4px;
  }
</style>
