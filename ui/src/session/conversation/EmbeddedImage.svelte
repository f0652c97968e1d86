<!--
  An image from a transcript. Only embedded raster images are shown, so that a transcript can never
  make the window load a URL.
-->
<script lang="ts">
  const { url }: { url: string } = $props();

  const EMBEDDED = /^data:image\/(png|jpeg|gif|webp);base64,/;

  let isLarge = $state(false);
</script>

{#if EMBEDDED.test(url)}
  <button type="button" aria-pressed={isLarge} onclick={() => (isLarge = !isLarge)}>
    <img src={url} alt="Attachment" class={{ large: isLarge }} />
  </button>
{:else}
  <p class="dim">
    Image not shown. Smoor only shows PNG, JPEG, GIF and WebP images stored in the transcript.
  </p>
{/if}

<style>
  button {
    width: fit-content;
    max-width: 100%;
    padding: 0;
    overflow: hidden;
    cursor: zoom-in;
  }

  img {
    display: block;
    max-width: 100%;
  }

  img:not(.large) {
    max-height: 220px;
  }
</style>
