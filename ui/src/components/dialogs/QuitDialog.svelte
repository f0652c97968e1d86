<script lang="ts">
  import { quit } from "../../lib/api";
  import { BOARD, go } from "../../lib/route.svelte";
  import { store } from "../../lib/store.svelte";
  import Modal from "./Modal.svelte";

  const live = $derived([...store.sessions.values()].filter((session) => session.hosted && session.state === "live"));
</script>

<Modal title="Quit Smoor?" onsubmit={quit} oncancel={() => go(BOARD)}>
  <p>Every session is parked, and can be woken later. These lose their running turns and commands:</p>
  <div class="stack">
    {#each live as { id, title } (id)}<b class="one-line">{title}</b>{/each}
  </div>
  {#snippet buttons()}
    <button class="primary">Quit</button>
  {/snippet}
</Modal>
