<script lang="ts">
  import { openTerminal, resumeCommand } from "../../lib/api";
  import type { ApiError } from "../../bindings/ApiError";
  import type { Session } from "../../bindings/Session";
  import { restore, withRemedy, type Consent } from "../../lib/moves";
  import RemedyButtons from "../problems/RemedyButtons.svelte";
  import { store } from "../../lib/store.svelte";
  import FolderField from "./FolderField.svelte";
  import HomeField from "./HomeField.svelte";
  import Modal from "./Modal.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let chosen = $derived(restore(session.id));
  let folder = $state("");
  let home = $state("");
  let command = $state("");
  let copied = $state("");
  let isBusy = $state(false);
  let error = $state.raw<ApiError | null>(null);
  /** The folder that the user has been asked whether to trust. */
  let doubted = $state<string | null>(null);
  const trust = $derived(doubted === folder.trim());
  const request = $derived({ ...chosen, cwd: folder.trim() || null, home: home.trim() || null, trust });

  $effect(() => {
    void resumeCommand(request).then((outcome) => {
      if ("ok" in outcome) command = outcome.ok;
      else error = outcome.error;
    });
  });

  async function open(): Promise<void> {
    if (isBusy) return;
    isBusy = true;
    const { cwd } = request;
    const outcome = await openTerminal(request);
    isBusy = false;
    if ("error" in outcome && outcome.error.remedies.includes("trust_folder")) doubted = cwd ?? "";
    if ("ok" in outcome) onclose();
    else error = outcome.error;
  }

  function consent(remedy: Consent): void {
    chosen = withRemedy(chosen, remedy);
    void open();
  }

  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(command);
    copied = command;
  }
</script>

<Modal title="Resume in a terminal" onsubmit={open} oncancel={onclose}>
  <p>
    Smoor proves “{session.title}”{session.state === "idle" ? ", parks it" : ""} and opens it in
    {store.agentName(session)}'s own UI. You can also run this in any terminal:
  </p>
  <code>{command}</code>
  {#if home || error?.remedies.includes("choose_home")}<HomeField {session} bind:value={home} />{/if}
  {#if folder || error?.remedies.includes("choose_folder")}<FolderField bind:value={folder} />{/if}
  {#if error}
    <p class="bad" role="alert" data-reason={error.code}>{error.message}</p>
    <RemedyButtons remedies={error.remedies} onconsent={consent} />
  {/if}
  {#snippet buttons()}
    <button type="button" onclick={copy}>{copied === command ? "Copied" : "Copy command"}</button>
    <button class="primary" disabled={isBusy}>{trust ? "Trust and open" : "Open terminal"}</button>
  {/snippet}
</Modal>

<style>
  code {
    padding: 10px 12px;
    border-radius: 8px;
    background: var(--page);
    -webkit-user-select: all;
    user-select: all;
  }
</style>
