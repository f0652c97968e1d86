<!-- A session's card on the board. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import LocationTag from "../components/LocationTag.svelte";
  import MessageQueue from "../components/MessageQueue.svelte";
  import MoveButton from "../components/MoveButton.svelte";
  import NoChecksTag from "../components/NoChecksTag.svelte";
  import SessionProblems from "../components/problems/SessionProblems.svelte";
  import PromptBox from "../components/prompts/PromptBox.svelte";
  import { clock } from "../lib/clock.svelte";
  import { activityLabel, folderAndBranch, money, plural } from "../lib/format";
  import { sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import CacheStatus from "./CacheStatus.svelte";
  import { drag, draggable } from "./drag.svelte";
  import { cursor } from "./keyboard.svelte";
  import { selection } from "./selection.svelte";

  const { session }: { session: Session } = $props();
  const notes = $derived(session.verdict?.notes ?? []);
  const warnings = $derived(
    session.notices.filter(({ kind }) => kind === "warning").map(({ text }) => text),
  );
  const hasCursor = $derived(cursor.id === session.id);

  /**
   * Gives the card's link the focus while the card has the keyboard cursor. A new row of the
   * virtual list is hidden until it has been measured, so this retries on every frame.
   */
  function takeFocus(link: HTMLElement): () => void {
    let frame = 0;
    const take = (): void => {
      const focusedCard = document.activeElement?.closest("[data-session]");
      if (focusedCard?.contains(link) || (!focusedCard && document.activeElement !== document.body))
        return;
      link.focus({ preventScroll: true });
      frame = requestAnimationFrame(take);
    };
    if (hasCursor) take();
    return () => cancelAnimationFrame(frame);
  }
</script>

<article
  class={[
    "stack",
    {
      "needs-user": session.attention,
      cursor: hasCursor,
      selected: selection.has(session.id),
      lifted: drag.current?.session.id === session.id,
    },
  ]}
  data-session={session.id}
  aria-label={session.title}
  onfocusin={() => (cursor.id = session.id)}
  {@attach draggable(session.id)}
>
  <p class="row">
    {#if selection.has(session.id)}<span class="tag">✓ Selected</span>{/if}
    <a
      class="grow one-line"
      href={sessionPage(session.id)}
      title={session.title}
      draggable="false"
      {@attach takeFocus}
    >
      {session.title}
    </a>
    <span class="cost">{money(session.cost_usd, session.lower_bound)}</span>
  </p>
  <p class="row dim tags">
    <span class="tag">{store.agentName(session)}</span>
    <LocationTag {session} />
    <NoChecksTag {session} />
    {#if session.kept}<span class="tag">Pinned</span>{/if}
    <span class="one-line" title={session.cwd}>{folderAndBranch(session)}</span>
  </p>
  {#if session.attention === "finished"}
    <p class="reply">
      <span class="accent">Finished{session.last_reply ? ":" : ""}</span>
      {session.last_reply}
    </p>
  {/if}
  <SessionProblems {session} />
  {#if warnings.length > 0 && session.pid !== null}
    <p class="note accent one-line" title={warnings.join("\n")} data-notices>{warnings.at(-1)}</p>
  {/if}
  <MessageQueue {session} />
  <CacheStatus {session} />
  {#if session.state !== "closed" && session.attention === null}
    {#each notes as note, index (index)}<p class="note dim">{note}</p>{/each}
  {/if}
  {#each session.prompts as prompt (prompt.id)}
    <PromptBox {session} {prompt} />
  {:else}
    <div class="row wrap">
      <p class="activity dim">
        {#if session.verdict?.restorable && session.state === "closed"}
          <i class="checkmark"></i>
          {session.verdict.message}
          {#if notes.length > 0}
            <a
              class="note accent"
              href={sessionPage(session.id)}
              title={notes.join("\n")}
              draggable="false"
            >
              · {plural(notes.length, "note")}
            </a>
          {/if}<br />
        {/if}
        <span class={{ accent: session.stalled }}>{activityLabel(session, clock.now)}</span>
      </p>
      {#if session.state !== "live" && session.queued.length === 0}
        <MoveButton {session} to={session.state === "idle" ? "parked" : "idle"} />
      {/if}
    </div>
  {/each}
</article>

<style>
  article {
    padding: 10px 12px;
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--card);
    margin-bottom: 8px;
    cursor: grab;
  }

  .needs-user {
    border-color: var(--accent);
  }

  .selected {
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

  a {
    font-weight: 600;
  }

  @media (max-width: 1120px) {
    a.grow {
      display: -webkit-box;
      -webkit-box-orient: vertical;
      -webkit-line-clamp: 2;
      line-clamp: 2;
      overflow-wrap: anywhere;
      white-space: normal;
    }
  }

  .tags {
    overflow: hidden;
  }

  .cost {
    font-variant-numeric: tabular-nums;
  }

  .activity {
    flex: 1 1 110px;
  }

  .reply {
    overflow-wrap: anywhere;
  }

  .note {
    font-size: 12px;
    font-weight: normal;
    overflow-wrap: anywhere;
  }

  a.note {
    white-space: nowrap;
  }

  /* The check mark is drawn, because finding a font that has one would delay the first frame. */
  .checkmark {
    display: inline-block;
    width: 5px;
    height: 9px;
    margin: 0 3px 1px 2px;
    border: solid var(--live);
    border-width: 0 1.5px 1.5px 0;
    rotate: 45deg;
  }
</style>
