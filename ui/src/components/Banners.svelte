<!-- The messages that concern the whole app. They appear under the header on every screen. -->
<script lang="ts">
  import { installation } from "../lib/installation.svelte";
  import { BOARD, go, NEW_SESSION, route } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";

  const progress = $derived(store.status?.progress);

  $effect(() => {
    if (route.is(NEW_SESSION)) store.hasSavedDraft = false;
  });
</script>

{#if progress}
  <label class="progress box row dim">
    {progress.pass === "fast" ? "Reading your history" : "Indexing, backing up and verifying"}
    <progress class="grow" value={progress.bytes_done} max={progress.bytes}></progress>
  </label>
{/if}
{#if installation.info?.is_demo}
  <p class="notice accent" data-demo>
    This is a demo. The sessions are scripted: nothing is run or spent, and your data is not touched.
  </p>
{/if}
{#if store.connectionError}
  <p class="notice row danger" role="alert">
    <span class="grow">{store.connectionError.message}</span>
    <button onclick={() => store.connect()}>Reconnect</button>
  </p>
{/if}
{#snippet errorBanner(message: string, dismiss: () => void)}
  <p class="notice row danger" role="alert">
    <span class="grow">{message}</span>
    <button onclick={dismiss}>Dismiss</button>
  </p>
{/snippet}
{#if store.commandError}{@render errorBanner(
    store.commandError,
    () => (store.commandError = null),
  )}{/if}
{#if store.hasSavedDraft}
  <p class="notice row" role="status" data-saved-draft>
    <span class="grow">
      The session had not started, so its message was saved as a draft in <a href={NEW_SESSION}>
        New session
      </a>.
    </span>
    <button onclick={() => (store.hasSavedDraft = false)}>Dismiss</button>
  </p>
{/if}
{#if route.refusal}{@render errorBanner(route.refusal, () => go(BOARD))}{/if}
{#each store.status?.notices ?? [] as notice (notice)}
  <p class="notice accent" role="status">{notice}</p>
{/each}

<style>
  /* The bar floats over the screen, so that nothing moves when it appears or disappears. */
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
