<script lang="ts">
  import { pickFolder } from "../../lib/api";
  import { folderName } from "../../lib/format";
  import { recentFolders } from "../../lib/order";
  import { shell } from "../../lib/installation.svelte";
  import { store } from "../../lib/store.svelte";

  let { value = $bindable() }: { value: string } = $props();

  const recent = recentFolders(store.sessions.values(), shell.about?.worktrees);

  async function browse(): Promise<void> {
    value = (await pickFolder()) ?? value;
  }
</script>

<div class="stack">
  <label class="dim" for="folder">Folder</label>
  <p class="row">
    <input id="folder" name="folder" placeholder="~/projects/shop" spellcheck="false" required bind:value />
    <button type="button" onclick={browse}>Browse…</button>
  </p>
  {#if recent.length > 0}
    <p class="row wrap" data-recent>
      {#each recent as folder (folder)}
        <button type="button" class="chip one-line" title={folder} onclick={() => (value = folder)}>
          {folderName(folder)}
        </button>
      {/each}
    </p>
  {/if}
</div>
