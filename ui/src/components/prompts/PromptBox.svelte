<!-- One open prompt. Its answers name it, so they can never reach another. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { openLink } from "../../lib/api";
  import type { Answer } from "../../bindings/Answer";
  import type { Prompt } from "../../bindings/Prompt";
  import type { Session } from "../../bindings/Session";
  import { go, sessionPage } from "../../lib/route.svelte";
  import { store } from "../../lib/store.svelte";
  import Questions from "./Questions.svelte";

  interface Props {
    session: Session;
    prompt: Prompt;
    /** Shows all of a permission's subject. Without it, only a simple prompt can be answered. */
    subject?: Snippet;
  }

  const { session, prompt, subject }: Props = $props();

  /** A click that was aimed at a prompt that has come, gone or moved must not land on this one. */
  const SETTLE_MS = 400;

  let isReady = $state(false);
  let replies = $state<string[]>([]);
  let reason = $state<string | null>(null);
  let linkError = $state<string | null>(null);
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

  const neighbours = $derived(session.prompts.map(({ id }) => id).join());

  $effect(() => {
    void neighbours;
    isReady = false;
    const timer = setTimeout(() => (isReady = true), SETTLE_MS);
    return () => clearTimeout(timer);
  });

  function answer(answer: Answer): void {
    void store.act({ type: "answer", id: session.id, prompt: prompt.id, answer, wait: false });
  }

  function reply(): void {
    if (isComplete) answer({ replies: prompt.questions.map((_, index) => replies[index] ?? "") });
  }

  async function openAndAllow(link: string): Promise<void> {
    const outcome = await openLink(link);
    if ("error" in outcome) linkError = outcome.error.message;
    else answer("allow");
  }

  /** The first click can have moved another card under the pointer. */
  function ignoreRepeat(event: MouseEvent): void {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.stopPropagation();
  }

  function deny(event: SubmitEvent): void {
    event.preventDefault();
    answer(reason?.trim() ? { deny_because: reason.trim() } : "deny");
  }

  function cancelOnEscape(event: KeyboardEvent): void {
    if (event.key !== "Escape") return;
    event.preventDefault();
    reason = null;
  }
</script>

<fieldset
  class={["stack", { roomy: subject }]}
  data-prompt={prompt.kind}
  aria-label={prompt.title}
  disabled={!isReady}
  onclickcapture={ignoreRepeat}
>
  <p class="ember">
    {prompt.title}{#if prompt.is_of_subagent}&ensp;<span class="tag dim">Subagent</span>{/if}
  </p>
  {#if !subject && !isSimple}
    <p><button class="primary" onclick={() => go(sessionPage(session.id))}>Review…</button></p>
  {:else}
    {#if prompt.kind === "question"}
      {#if prompt.reason}<p class="words">{prompt.reason}</p>{/if}
      <Questions questions={prompt.questions} isRoomy={subject !== undefined} bind:replies onenter={reply} />
    {:else if subject}
      {@render subject()}
      {#if prompt.reason}<p class="dim">{prompt.reason}</p>{/if}
    {:else}
      <pre class="sunken">{prompt.text}</pre>
    {/if}
    {#each prompt.warnings as warning, index (index)}<p class="words ember" data-warning>⚠ {warning}</p>{/each}
    {#if linkError}<p class="bad" role="alert">{linkError}</p>{/if}

    {#if reason === null}
      <p class="row wrap">
        {#if prompt.kind === "question"}
          <button class="primary" disabled={!isComplete} onclick={reply}>Answer</button>
          <button onclick={() => answer("deny")}>Skip</button>
        {:else if prompt.is_plan}
          <button class="primary" onclick={() => answer("allow")}>Approve</button>
          {#if !prompt.by_message}<button onclick={() => answer("always")}>Approve, and accept its edits</button>{/if}
          <button onclick={() => (reason = "")}>Send back…</button>
        {:else if prompt.link !== null}
          {const link = $derived(prompt.link)}
          <button class="primary" onclick={() => openAndAllow(link)}>Open the link</button>
          <button onclick={() => answer("allow")}>I will open it myself</button>
          <button onclick={() => answer("deny")}>Deny</button>
        {:else}
          <button
            class={{ primary: !prompt.defaults_to_no && prompt.warnings.length === 0 }}
            onclick={() => answer("allow")}
          >
            Allow
          </button>
          {#if offersAlways}<button onclick={() => answer("always")}>Allow for this session</button>{/if}
          <button class={{ primary: prompt.defaults_to_no }} onclick={() => answer("deny")}>Deny</button>
          {#if subject}<button onclick={() => (reason = "")}>Say why not…</button>{/if}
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
    {:else}
      {const asked = $derived(prompt.is_plan ? "What should change?" : "What should it do instead?")}
      <form class="row" onsubmit={deny}>
        <input
          name="reason"
          aria-label={asked}
          placeholder={asked}
          bind:value={reason}
          onkeydown={cancelOnEscape}
          {@attach (input) => input.focus()}
        />
        <button class="primary">{prompt.is_plan ? "Send back" : "Deny"}</button>
        <button type="button" onclick={() => (reason = null)}>Cancel</button>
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

  .roomy {
    gap: 8px;
    padding: 10px 12px;
    border: 1px solid var(--ember);
    border-radius: 10px;
    background: var(--card);
    font-size: 13px;
  }
</style>
