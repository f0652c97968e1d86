<!-- A session's row in the list. Its details open below it while it has the cursor. -->
<script lang="ts">
  import SquareCheck from "@lucide/svelte/icons/square-check";
  import type { Session } from "../bindings/Session";
  import { selection } from "../board/selection.svelte";
  import AttentionIcon from "../components/session-summary/AttentionIcon.svelte";
  import Elapsed from "../components/session-summary/Elapsed.svelte";
  import NowLine from "../components/session-summary/NowLine.svelte";
  import PrimaryActions from "../components/session-summary/PrimaryActions.svelte";
  import SessionBadges from "../components/session-summary/SessionBadges.svelte";
  import SessionDetails from "../components/session-summary/SessionDetails.svelte";
  import { contextMenu } from "../lib/contextMenu.svelte";
  import { money, stateName } from "../lib/format";
  import { columnOf } from "../lib/order";
  import { sessionPage } from "../lib/route.svelte";
  import { sessionMenuItems } from "../lib/sessionMenu";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import { sessionItem } from "../triage/item.svelte";
  import { COLUMNS } from "./grouping";

  const { session }: { session: Session } = $props();

  const id = $derived(session.id);
  const showsPrompt = $derived(cursor.isOpen(id) && session.prompts.length > 0);
  /** Whether the row's button is only Park or Wake, which would be noise on every row. */
  const isAtRest = $derived(
    session.state !== "closed" &&
      session.queued.length === 0 &&
      (session.attention_kind ?? "finished") === "finished" &&
      !session.can_continue,
  );
</script>

<div
  class={["session", { cursor: cursor.id === id, selected: selection.has(id) }]}
  role="presentation"
  data-session={id}
  data-attention={session.attention_kind}
  oncontextmenu={(event) => contextMenu.open(event, sessionMenuItems(session))}
  {@attach sessionItem(id)}
>
  <div class="cells" role="row">
    <span role="cell" data-cell="session">
      <span class="mark">
        {#if selection.has(id)}
          <SquareCheck role="img" aria-label="Selected" />
        {:else}
          <AttentionIcon kind={session.attention_kind} />
        {/if}
      </span>
      <a class="one-line" href={sessionPage(id)} title={session.title} dir="auto" draggable="false">
        {session.title}
      </a>
      <span class="branch one-line dim" title={session.cwd}><bdi>{session.branch}</bdi></span>
      <span class="row badges dim"><SessionBadges {session} /></span>
    </span>
    <span role="cell" data-cell="state" style:color="var(--{columnOf(session)})">
      {stateName(session.state)}
    </span>
    <span role="cell" data-cell="now">
      {#if !showsPrompt}
        <NowLine {session} />
        <span class={{ "on-hover": isAtRest }}><PrimaryActions {session} /></span>
      {/if}
    </span>
    <span class="dim" role="cell" data-cell="agent">{store.agentName(session)}</span>
    <span class="dim" role="cell" data-cell="time"><Elapsed {session} /></span>
    <span role="cell" data-cell="spend">{money(session.cost_usd, session.lower_bound)}</span>
  </div>
  {#if cursor.isOpen(id)}
    <div class="details" role="row">
      <div role="cell" aria-colspan={COLUMNS.length}><SessionDetails {session} /></div>
    </div>
  {/if}
</div>

<style>
  .session {
    border-bottom: 1px solid var(--line);
    cursor: pointer;
  }

  .session:hover {
    background: color-mix(in srgb, var(--card) 55%, transparent);
  }

  [data-attention="blocked"] {
    box-shadow: inset 3px 0 var(--blocked);
  }

  .session.selected {
    background: color-mix(in srgb, var(--idle) 8%, var(--card));
  }

  .cursor {
    border-radius: 4px;
    outline: 2px solid var(--text);
    outline-offset: -2px;
  }

  .cells {
    height: 29px;
  }

  .mark {
    display: flex;
    flex: none;
    width: 15px;
    color: var(--idle);
  }

  a {
    outline: 0;
  }

  [data-attention] a {
    font-weight: 600;
  }

  /* The branch gets only the room that the title leaves. */
  .branch {
    flex: 1 1 0;
  }

  @container (max-width: 820px) {
    .branch {
      visibility: hidden;
    }
  }

  .badges {
    flex: none;
    gap: 6px;
  }

  .session:not(:hover, :focus-within) .on-hover {
    opacity: 0;
  }

  .details {
    max-width: 860px;
    padding-inline: 29px 10px;
  }

  .details:has(:global([data-details] > *)) {
    padding-bottom: 8px;
  }
</style>
