<!-- Restores a session whose agent home no longer exists into another home of that agent. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import { withRemedy } from "../../lib/moves";
  import { store } from "../../lib/store.svelte";
  import FolderField from "./FolderField.svelte";
  import HomeField from "./HomeField.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  let home = $state("");
  let restore = $derived(store.lastRestore(session));

  /** The new working folder, or null unless the session's working folder is missing too. */
  let folder = $state<string | null>(null);
</script>

<RequestDialog
  title="Restore to another agent home"
  verb="Restore"
  agent={session.agent}
  request={(confirmed) => ({
    ...restore,
    home: home.trim(),
    ...(folder === null ? {} : { cwd: folder.trim(), trust: confirmed.includes("trust_folder") }),
  })}
  onfolder={folder === null ? () => (folder = "") : undefined}
  onremedy={(remedy) => (restore = withRemedy(restore, remedy))}
  ondone={onclose}
  oncancel={onclose}
>
  <p>
    The {store.agentName(session)} home that held “{session.title}” no longer exists. If you choose
    another {store.agentName(session)} home, the entire conversation will be sent through the account
    that is signed in there.
  </p>
  <HomeField {session} bind:value={home} />
  {#if folder !== null}<FolderField bind:value={folder} />{/if}
</RequestDialog>
