<!--
  The line under a field, with a hint or the reason why the field's text was refused. A reason
  arrives late, often during the user's next click, so it never changes the line's height.
-->
<script lang="ts">
  interface Props {
    id?: string;
    hint?: string;
    problem: string | null;
  }

  const { id, hint = "", problem }: Props = $props();
</script>

<div class="dim" {id}>
  <p class={{ replaced: problem !== null }}>{hint}</p>
  {#if problem !== null}<p class="danger" role="alert">{problem}</p>{/if}
</div>

<style>
  div {
    position: relative;
    min-height: 1.45em;
  }

  .replaced {
    visibility: hidden;
  }

  .danger {
    position: absolute;
    z-index: 1;
    top: 0;
    background: var(--card);
    pointer-events: none;
  }
</style>
