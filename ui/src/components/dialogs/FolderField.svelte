<!-- The field for a session's working folder, with shortcuts to recent folders. -->
<script lang="ts">
  import { folderName } from "../../lib/format";
  import { installation } from "../../lib/installation.svelte";
  import { recentFolders } from "../../lib/order";
  import { store } from "../../lib/store.svelte";
  import FolderInput from "./FolderInput.svelte";

  let { value = $bindable() }: { value: string } = $props();

  const recent = recentFolders(store.sessions.values(), installation.info?.worktrees);
</script>

<div class="stack">
  <FolderInput name="folder" label="Folder" placeholder="~/projects/shop" bind:value />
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
