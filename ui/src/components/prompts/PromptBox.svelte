<!--
  One prompt that waits for the user's answer. Every answer carries the prompt's id, so it can never
  be applied to a different prompt. `answerKeys.ts` has the keys that answer it. The component must
  be keyed by the prompt's id.
-->
<script lang="ts">
  import { onMount, untrack } from "svelte";
  import type { Prompt } from "../../bindings/Prompt";
  import type { Session } from "../../bindings/Session";
  import { endsComposition } from "../../lib/ime";
  import { isField } from "../../lib/keyEvents";
  import { openLink } from "../../lib/shell";
  import { Settling, singleClicks } from "../../triage/clickGuard.svelte";
  import { cursor } from "../../triage/cursor.svelte";
  import { isFocusByKey } from "../../triage/view.svelte";
  import { answerDraftOf } from "./answerDraft.svelte";
  import { onAnswerKey } from "./answerKeys";
  import PromptSubject from "./PromptSubject.svelte";
  import Questions from "./Questions.svelte";
  import { watchVisibility, type Visibility } from "./visibility";

  interface Props {
    session: Session;
    prompt: Prompt;
    /**
     * Whether the prompt is inside a card or a row, where the choices that allow something for
     * longer than once are left out.
     */
    isCompact?: boolean;
  }

  const { session, prompt, isCompact = false }: Props = $props();

  const draft = untrack(() => answerDraftOf(session.id, prompt));
  const layout = new Settling(() => session.prompts.map(({ id }) => id).join());
  let box: HTMLElement;
  let subject = $state<PromptSubject>();
  let questions = $state<Questions>();
  let visibility = $state<Visibility>("hidden");

  const hasKeys = $derived(cursor.promptOf(session.id) === prompt.id);
  const canAllow = $derived(subject?.isRead() === true);
  const offersAlways = $derived(!isCompact && prompt.always_grants.length > 0);
  const size = $derived({ compact: isCompact });

  // On a session's page, the prompt takes the focus when Ctrl+J leads to it.
  $effect(() => {
    if (isCompact || !cursor.reveal || !untrack(() => hasKeys)) return;
    box.focus({ preventScroll: true });
    box.scrollIntoView({ block: "nearest" });
  });

  // A prompt that the user returns to later must not still have the keys. The check is deferred,
  // because a teardown still sees the previous position of the cursor.
  onMount(() => {
    const [sessionId, promptId] = [session.id, prompt.id];
    return () => queueMicrotask(() => cursor.promptOf(sessionId) === promptId && cursor.disarm());
  });

  /** Returns whether one of the prompt's fields has the focus, which disabling it would take away. */
  function isTypingHere(): boolean {
    const focused = document.activeElement;
    return isField(focused) && focused?.closest("[data-prompt]") === box;
  }

  async function allow(): Promise<void> {
    if (!canAllow) return;
    const opened = prompt.link === null ? null : await openLink(prompt.link);
    if (opened && "error" in opened) draft.error = opened.error.message;
    else await draft.send("allow");
  }

  function denyWithFeedback(event: SubmitEvent): void {
    event.preventDefault();
    const reason = draft.feedback.trim();
    void draft.send(reason ? { deny_because: reason } : "deny");
  }

  function showMore(): void {
    subject?.showMore();
    questions?.advance();
  }

  function onWindowKey(event: KeyboardEvent): void {
    if (!hasKeys) return;
    const pick = (number: number): void => void questions?.pick(number);
    onAnswerKey(event, { prompt, draft, box, visibility, canAllow, allow, pick, showMore });
  }

  /** Leaves a text field on Escape, and closes the feedback form. The text stays in the draft. */
  function onEscape(event: KeyboardEvent): void {
    if (event.key !== "Escape" || endsComposition(event)) return;
    if (!isField(event.target) && !draft.isFeedbackOpen) return;
    event.preventDefault();
    closeFeedback();
  }

  function closeFeedback(): void {
    box.focus();
    draft.isFeedbackOpen = false;
    cursor.aimAt(session.id, prompt.id);
  }

  /**
   * Makes the answer keys, such as Y and N, act on this prompt when the keyboard focus enters it,
   * and turns them off when the focus leaves.
   */
  function onWindowFocus(event: FocusEvent): void {
    const host = box.closest("[data-session]") ?? box;
    const target = event.target instanceof Node ? event.target : null;
    if (isField(target) || !host.contains(target)) {
      if (hasKeys) cursor.disarm();
    } else if (box.contains(target) && isFocusByKey(event)) {
      cursor.aimAt(session.id, prompt.id);
    }
  }

  const report = (seen: Visibility): void => void (visibility = seen);
</script>

<svelte:window onkeydowncapture={onWindowKey} onfocusin={onWindowFocus} />

{#snippet key(name: string)}
  <!-- A key does not answer a prompt that is out of view, so its hint waits too. -->
  {#if hasKeys && visibility !== "hidden"}<kbd>{name}</kbd>{/if}
{/snippet}

<!-- svelte-ignore a11y_no_noninteractive_element_interactions (Escape comes from its fields.) -->
<fieldset
  class={["stack", { framed: !isCompact, aimed: hasKeys }]}
  tabindex="-1"
  data-prompt={prompt.kind}
  aria-label={prompt.title}
  disabled={!layout.isSettled && !hasKeys && !isTypingHere()}
  onkeydown={onEscape}
  bind:this={box}
  {@attach singleClicks}
  {@attach watchVisibility(report)}
>
  <p class="title">
    {prompt.title}
    {#if prompt.is_of_subagent}<span class="tag dim">Subagent</span>{/if}
    {#if isCompact && session.prompts.length > 1}
      <span class="dim">1 of {session.prompts.length}</span>
    {/if}
  </p>
  {#if prompt.kind === "question"}
    {#each [prompt.reason, ...prompt.warnings].filter(Boolean) as text, index (index)}
      <p class="words" dir="auto">{text}</p>
    {/each}
    <Questions bind:this={questions} questions={prompt.questions} {draft} {hasKeys} />
  {:else}
    <PromptSubject
      bind:this={subject}
      {prompt}
      sessionId={session.id}
      folder={session.cwd}
      {hasKeys}
    />
  {/if}
  {#if draft.error}<p class="danger" role="alert">{draft.error}</p>{/if}

  {#if draft.isFeedbackOpen}
    {const label = $derived(
      prompt.is_plan ? "What should change?" : "What should the agent do instead?",
    )}
    <form class="row wrap" onsubmit={denyWithFeedback}>
      <input
        name="reason"
        dir="auto"
        aria-label={label}
        placeholder={label}
        bind:value={draft.feedback}
        {@attach (input) => input.focus()}
      />
      <button class={["primary", size]}>{prompt.is_plan ? "Request changes" : "Deny"}</button>
      <button type="button" class={size} onclick={closeFeedback}>Cancel</button>
    </form>
  {:else if prompt.kind === "question"}
    <p class="row wrap">
      <button class={["primary", size]} disabled={!draft.isComplete} onclick={() => draft.submit()}>
        Submit{@render key("Y")}
      </button>
      <button class={size} onclick={() => draft.send("deny")}>Skip{@render key("N")}</button>
    </p>
  {:else}
    <p class="row wrap">
      <button
        class={[size, { primary: !prompt.defaults_to_no && prompt.warnings.length === 0 }]}
        disabled={!canAllow}
        title={canAllow ? undefined : "Scroll the whole request into view first"}
        data-allow
        onclick={allow}
      >
        {prompt.is_plan ? "Approve" : prompt.link === null ? "Allow" : "Open link"}
        {#if !prompt.defaults_to_no}{@render key("Y")}{/if}
      </button>
      {#if prompt.link !== null}
        <button class={size} disabled={!canAllow} onclick={() => draft.send("allow")}>
          Continue without opening
        </button>
      {:else if prompt.is_plan ? !prompt.by_message : offersAlways}
        <button class={size} disabled={!canAllow} onclick={() => draft.send("always")}>
          {prompt.is_plan ? "Approve and accept edits" : "Allow for this session"}
        </button>
      {/if}
      <button class={[size, { primary: prompt.defaults_to_no }]} onclick={() => draft.send("deny")}>
        {prompt.is_plan ? "Reject" : "Deny"}{@render key("N")}
      </button>
      {#if !prompt.is_consent && prompt.link === null}
        <button class={size} onclick={() => (draft.isFeedbackOpen = true)}>
          {prompt.is_plan ? "Request changes…" : "Deny with feedback…"}
        </button>
      {/if}
    </p>
    {#if offersAlways && !prompt.is_plan}
      <div class="dim" data-grants>
        <p>“Allow for this session” also allows:</p>
        <ul>
          {#each prompt.always_grants as grant, index (index)}<li class="words">{grant}</li>{/each}
        </ul>
      </div>
    {/if}
  {/if}
</fieldset>

<style>
  fieldset {
    min-width: 0;
    padding: 0;
    border: 0;
    outline: 0;
  }

  .framed {
    gap: 8px;
    padding: 10px 12px;
    border: 1px solid var(--blocked);
    border-radius: 10px;
    background: var(--card);
    font-size: 13px;
  }

  .framed.aimed {
    box-shadow: inset 0 0 0 1px var(--blocked);
  }

  .title {
    color: var(--blocked);
    overflow-wrap: anywhere;
  }

  .words {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }

  .row {
    gap: 6px;
  }

  input[name] {
    flex: 1 1 220px;
    padding: 4px 8px;
  }

  ul {
    margin: 2px 0 0;
    padding-left: 18px;
  }
</style>
