<!--
  What a card or a row shows while it is open under the cursor: the whole prompt, problems and their
  remedies, pending messages, and the cache.
-->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { clock } from "../../lib/clock.svelte";
  import { activityLabel, messagePreview } from "../../lib/format";
  import { store } from "../../lib/store.svelte";
  import { holdLine } from "../../session/terminal/labels";
  import TerminalPrompt from "../../session/terminal/TerminalPrompt.svelte";
  import { cursor } from "../../triage/cursor.svelte";
  import MessageQueue from "../MessageQueue.svelte";
  import { agentWarnings } from "../problems/problems";
  import SessionProblems from "../problems/SessionProblems.svelte";
  import PromptBox from "../prompts/PromptBox.svelte";
  import { cacheLineOf } from "./liveSummary.svelte";
  import { cacheFacts, plainText } from "./summary";

  const { session }: { session: Session } = $props();

  const { id, activity, warm } = $derived(session);
  const prompt = $derived(session.prompts[0]);
</script>

{#if cursor.isOpen(id)}
  {const cache = $derived(cacheLineOf(session))}
  {const hold = $derived(holdLine(session))}
  <div class="stack" data-details>
    {#if prompt?.kind === "terminal"}
      <TerminalPrompt sessionId={id} {prompt} isCompact />
    {:else if prompt}
      {#key prompt.id}<PromptBox {session} {prompt} isCompact />{/key}
    {:else if session.attention === "finished" && session.last_reply}
      <p class="excerpt" dir="auto">{plainText(session.last_reply)}</p>
    {:else if activity}
      {#if activity.step}
        <p class="dim" dir="auto">
          Step {activity.step.number} of {activity.step.total}: {activity.step.text}
        </p>
      {/if}
      {#if activity.detail}<code class="excerpt dim">{activity.detail}</code>{/if}
    {/if}
    {#if session.attention && (session.parked || session.closed || session.background > 0) && !prompt}
      <p class="dim">{activityLabel(session, clock.now)}</p>
    {/if}
    {#if hold}<p class="dim">{hold}</p>{/if}
    <SessionProblems {session} />
    {#each agentWarnings(session) as warning, index (index)}
      <p class="accent" data-notices>{warning}</p>
    {/each}
    {#each session.verdict?.notes ?? [] as note, index (index)}<p class="dim">{note}</p>{/each}
    {#each session.held as text, index (index)}
      <p class="dim one-line" dir="auto">Queued: {messagePreview(text)}</p>
    {/each}
    <MessageQueue {session} />
    {#if cache}
      <p class="row" data-cache>
        <span class="grow dim">{cache} · {cacheFacts(session, clock.now)}</span>
        <!-- Pings cost money, so this button is never among the keys that answer a prompt. -->
        {#if !prompt && session.hosted && session.pid !== null && warm.mode === "off" && clock.until(warm.expires_at ?? "") > 0}
          <button class="chip" onclick={() => store.runAction({ type: "warm", id, mode: "auto" })}>
            Keep warm
          </button>
        {/if}
      </p>
    {/if}
  </div>
{/if}

<style>
  div {
    font-size: 12px;
    overflow-wrap: anywhere;
    white-space: normal;
    cursor: auto;
    -webkit-user-select: text;
    user-select: text;
  }

  div:has(:global(*)) {
    padding-block: 4px 2px;
  }

  .excerpt {
    display: -webkit-box;
    overflow: hidden;
    -webkit-box-orient: vertical;
    -webkit-line-clamp: 6;
    line-clamp: 6;
  }
</style>
