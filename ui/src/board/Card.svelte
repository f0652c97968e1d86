<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { clock } from "../lib/clock.svelte";
  import { money, place, situation } from "../lib/format";
  import LocationTag from "../components/LocationTag.svelte";
  import MoveButton from "../components/MoveButton.svelte";
  import NoChecksTag from "../components/NoChecksTag.svelte";
  import PromptBox from "../components/prompts/PromptBox.svelte";
  import MessageQueue from "../components/MessageQueue.svelte";
  import SessionProblems from "../components/problems/SessionProblems.svelte";
  import { sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import CacheStatus from "./CacheStatus.svelte";
  import { drag, draggable } from "./drag.svelte";
  import { cursor } from "./keyboard.svelte";
  import { selection } from "./selection.svelte";

  const { session }: { session: Session } = $props();
  const notes = $derived(session.verdict?.notes ?? []);
  const warnings = $derived(session.notices.filter(({ kind }) => kind === "warning").map(({ text }) => text));
  const hasCursor = $derived(cursor.id === session.id);

  /** A new row is hidden until it has been measured. */
  function takeFocus(link: HTMLElement): () => void {
    let frame = 0;
    const take = (): void => {
      const holder = document.activeElement?.closest("[data-session]");
      if (holder?.contains(link) || (!holder && document.activeElement !== document.body)) return;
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
    <a class="grow one-line" href={sessionPage(session.id)} title={session.title} draggable="false" {@attach takeFocus}>
      {session.title}
    </a>
    <span class="cost">{money(session.cost_usd, session.lower_bound)}</span>
  </p>
  <p class="row dim tags">
    <span class="tag">{store.agentName(session)}</span>
    <LocationTag {session} />
    <NoChecksTag {session} />
    {#if session.kept}<span class="tag">Kept</span>{/if}
    <span class="one-line" title={session.cwd}>{place(session)}</span>
  </p>
  {#if session.attention === "finished"}
    <p class="reply"><span class="ember">Finished{session.last_reply ? ":" : ""}</span> {session.last_reply}</p>
  {/if}
  <SessionProblems {session} />
  {#if warnings.length > 0 && session.pid !== null}
    <p class="note ember one-line" title={warnings.join("\n")} data-notices>{warnings.at(-1)}</p>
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
      <p class="situation dim">
        {#if session.verdict?.restorable && session.state === "closed"}
          <i class="whole"></i>
          {session.verdict.message}
          {#if notes.length > 0}
            <a class="note ember" href={sessionPage(session.id)} title={notes.join("\n")} draggable="false">
              · {notes.length === 1 ? "1 note" : `${notes.length} notes`}
            </a>
          {/if}<br />
        {/if}
        <span class={{ ember: session.stalled }}>{situation(session, clock.now)}</span>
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
    border-color: var(--ember);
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

  .situation {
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

  /* Drawn, since finding a font that has a tick would hold up the first frame. */
  .whole {
    display: inline-block;
    width: 5px;
    height: 9px;
    margin: 0 3px 1px 2px;
    border: solid var(--live);
    border-width: 0 1.5px 1.5px 0;
    rotate: 45deg;
  }
</style>
