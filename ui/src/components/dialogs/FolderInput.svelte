<!--
  A required text field for a folder's path, which suggests folders while the user types, and has a
  button that opens the system's picker. Enter submits the form unless a suggestion is highlighted.
-->
<script lang="ts">
  import { call } from "../../lib/api";
  import { endsComposition } from "../../lib/ime";
  import { LatestReply } from "../../lib/latestReply.svelte";
  import { pickFolder } from "../../lib/shell";
  import { suggestFolders, type FolderSuggestion } from "./folderSuggestions";

  interface Props {
    name: string;
    label: string;
    placeholder: string;
    value: string;
    /** Folders to suggest when the user types part of a name instead of a full path. */
    known?: FolderSuggestion[];
  }

  let { name, label, placeholder, known = [], value = $bindable() }: Props = $props();

  const listId = $props.id();
  const completions = new LatestReply<string[]>();
  let field = $state<HTMLInputElement>();
  let isSuggesting = $state(false);
  let highlightedPath = $state<string | null>(null);
  const suggestions = $derived(
    isSuggesting ? suggestFolders(value, completions.value ?? [], known) : [],
  );
  const highlighted = $derived(suggestions.findIndex(({ path }) => path === highlightedPath));

  function suggestFor(text: string): void {
    isSuggesting = true;
    highlightedPath = null;
    void completions.load(() => call({ type: "folders", text: text.trimStart() }));
  }

  /** Puts a suggestion in the field. A completed path goes on to suggest its subfolders. */
  function accept(event: Event, suggestion: FolderSuggestion): void {
    event.preventDefault();
    value = suggestion.path;
    if (known.includes(suggestion)) isSuggesting = false;
    else suggestFor(value);
  }

  function onkeydown(event: KeyboardEvent): void {
    if (endsComposition(event)) return;
    const { key } = event;
    const chosen = suggestions[highlighted];
    if (chosen && (key === "Enter" || key === "Tab")) return accept(event, chosen);
    if (key === "ArrowDown" && !isSuggesting) suggestFor(value);
    else if (key === "ArrowDown") highlight((highlighted + 1) % suggestions.length);
    else if (key === "ArrowUp") highlight(Math.max(highlighted, 0) - 1);
    else if (key === "Escape" && suggestions.length > 0) isSuggesting = false;
    else {
      if (key === "Enter") isSuggesting = false;
      return;
    }
    event.preventDefault();
  }

  function keepFocusInField(press: MouseEvent): void {
    press.preventDefault();
  }

  function highlight(index: number): void {
    highlightedPath = suggestions.at(index)?.path ?? null;
  }

  /**
   * Positions the suggestions below the field, so that a small dialog neither clips them nor
   * scrolls for them.
   */
  function placeBelowField(list: HTMLElement): void {
    if (!field) return;
    const { left, bottom, width } = field.getBoundingClientRect();
    list.style.inset = `${bottom + 4}px auto auto ${left}px`;
    list.style.width = `${width}px`;
    list.style.maxHeight = `min(240px, 100vh - ${bottom + 12}px)`;
  }

  async function browse(): Promise<void> {
    value = (await pickFolder()) ?? value;
  }
</script>

<svelte:window onresize={() => (isSuggesting = false)} />

<label class="dim" for={name}>{label}</label>
<p class="row">
  <input
    id={name}
    {name}
    {placeholder}
    role="combobox"
    autocomplete="off"
    spellcheck="false"
    required
    aria-autocomplete="list"
    aria-controls={listId}
    aria-expanded={suggestions.length > 0}
    aria-activedescendant={highlighted < 0 ? undefined : `${listId}-${highlighted}`}
    bind:this={field}
    bind:value
    oninput={({ currentTarget }) => suggestFor(currentTarget.value)}
    onblur={() => (isSuggesting = false)}
    {onkeydown}
  />
  <button type="button" onclick={browse}>Browse…</button>
</p>
{#if suggestions.length > 0}
  <div
    class="popup"
    id={listId}
    role="listbox"
    tabindex="-1"
    aria-label="Folders"
    onmousedown={keepFocusInField}
    {@attach placeBelowField}
  >
    {#each suggestions as suggestion, index (suggestion.path)}
      {const isHighlighted = $derived(index === highlighted)}
      <div
        class="row"
        id="{listId}-{index}"
        role="option"
        tabindex="-1"
        aria-selected={isHighlighted}
        onmouseup={(event) => event.button === 0 && event.detail <= 1 && accept(event, suggestion)}
        {@attach (option) => void (isHighlighted && option.scrollIntoView({ block: "nearest" }))}
      >
        <bdi class="one-line">{suggestion.name}</bdi>
        <bdi class="grow one-line dim">{suggestion.path}</bdi>
      </div>
    {/each}
  </div>
{/if}

<style>
  .popup {
    position: fixed;
  }

  [role="option"]:hover {
    background: var(--hover);
  }

  .dim.grow {
    text-align: right;
  }
</style>
