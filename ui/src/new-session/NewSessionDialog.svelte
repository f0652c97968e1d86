<script module lang="ts">
  /** The next session is likely to be like the last. */
  const chosen = $state({ folder: "", agentIndex: 0, worktree: false });
</script>

<script lang="ts">
  import { untrack } from "svelte";
  import { projectChoices, type Action } from "../lib/api";
  import type { AgentInfo } from "../bindings/AgentInfo";
  import type { Remedy } from "../bindings/Remedy";
  import type { Session } from "../bindings/Session";
  import { draftOf } from "../lib/draft.svelte";
  import MessageField from "../components/message-field/MessageField.svelte";
  import { Offer } from "../lib/agentCatalog.svelte";
  import { FROM_SETTINGS } from "../lib/permissions";
  import { BOARD, go, sessionPage } from "../lib/route.svelte";
  import RequestDialog from "../components/dialogs/RequestDialog.svelte";
  import FolderField from "../components/dialogs/FolderField.svelte";

  const { agents }: { agents: AgentInfo[] } = $props();

  const draft = draftOf("new");
  void draft.refresh();
  const agent = $derived(agents[chosen.agentIndex]);
  const agentId = $derived(agent?.id ?? "");
  const ofAgent = $derived(new Offer(agentId, null));
  const ofFolder = $derived(new Offer(agentId, chosen.folder.trim() || null));
  let model = $state<string | null>(null);
  let effort = $state<string | null>(null);
  let mode = $state<string | null>(null);
  /** Once the user has changed a choice here, a folder's last choices no longer replace it. */
  let hasChosen = false;

  const efforts = $derived((ofAgent.model(model) ?? ofAgent.models[0])?.efforts ?? []);

  $effect(() => {
    const offer = ofAgent;
    untrack(() => void offer.load());
  });

  $effect(() => void recall(chosen.folder.trim()));

  async function recall(folder: string): Promise<void> {
    const outcome = await projectChoices(folder);
    if ("error" in outcome || hasChosen || folder !== chosen.folder.trim()) return;
    const last = outcome.ok;
    [model, effort, mode] = [last?.model ?? null, last?.effort ?? null, last?.permission_mode ?? null];
    if (last === null) return;
    chosen.agentIndex = Math.max(
      0,
      agents.findIndex(({ id }) => id === last.agent),
    );
    chosen.worktree = last.worktree;
  }

  function request(confirmed: Remedy[]): Action {
    const { text, images } = draft;
    return {
      type: "new",
      agent: agentId,
      cwd: chosen.folder.trim(),
      text,
      images,
      model,
      effort: effort !== null && (ofAgent.models.length === 0 || efforts.includes(effort)) ? effort : null,
      permission_mode: mode,
      worktree: chosen.worktree,
      trust: confirmed.includes("trust_folder"),
      skip_checks: confirmed.includes("skip_checks"),
      ignore_invalid_settings: confirmed.includes("ignore_invalid_settings"),
      wait: false,
    };
  }

  function started(session: Session, action: Action): void {
    if (action.type === "new") draft.drop(action);
    go(sessionPage(session.id));
  }
</script>

<RequestDialog
  title="New session"
  verb="Start"
  agent={agentId}
  {request}
  isReady={() => ofFolder.lets(draft.text)}
  ondone={started}
  oncancel={() => go(BOARD)}
>
  <FolderField bind:value={chosen.folder} />
  <label class="row">
    <input type="checkbox" name="worktree" bind:checked={chosen.worktree} onchange={() => (hasChosen = true)} /> In a new
    git worktree
  </label>
  <div class="choices" onchange={() => (hasChosen = true)}>
    <label class="stack">
      <span class="dim">Agent</span>
      <select name="agent" bind:value={chosen.agentIndex} onchange={() => (model = effort = mode = null)}>
        {#each agents as { id, name }, index (id)}<option value={index}>{name}</option>{/each}
      </select>
    </label>
    <label class="stack">
      <span class="dim">Permissions</span>
      <select name="mode" bind:value={mode}>
        <option value={null}>{FROM_SETTINGS}</option>
        {#each agent?.permission_modes ?? [] as { id, label } (id)}<option value={id}>{label}</option>{/each}
      </select>
    </label>
    <label class="stack">
      <span class="dim">Model</span>
      <select name="model" title={ofAgent.error} bind:value={model}>
        <option value={null}>{FROM_SETTINGS}</option>
        {#if model !== null && !ofAgent.models.some(({ id }) => id === model)}<option>{model}</option>{/if}
        {#each ofAgent.models as { id, label, description } (id)}<option value={id} title={description}>
            {label}
          </option>{/each}
      </select>
    </label>
    <label class="stack">
      <span class="dim">Effort</span>
      <select name="effort" bind:value={effort}>
        <option value={null}>{FROM_SETTINGS}</option>
        {#each efforts as level (level)}<option>{level}</option>{/each}
      </select>
    </label>
  </div>
  <MessageField {draft} offer={ofFolder} placeholder="The first message. / for commands, @ for files" />
</RequestDialog>

<style>
  .choices {
    display: grid;
    grid-template-columns: 1fr 1fr;
    gap: 10px 8px;
  }
</style>
