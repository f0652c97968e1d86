<!-- Offers to delete Smoor's copies of text that the user has edited out of a transcript. -->
<script lang="ts">
  import { plural } from "../../lib/format";
  import { store } from "../../lib/store.svelte";

  const { id, count, ondeleted }: { id: string; count: number; ondeleted: () => void } = $props();

  let isConfirming = $state(false);

  async function deleteCopies(): Promise<void> {
    isConfirming = false;
    if (await store.runAction({ type: "drop_old_copies", id })) ondeleted();
  }
</script>

<section class="stack" data-facts="old-copies">
  <h2>Old copies</h2>
  <p class="dim">
    Smoor keeps {plural(count, "file")} containing text that has since been removed from this session's
    transcript.
  </p>
  {#if isConfirming}
    <p class="accent" role="alert">
      You cannot recover that text afterwards. The session will continue from its current
      transcript.
    </p>
    <p class="row">
      <button onclick={deleteCopies}>Delete permanently</button>
      <button onclick={() => (isConfirming = false)}>Cancel</button>
    </p>
  {:else}
    <p><button onclick={() => (isConfirming = true)}>Delete old copies…</button></p>
  {/if}
</section>
