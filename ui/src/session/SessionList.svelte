<!--
  The sidebar: the sessions that need the user, the other open sessions by project, and the closed
  sessions.
-->
<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import ChevronRight from "@lucide/svelte/icons/chevron-right";
  import { untrack } from "svelte";
  import type { Session } from "../bindings/Session";
  import { filter } from "../board/filter.svelte";
  import { count } from "../lib/format";
  import { route } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { groupSessions, type Wait } from "./sessionGroups";
  import SessionLink from "./SessionLink.svelte";
  import type { SidePanel } from "./sidePanel.svelte";

  const { shown, panel }: { shown: Session[]; panel: SidePanel } = $props();

  const CLOSED_PAGE_SIZE = 25;

  /** How many closed sessions are listed. At 0, the section is folded. */
  let closedLimit = $state(0);

  // Opening a finished session marks it as seen, which would move its row from under the pointer.
  // So a session keeps the place that it had when it was opened, for as long as it is on screen.
  let lastHeld = new Map<string, Wait>();
  const held = $derived.by(() => {
    const waits = route.sessionIds.flatMap((id): [string, Wait][] => {
      const wait = lastHeld.get(id) ?? untrack(() => store.sessions.get(id));
      return wait ? [[id, wait]] : [];
    });
    return (lastHeld = new Map(waits));
  });
  const { waiting, projects } = $derived(
    groupSessions(unique([...store.open, ...store.waiting, ...shown]), held),
  );
  const closed = $derived(
    unique([...store.closed.slice(0, closedLimit), ...shown]).filter(
      (session) => session.state === "closed" && !waiting.some(({ id }) => id === session.id),
    ),
  );

  function unique(sessions: Session[]): Session[] {
    return [...new Map(sessions.map((session) => [session.id, session])).values()];
  }

  function showMoreClosed(): void {
    closedLimit += CLOSED_PAGE_SIZE;
    if (closedLimit > store.closed.length) void store.loadMoreClosed();
  }

  /**
   * Moves the focus into the session list when it opens over the conversation, so that the arrow
   * keys choose a session.
   */
  function focusDrawer(list: HTMLElement): void {
    if (untrack(() => panel.isDrawer)) list.querySelector<HTMLElement>("[aria-current]")?.focus();
  }

  /** Moves the focus to the next or the previous row. */
  function onkeydown(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const rows = [...event.currentTarget.querySelectorAll<HTMLElement>("a, button")];
    rows[rows.findIndex((row) => row === event.target) + step]?.focus();
  }
</script>

{#snippet links(sessions: Session[])}
  {#each sessions as session (session.id)}
    <SessionLink {session} onopen={() => panel.closeDrawer()} />
  {/each}
{/snippet}

<!-- svelte-ignore a11y_no_noninteractive_element_interactions -->
<nav
  class={["panel", { drawer: panel.isDrawer }]}
  aria-label="Session list"
  {onkeydown}
  {@attach focusDrawer}
>
  {#if waiting.length > 0}
    <h2 class="dim">Needs you {store.waiting.length || ""}</h2>
    {@render links(waiting)}
  {/if}
  {#each projects as { project, name, sessions } (project)}
    <h2 class="dim one-line" title={project}>{name}</h2>
    {@render links(sessions)}
  {/each}
  {#if store.closedCount > 0 || closed.length > 0}
    <h2>
      <button
        aria-expanded={closedLimit > 0}
        onclick={() => (closedLimit > 0 ? (closedLimit = 0) : showMoreClosed())}
      >
        Closed{filter.isOn ? ", filtered" : ""}
        {count(store.closedCount)}
        {#if closedLimit > 0}<ChevronDown />{:else}<ChevronRight />{/if}
      </button>
    </h2>
    {@render links(closed)}
    {#if closedLimit > 0 && closedLimit < store.closedCount}
      <button class="more" onclick={showMoreClosed}>Show more</button>
    {/if}
  {/if}
</nav>

<style>
  nav {
    flex: none;
    gap: 1px;
    width: clamp(190px, 17vw, 260px);
    padding: 4px 8px 10px;
    overflow-y: var(--scrolling);
  }

  .drawer {
    position: absolute;
    z-index: 4;
    inset: 68px auto 12px 16px;
    width: 270px;
    border: 1px solid var(--line);
    box-shadow: 0 8px 24px #0005;
  }

  h2 {
    flex: none;
    padding: 10px 8px 3px;
  }

  button {
    padding: 0;
    border: 0;
    color: var(--dim);
    font-size: 12px;
    font-weight: inherit;
    text-align: left;
  }

  button:hover {
    color: var(--text);
  }

  .more {
    padding: 5px 8px;
  }
</style>
