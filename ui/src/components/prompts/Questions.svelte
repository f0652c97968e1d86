<!-- The questions of a prompt, each with its options or a text field. -->
<script lang="ts">
  import type { Question } from "../../bindings/Question";
  import { endsComposition } from "../../lib/ime";

  interface Props {
    questions: Question[];
    isExpanded: boolean;
    replies: string[];
    onenter: () => void;
  }

  let { questions, isExpanded, replies = $bindable(), onenter }: Props = $props();

  const PLACEHOLDERS: Partial<Record<Question["format"], string>> = {
    text: "Your answer",
    integer: "A whole number",
    number: "A number",
  };

  /** Submits on Enter. Escape only leaves the field, so that it does not interrupt the turn. */
  function onkeydown(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
    if (endsComposition(event)) return;
    if (event.key === "Enter") onenter();
    if (event.key !== "Escape") return;
    event.preventDefault();
    event.currentTarget.blur();
  }

  /** Returns whether an option is chosen. A reply lists the chosen options, separated by commas. */
  function isChosen(index: number, option: string): boolean {
    return `, ${replies[index]}, `.includes(`, ${option}, `);
  }

  function choose(index: number, { options, takes_several }: Question, option: string): void {
    const stays = (other: string): boolean => isChosen(index, other) !== (other === option);
    replies[index] = takes_several ? options.filter(stays).join(", ") : option;
  }
</script>

{#each questions as question, index (index)}
  <p>
    {question.text}{#if question.takes_several}&ensp;<span class="dim">
        Select all that apply
      </span>{/if}
    {#if question.is_optional}&ensp;<span class="dim">Optional</span>{/if}
  </p>
  {#if question.options.length > 0}
    <p class={isExpanded && question.descriptions.some(Boolean) ? "stack" : "row wrap"}>
      {#each question.options as option, position (position)}
        {const description = $derived(question.descriptions[position])}
        <button
          aria-pressed={isChosen(index, option)}
          title={description}
          onclick={() => choose(index, question, option)}
        >
          {option}
          {#if isExpanded && description}<span class="dim">{description}</span>{/if}
        </button>
      {/each}
    </p>
  {/if}
  {#if question.format !== "choice"}
    <input
      type={question.is_secret ? "password" : "text"}
      autocomplete="off"
      aria-label={question.text}
      placeholder={PLACEHOLDERS[question.format]}
      bind:value={replies[index]}
      {onkeydown}
    />
  {/if}
{/each}

<style>
  p {
    overflow-wrap: anywhere;
  }

  button {
    max-width: 100%;
    text-align: left;
  }

  button .dim {
    margin-left: 6px;
    font-weight: normal;
  }

  [aria-pressed="true"],
  [aria-pressed="true"]:hover {
    border-color: var(--accent);
  }
</style>
