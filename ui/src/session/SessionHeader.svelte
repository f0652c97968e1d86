<!--
  The top of a session's page: its title, project, branch and spend, its tabs, and its actions. In a
  narrow pane, the less common actions are only in the menu.
-->
<script lang="ts">
  import Code from "@lucide/svelte/icons/code";
  import GitBranch from "@lucide/svelte/icons/git-branch";
  import PanelLeft from "@lucide/svelte/icons/panel-left";
  import PanelRight from "@lucide/svelte/icons/panel-right";
  import Search from "@lucide/svelte/icons/search";
  import Square from "@lucide/svelte/icons/square";
  import X from "@lucide/svelte/icons/x";
  import type { Session } from "../bindings/Session";
  import ContextMenu from "../components/ContextMenu.svelte";
  import LocationTag from "../components/LocationTag.svelte";
  import Menu, { type Item } from "../components/Menu.svelte";
  import MoveButton from "../components/MoveButton.svelte";
  import NoChecksTag from "../components/NoChecksTag.svelte";
  import ContinueButton from "../components/session-summary/ContinueButton.svelte";
  import { openInEditor } from "../lib/editor";
  import { money, stateName } from "../lib/format";
  import { closePane } from "../lib/route.svelte";
  import { goToExternal, sessionMenuItems } from "../lib/sessionMenu";
  import { store } from "../lib/store.svelte";
  import SessionTabs from "./SessionTabs.svelte";
  import type { SidePanel } from "./sidePanel.svelte";
  import type { Tab } from "./tabs";

  interface Props {
    session: Session;
    isSplit: boolean;
    /** The side panel that lists the sessions, or null if this header has no button to open it. */
    list: SidePanel | null;
    details: SidePanel;
    tab: Tab;
    ontab: (tab: Tab) => void;
    onfind: () => void;
  }

  const { session, isSplit, list, details, tab, ontab, onfind }: Props = $props();

  const id = $derived(session.id);
  const items: Item[] = $derived([
    // The find bar can take the focus only after the menu has given it back.
    { label: "Find…", icon: Search, shortcut: "Ctrl+F", onselect: () => setTimeout(onfind) },
    ...sessionMenuItems(session),
  ]);
</script>

{#snippet panelButton(panel: SidePanel, name: string, shortcut: string, Icon: typeof X)}
  <button
    class="icon"
    aria-label={name}
    aria-expanded={panel.isOpen}
    title="{panel.isOpen ? 'Hide' : 'Show'} {name.toLowerCase()} ({shortcut})"
    data-panel-button
    onclick={() => panel.toggle()}
  >
    <Icon />
  </button>
{/snippet}

<header class="row">
  {#if list}{@render panelButton(list, "Session list", "Ctrl+B", PanelLeft)}{/if}
  <ContextMenu {items}>
    <div class={["grow", { indented: !list }]}>
      <div class="row">
        <h1 class="one-line" dir="auto" title={session.title}>{session.title}</h1>
        <LocationTag {session} />
        <NoChecksTag {session} />
      </div>
      <p class="facts row dim" data-facts="summary">
        {#if session.project_name}
          <span class="one-line" title={session.cwd}>{session.project_name}</span>
        {/if}
        {#if session.branch}
          <span class="one-line" title={session.branch}><GitBranch /> {session.branch}</span>
        {/if}
        <span class="fixed">{money(session.cost_usd, session.lower_bound)}</span>
        <span class="fixed optional">{store.agentName(session)}</span>
        <span class="fixed optional">{stateName(session.state)}</span>
      </p>
    </div>
  </ContextMenu>
  {#if session.error || session.refusal}
    <button class="optional" onclick={() => store.runAction({ type: "acknowledge", id })}>
      Dismiss error
    </button>
  {/if}
  <ContinueButton {session} />
  {#if session.external}
    <button onclick={() => goToExternal(id)}>Go to session</button>
  {:else if session.in_turn}
    <button
      title="Esc in the message box"
      onclick={() => store.runAction({ type: "interrupt", id })}
    >
      <Square size={11} /> Stop turn
    </button>
  {/if}
  <span class={["row", { optional: session.state !== "closed" }]}>
    <MoveButton {session} to={session.state === "idle" ? "parked" : "idle"} />
  </span>
  {#if store.status?.hosts_terminals}<SessionTabs current={tab} onchoose={ontab} />{/if}
  <span class="icons row">
    {#if session.cwd !== null && !session.folder_missing}
      <button
        class="icon optional"
        aria-label="Open in editor"
        title="Open in editor (Ctrl+E)"
        onclick={() => openInEditor(id)}
      >
        <Code />
      </button>
    {/if}
    <Menu name="More" {items} />
    {@render panelButton(details, "Details", "Ctrl+I", PanelRight)}
    {#if isSplit}
      <button
        class="icon"
        aria-label="Close pane"
        title="Close this pane (Ctrl+\)"
        onclick={() => closePane(id)}
      >
        <X />
      </button>
    {/if}
  </span>
</header>

<style>
  header {
    flex: none;
    height: 54px;
    padding: 0 10px;
    border-bottom: 1px solid var(--line);
  }

  h1 {
    font-size: 14px;
  }

  .indented {
    padding-left: 8px;
  }

  .facts {
    gap: 0;
    overflow: hidden;
  }

  .facts > span + span::before {
    margin-inline: 6px;
    content: "·";
  }

  .fixed {
    flex: none;
  }

  .icons {
    gap: 2px;
  }

  @container (width < 700px) {
    header .optional {
      display: none;
    }
  }
</style>
