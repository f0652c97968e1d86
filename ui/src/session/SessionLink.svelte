<!-- A row of the session list. With Ctrl, a click or Enter opens the session side by side. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import AttentionIcon from "../components/session-summary/AttentionIcon.svelte";
  import { contextMenu } from "../lib/contextMenu.svelte";
  import { besidePage, go, route, sessionPage } from "../lib/route.svelte";
  import { sessionMenuItems } from "../lib/sessionMenu";
  import TerminalMark from "./terminal/TerminalMark.svelte";

  const { session, onopen }: { session: Session; onopen: () => void } = $props();

  const { id, title, project_name, attention_kind, state: column } = $derived(session);
  const isActive = $derived(route.sessionId === id);

  function open(event: MouseEvent | KeyboardEvent): void {
    event.preventDefault();
    go(event.ctrlKey || event.metaKey ? besidePage(id) : sessionPage(id));
    onopen();
  }

  function stayInView(link: HTMLElement): void {
    if (isActive) link.scrollIntoView({ block: "nearest" });
  }
</script>

<a
  class={["row", column, { shown: route.sessionIds.includes(id) }]}
  href={sessionPage(id)}
  title={project_name ? `${title}\n${project_name}` : title}
  aria-current={isActive ? "page" : undefined}
  draggable="false"
  data-listed={id}
  onclick={open}
  onkeydown={(event) => event.key === "Enter" && open(event)}
  oncontextmenu={(event) => contextMenu.open(event, sessionMenuItems(session))}
  {@attach stayInView}
>
  <span class="grow one-line" dir="auto">{title}</span>
  <TerminalMark {session} />
  {#if attention_kind}
    <AttentionIcon kind={attention_kind} />
  {:else if column === "live"}
    <i role="img" aria-label="Working"></i>
  {/if}
</a>

<style>
  a {
    flex: none;
    height: 28px;
    padding: 0 8px;
    border-radius: 7px;
    outline-offset: -2px;
    text-align: left;
  }

  .parked,
  .closed {
    color: var(--dim);
  }

  a:hover,
  .shown {
    background: var(--hover);
    color: var(--text);
  }

  [aria-current] {
    font-weight: 600;
  }

  i {
    width: 6px;
    height: 6px;
    margin-inline: 4px;
    border-radius: 50%;
    background: var(--live);
  }
</style>
