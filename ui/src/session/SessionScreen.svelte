<!--
  The session screen: the session list, beside one session or two. In a narrow window, two sessions
  become tabs.
-->
<script lang="ts">
  import { innerWidth } from "svelte/reactivity/window";
  import AttentionIcon from "../components/session-summary/AttentionIcon.svelte";
  import { isUnclaimed, shortcutName } from "../lib/keyEvents";
  import { activatePane, closePane, route } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import SessionList from "./SessionList.svelte";
  import SessionPage from "./SessionPage.svelte";
  import { isListDockOpen, SidePanel } from "./sidePanel.svelte";

  /** The widths in pixels that a conversation needs, and that a side panel takes. */
  const MIN_PANE_WIDTH = 440;
  const PANEL_WIDTH = 260;

  const sessions = $derived(store.shown);
  const isSplit = $derived(sessions.length > 1);
  /** The width that is left for side panels. */
  const spareWidth = $derived((innerWidth.current ?? 0) - sessions.length * MIN_PANE_WIDTH);
  const hasTabs = $derived(isSplit && spareWidth < 0);
  const panes = $derived(sessions.filter(({ id }) => !hasTabs || id === route.sessionId));
  const list = new SidePanel(isListDockOpen, () => spareWidth >= PANEL_WIDTH);
  const isListDocked = $derived(list.isOpen && !list.isDrawer);
  const hasRoomForDetails = $derived(
    spareWidth >= PANEL_WIDTH * (sessions.length + (isListDocked ? 1 : 0)),
  );

  function onkeydown(event: KeyboardEvent): void {
    if (!isUnclaimed(event)) return;
    const active = route.sessionId;
    const other = route.sessionIds.find((id) => id !== active);
    const name = shortcutName(event);
    if (name === "Ctrl+B") list.toggle();
    else if (name === "F6" && other) activatePane(other);
    else if (name === "Ctrl+\\" && active && other) closePane(active);
    else return;
    event.preventDefault();
  }
</script>

<svelte:window {onkeydown} />

<main>
  {#if list.isOpen}<SessionList shown={sessions} panel={list} />{/if}
  <div class="stack grow">
    {#if hasTabs}
      <div class="row" role="group" aria-label="Sessions side by side">
        {#each sessions as { id, title, attention_kind } (id)}
          <button
            class="row"
            aria-pressed={id === route.sessionId}
            onclick={() => activatePane(id)}
          >
            <span class="grow one-line" dir="auto">{title}</span>
            <AttentionIcon kind={attention_kind} />
          </button>
        {/each}
      </div>
    {/if}
    <div class="panes">
      {#each panes as session, index (session.id)}
        <SessionPage {session} {isSplit} {hasRoomForDetails} {list} hasListButton={index === 0} />
      {/each}
    </div>
  </div>
</main>

<style>
  main {
    position: relative;
    gap: 10px;
  }

  .panes {
    display: flex;
    flex: 1;
    gap: 10px;
    min-height: 0;
  }

  button {
    flex: 1;
    min-width: 0;
    border-color: transparent;
    color: var(--dim);
  }

  [aria-pressed="true"] {
    border-color: var(--line);
    background: var(--panel);
    color: var(--text);
  }
</style>
