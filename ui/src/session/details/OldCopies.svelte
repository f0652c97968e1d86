<!-- Offers to delete Smoor's copies of text that the user has edited out of a transcript. -->
<script lang="ts">
  import { plural } from "../../lib/format";
  import { store } from "../../lib/store.svelte";

  const { id, count, ondropped }: { id: string; count: number; ondropped: () => void } = $props();

  let isConfirming = $state(false);

  async function drop(): Promise<void> {
    isConfirming = false;
    if (await store.act({ type: "drop_old_copies", id })) ondropped();
  }
</script>

<section class="stack" data-facts="old-copies">
  <h2>Old copies</h2>
  <p class="dim">Smoor keeps {plural(count, "file")} with text that this session's transcript no longer has.</p>
  {#if isConfirming}
    <p class="ember" role="alert">
      That text cannot be restored afterwards, and the session goes on from the transcript as it is now.
    </p>
    <p class="row">
      <button onclick={drop}>Delete it</button>
      <button onclick={() => (isConfirming = false)}>Cancel</button>
    </p>
  {:else}
    <p><button onclick={() => (isConfirming = true)}>Delete old copies…</button></p>
  {/if}
</section>
