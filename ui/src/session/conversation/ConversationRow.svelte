<!-- One row of a conversation: a message, a tool call, an image or a notice. -->
<script lang="ts">
  import { format, isThisYear } from "date-fns";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import ContextMenu from "../../components/ContextMenu.svelte";
  import { money } from "../../lib/format";
  import Collapsible from "./Collapsible.svelte";
  import { copyItem } from "./copyItem";
  import EmbeddedImage from "./EmbeddedImage.svelte";
  import type { Folds } from "./folds.svelte";
  import Markdown from "./Markdown.svelte";
  import type { Row } from "./rows";
  import ToolCall from "./ToolCall.svelte";

  interface Props {
    row: Row;
    session: Session;
    folds: Folds;
    /** The row's key, from `rowKey`. */
    key: string;
    cost?: TurnCost;
  }

  const { row, session, folds, key, cost }: Props = $props();

  const { role, text, at, detail } = $derived(row.entry);
  const time = $derived(
    at ? format(at, isThisYear(at) ? "d MMM, HH:mm" : "d MMM yyyy, HH:mm") : "Now",
  );
</script>

<div class={{ shown: folds.isRevealed(key) && !folds.revealedInside(key) }} data-entry={key}>
  {#if row.call}
    <ToolCall {row} call={row.call} {session} {folds} {key} />
  {:else if detail?.type === "image"}
    <div class={{ "from-user": role === "user" }}><EmbeddedImage url={detail.url} /></div>
  {:else}
    <ContextMenu items={copyItem("Copy message", text)}>
      {#if role === "user"}
        <div class="from-user">
          <p class="bubble" dir="auto" data-role="user" data-text>{text}</p>
          <p class="dim" data-turn>
            {time}{cost ? ` · this turn: ${money(cost.cost_usd, cost.lower_bound)}` : ""}
          </p>
        </div>
      {:else if role === "assistant" || detail?.type === "markdown"}
        <div data-role={role}><Markdown {text} /></div>
      {:else if role === "thinking"}
        {const isOpen = $derived(folds.isOpen(key))}
        <Collapsible {role} {isOpen} ontoggle={() => folds.choose([key], !isOpen)}>
          {#snippet heading()}<span class="dim">Thinking</span>{/snippet}
          <div class="dim"><Markdown {text} /></div>
        </Collapsible>
      {:else if detail?.type === "compaction"}
        <p class="mark dim" data-role={role} data-text>{text}</p>
      {:else}
        <p class={["notice dim", { danger: detail?.type === "error" }]} data-role={role} data-text>
          {text}
        </p>
      {/if}
    </ContextMenu>
  {/if}
</div>

<style>
  .shown {
    position: relative;
  }

  .shown::before {
    position: absolute;
    inset: 0 auto 0 -8px;
    border-left: 3px solid var(--accent);
    content: "";
  }

  .from-user {
    display: flex;
    flex-direction: column;
    align-items: flex-end;
    gap: 3px;
    padding-top: 6px;
  }

  .bubble {
    max-height: 32em;
    overflow-y: var(--scrolling);
  }

  .notice {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }

  .mark {
    display: flex;
    align-items: center;
    gap: 12px;
    padding: 8px 0;
  }

  .mark::before,
  .mark::after {
    content: "";
    flex: 1;
    border-top: 1px dashed var(--dim);
  }
</style>
