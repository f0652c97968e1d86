<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { withRemedy } from "../../lib/moves";
  import { store } from "../../lib/store.svelte";
  import RequestDialog from "./RequestDialog.svelte";
  import FolderField from "./FolderField.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let folder = $state("");
  let restore = $derived(store.lastRestore(session));
</script>

<RequestDialog
  title="Restore in another folder"
  verb="Restore"
  agent={session.agent}
  request={(confirmed) => ({ ...restore, cwd: folder.trim(), trust: confirmed.includes("trust_folder") })}
  onconsent={(remedy) => (restore = withRemedy(restore, remedy))}
  ondone={onclose}
  oncancel={onclose}
>
  <p>“{session.title}” keeps its whole history, and its tools run in the folder that you choose from now on.</p>
  <FolderField bind:value={folder} />
</RequestDialog>
