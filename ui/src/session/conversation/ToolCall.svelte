<!-- One tool call in a conversation, with its input, diffs and results. -->
<script lang="ts">
  import type { Call } from "../../bindings/Call";
  import type { Rejection } from "../../bindings/Rejection";
  import type { Session } from "../../bindings/Session";
  import type { TodoStatus } from "../../bindings/TodoStatus";
  import { relativePath } from "../../lib/format";
  import { labelFor, type Labels } from "../../lib/labels";
  import Collapsible from "./Collapsible.svelte";
  import Diff from "./Diff.svelte";
  import EmbeddedImage from "./EmbeddedImage.svelte";
  import LineCounts from "./LineCounts.svelte";
  import Markdown from "./Markdown.svelte";
  import type { Row } from "./rows";
  import Subagent from "./Subagent.svelte";

  interface Props {
    call: Call;
    outcomes: Row["outcomes"];
    session: Session;
    isMatch: boolean;
    isToggled: boolean;
    ontoggle: () => void;
  }

  const { call, outcomes, session, isMatch, isToggled, ontoggle }: Props = $props();

  const SHORT_DIFF_LINES = 30;
  const REJECTIONS: Labels<Rejection> = { denied: "Denied", blocked: "Blocked" };
  const TODO_MARKS: Labels<TodoStatus> = { pending: "☐", in_progress: "▶", completed: "☑" };

  const hasFailed = $derived(outcomes.some((outcome) => outcome.is_error));
  const rejection = $derived(outcomes.find((outcome) => outcome.rejection !== null)?.rejection);
  const changes = $derived(
    outcomes.find((outcome) => outcome.changes.length > 0)?.changes ?? call.changes,
  );
  const lineCount = (field: "added" | "removed"): number =>
    changes.reduce((all, change) => all + change[field], 0);
  const output = $derived(
    outcomes
      .map((outcome) => outcome.text.trimEnd())
      .join("\n")
      .replace(/^\n+/, ""),
  );
  const hasChangesOrTodos = $derived(changes.length > 0 || call.todos.length > 0);
  /** Whether the call waits for approval. Its prompt then shows the same details. */
  const isAwaitingApproval = $derived(outcomes.length === 0 && session.prompts.length > 0);
  const isOpenByDefault = $derived(
    !hasFailed &&
      !isAwaitingApproval &&
      (call.kind === "plan" ||
        (hasChangesOrTodos && lineCount("added") + lineCount("removed") <= SHORT_DIFF_LINES)),
  );
  /** The output of a successful plan, edit or to-do update says nothing new, so it is left out. */
  const showsOutput = $derived(
    hasFailed || isMatch || (call.kind !== "plan" && (call.input !== "" || !hasChangesOrTodos)),
  );
  const doneCount = $derived(call.todos.filter(({ status }) => status === "completed").length);
  const name = $derived.by(() => {
    if (call.kind === "plan") return "Plan";
    if (call.kind === "subagent") return "Subagent";
    return call.todos.length > 0 ? "To-do list" : (call.label ?? call.tool);
  });
</script>

<Collapsible role="tool_call" isOpen={(isMatch || isOpenByDefault) !== isToggled} {ontoggle}>
  {#snippet heading()}
    <span class="name" title={call.tool}>{name}</span>
    {#if call.todos.length > 0}
      <span class="dim">
        {doneCount} of {call.todos.length} done
      </span>
    {:else}
      <code class="one-line dim">{relativePath(session.cwd, call.subject)}</code>
    {/if}
    {#if changes.length > 0 && !rejection && !isAwaitingApproval}<LineCounts
        added={lineCount("added")}
        removed={lineCount("removed")}
      />{/if}
    {#if rejection}
      <span class="accent name" data-rejection={rejection}>{labelFor(REJECTIONS, rejection)}</span>
    {:else if hasFailed}
      <span class="danger name">Failed</span>
    {/if}
  {/snippet}
  {#if call.kind === "plan" || call.kind === "subagent"}
    <Markdown text={call.input} />
  {:else if call.input}
    <pre>{call.input}</pre>
  {/if}
  {#each changes as change, index (index)}
    <Diff {change} folder={session.cwd} isNamed={changes.length > 1 || change.remark !== null} />
  {/each}
  {#each call.todos as { text, status }, index (index)}
    <p class={status} data-todo={status}>
      <span role="img" aria-label={status.replace("_", " ")}>{labelFor(TODO_MARKS, status)}</span>
      {text}
    </p>
  {/each}
  {#if call.kind === "subagent"}
    <Subagent
      {session}
      name={outcomes.find((outcome) => outcome.subagent)?.subagent ?? call.call}
    />
  {/if}
  {#if output && showsOutput}
    <pre class="output" data-role="tool_result">{output}</pre>
  {/if}
  {#each outcomes.flatMap((outcome) => outcome.images) as url, index (index)}<EmbeddedImage
      {url}
    />{/each}
</Collapsible>

<style>
  .name {
    flex: none;
    max-width: 50%;
    overflow: hidden;
    font-weight: 550;
  }

  pre {
    max-height: 26em;
  }

  .output {
    padding: 6px 8px;
    border-radius: 6px;
    background: var(--page);
    color: var(--dim);
  }

  [data-todo] {
    overflow-wrap: anywhere;
  }

  .completed {
    color: var(--dim);
  }

  .in_progress {
    font-weight: 600;
  }
</style>
