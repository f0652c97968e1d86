<script lang="ts">
  import { pickFolder } from "../api";
  import type { Session } from "../bindings/Session";
  import { withRemedy } from "../moves";
  import { store } from "../store.svelte";
  import Dialog from "./Dialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let home = $state("");
  let restore = $derived(store.lastRestore(session));

  async function browse(): Promise<void> {
    home = (await pickFolder()) ?? home;
  }
</script>

<Dialog
  title="Restore in another home"
  verb="Restore"
  agent={session.agent}
  request={() => ({ ...restore, home: home.trim() })}
  onconsent={(remedy) => (restore = withRemedy(restore, remedy))}
  ondone={onclose}
  oncancel={onclose}
>
  <p>
    The folder in which {store.agentName(session)} kept “{session.title}” is gone. If you choose another of its homes, the
    whole conversation is sent through the account that is signed in there.
  </p>
  <label class="dim" for="home">{store.agentName(session)}'s home</label>
  <p class="row">
    <input id="home" name="home" placeholder="~/.{session.agent}" spellcheck="false" required bind:value={home} />
    <button type="button" onclick={browse}>Browse…</button>
  </p>
</Dialog>
