<script lang="ts">
  import type { Call } from "../../bindings/Call";
  import type { Rejection } from "../../bindings/Rejection";
  import type { Session } from "../../bindings/Session";
  import type { TodoStatus } from "../../bindings/TodoStatus";
  import { within } from "../../lib/format";
  import Diff from "./Diff.svelte";
  import Collapsible from "./Collapsible.svelte";
  import LineCounts from "./LineCounts.svelte";
  import Markdown from "./Markdown.svelte";
  import EmbeddedImage from "./EmbeddedImage.svelte";
  import type { Row } from "./rows";
  import Subagent from "./Subagent.svelte";

  interface Props {
    call: Call;
    outcomes: Row["outcomes"];
    session: Session;
    isSought: boolean;
    isToggled: boolean;
    ontoggle: () => void;
  }

  const { call, outcomes, session, isSought, isToggled, ontoggle }: Props = $props();

  const SHORT_DIFF_LINES = 30;
  const REJECTIONS: Record<Rejection, string> = { denied: "Denied", blocked: "Blocked" };
  const MARKS: Record<TodoStatus, string> = { pending: "☐", in_progress: "▶", completed: "☑" };

  const hasFailed = $derived(outcomes.some((outcome) => outcome.is_error));
  const rejection = $derived(outcomes.find((outcome) => outcome.rejection !== null)?.rejection);
  const changes = $derived(outcomes.find((outcome) => outcome.changes.length > 0)?.changes ?? call.changes);
  const sum = (field: "added" | "removed"): number => changes.reduce((all, change) => all + change[field], 0);
  const output = $derived(
    outcomes
      .map((outcome) => outcome.text.trimEnd())
      .join("\n")
      .replace(/^\n+/, ""),
  );
  const isWork = $derived(changes.length > 0 || call.todos.length > 0);
  /** While it waits for an answer, its prompt shows the same. */
  const isAsked = $derived(outcomes.length === 0 && session.prompts.length > 0);
  const opensByItself = $derived(
    !hasFailed && !isAsked && (call.kind === "plan" || (isWork && sum("added") + sum("removed") <= SHORT_DIFF_LINES)),
  );
  const name = $derived.by(() => {
    if (call.kind !== "tool") return call.kind === "plan" ? "Plan" : "Subagent";
    return call.todos.length > 0 ? "To do" : call.tool;
  });
</script>

<Collapsible role="tool_call" isOpen={(isSought || opensByItself) !== isToggled} {ontoggle}>
  {#snippet heading()}
    <span class="name">{name}</span>
    {#if call.todos.length > 0}
      <span class="dim">
        {call.todos.filter(({ status }) => status === "completed").length} of {call.todos.length} done
      </span>
    {:else}
      <code class="one-line dim">{within(session.cwd, call.subject)}</code>
    {/if}
    {#if changes.length > 0 && !rejection && !isAsked}<LineCounts added={sum("added")} removed={sum("removed")} />{/if}
    {#if rejection}
      <span class="ember name" data-rejection={rejection}>{REJECTIONS[rejection]}</span>
    {:else if hasFailed}
      <span class="bad name">Failed</span>
    {/if}
  {/snippet}
  {#if call.kind !== "tool"}
    <Markdown text={call.input} />
  {:else if call.input}
    <pre>{call.input}</pre>
  {/if}
  {#each changes as change, index (index)}
    <Diff {change} folder={session.cwd} isNamed={changes.length > 1 || change.remark !== null} />
  {/each}
  {#each call.todos as { text, status }, index (index)}
    <p class={status} data-todo={status}>
      <span role="img" aria-label={status.replace("_", " ")}>{MARKS[status]}</span>
      {text}
    </p>
  {/each}
  {#if call.kind === "subagent"}
    <Subagent {session} name={outcomes.find((outcome) => outcome.subagent)?.subagent ?? call.call} />
  {/if}
  {#if output && (hasFailed || isSought || (call.kind !== "plan" && (call.input || !isWork)))}
    <pre class="output" data-role="tool_result">{output}</pre>
  {/if}
  {#each outcomes.flatMap((outcome) => outcome.images) as url, index (index)}<EmbeddedImage {url} />{/each}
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
