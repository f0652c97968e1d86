<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { withRemedy } from "../../lib/moves";
  import { store } from "../../lib/store.svelte";
  import RequestDialog from "./RequestDialog.svelte";
  import FolderField from "./FolderField.svelte";
  import HomeField from "./HomeField.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let home = $state("");
  let restore = $derived(store.lastRestore(session));

  /** Null unless its folder is gone too. */
  let folder = $state<string | null>(null);
</script>

<RequestDialog
  title="Restore in another home"
  verb="Restore"
  agent={session.agent}
  request={(confirmed) => ({
    ...restore,
    home: home.trim(),
    ...(folder === null ? {} : { cwd: folder.trim(), trust: confirmed.includes("trust_folder") }),
  })}
  onfolder={folder === null ? () => (folder = "") : undefined}
  onconsent={(remedy) => (restore = withRemedy(restore, remedy))}
  ondone={onclose}
  oncancel={onclose}
>
  <p>
    The folder in which {store.agentName(session)} kept “{session.title}” is gone. If you choose another of its homes,
    the whole conversation is sent through the account that is signed in there.
  </p>
  <HomeField {session} bind:value={home} />
  {#if folder !== null}<FolderField bind:value={folder} />{/if}
</RequestDialog>
