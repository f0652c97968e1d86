<!--
  The messages that concern the whole app, on every screen. Those that can follow a save are at the
  bottom of the window, so that they do not move the controls that the user is about to click.
-->
<script lang="ts">
  import CircleAlert from "@lucide/svelte/icons/circle-alert";
  import { engineLink } from "../lib/engineLink.svelte";
  import { installation } from "../lib/installation.svelte";
  import { BOARD, go, NEW_SESSION, route, SETTINGS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { settings } from "../settings/editor.svelte";

  const progress = $derived(store.status?.progress);
  const crash = $derived(engineLink.state?.crash);
  const olderEngine = $derived(engineLink.state?.older_engine);
  /** Why the window has no engine, in plainer words than the lost connection's error if possible. */
  const disconnection = $derived.by(() => {
    const error = store.connectionError;
    if (error?.code !== "disconnected") return error?.message;
    if (store.status?.is_quitting) return "Smoor's engine has quit. Reconnect to start it again.";
    if (crash !== "gave_up") return error.message;
    return "Smoor's engine keeps crashing, so it was not restarted. Its log may say why.";
  });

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
{#if olderEngine}
  <p class="notice row accent" role="status" data-older-engine>
    <span class="grow">
      The engine of an older Smoor ({olderEngine.version}) is still running.
      {#if !olderEngine.can_restart}
        Quit it where you started it. This window then starts the new engine.
      {:else if olderEngine.is_restart_pending}
        It will be restarted when no session is at work.
      {:else}
        A restart parks its sessions as they finish, and disconnects attached terminals.
      {/if}
    </span>
    {#if olderEngine.can_restart && !olderEngine.is_restart_pending}
      <button class="compact" onclick={() => engineLink.restartWhenIdle()}>
        Restart when idle
      </button>
    {/if}
  </p>
{:else if store.status?.quits_when_idle && !disconnection}
  <p class="notice accent" role="status" data-quits-when-idle>
    Smoor's engine has been asked to quit. It parks each session as it finishes, and then quits.
  </p>
{/if}
{#if disconnection}
  {#if !(olderEngine && store.connectionError?.code === "incompatible_version")}
    <p class="notice row danger" role="alert">
      <CircleAlert />
      <span class="grow">{disconnection}</span>
      <button class="compact" onclick={() => store.connect()}>Reconnect</button>
    </p>
  {/if}
{:else if crash}
  {@render errorBanner(
    "Smoor's engine ended unexpectedly, and has been restarted. The sessions that were running are parked, and their turns were interrupted.",
    () => void engineLink.dismissCrash(),
  )}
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
