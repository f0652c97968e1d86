<!-- Resumes a session outside Smoor in the user's terminal, or gives the command that does so. -->
<script lang="ts">
  import type { ApiError } from "../../bindings/ApiError";
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import { restore, withRemedy, type RestoreFlag } from "../../lib/moves";
  import { resumeCommand, resumeInTerminal } from "../../lib/shell";
  import { store } from "../../lib/store.svelte";
  import RemedyButtons from "../problems/RemedyButtons.svelte";
  import FolderField from "./FolderField.svelte";
  import HomeField from "./HomeField.svelte";
  import Modal from "./Modal.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  let withRemedies = $derived(restore(session.id));
  let folder = $state("");
  let home = $state("");
  let command = $state("");
  let copiedCommand = $state("");
  let isBusy = $state(false);
  let error = $state.raw<ApiError | null>(null);
  /** The folder that the user has been asked whether to trust. */
  let folderToTrust = $state<string | null>(null);
  const trust = $derived(folderToTrust === folder.trim());
  const request = $derived({
    ...withRemedies,
    cwd: folder.trim() || null,
    home: home.trim() || null,
    trust,
  });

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
    const outcome = await resumeInTerminal(request);
    isBusy = false;
    if ("error" in outcome && outcome.error.remedies.includes("trust_folder"))
      folderToTrust = cwd ?? "";
    if ("ok" in outcome) onclose();
    else error = outcome.error;
  }

  function applyRemedy(remedy: RestoreFlag): void {
    withRemedies = withRemedy(withRemedies, remedy);
    void open();
  }

  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(command);
    copiedCommand = command;
  }
</script>

<Modal title="Resume outside Smoor" onsubmit={open} oncancel={onclose}>
  <p>
    Smoor verifies “{session.title}”{session.state === "idle" ? ", parks it," : ""} and opens it in {store.agentName(
      session,
    )} in your terminal. There, Smoor cannot park it, keep it warm or stop it at a budget. You can also
    run this command in any terminal:
  </p>
  <code>{command}</code>
  {#if home || error?.remedies.includes("choose_home")}<HomeField
      {session}
      bind:value={home}
    />{/if}
  {#if folder || error?.remedies.includes("choose_folder")}<FolderField bind:value={folder} />{/if}
  {#snippet refusal()}
    {#if error}
      <p class="danger" role="alert" data-reason={error.code}>{error.message}</p>
      <RemedyButtons remedies={error.remedies} onremedy={applyRemedy} />
    {/if}
  {/snippet}
  {#snippet buttons()}
    <button type="button" onclick={copy}>
      {copiedCommand === command ? "Copied" : "Copy command"}
    </button>
    <button class="primary" disabled={isBusy}>{trust ? "Trust and resume" : "Resume"}</button>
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
