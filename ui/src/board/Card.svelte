<!-- A session's card on the board. It has three lines, and opens up while it has the cursor. -->
<script lang="ts">
  import SquareCheck from "@lucide/svelte/icons/square-check";
  import type { Session } from "../bindings/Session";
  import AttentionIcon from "../components/session-summary/AttentionIcon.svelte";
  import Elapsed from "../components/session-summary/Elapsed.svelte";
  import NowLine from "../components/session-summary/NowLine.svelte";
  import PrimaryActions from "../components/session-summary/PrimaryActions.svelte";
  import SessionBadges from "../components/session-summary/SessionBadges.svelte";
  import SessionDetails from "../components/session-summary/SessionDetails.svelte";
  import { contextMenu } from "../lib/contextMenu.svelte";
  import { money, projectName } from "../lib/format";
  import { sessionPage } from "../lib/route.svelte";
  import { sessionMenuItems } from "../lib/sessionMenu";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import { sessionItem } from "../triage/item.svelte";
  import { drag, draggable } from "./drag.svelte";
  import { selection } from "./selection.svelte";

  const { session }: { session: Session } = $props();

  const id = $derived(session.id);
  const project = $derived(projectName(session));
  const showsPrompt = $derived(cursor.isOpen(id) && session.prompts.length > 0);
</script>

<article
  class={{ cursor: cursor.id === id, selected: selection.has(id), lifted: drag.id === id }}
  data-session={id}
  data-attention={session.attention_kind}
  aria-label={session.title}
  oncontextmenu={(event) => contextMenu.open(event, sessionMenuItems(session))}
  {@attach sessionItem(id)}
  {@attach draggable(id)}
>
  <p class="row">
    {#if selection.has(id)}
      <span class="tick" role="img" aria-label="Selected"><SquareCheck /></span>
    {/if}
    <AttentionIcon kind={session.attention_kind} />
    <a
      class="grow one-line"
      href={sessionPage(id)}
      title={session.title}
      dir="auto"
      draggable="false"
    >
      {session.title}
    </a>
    <span class="cost">{money(session.cost_usd, session.lower_bound)}</span>
  </p>
  <p class="row dim">
    <span class="place grow" title={session.cwd}>
      {#if project}<bdi class="project">{project}</bdi>{/if}
      {#if session.branch}<bdi class="branch">{session.branch}</bdi>{/if}
      <span class="agent">{store.agentName(session)}</span>
    </span>
    <SessionBadges {session} />
    <Elapsed {session} />
  </p>
  {#if !showsPrompt}
    <p class="row status"><NowLine {session} /><PrimaryActions {session} /></p>
  {/if}
  <SessionDetails {session} />
</article>

<style>
  article {
    position: relative;
    margin-bottom: 6px;
    padding: 6px 10px 6px 11px;
    border: 1px solid var(--line);
    border-radius: 9px;
    background: var(--card);
    line-height: 18px;
    cursor: grab;
    /* The virtual list ignores the pointer for a moment after a scroll, which would lose a click. */
    pointer-events: auto;
    scroll-margin-bottom: 6px;
  }

  article:hover {
    border-color: color-mix(in srgb, var(--dim) 60%, var(--line));
  }

  /* The edge is a solid bar for a blocked session, and a broken bar for a stopped one. */
  [data-attention]::before {
    position: absolute;
    inset: 6px auto 6px 2px;
    width: 3px;
    border-radius: 2px;
    content: "";
  }

  [data-attention="blocked"] {
    border-color: color-mix(in srgb, var(--blocked) 50%, var(--line));
  }

  [data-attention="blocked"]::before {
    background: var(--blocked);
  }

  [data-attention="stopped"]::before {
    background: repeating-linear-gradient(var(--stopped) 0 7px, transparent 0 11px);
  }

  article.selected {
    border-color: var(--idle);
    box-shadow: inset 0 0 0 1px var(--idle);
  }

  .cursor {
    outline: 2px solid var(--text);
    outline-offset: -2px;
  }

  .lifted {
    opacity: 0.4;
  }

  .row {
    gap: 6px;
  }

  .tick {
    display: inline-flex;
    color: var(--idle);
  }

  a {
    outline: 0;
    font-weight: 600;
    text-align: left;
  }

  .cost {
    font-variant-numeric: tabular-nums;
    white-space: nowrap;
  }

  .place {
    display: flex;
    overflow: hidden;
  }

  .place > * {
    min-width: 1.5em;
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: pre;
  }

  .place > :not(:first-child)::before {
    content: " · ";
  }

  /* The project is what tells cards apart, so the branch and the agent give way first. */
  .project {
    flex: none;
    min-width: 0;
    max-width: 60%;
  }

  .branch {
    flex: 1 0 3.5em;
    max-width: max-content;
  }

  .status {
    height: 24px;
    margin-top: 1px;
  }
</style>
