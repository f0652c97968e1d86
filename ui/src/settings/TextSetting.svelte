<!-- A setting that is typed. Enter or leaving the field saves the text, and Esc discards it. -->
<script lang="ts">
  import { untrack } from "svelte";
  import SettingRow from "../components/SettingRow.svelte";
  import { settings } from "./editor.svelte";
  import { asText, valueAt, type TextKind } from "./values";

  interface Props {
    /** The setting's dotted key in config.toml. */
    key: string;
    label: string;
    hint: string;
    kind?: TextKind;
    /** What an empty field shows if no value applies in its place. */
    placeholder?: string;
  }

  const { key, label, hint, kind = "text", placeholder }: Props = $props();

  const field = untrack(() => settings.textField(key, label, kind));

  function onkeydown(event: KeyboardEvent): void {
    if (event.isComposing) return;
    if (event.key === "Enter") void field.save();
    else if (event.key === "Escape") field.discard();
  }
</script>

<SettingRow {label} {hint} problem={field.problem}>
  {#snippet children(aria)}
    <input
      name={key}
      placeholder={asText(valueAt(settings.file?.defaults ?? {}, key)) || placeholder}
      spellcheck="false"
      {...aria}
      bind:value={field.text}
      onblur={() => field.save()}
      {onkeydown}
    />
  {/snippet}
</SettingRow>
