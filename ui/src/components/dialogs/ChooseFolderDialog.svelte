<!-- Restores a session in a different working folder. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import { withRemedy } from "../../lib/moves";
  import { store } from "../../lib/store.svelte";
  import FolderField from "./FolderField.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  let folder = $state("");
  let restore = $derived(store.lastRestore(session));
</script>

<RequestDialog
  title="Restore in another folder"
  verb="Restore"
  agent={session.agent}
  request={(confirmed) => ({
    ...restore,
    cwd: folder.trim(),
    trust: confirmed.includes("trust_folder"),
  })}
  onremedy={(remedy) => (restore = withRemedy(restore, remedy))}
  ondone={onclose}
  oncancel={onclose}
>
  <p>
    “{session.title}” keeps its full history. From now on, the agent works in the folder that you
    choose.
  </p>
  <FolderField bind:value={folder} />
</RequestDialog>
