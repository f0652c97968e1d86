<!-- A button that opens a session's file in the user's editor. -->
<script lang="ts">
  import SquareArrowOutUpRight from "@lucide/svelte/icons/square-arrow-out-up-right";
  import { openInEditor } from "../../lib/editor";

  const { sessionId, path, line }: { sessionId: string; path: string; line?: number } = $props();
</script>

<button
  class="icon compact"
  type="button"
  aria-label="Open {path} in editor"
  title="Open in editor"
  data-open-file
  onclick={() => openInEditor(sessionId, path, line)}
>
  <SquareArrowOutUpRight size={13} />
</button>
