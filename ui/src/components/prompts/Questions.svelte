<!-- The questions of a prompt, each with its options or a text field. -->
<script lang="ts">
  import Check from "@lucide/svelte/icons/check";
  import type { Question } from "../../bindings/Question";
  import { endsComposition } from "../../lib/ime";
  import type { AnswerDraft } from "./answerDraft.svelte";

  interface Props {
    questions: Question[];
    draft: AnswerDraft;
    /** Whether the digits pick options, in which case the options show their numbers. */
    hasKeys: boolean;
  }

  const { questions, draft, hasKeys }: Props = $props();

  const PLACEHOLDERS: Partial<Record<Question["format"], string>> = {
    text: "Your answer",
    integer: "A whole number",
    number: "A number",
  };

  /** The index of the question whose options the digit keys pick. */
  let current = $state(withOptionsFrom(0));

  /** Returns the index of the first question from `start` on that has options, or -1. */
  function withOptionsFrom(start: number): number {
    return questions.findIndex(({ options }, index) => index >= start && options.length > 0);
  }

  /**
   * Picks an option of the current question by its number. If that is the only question and it
   * takes one option, the answer is sent. If there are several questions, the digit keys move on to
   * the next.
   */
  export function pick(number: number): void {
    const question = questions[current];
    if (!question || number > question.options.length) return;
    draft.choose(current, number - 1);
    if (question.takes_several) return;
    if (questions.length === 1) draft.submit();
    else advance();
  }

  /** Makes the digit keys act on the next question that has options, wrapping around at the end. */
  export function advance(): void {
    const next = withOptionsFrom(current + 1);
    current = next >= 0 ? next : withOptionsFrom(0);
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.repeat && !endsComposition(event)) draft.submit();
  }
</script>

{#each questions as question, index (index)}
  {const entry = $derived(draft.entries[index])}
  {#if entry}
    <p dir="auto">
      {question.text}
      {#if question.takes_several}<span class="dim">Select all that apply</span>{/if}
      {#if question.is_optional}<span class="dim">Optional</span>{/if}
    </p>
    {#if question.options.length > 0}
      <p class={["options", question.descriptions.some(Boolean) ? "stack" : "row wrap"]}>
        {#each question.options as option, position (position)}
          {const description = $derived(question.descriptions[position])}
          {const isChosen = $derived(entry.chosen.includes(position))}
          <button
            class="compact"
            aria-pressed={isChosen}
            onclick={() => draft.choose(index, position)}
          >
            {#if hasKeys && index === current && position < 9}<kbd>{position + 1}</kbd>{/if}
            <span dir="auto">
              {option}
              {#if description}<span class="dim">{description}</span>{/if}
            </span>
            {#if isChosen}<Check />{/if}
          </button>
        {/each}
      </p>
    {/if}
    {#if question.format !== "choice"}
      <input
        type={question.is_secret ? "password" : "text"}
        autocomplete="off"
        dir="auto"
        aria-label={question.text}
        placeholder={PLACEHOLDERS[question.format]}
        bind:value={entry.typed}
        oninput={() => question.takes_several || (entry.chosen = [])}
        {onkeydown}
      />
    {/if}
  {/if}
{/each}

<style>
  p {
    overflow-wrap: anywhere;
  }

  .options {
    gap: 4px;
  }

  button {
    max-width: 100%;
    text-align: left;
  }

  span.dim {
    margin-left: 4px;
    font-weight: normal;
  }

  input[type] {
    padding: 4px 8px;
  }

  [aria-pressed="true"],
  [aria-pressed="true"]:hover {
    border-color: var(--accent);
  }
</style>
