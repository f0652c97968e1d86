<script lang="ts">
  import { pickFolder } from "../api";

  let { value = $bindable() }: { value: string } = $props();

  async function browse(): Promise<void> {
    value = (await pickFolder()) ?? value;
  }
</script>

<div class="stack">
  <label class="dim" for="folder">Folder</label>
  <p class="row">
    <input id="folder" name="folder" placeholder="~/projects/shop" spellcheck="false" required bind:value />
    <button type="button" onclick={browse}>Browse…</button>
  </p>
</div>
