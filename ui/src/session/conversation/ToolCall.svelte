<!-- One tool call in a conversation, with its input, diffs and results. -->
<script lang="ts">
  import SquareArrowOutUpRight from "@lucide/svelte/icons/square-arrow-out-up-right";
  import type { Call } from "../../bindings/Call";
  import type { Rejection } from "../../bindings/Rejection";
  import type { Session } from "../../bindings/Session";
  import type { TodoStatus } from "../../bindings/TodoStatus";
  import ContextMenu from "../../components/ContextMenu.svelte";
  import type { Item } from "../../components/Menu.svelte";
  import { openInEditor } from "../../lib/editor";
  import { relativePath } from "../../lib/format";
  import { labelFor, type Labels } from "../../lib/labels";
  import Collapsible from "./Collapsible.svelte";
  import { copyItem } from "./copyItem";
  import Diff from "./Diff.svelte";
  import { firstChangedLine } from "./diffLines";
  import EmbeddedImage from "./EmbeddedImage.svelte";
  import type { Folds } from "./folds.svelte";
  import LineCounts from "./LineCounts.svelte";
  import Markdown from "./Markdown.svelte";
  import OpenFileButton from "./OpenFileButton.svelte";
  import { changesOf, hasFailed, rejectionOf, type Row } from "./rows";
  import Subagent from "./Subagent.svelte";

  interface Props {
    row: Row;
    call: Call;
    session: Session;
    folds: Folds;
    key: string;
  }

  const { row, call, session, folds, key }: Props = $props();

  const SHORT_DIFF_LINES = 30;
  const REJECTIONS: Labels<Rejection> = { denied: "Denied", blocked: "Blocked" };
  const TODO_MARKS: Labels<TodoStatus> = { pending: "☐", in_progress: "▶", completed: "☑" };

  const { outcomes } = $derived(row);
  const isFailure = $derived(hasFailed(row));
  const rejection = $derived(rejectionOf(row));
  const changes = $derived(changesOf(row));
  /**
   * The file change that the tool call makes, if it changes exactly one file. The heading then
   * names the file.
   */
  const onlyChange = $derived(changes.length === 1 ? changes[0] : undefined);
  const file = $derived(onlyChange?.path ?? call.file);
  const line = $derived(onlyChange && firstChangedLine(onlyChange));
  const subagent = $derived(
    outcomes.findLast((outcome) => outcome.subagent)?.subagent ??
      (call.kind === "subagent" ? call.call : null),
  );
  const lineCount = (field: "added" | "removed"): number =>
    changes.reduce((all, change) => all + change[field], 0);
  const outputs = $derived(
    outcomes.map(({ text }) => text.trimEnd().replace(/^\n+/, "")).filter((text) => text !== ""),
  );
  const hasChangesOrTodos = $derived(changes.length > 0 || call.todos.length > 0);
  /** Whether the call waits for approval. Its prompt then shows the same details. */
  const isAwaitingApproval = $derived(outcomes.length === 0 && session.prompts.length > 0);
  const isOpenByDefault = $derived(
    !isFailure &&
      !isAwaitingApproval &&
      (call.kind === "plan" ||
        call.action === "question" ||
        (hasChangesOrTodos && lineCount("added") + lineCount("removed") <= SHORT_DIFF_LINES)),
  );
  const isOpen = $derived(folds.isOpen(key, isOpenByDefault));
  /**
   * Whether the tool call's output is shown. That of a successful plan, edit or to-do update says
   * nothing new, so it is shown only when Find goes to this row.
   */
  const showsOutput = $derived(
    isFailure ||
      folds.isRevealed(key) ||
      (call.kind !== "plan" && (call.input !== "" || !hasChangesOrTodos)),
  );
  const doneCount = $derived(call.todos.filter(({ status }) => status === "completed").length);
  const name = $derived.by(() => {
    if (call.kind === "plan") return "Plan";
    if (call.kind === "subagent") return "Subagent";
    return call.todos.length > 0 ? "To-do list" : (call.label ?? call.tool);
  });

  function menuItems(): Item[] {
    const open = (path: string): Item => ({
      label: "Open in editor",
      icon: SquareArrowOutUpRight,
      onselect: () => openInEditor(session.id, path, line),
    });
    return [
      ...copyItem(call.action === "command" ? "Copy command" : "Copy input", call.input),
      ...copyItem("Copy output", showsOutput ? outputs.join("\n") : ""),
      ...copyItem("Copy diff", changes.map(({ diff }) => diff).join("")),
      ...copyItem("Copy path", file ?? ""),
      ...(file ? [open(file)] : []),
    ];
  }
</script>

<ContextMenu items={menuItems()}>
  <Collapsible role="tool_call" {isOpen} ontoggle={() => folds.choose([key], !isOpen)}>
    {#snippet heading()}
      <span class="name" title={call.tool}>{name}</span>
      {#if onlyChange}
        <code class={["subject dim", { "one-line": !isOpen }]} data-text>
          {relativePath(session.cwd, onlyChange.path)}
        </code>
        {#if onlyChange.remark}<span class="dim one-line">{onlyChange.remark}</span>{/if}
      {:else if call.kind === "subagent"}
        <span class={["subject dim", { "one-line": !isOpen }]} data-text>{call.subject}</span>
      {:else if call.todos.length > 0}
        <span class="dim">
          {doneCount} of {call.todos.length} done
        </span>
      {:else if call.action !== "question" || !isOpen}
        <code class="one-line dim">{relativePath(session.cwd, call.subject)}</code>
      {/if}
      {#if changes.length > 0 && !rejection && !isAwaitingApproval}<LineCounts
          added={lineCount("added")}
          removed={lineCount("removed")}
        />{/if}
      {#if rejection}
        <span class="accent name" data-rejection={rejection}>
          {labelFor(REJECTIONS, rejection)}
        </span>
      {:else if isFailure}
        <span class="danger name">Failed</span>
      {/if}
    {/snippet}
    {#snippet actions()}
      {#if file}<OpenFileButton sessionId={session.id} path={file} {line} />{/if}
    {/snippet}
    {#if call.kind === "plan" || call.kind === "subagent"}
      <Markdown text={call.input} />
    {:else if call.action === "question"}
      <p class="prose" data-text>{call.input}</p>
    {:else if call.input}
      <pre data-text>{call.input}</pre>
    {/if}
    {#each changes as change, index (index)}
      <Diff {change} folder={session.cwd} isNamed={!onlyChange} sessionId={session.id} />
    {/each}
    {#each call.todos as { text, status }, index (index)}
      <p class={status} data-todo={status}>
        <span role="img" aria-label={status.replace("_", " ")}>{labelFor(TODO_MARKS, status)}</span>
        <span data-text>{text}</span>
      </p>
    {/each}
    {#each showsOutput ? outputs : [] as output, index (index)}
      {#if call.action === "question" && !isFailure}
        <p class="prose inset" data-role="tool_result">
          <b>Answer:</b> <span data-text>{output}</span>
        </p>
      {:else}
        <pre class="output" data-role="tool_result" data-text>{output}</pre>
      {/if}
    {/each}
    {#each outcomes.flatMap((outcome) => outcome.images) as url, index (index)}<EmbeddedImage
        {url}
      />{/each}
    {#if subagent !== null}<Subagent {session} name={subagent} {folds} parentKey={key} />{/if}
  </Collapsible>
</ContextMenu>

<style>
  .name {
    flex: none;
    max-width: 50%;
    overflow: hidden;
    font-weight: 550;
  }

  .subject {
    min-width: 0;
    overflow-wrap: anywhere;
  }

  .prose {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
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
