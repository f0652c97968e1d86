<!-- A required text field for a folder's path, with a button that opens the system's picker. -->
<script lang="ts">
  import { pickFolder } from "../../lib/shell";

  interface Props {
    name: string;
    label: string;
    placeholder: string;
    value: string;
  }

  let { name, label, placeholder, value = $bindable() }: Props = $props();

  async function browse(): Promise<void> {
    value = (await pickFolder()) ?? value;
  }
</script>

<label class="dim" for={name}>{label}</label>
<p class="row">
  <input id={name} {name} {placeholder} spellcheck="false" required bind:value />
  <button type="button" onclick={browse}>Browse…</button>
</p>
