<!-- The field for a session's working folder, with shortcuts to the most recent projects. -->
<script lang="ts">
  import { onMount } from "svelte";
  import { installation } from "../../lib/installation.svelte";
  import { projects } from "../../lib/projects.svelte";
  import FolderInput from "./FolderInput.svelte";

  let { value = $bindable() }: { value: string } = $props();

  const RECENT_PROJECT_COUNT = 6;

  const known = $derived(
    projects.list
      .filter(({ exists }) => exists)
      .map(({ name, path }) => ({ name, path: installation.abbreviateHome(path) })),
  );

  onMount(() => void projects.refresh());
</script>

<div class="stack">
  <FolderInput name="folder" label="Folder" placeholder="~/projects/shop" {known} bind:value />
  <p class="row" data-recent>
    {#each known.slice(0, RECENT_PROJECT_COUNT) as { name, path } (path)}
      <button type="button" class="chip one-line" title={path} onclick={() => (value = path)}>
        <bdi>{name}</bdi>
      </button>
    {/each}
  </p>
</div>

<style>
  /* The row keeps its height, so that nothing below it moves when the projects arrive. */
  p {
    gap: 6px;
    height: 22px;
  }

  button {
    flex: 0 1 auto;
  }
</style>
