<script lang="ts">
  import { formatDistanceStrict } from "date-fns";
  import type { ContextUse } from "../bindings/ContextUse";
  import type { Overview } from "../bindings/Overview";
  import type { Place } from "../bindings/Place";
  import type { Session } from "../bindings/Session";
  import { clock } from "../clock.svelte";
  import Lines from "../conversation/Lines.svelte";
  import { folderName, memory, money, PAYERS, roughly, situation, STATE_NAMES } from "../format";
  import { store } from "../store.svelte";
  import Tasks from "./Tasks.svelte";

  interface Props {
    session: Session;
    overview: Overview | null;
    context: ContextUse | null;
    onshow: (place: Place) => void;
  }

  const { session, overview, context, onshow }: Props = $props();

  const id = $derived(session.id);
  const size = $derived(context?.size ?? session.context_size);
  const tokens = $derived(overview?.tokens);
</script>

{#snippet fact(name: string, value: string | number | null)}
  {#if value}
    <p class="fact"><span class="dim">{name}</span><span>{value}</span></p>
  {/if}
{/snippet}

{#snippet gauge(name: string, part: number)}
  <progress aria-label={name} value={part}></progress>
{/snippet}

<aside class="panel">
  <section class="stack">
    <h2>{STATE_NAMES[session.state]}</h2>
    <p class="dim">{situation(session, clock.now)}</p>
    {@render fact(session.external ? "External process" : "Process", session.pid)}
    {@render fact("Memory", session.memory_bytes && memory(session.memory_bytes))}
    <label class="row" title="It is not parked by the clock or closed automatically, and is evicted last">
      <input type="checkbox" bind:checked={() => session.kept, (kept) => store.act({ type: "keep", id, kept })} />
      Keep
    </label>
  </section>
  <Tasks {id} />
  <section class="stack" data-facts="spend">
    <h2>Spend, with subagents</h2>
    {@render fact(
      session.payer === "api_key" ? "At list prices" : "API-equivalent",
      money(session.cost_usd, session.lower_bound),
    )}
    {@render fact("Unpriced", session.unpriced_models.join(", "))}
    {@render fact("Paid by", session.payer && PAYERS[session.payer])}
    {#if tokens}
      {@render fact("Tokens in", roughly(tokens.input + tokens.cache_write_5m + tokens.cache_write_1h))}
      {@render fact("From the cache", roughly(tokens.cache_read))}
      {@render fact("Tokens out", roughly(tokens.output))}
    {/if}
  </section>
  {#if context}
    <section class="stack" data-facts="context">
      <h2>Context</h2>
      {#if size}{@render gauge("Context in use", context.used / size)}{/if}
      {@render fact("In use", `${roughly(context.used)}${size ? ` of ${roughly(size)}` : ""}`)}
    </section>
  {/if}
  {#if session.usage_windows.length > 0}
    <section class="stack" data-facts="limits">
      <h2>Usage limits</h2>
      {#each session.usage_windows as { label, used_percent, resets_at } (label)}
        {@render fact(label, used_percent === null ? "Within it" : `${Math.round(used_percent)}% used`)}
        {#if used_percent !== null}{@render gauge(label, used_percent / 100)}{/if}
        {#if resets_at}<p class="dim">Reset {formatDistanceStrict(resets_at, clock.now, { addSuffix: true })}</p>{/if}
      {/each}
    </section>
  {/if}
  {#if overview?.files.length}
    <section class="stack" data-facts="files">
      <h2>Files edited</h2>
      {#each overview.files as { path, added, removed, place } (path)}
        <button class="file row" title={path} onclick={() => onshow(place)}>
          <code class="grow one-line">{folderName(path)}</code><Lines {added} {removed} />
        </button>
      {/each}
    </section>
  {/if}
  <section class="stack">
    <h2>{store.agentName(session)}</h2>
    {@render fact("Model", session.model)}
    {@render fact(overview?.worktree ? "Worktree" : "Folder", session.cwd)}
    {@render fact("Branch", session.branch)}
    {@render fact("Id", session.id)}
  </section>
  {#if session.verdict?.restorable}
    <section class="stack">
      <h2>Transcript</h2>
      <p>{session.verdict.message}</p>
      {#each session.verdict.notes as note, index (index)}<p class="note dim">{note}</p>{/each}
    </section>
  {/if}
</aside>

<style>
  aside {
    flex: none;
    gap: 20px;
    width: clamp(190px, 19vw, 250px);
    padding: 14px;
    overflow-y: auto;
  }

  .fact {
    display: flex;
    align-items: baseline;
    justify-content: space-between;
    gap: 12px;
    text-align: right;
    overflow-wrap: anywhere;
  }

  .note {
    overflow-wrap: anywhere;
  }

  .fact .dim {
    flex: none;
  }

  .file {
    padding: 0;
    border: 0;
    font-weight: normal;
    text-align: left;
  }

  progress {
    width: 100%;
    height: 4px;
    appearance: none;
  }

  progress::-webkit-progress-bar {
    background: var(--line);
  }

  progress::-webkit-progress-value {
    background: var(--ember);
  }
</style>
