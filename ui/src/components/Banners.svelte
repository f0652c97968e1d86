<!--
  The messages that concern the whole app, on every screen. Those that can follow a save are at the
  bottom of the window, so that they do not move the controls that the user is about to click.
-->
<script lang="ts">
  import CircleAlert from "@lucide/svelte/icons/circle-alert";
  import { installation } from "../lib/installation.svelte";
  import { BOARD, go, NEW_SESSION, route, SETTINGS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { settings } from "../settings/editor.svelte";

  const progress = $derived(store.status?.progress);

  $effect(() => {
    if (route.dialog === NEW_SESSION) store.hasSavedDraft = false;
  });
</script>

{#snippet errorBanner(message: string, dismiss: () => void)}
  <p class="notice bottom row danger" role="alert">
    <CircleAlert />
    <span class="grow">{message}</span>
    <button class="compact" onclick={dismiss}>Dismiss</button>
  </p>
{/snippet}

{#if progress}
  <label class="progress box row dim">
    {progress.pass === "fast" ? "Reading your history" : "Indexing, backing up and verifying"}
    <progress class="grow" value={progress.bytes_done} max={progress.bytes}></progress>
  </label>
{/if}
{#if installation.info?.is_demo}
  <p class="notice accent" data-demo>
    This is a demo. The sessions are scripted: nothing is run or spent, and your data is not
    touched.
  </p>
{/if}
{#if store.connectionError}
  <p class="notice row danger" role="alert">
    <CircleAlert />
    <span class="grow">{store.connectionError.message}</span>
    <button class="compact" onclick={() => store.connect()}>Reconnect</button>
  </p>
{/if}
{#if store.commandError}
  {@render errorBanner(store.commandError, () => (store.commandError = null))}
{/if}
{#if route.refusal}{@render errorBanner(route.refusal, () => go(BOARD))}{/if}
{#each route.is(SETTINGS) ? [] : settings.refusedFields as field (field)}
  <p class="notice bottom row danger" role="alert" data-refused-setting>
    <CircleAlert />
    <span class="grow"><b>{field.label}</b> · {field.problem}</span>
    <button class="compact" onclick={() => go(SETTINGS)}>Open Settings</button>
    <button class="compact" onclick={() => field.discard()}>Discard</button>
  </p>
{/each}
{#if store.hasSavedDraft}
  <p class="notice bottom row" role="status" data-saved-draft>
    <span class="grow">
      The session had not started, so its message was saved as a draft in
      <a class="link" href={NEW_SESSION}>New session</a>.
    </span>
    <button class="compact" onclick={() => (store.hasSavedDraft = false)}>Dismiss</button>
  </p>
{/if}
{#each store.status?.notices ?? [] as notice (notice)}
  <p class="notice bottom accent" role="status">{notice}</p>
{/each}

<style>
  /* The bar floats over the screen, so that nothing moves when it appears or disappears. */
  .progress {
    position: fixed;
    z-index: 1;
    bottom: 24px;
    left: 30px;
    width: min(380px, 100vw - 60px);
    pointer-events: none;
  }

  .notice {
    margin: 12px 16px 0;
    padding: 6px 12px;
    border: 1px solid currentcolor;
    border-radius: 10px;
    overflow-wrap: anywhere;
  }

  .bottom {
    order: 1;
    margin-block: 6px 8px;
  }
</style>
