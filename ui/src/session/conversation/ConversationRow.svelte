<!-- One row of a conversation: a message, a tool call, an image or a notice. -->
<script lang="ts">
  import { format } from "date-fns";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import { money } from "../../lib/format";
  import Collapsible from "./Collapsible.svelte";
  import EmbeddedImage from "./EmbeddedImage.svelte";
  import Markdown from "./Markdown.svelte";
  import type { Row } from "./rows";
  import ToolCall from "./ToolCall.svelte";

  interface Props {
    row: Row;
    session: Session;
    cost?: TurnCost;
    /**
     * Whether this row is the current match of a find. A match is expanded unless the user
     * collapses it.
     */
    isMatch?: boolean;
    /** Whether the user has switched the row from its default, expanded or collapsed, state. */
    isToggled: boolean;
    ontoggle: () => void;
  }

  const { row, session, cost, isMatch = false, isToggled, ontoggle }: Props = $props();

  const { role, text, at, detail } = $derived(row.entry);
</script>

{#if row.call}
  <ToolCall call={row.call} outcomes={row.outcomes} {session} {isMatch} {isToggled} {ontoggle} />
{:else if detail?.type === "image"}
  <div class={{ "from-user": role === "user" }}><EmbeddedImage url={detail.url} /></div>
{:else if role === "user"}
  <div class="from-user">
    <p class="bubble" data-role="user">{text}</p>
    <p class="dim" data-turn>
      {at ? format(at, "d MMM, HH:mm") : "Now"}{cost
        ? ` · this turn: ${money(cost.cost_usd, cost.lower_bound)}`
        : ""}
    </p>
  </div>
{:else if role === "assistant"}
  <div data-role="assistant"><Markdown {text} /></div>
{:else if role === "thinking"}
  <Collapsible {role} isOpen={isMatch !== isToggled} {ontoggle}>
    {#snippet heading()}<span class="dim">Thinking</span>{/snippet}
    <div class="dim"><Markdown {text} /></div>
  </Collapsible>
{:else if detail?.type === "compaction"}
  <p class="mark dim" data-role={role}>{text}</p>
{:else}
  <p class={["notice dim", { danger: detail?.type === "error" }]} data-role={role}>{text}</p>
{/if}

<style>
  .from-user {
    display: flex;
    flex-direction: column;
    align-items: flex-end;
    gap: 3px;
    padding-top: 6px;
  }

  .bubble {
    max-height: 32em;
    overflow-y: auto;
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
