<!-- One line that says what a session is doing, or what it needs from the user. -->
<script lang="ts">
  import Check from "@lucide/svelte/icons/check";
  import type { Session } from "../../bindings/Session";
  import LineCounts from "../../session/conversation/LineCounts.svelte";
  import { watchVisibility, type Visibility } from "../prompts/visibility";
  import { refusalOf, summaryOf, visibleCommands } from "./liveSummary.svelte";
  import { fitsOneLine } from "./summary";

  const { session }: { session: Session } = $props();

  const { topic, tone, label, hasTick, text, code, lines } = $derived(summaryOf(session));
  const id = $derived(session.id);
  const refusal = $derived(topic === "problem" ? refusalOf(session) : null);
  const commandId = $derived(
    session.prompts[0] && fitsOneLine(session.prompts[0]) ? session.prompts[0].id : null,
  );

  function report(visibility: Visibility): void {
    if (visibility === "whole") visibleCommands.add(id);
    else visibleCommands.delete(id);
  }
</script>

<span
  class={["now", topic]}
  title={refusal?.message ?? [label, text, code].filter(Boolean).join(" ")}
  data-now={topic}
  data-reason={refusal?.code}
>
  {#if label}<b style:color={tone && `var(--${tone})`}>{label}</b>{/if}
  {#if hasTick}<Check class="checkmark" />{/if}
  {#if commandId !== null}
    <!-- The command is clipped and never shortened, so that its box tells whether it all shows. -->
    <span class={["clip", { cut: !visibleCommands.has(id) }]}>
      {#key commandId}<code class="command" {@attach watchVisibility(report)}>{code}</code>{/key}
    </span>
  {:else if text || code}
    <span class="one-line" dir="auto">
      {text}
      {#if code}<code>{code}</code>{/if}
    </span>
  {/if}
  {#if lines}<LineCounts {...lines} />{/if}
</span>

<style>
  .now {
    display: flex;
    flex: 1;
    align-items: center;
    gap: 5px;
    min-width: 0;
    overflow: hidden;
    color: var(--text);
    font-size: 12px;
    font-weight: normal;
    white-space: nowrap;
  }

  .status,
  .cache {
    color: var(--dim);
  }

  .problem {
    color: var(--stopped);
  }

  b {
    flex: none;
    max-width: 100%;
    overflow: hidden;
    font-weight: 600;
    text-overflow: ellipsis;
  }

  code {
    font-size: 11.5px;
  }

  .clip {
    display: flex;
    flex: 1;
    overflow: hidden;
  }

  .cut {
    mask-image: linear-gradient(to left, transparent, #000 28px);
  }

  .command {
    flex: none;
    padding: 1px 5px;
    border-radius: 5px;
    background: var(--page);
    white-space: pre;
  }

  .now :global(.checkmark) {
    color: var(--live);
  }
</style>
