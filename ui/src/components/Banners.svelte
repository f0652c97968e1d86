<script lang="ts">
  import { BOARD, go, NEW_SESSION, route } from "../lib/route.svelte";
  import { shell } from "../lib/installation.svelte";
  import { store } from "../lib/store.svelte";

  const progress = $derived(store.status?.progress);

  $effect(() => {
    if (route.is(NEW_SESSION)) store.hasSavedDraft = false;
  });
</script>

{#if progress}
  <label class="progress box row dim">
    {progress.pass === "fast" ? "Reading your history" : "Indexing, copying and proving"}
    <progress class="grow" value={progress.bytes_done} max={progress.bytes}></progress>
  </label>
{/if}
{#if shell.about?.is_demo}
  <p class="notice ember" data-demo>
    This is a demo. Its sessions are made up, no agent runs, and none of your data is touched.
  </p>
{/if}
{#if store.outage}
  <p class="notice row bad" role="alert">
    <span class="grow">{store.outage.message}</span>
    <button onclick={() => store.connect()}>Reconnect</button>
  </p>
{/if}
{#snippet refusal(message: string, dismiss: () => void)}
  <p class="notice row bad" role="alert">
    <span class="grow">{message}</span>
    <button onclick={dismiss}>Dismiss</button>
  </p>
{/snippet}
{#if store.unsaved}{@render refusal(store.unsaved, () => (store.unsaved = null))}{/if}
{#if store.hasSavedDraft}
  <p class="notice row" role="status" data-saved-draft>
    <span class="grow">
      The session had not begun, so its message is saved in <a href={NEW_SESSION}>New session</a>.
    </span>
    <button onclick={() => (store.hasSavedDraft = false)}>Dismiss</button>
  </p>
{/if}
{#if route.refusal}{@render refusal(route.refusal, () => go(BOARD))}{/if}
{#each store.status?.notices ?? [] as notice (notice)}
  <p class="notice ember" role="status">{notice}</p>
{/each}

<style>
  /* Over the page, so that nothing moves under the pointer when it comes or goes. */
  .progress {
    position: fixed;
    z-index: 1;
    bottom: 24px;
    left: 30px;
    width: 380px;
    pointer-events: none;
  }

  .notice {
    margin: 14px 20px 0;
    padding: 8px 12px;
    border: 1px solid currentcolor;
    border-radius: 10px;
    overflow-wrap: anywhere;
  }
</style>
