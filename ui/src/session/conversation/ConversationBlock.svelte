<!--
  One row of a conversation, or a run of tool calls. A run is folded into one line, under which its
  failed and running calls stay visible.
-->
<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import ChevronRight from "@lucide/svelte/icons/chevron-right";
  import type { Session } from "../../bindings/Session";
  import type { TurnCost } from "../../bindings/TurnCost";
  import ConversationRow from "./ConversationRow.svelte";
  import type { Folds } from "./folds.svelte";
  import { hasFailed, rejectionOf, type Row } from "./rows";
  import { runSummary, runTitle, type Block } from "./runs";
  import { rowKey } from "./target";

  interface Props {
    block: Block;
    session: Session;
    folds: Folds;
    /**
     * The key of the tool call that started the subagent whose rows these are, or `ROOT_KEY` in the
     * session's own conversation.
     */
    parentKey: string;
    /** Whether this is the last block of its conversation, whose calls may still be running. */
    isLast: boolean;
    cost?: TurnCost;
  }

  const { block, session, folds, parentKey, isLast, cost }: Props = $props();

  const keyOf = (row: Row): string => rowKey(parentKey, row.entry.id);
  const isRunning = (row: Row): boolean =>
    isLast && session.in_turn && row.call !== null && row.outcomes.length === 0;

  const { rows } = $derived(block);
  const isRun = $derived(rows.length > 1);
  /**
   * The keys that record whether the user unfolded this run of tool calls. A run can grow at both
   * ends, so each of its rows has a key.
   */
  const runKeys = $derived(rows.map((row) => `run:${keyOf(row)}`));
  const isOpen = $derived(
    runKeys.map((key) => folds.choiceFor(key)).find((choice) => choice !== undefined) ??
      rows.some((row) => folds.isRevealed(keyOf(row))),
  );
  const rejectedCount = $derived(rows.filter(rejectionOf).length);
  const failedCount = $derived(rows.filter(hasFailed).length - rejectedCount);
  const runningCount = $derived(rows.filter(isRunning).length);
  const shownRows = $derived(isOpen ? rows : rows.filter(staysVisible));

  function staysVisible(row: Row): boolean {
    return hasFailed(row) || isRunning(row) || folds.isOpen(keyOf(row));
  }

  function toggle(): void {
    folds.choose(
      isOpen ? [...runKeys, ...rows.map(keyOf).filter((key) => folds.isOpen(key))] : runKeys,
      !isOpen,
    );
  }
</script>

{#if isRun}
  <div class="stack" data-run>
    <button class="row" type="button" aria-expanded={isOpen} onclick={toggle}>
      {#if isOpen}<ChevronDown />{:else}<ChevronRight />{/if}
      <span>
        <b>{runTitle(rows)}:</b>
        {runSummary(rows.filter((row) => !isRunning(row)))}
        {#if failedCount > 0}<span class="danger">· {failedCount} failed</span>{/if}
        {#if rejectedCount > 0}<span class="accent">· {rejectedCount} not allowed</span>{/if}
        {#if runningCount > 0}· {runningCount} running{/if}
      </span>
    </button>
    {#if shownRows.length > 0}
      <div class="stack calls">
        {#each shownRows as row (row.entry.id)}
          <ConversationRow {row} {session} {folds} key={keyOf(row)} />
        {/each}
      </div>
    {/if}
  </div>
{:else if rows[0]}
  <ConversationRow row={rows[0]} {session} {folds} key={keyOf(rows[0])} {cost} />
{/if}

<style>
  button {
    padding: 4px 10px;
    color: var(--dim);
    font-size: 12px;
    font-weight: normal;
    text-align: left;
    overflow-wrap: anywhere;
  }

  b {
    color: var(--text);
    font-weight: 550;
  }

  .calls {
    margin-left: 16px;
  }
</style>
