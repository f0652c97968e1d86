<!-- The New session dialog: the folder, the agent and its options, and the first message. -->
<script module lang="ts">
  import { rememberedFlag } from "../lib/remembered.svelte";

  const prefersTerminal = rememberedFlag("new-session-in-terminal", false);
  /** The choices that are kept between openings, since the next session is often like the last. */
  const chosen = $state({
    folder: "",
    agentIndex: 0,
    worktree: false,
    model: null as string | null,
    effort: null as string | null,
    mode: null as string | null,
  });
  /**
   * Whether the user has changed an option in the dialog. After that, picking a folder no longer
   * fills in the options that were last used there.
   */
  let hasUserChosen = false;
</script>

<script lang="ts">
  import { untrack } from "svelte";
  import type { AgentInfo } from "../bindings/AgentInfo";
  import type { Remedy } from "../bindings/Remedy";
  import type { Session } from "../bindings/Session";
  import FolderField from "../components/dialogs/FolderField.svelte";
  import RequestDialog from "../components/dialogs/RequestDialog.svelte";
  import MessageField from "../components/message-field/MessageField.svelte";
  import { AgentCatalog } from "../lib/agentCatalog.svelte";
  import { call, type SessionAction } from "../lib/api";
  import { draftOf, NEW_SESSION_DRAFT } from "../lib/draft.svelte";
  import { AGENT_DEFAULT } from "../lib/permissions";
  import { closeDialog, go, sessionPage } from "../lib/route.svelte";
  import { theme } from "../lib/theme.svelte";
  import { canHostTerminals } from "../session/terminal/actions";
  import { traitsOf } from "../session/terminal/colours";

  const { agents }: { agents: AgentInfo[] } = $props();

  const draft = draftOf(NEW_SESSION_DRAFT);
  void draft.refresh();
  const agent = $derived(agents[chosen.agentIndex]);
  const agentId = $derived(agent?.id ?? "");
  const agentCatalog = $derived(new AgentCatalog(agentId, null));
  const folderCatalog = $derived(new AgentCatalog(agentId, chosen.folder.trim() || null));
  const { model, effort, mode } = $derived(chosen);
  const isInTerminal = $derived(prefersTerminal.current && canHostTerminals());
  const modes = $derived(agent?.permission_modes ?? []);

  const efforts = $derived((agentCatalog.model(model) ?? agentCatalog.models[0])?.efforts ?? []);

  $effect(() => {
    const catalog = agentCatalog;
    untrack(() => void catalog.load());
  });

  $effect(() => void applyLastChoices(chosen.folder.trim()));

  /** Fills in the choices of the last session that was started in `folder`. */
  async function applyLastChoices(folder: string): Promise<void> {
    const outcome = await call({ type: "project_choices", cwd: folder });
    if ("error" in outcome || hasUserChosen || folder !== chosen.folder.trim()) return;
    const last = outcome.ok;
    chosen.model = last?.model ?? null;
    chosen.effort = last?.effort ?? null;
    chosen.mode = last?.permission_mode ?? null;
    if (last === null) return;
    chosen.agentIndex = Math.max(
      0,
      agents.findIndex(({ id }) => id === last.agent),
    );
    chosen.worktree = last.worktree;
  }

  function request(confirmed: Remedy[]): SessionAction {
    const { text, images } = draft;
    return {
      type: "new",
      agent: agentId,
      cwd: chosen.folder.trim(),
      interface: isInTerminal ? "terminal" : "chat",
      traits: isInTerminal ? traitsOf(theme.isDark) : null,
      text,
      images,
      model,
      effort:
        effort !== null && (agentCatalog.models.length === 0 || efforts.includes(effort))
          ? effort
          : null,
      permission_mode: mode,
      worktree: chosen.worktree,
      as_text: confirmed.includes("as_text"),
      trust: confirmed.includes("trust_folder"),
      skip_checks: confirmed.includes("skip_checks"),
      ignore_invalid_settings: confirmed.includes("ignore_invalid_settings"),
      wait: false,
    };
  }

  function started(session: Session, action: SessionAction): void {
    if (action.type === "new") draft.removeSent({ text: action.text, images: action.images ?? [] });
    hasUserChosen = false;
    go(sessionPage(session.id));
  }
</script>

<RequestDialog
  title="New session"
  verb="Start"
  agent={agentId}
  {request}
  isReady={async () => draft.imageError === null && folderCatalog.checkCommand(draft.text)}
  ondone={started}
  oncancel={closeDialog}
>
  <FolderField bind:value={chosen.folder} />
  <div class="row wrap options">
    <label class="row">
      <input
        type="checkbox"
        name="worktree"
        bind:checked={chosen.worktree}
        onchange={() => (hasUserChosen = true)}
      /> Work in a new git worktree
    </label>
    {#if canHostTerminals()}
      <label class="row" title="Work in the agent's own terminal UI">
        <input type="checkbox" name="terminal" bind:checked={prefersTerminal.current} />
        Start in the terminal
      </label>
    {/if}
  </div>
  <div class="choices" onchange={() => (hasUserChosen = true)}>
    <label class="stack">
      <span class="dim">Agent</span>
      <select
        name="agent"
        bind:value={chosen.agentIndex}
        onchange={() => (chosen.model = chosen.effort = chosen.mode = null)}
      >
        {#each agents as { id, name }, index (id)}<option value={index}>{name}</option>{/each}
      </select>
    </label>
    <label class="stack">
      <span class="dim">Permissions</span>
      <select name="mode" bind:value={chosen.mode}>
        <option value={null}>{AGENT_DEFAULT}</option>
        {#each modes as { id, label, description } (id)}
          <option value={id} title={description}>{label}</option>
        {/each}
      </select>
    </label>
    <p class="dim mode" data-mode-description>
      {modes.find(({ id }) => id === mode)?.description ??
        "The agent's own settings decide what it may do without asking."}
    </p>
    <label class="stack">
      <span class="dim">Model</span>
      <select name="model" title={agentCatalog.error} bind:value={chosen.model}>
        <option value={null}>{AGENT_DEFAULT}</option>
        {#if model !== null && !agentCatalog.models.some(({ id }) => id === model)}<option>
            {model}
          </option>{/if}
        {#each agentCatalog.models as { id, label, description } (id)}<option
            value={id}
            title={description}
          >
            {label}
          </option>{/each}
      </select>
    </label>
    <label class="stack">
      <span class="dim">Effort</span>
      <select name="effort" bind:value={chosen.effort}>
        <option value={null}>{AGENT_DEFAULT}</option>
        {#each efforts as level (level)}<option>{level}</option>{/each}
      </select>
    </label>
  </div>
  <MessageField
    {draft}
    catalog={folderCatalog}
    placeholder={isInTerminal
      ? "Write a first message, or leave this empty and type in the terminal."
      : "Write the first message. Type / for commands or @ for files."}
  />
</RequestDialog>

<style>
  .options > * {
    flex: 1;
    white-space: nowrap;
  }

  .choices {
    display: grid;
    grid-template-columns: 1fr 1fr;
    gap: 10px 8px;
  }

  .mode {
    grid-column: 1 / -1;
    margin-top: -6px;
    text-align: right;
  }
</style>
