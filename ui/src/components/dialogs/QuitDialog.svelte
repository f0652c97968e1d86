<!-- Confirms quitting while hosted sessions are still working. -->
<script lang="ts">
  import { closeDialog } from "../../lib/route.svelte";
  import { quit } from "../../lib/shell";
  import { store } from "../../lib/store.svelte";
  import Modal from "./Modal.svelte";

  const live = $derived(
    [...store.sessions.values()].filter((session) => session.hosted && session.state === "live"),
  );
</script>

<Modal title="Quit Smoor?" onsubmit={quit} oncancel={closeDialog}>
  <p>
    All sessions will be parked, and you can wake them later. These sessions are still working, so
    their current turns and commands will be stopped:
  </p>
  <div class="stack">
    {#each live as { id, title } (id)}<b class="one-line" dir="auto">{title}</b>{/each}
  </div>
  {#snippet buttons()}
    <button class="primary">Quit</button>
  {/snippet}
</Modal>
