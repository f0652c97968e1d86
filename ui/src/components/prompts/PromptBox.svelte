<!--
  One prompt that waits for the user's answer. Every answer carries the prompt's id, so it can never
  be applied to a different prompt.
-->
<script lang="ts">
  import type { Snippet } from "svelte";
  import type { Answer } from "../../bindings/Answer";
  import type { Prompt } from "../../bindings/Prompt";
  import type { Session } from "../../bindings/Session";
  import { go, sessionPage } from "../../lib/route.svelte";
  import { openLink } from "../../lib/shell";
  import { store } from "../../lib/store.svelte";
  import Questions from "./Questions.svelte";

  interface Props {
    session: Session;
    prompt: Prompt;
    /**
     * Draws the full subject of a permission prompt, such as a diff. Without this snippet, as on a
     * card, only a simple prompt can be answered.
     */
    subject?: Snippet;
  }

  const { session, prompt, subject }: Props = $props();

  /**
   * How long the buttons stay disabled after the session's prompts change. A click that was aimed
   * at a prompt that has just appeared, gone or moved must not land on this prompt.
   */
  const CLICK_GUARD_MS = 400;

  let isReady = $state(false);
  let replies = $state<string[]>([]);
  /** The text in the feedback field, or null while that field is closed. */
  let feedback = $state<string | null>(null);
  let linkError = $state<string | null>(null);
  /** Whether the prompt is short and harmless enough to be answered on a card. */
  const isSimple = $derived(
    !(prompt.is_plan || prompt.defaults_to_no || prompt.link !== null) &&
      prompt.questions.length <= 1 &&
      prompt.text.length <= 300 &&
      prompt.text.split("\n").length <= 6,
  );
  const isComplete = $derived(
    prompt.questions.every(({ is_optional }, index) => is_optional || replies[index]?.trim()),
  );
  const offersAlways = $derived(subject !== undefined && prompt.always_grants.length > 0);

  const promptIds = $derived(session.prompts.map(({ id }) => id).join());

  $effect(() => {
    void promptIds;
    isReady = false;
    const timer = setTimeout(() => (isReady = true), CLICK_GUARD_MS);
    return () => clearTimeout(timer);
  });

  function answer(answer: Answer): void {
    void store.runAction({
      type: "answer",
      id: session.id,
      prompt: prompt.id,
      answer,
      wait: false,
    });
  }

  function reply(): void {
    if (isComplete) answer({ replies: prompt.questions.map((_, index) => replies[index] ?? "") });
  }

  async function openAndAllow(link: string): Promise<void> {
    const outcome = await openLink(link);
    if ("error" in outcome) linkError = outcome.error.message;
    else answer("allow");
  }

  /**
   * Ignores the second click of a double click. The first click may have moved another card's
   * button under the pointer.
   */
  function ignoreDoubleClick(event: MouseEvent): void {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.stopPropagation();
  }

  function deny(event: SubmitEvent): void {
    event.preventDefault();
    answer(feedback?.trim() ? { deny_because: feedback.trim() } : "deny");
  }

  function cancelOnEscape(event: KeyboardEvent): void {
    if (event.key !== "Escape") return;
    event.preventDefault();
    feedback = null;
  }
</script>

<fieldset
  class={["stack", { expanded: subject }]}
  data-prompt={prompt.kind}
  aria-label={prompt.title}
  disabled={!isReady}
  onclickcapture={ignoreDoubleClick}
>
  <p class="accent">
    {prompt.title}{#if prompt.is_of_subagent}&ensp;<span class="tag dim">Subagent</span>{/if}
  </p>
  {#if !subject && !isSimple}
    <p><button class="primary" onclick={() => go(sessionPage(session.id))}>Review…</button></p>
  {:else}
    {#if prompt.kind === "question"}
      {#if prompt.reason}<p class="words">{prompt.reason}</p>{/if}
      <Questions
        questions={prompt.questions}
        isExpanded={subject !== undefined}
        bind:replies
        onenter={reply}
      />
    {:else if prompt.is_consent}
      <p class="words">{prompt.text}</p>
    {:else if subject}
      {@render subject()}
      {#if prompt.reason}<p class="dim">{prompt.reason}</p>{/if}
    {:else}
      <pre class="inset">{prompt.text}</pre>
    {/if}
    {#each prompt.warnings as warning, index (index)}<p class="words accent" data-warning>
        ⚠ {warning}
      </p>{/each}
    {#if linkError}<p class="danger" role="alert">{linkError}</p>{/if}

    {#if feedback === null}
      <p class="row wrap">
        {#if prompt.kind === "question"}
          <button class="primary" disabled={!isComplete} onclick={reply}>Submit</button>
          <button onclick={() => answer("deny")}>Skip</button>
        {:else if prompt.is_plan}
          <button class="primary" onclick={() => answer("allow")}>Approve</button>
          {#if !prompt.by_message}<button onclick={() => answer("always")}>
              Approve and accept edits
            </button>{/if}
          <button onclick={() => (feedback = "")}>Request changes…</button>
        {:else if prompt.link !== null}
          {const link = $derived(prompt.link)}
          <button class="primary" onclick={() => openAndAllow(link)}>Open link</button>
          <button onclick={() => answer("allow")}>Continue without opening</button>
          <button onclick={() => answer("deny")}>Deny</button>
        {:else}
          <button
            class={{ primary: !prompt.defaults_to_no && prompt.warnings.length === 0 }}
            onclick={() => answer("allow")}
          >
            Allow
          </button>
          {#if offersAlways}<button onclick={() => answer("always")}>
              Allow for this session
            </button>{/if}
          <button class={{ primary: prompt.defaults_to_no }} onclick={() => answer("deny")}>
            Deny
          </button>
          {#if subject && !prompt.is_consent}<button onclick={() => (feedback = "")}>
              Deny with feedback…
            </button>{/if}
        {/if}
      </p>
      {#if offersAlways && !prompt.is_plan}
        <div class="dim" data-grants>
          <p>“Allow for this session” also allows:</p>
          <ul>
            {#each prompt.always_grants as grant, index (index)}<li class="words">
                {grant}
              </li>{/each}
          </ul>
        </div>
      {/if}
    {:else}
      {const feedbackLabel = $derived(
        prompt.is_plan ? "What should change?" : "What should the agent do instead?",
      )}
      <form class="row" onsubmit={deny}>
        <input
          name="reason"
          aria-label={feedbackLabel}
          placeholder={feedbackLabel}
          bind:value={feedback}
          onkeydown={cancelOnEscape}
          {@attach (input) => input.focus()}
        />
        <button class="primary">{prompt.is_plan ? "Request changes" : "Deny"}</button>
        <button type="button" onclick={() => (feedback = null)}>Cancel</button>
      </form>
    {/if}
  {/if}
</fieldset>

<style>
  .words {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }

  ul {
    margin: 2px 0 0;
    padding-left: 18px;
  }
  fieldset {
    min-width: 0;
    padding: 0;
    border: 0;
  }

  .expanded {
    gap: 8px;
    padding: 10px 12px;
    border: 1px solid var(--accent);
    border-radius: 10px;
    background: var(--card);
    font-size: 13px;
  }
</style>
