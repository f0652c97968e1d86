<!--
  The list of completions above the message field. The field keeps the focus and handles the keys.
-->
<script lang="ts">
  import type { Suggestion } from "../../lib/completion";

  interface Props {
    id: string;
    suggestions: Suggestion[];
    chosen: Suggestion;
    onchoose: (suggestion: Suggestion) => void;
  }

  const { id, suggestions, chosen, onchoose }: Props = $props();

  function chooseWithoutBlur(event: MouseEvent, suggestion: Suggestion): void {
    event.preventDefault();
    onchoose(suggestion);
  }
</script>

<div class="popup" {id} role="listbox" aria-label="Suggestions">
  {#each suggestions as suggestion, index (index)}
    {const isChosen = $derived(suggestion === chosen)}
    <div
      class="row"
      id="{id}-{index}"
      role="option"
      tabindex="-1"
      aria-selected={isChosen}
      onmousedown={(event) => chooseWithoutBlur(event, suggestion)}
      {@attach (option) => void (isChosen && option.scrollIntoView({ block: "nearest" }))}
    >
      <code class="one-line">{suggestion.label}</code>
      <span class="grow one-line dim">{suggestion.hint}</span>
    </div>
  {/each}
</div>

<style>
  .popup {
    position: absolute;
    inset: auto 0 calc(100% + 4px);
    max-height: 220px;
  }
</style>
