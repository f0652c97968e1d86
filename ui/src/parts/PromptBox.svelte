<!-- One open prompt. Its answers name it, so they can never reach another. -->
<script lang="ts">
  import type { Answer } from "../bindings/Answer";
  import type { Prompt } from "../bindings/Prompt";
  import type { Session } from "../bindings/Session";
  import { store } from "../store.svelte";

  const { session, prompt, roomy = false }: { session: Session; prompt: Prompt; roomy?: boolean } = $props();

  const replies = $state<string[]>([]);
  const isComplete = $derived(prompt.questions.every((_, index) => replies[index]?.trim()));

  function answer(answer: Answer): void {
    void store.act({ type: "answer", id: session.id, prompt: prompt.id, answer, wait: false });
  }
</script>

<div class={["stack", { roomy }]} data-prompt={prompt.kind}>
  <p class="ember">{prompt.title}</p>
  {#if prompt.kind === "permission"}
    <pre>{prompt.text}</pre>
  {/if}
  {#each prompt.questions as question, index (index)}
    <p>{question.text}</p>
    <p class="row wrap">
      {#each question.options as option, position (position)}
        <button class="option" aria-pressed={replies[index] === option} onclick={() => (replies[index] = option)}>
          {option}
        </button>
      {/each}
    </p>
    <input aria-label={question.text} placeholder="Your answer" bind:value={replies[index]} />
  {/each}
  <p class="row wrap">
    {#if prompt.kind === "question"}
      <button class="primary" disabled={!isComplete} onclick={() => answer({ replies })}>Answer</button>
    {:else}
      <button class="primary" onclick={() => answer("allow")}>Allow</button>
      {#if roomy}<button onclick={() => answer("always")}>Allow for this session</button>{/if}
    {/if}
    <button onclick={() => answer("deny")}>Deny</button>
  </p>
</div>

<style>
  pre {
    max-height: 10em;
    padding: 5px 8px;
    border-radius: 6px;
    background: var(--page);
  }

  .roomy {
    padding: 10px 12px;
    border: 1px solid var(--ember);
    border-radius: 10px;
    background: var(--card);
    font-size: 13px;
  }

  .roomy pre {
    max-height: 24em;
  }

  .option {
    max-width: 100%;
  }

  [aria-pressed="true"] {
    border-color: var(--ember);
  }
</style>
