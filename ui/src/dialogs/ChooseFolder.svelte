<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { restore } from "../moves";
  import Dialog from "./Dialog.svelte";
  import FolderField from "./FolderField.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let folder = $state("");
</script>

<Dialog
  title="Restore in another folder"
  verb="Restore"
  request={(trust) => restore(session.id, { cwd: folder.trim(), trust })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>“{session.title}” keeps its whole history, and its tools run in the folder that you choose from now on.</p>
  <FolderField bind:value={folder} />
</Dialog>
