<!-- The layout of one setting: its label, its control, and a line for a hint or a problem. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import FieldNote from "./FieldNote.svelte";

  interface Props {
    label: string;
    hint: string;
    problem?: string | null;
    /** The control. It receives the attributes that tie it to the hint or the problem. */
    children: Snippet<[{ "aria-describedby": string; "aria-invalid": boolean }]>;
  }

  const { label, hint, problem = null, children }: Props = $props();
  const noteId = $props.id();
</script>

<div>
  <label class="row">
    <span class="grow">{label}</span>
    {@render children({ "aria-describedby": noteId, "aria-invalid": problem !== null })}
  </label>
  <FieldNote id={noteId} {hint} {problem} />
</div>

<style>
  label {
    min-height: 24px;
  }

  label :global(:is(input:not([type]), select)) {
    width: min(260px, 45%);
    padding-block: 3px;
  }
</style>
