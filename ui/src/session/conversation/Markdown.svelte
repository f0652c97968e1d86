<!--
  Untrusted Markdown, with links that open in the user's browser and a Copy button on each code
  block.
-->
<script lang="ts">
  import { errorMessage } from "../../lib/api";
  import { contextMenu } from "../../lib/contextMenu.svelte";
  import { openLink } from "../../lib/shell";
  import { copyItem } from "./copyItem";
  import { renderBlocks, toElements } from "./markdown";

  const { text }: { text: string } = $props();

  let linkError = $state<string | null>(null);

  /** The HTML of the blocks that are on screen. */
  let drawn: string[] = [];

  /**
   * Redraws the text from its first changed block. A streaming reply changes only at its end, and
   * the user may have selected text above that.
   */
  function draw(element: HTMLElement): void {
    const blocks = renderBlocks(text);
    const changed = blocks.findIndex((block, index) => block !== drawn[index]);
    const keptCount = changed < 0 ? blocks.length : changed;
    const content = toElements(blocks.slice(keptCount));
    for (const link of content.querySelectorAll("a")) {
      link.title = link.href;
      link.onclick = async (event) => {
        event.preventDefault();
        linkError = errorMessage(await openLink(link.href));
      };
    }
    for (const block of content.querySelectorAll("pre")) {
      const code = block.textContent;
      block.prepend(copyButton(code));
      block.oncontextmenu = (event) => contextMenu.open(event, copyItem("Copy code", code));
    }
    const firstOutdated = element.children[keptCount];
    while (firstOutdated?.nextSibling) firstOutdated.nextSibling.remove();
    firstOutdated?.remove();
    element.append(...content.childNodes);
    drawn = blocks;
  }

  function copyButton(code: string): HTMLElement {
    const button = Object.assign(document.createElement("button"), {
      type: "button",
      textContent: "Copy",
    });
    button.onclick = async () => {
      await navigator.clipboard.writeText(code);
      button.textContent = "Copied";
    };
    return button;
  }
</script>

<div class="markdown" data-text {@attach draw}></div>
{#if linkError}<p class="danger" role="alert">{linkError}</p>{/if}

<style>
  .markdown {
    line-height: 1.55;
    overflow-wrap: anywhere;
  }

  .markdown :global {
    :is(p, pre, ul, ol, table, blockquote, hr, h1, h2, h3, h4, h5, h6):not(
      :first-child,
      li > ul,
      li > ol
    ) {
      margin-top: 0.65em;
    }

    :is(h1, h2) {
      font-size: 1.12em;
    }

    :is(h3, h4, h5, h6) {
      font-size: 1em;
    }

    :is(ul, ol) {
      padding-left: 1.7em;
    }

    a {
      color: var(--idle);
      text-decoration: underline;
    }

    blockquote {
      padding-left: 12px;
      border-left: 3px solid var(--line);
      color: var(--dim);
    }

    hr {
      border: 0;
      border-top: 1px solid var(--line);
    }

    table {
      display: block;
      overflow-x: var(--scrolling);
      border-collapse: collapse;
      overflow-wrap: normal;
    }

    :is(th, td) {
      padding: 3px 10px;
      border: 1px solid var(--line);
      text-align: left;
    }

    :not(pre) > code {
      padding: 1px 4px;
      border-radius: 4px;
      background: var(--card);
    }

    pre {
      padding: 9px 12px;
      border-radius: 8px;
      background: var(--page);
    }

    pre button {
      float: right;
      margin: -3px -6px 0 8px;
      padding: 1px 8px;
      color: var(--dim);
      font: 11px/1.6 var(--sans);
      -webkit-user-select: none;
      user-select: none;
    }
  }
</style>
