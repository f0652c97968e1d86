<!-- The panel beside a conversation, with the session's state, spend, cache and files. -->
<script lang="ts">
  import { formatDistanceStrict } from "date-fns";
  import type { ContextUse } from "../../bindings/ContextUse";
  import type { EntryPosition } from "../../bindings/EntryPosition";
  import type { Overview } from "../../bindings/Overview";
  import type { Session } from "../../bindings/Session";
  import type { Task } from "../../bindings/Task";
  import DetailRow from "../../components/DetailRow.svelte";
  import { clock } from "../../lib/clock.svelte";
  import { dialogs } from "../../lib/dialogs.svelte";
  import {
    activityLabel,
    compactNumber,
    folderName,
    memorySize,
    money,
    payerName,
    plural,
    stateName,
  } from "../../lib/format";
  import { installation } from "../../lib/installation.svelte";
  import { permissionsOf } from "../../lib/permissions";
  import { store } from "../../lib/store.svelte";
  import LineCounts from "../conversation/LineCounts.svelte";
  import BackgroundTasks from "./BackgroundTasks.svelte";
  import CacheDetails from "./CacheDetails.svelte";
  import DetachedProcesses from "./DetachedProcesses.svelte";
  import OldCopies from "./OldCopies.svelte";

  interface Props {
    session: Session;
    overview: Overview | null;
    context: ContextUse | null;
    tasks: Task[];
    /** Whether the panel lies over the conversation rather than beside it. */
    isDrawer: boolean;
    onshow: (place: EntryPosition) => void;
    /**
     * Called when the session's overview (tokens, edited files and turn costs) must be loaded
     * again.
     */
    onchange: () => void;
  }

  const { session, overview, context, tasks, isDrawer, onshow, onchange }: Props = $props();

  const id = $derived(session.id);
  const size = $derived(context?.size ?? session.context_size);
  const tokens = $derived(overview?.tokens);
</script>

{#snippet gauge(name: string, part: number)}
  <progress aria-label={name} value={part}></progress>
{/snippet}

<aside class={["stack", { drawer: isDrawer }]} aria-label="Details of {session.title}">
  <section class="stack">
    <h2>{stateName(session.state)}</h2>
    <p class="dim">{activityLabel(session, clock.now)}</p>
    <DetailRow name={session.external ? "External process" : "Process"} value={session.pid} />
    <DetailRow name="Memory" value={session.memory_bytes && memorySize(session.memory_bytes)} />
    <label
      class="row"
      title="A pinned session is never parked for inactivity or closed automatically, and is the last to be parked when a slot is needed"
    >
      <input
        type="checkbox"
        bind:checked={() => session.kept, (kept) => store.runAction({ type: "keep", id, kept })}
      /> Pin
    </label>
  </section>
  <BackgroundTasks {id} {tasks} />
  <DetachedProcesses {session} />
  <section class="stack" data-facts="spend">
    <h2>Spend, including subagents</h2>
    <DetailRow
      name={session.payer === "api_key" ? "At list prices" : "API-equivalent"}
      value={money(session.cost_usd, session.lower_bound)}
    />
    {#if session.warm.pings > 0}
      <DetailRow
        name="Includes {plural(session.warm.pings, 'ping')}"
        value={money(session.warm.cost_usd, false)}
      />
      <DetailRow name="Saved by pings" value={money(session.warm.saved_usd, false)} />
    {/if}
    <DetailRow name="Unpriced models" value={session.unpriced_models.join(", ")} />
    <DetailRow name="Billed to" value={session.payer && payerName(session.payer)} />
    {#if tokens}
      <DetailRow
        name="Input tokens"
        value={compactNumber(tokens.input + tokens.cache_write_5m + tokens.cache_write_1h)}
      />
      <DetailRow name="Cached tokens" value={compactNumber(tokens.cache_read)} />
      <DetailRow name="Output tokens" value={compactNumber(tokens.output)} />
    {/if}
    <p>
      <button class="chip" onclick={() => dialogs.open("budget", session)}>
        Budget: {session.budget ? money(session.budget.usd, false) : "none"}…
      </button>
    </p>
  </section>
  <CacheDetails {session} />
  {#if context}
    <section class="stack" data-facts="context">
      <h2>Context</h2>
      {#if size}{@render gauge("Context in use", context.used / size)}{/if}
      <DetailRow
        name="In use"
        value={`${compactNumber(context.used)}${size ? ` of ${compactNumber(size)}` : ""}`}
      />
    </section>
  {/if}
  {#if session.usage_windows.length > 0}
    <section class="stack" data-facts="limits">
      <h2>Usage limits</h2>
      {#each session.usage_windows as { label, used_percent, resets_at } (label)}
        <DetailRow
          name={label}
          value={used_percent === null ? "Within limit" : `${Math.round(used_percent)}% used`}
        />
        {#if used_percent !== null}{@render gauge(label, used_percent / 100)}{/if}
        {#if resets_at}<p class="dim">
            {Date.parse(resets_at) > clock.now ? "Resets" : "Reset"}
            {formatDistanceStrict(resets_at, clock.now, { addSuffix: true })}
          </p>{/if}
      {/each}
    </section>
  {/if}
  {#if overview?.files.length}
    <section class="stack" data-facts="files">
      <h2>Files edited</h2>
      {#each overview.files as { path, added, removed, place } (path)}
        <button class="file row" title={path} onclick={() => onshow(place)}>
          <code class="grow one-line">{folderName(path)}</code><LineCounts {added} {removed} />
        </button>
      {/each}
    </section>
  {/if}
  <section class="stack">
    <h2>{store.agentName(session)}</h2>
    <DetailRow name="Model" value={session.model} />
    {#if !session.external}
      {const permissions = $derived(permissionsOf(session, store.agentOf(session)))}
      <DetailRow name="Permissions" value={permissions.label} />
      <DetailRow name="Sandbox" value={permissions.sandbox} />
    {/if}
    <DetailRow
      name={overview?.worktree && !session.folder_missing ? "Worktree" : "Folder"}
      value={session.folder_missing
        ? "No longer exists"
        : session.cwd && installation.abbreviateHome(session.cwd)}
    />
    <DetailRow name="Branch" value={session.branch} />
    <DetailRow name="Session ID" value={session.id} />
  </section>
  {#if overview?.old_copies}<OldCopies {id} count={overview.old_copies} ondeleted={onchange} />{/if}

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
    width: 240px;
    padding: 14px;
    overflow-y: var(--scrolling);
    border-left: 1px solid var(--line);
  }

  .drawer {
    position: absolute;
    z-index: 3;
    inset: 0 0 0 auto;
    width: 270px;
    border-bottom-right-radius: 12px;
    background: var(--panel);
    box-shadow: -12px 0 16px -12px #0007;
  }

  .note {
    overflow-wrap: anywhere;
  }

  .file {
    padding: 0;
    border: 0;
    font-weight: normal;
    text-align: left;
  }
</style>
