<script lang="ts">
  import { format } from "date-fns";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import { money } from "../../lib/format";
  import ToolCall from "./ToolCall.svelte";
  import Collapsible from "./Collapsible.svelte";
  import Markdown from "./Markdown.svelte";
  import EmbeddedImage from "./EmbeddedImage.svelte";
  import type { Row } from "./rows";

  interface Props {
    row: Row;
    session: Session;
    cost?: TurnCost;
    /** A find has led to it, so it is open unless the user has folded it since. */
    isSought?: boolean;
    isToggled: boolean;
    ontoggle: () => void;
  }

  const { row, session, cost, isSought = false, isToggled, ontoggle }: Props = $props();

  const { role, text, at, detail } = $derived(row.entry);
</script>

{#if row.call}
  <ToolCall call={row.call} outcomes={row.outcomes} {session} {isSought} {isToggled} {ontoggle} />
{:else if detail?.type === "image"}
  <div class={{ own: role === "user" }}><EmbeddedImage url={detail.url} /></div>
{:else if role === "user"}
  <div class="own">
    <p class="bubble" data-role="user">{text}</p>
    <p class="dim" data-turn>
      {at ? format(at, "d MMM, HH:mm") : "Now"}{cost ? ` · this turn: ${money(cost.cost_usd, cost.lower_bound)}` : ""}
    </p>
  </div>
{:else if role === "assistant"}
  <div data-role="assistant"><Markdown {text} /></div>
{:else if role === "thinking"}
  <Collapsible {role} isOpen={isSought !== isToggled} {ontoggle}>
    {#snippet heading()}<span class="dim">Thinking</span>{/snippet}
    <div class="dim"><Markdown {text} /></div>
  </Collapsible>
{:else if detail?.type === "compaction"}
  <p class="mark dim" data-role={role}>{text}</p>
{:else}
  <p class={["notice dim", { bad: detail?.type === "error" }]} data-role={role}>{text}</p>
{/if}

<style>
  .own {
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
