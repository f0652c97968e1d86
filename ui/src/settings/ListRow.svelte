<!-- One row of a list setting. Enter or leaving a cell saves the row. -->
<script lang="ts">
  import X from "@lucide/svelte/icons/x";
  import type { Snippet } from "svelte";
  import FieldNote from "../components/FieldNote.svelte";
  import type { ListField, Row } from "./listField.svelte";

  interface Props {
    list: ListField;
    row: Row;
    /** The name, label and example of each cell's field. */
    columns: { name: string; label: string; example?: string }[];
    /** Controls to show after the cells. */
    children?: Snippet;
  }

  const { list, row, columns, children }: Props = $props();
  const noteId = $props.id();

  function onkeydown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.isComposing) void list.saveRow(row);
  }

  /** Ignores the second click of a double click, which lands on the row that moved up. */
  function remove(event: MouseEvent): void {
    if (event.detail <= 1) void list.remove(row);
  }
</script>

<div data-row>
  <div class="cells">
    {#each columns as { name, label, example }, column (column)}
      <input
        {name}
        aria-label={label}
        aria-describedby={noteId}
        aria-invalid={row.problem !== null}
        placeholder={example}
        spellcheck="false"
        bind:value={() => row.cells[column] ?? "", (text) => row.type(column, text)}
        onblur={() => list.saveRow(row)}
        {onkeydown}
      />
    {/each}
    {@render children?.()}
    <button class="icon" title="Remove" aria-label="Remove {row.cells[0]}" onclick={remove}>
      <X />
    </button>
  </div>
  <FieldNote id={noteId} problem={row.problem} />
</div>

<style>
  .cells {
    display: grid;
    grid-template-columns: var(--columns);
    gap: 4px;
  }

  .cells input {
    padding: 3px 7px;
  }
</style>
