<script module lang="ts">
  /** Kept until it has been sent, so that closing the dialog loses nothing. */
  const draft = $state({ folder: "", text: "" });
</script>

<script lang="ts">
  import type { Action } from "../api";
  import type { AgentInfo } from "../bindings/AgentInfo";
  import type { Session } from "../bindings/Session";
  import MessageField from "../parts/MessageField.svelte";
  import { BOARD, go, sessionPage } from "../route.svelte";
  import Dialog from "./Dialog.svelte";
  import FolderField from "./FolderField.svelte";

  const { agents }: { agents: AgentInfo[] } = $props();

  let agentIndex = $state(0);
  let modeIndex = $state(0);
  const agent = $derived(agents[agentIndex]);

  function request(trust: boolean): Action {
    return {
      type: "new",
      agent: agent?.id ?? "",
      cwd: draft.folder.trim(),
      text: draft.text,
      model: null,
      permission_mode: agent?.permission_modes[modeIndex]?.id ?? null,
      trust,
      wait: false,
    };
  }

  function started(session: Session): void {
    draft.text = "";
    go(sessionPage(session.id));
  }
</script>

<Dialog title="New session" verb="Start" {request} ondone={started} oncancel={() => go(BOARD)}>
  <FolderField bind:value={draft.folder} />
  <div class="row">
    <label class="stack grow">
      <span class="dim">Agent</span>
      <select bind:value={agentIndex} onchange={() => (modeIndex = 0)}>
        {#each agents as { id, name }, index (id)}<option value={index}>{name}</option>{/each}
      </select>
    </label>
    <label class="stack grow">
      <span class="dim">Permissions</span>
      <select bind:value={modeIndex}>
        {#each agent?.permission_modes ?? [] as { id, label }, index (id)}<option value={index}>{label}</option>{/each}
      </select>
    </label>
  </div>
  <MessageField placeholder="The first message" bind:value={draft.text} />
</Dialog>
