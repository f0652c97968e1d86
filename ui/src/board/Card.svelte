<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { clock } from "../clock.svelte";
  import { money, place, situation } from "../format";
  import MoveButton from "../parts/MoveButton.svelte";
  import PromptBox from "../prompts/PromptBox.svelte";
  import Queue from "../parts/Queue.svelte";
  import Trouble from "../parts/Trouble.svelte";
  import { sessionPage } from "../route.svelte";
  import { store } from "../store.svelte";
  import CacheLine from "../warm/CacheLine.svelte";
  import { drag, draggable } from "./drag.svelte";

  const { session }: { session: Session } = $props();
  const notes = $derived(session.verdict?.notes ?? []);
</script>

<article
  class={["stack", { "needs-user": session.attention, lifted: drag.current?.session.id === session.id }]}
  data-session={session.id}
  {@attach draggable(session.id)}
>
  <p class="row">
    <a class="grow one-line" href={sessionPage(session.id)} title={session.title} draggable="false">{session.title}</a>
    <span class="cost">{money(session.cost_usd, session.lower_bound)}</span>
  </p>
  <p class="row dim">
    <span class="tag">{store.agentName(session)}</span>
    {#if session.external}<span class="tag" title="Open in process {session.pid}, in a terminal or an editor">
        External
      </span>{/if}
    {#if session.kept}<span class="tag">Kept</span>{/if}
    <span class="one-line" title={session.cwd}>{place(session)}</span>
  </p>
  {#if session.attention === "finished"}
    <p class="reply"><span class="ember">Finished{session.last_reply ? ":" : ""}</span> {session.last_reply}</p>
  {/if}
  <Trouble {session} />
  <Queue {session} />
  <CacheLine {session} />
  {#if session.state !== "closed" && session.attention === null}
    {#each notes as note, index (index)}<p class="note dim">{note}</p>{/each}
  {/if}
  {#each session.prompts as prompt (prompt.id)}
    <PromptBox {session} {prompt} />
  {:else}
    <div class="row">
      <p class="grow dim">
        {#if session.verdict?.restorable && session.state === "closed"}
          <span class="whole">✓</span>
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
    cursor: grab;
  }

  .needs-user {
    border-color: var(--ember);
  }

  .lifted {
    opacity: 0.4;
  }

  a {
    font-weight: 600;
  }

  .cost {
    font-variant-numeric: tabular-nums;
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

  .whole {
    color: var(--live);
  }
</style>
