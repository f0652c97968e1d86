import { tick } from "svelte";
import type { AttentionKind } from "../bindings/AttentionKind";
import type { Session } from "../bindings/Session";
import { store } from "../lib/store.svelte";

/**
 * The board's filters. They keep their values while another screen is open. The engine decides
 * which sessions match, because only the engine has every closed session.
 */
class BoardFilter {
  text = $state("");
  agent = $state<string | null>(null);
  /** The path of the project that the board is limited to, if any. */
  project = $state<string | null>(null);
  attentionKind = $state<AttentionKind | null>(null);
  readonly isOn = $derived(
    this.text.trim() !== "" ||
      this.agent !== null ||
      this.project !== null ||
      this.attentionKind !== null,
  );

  constructor() {
    $effect.root(() => {
      $effect(() => {
        const { text, agent, project, attentionKind } = this;
        store.setFilter({ text: text.trim(), agent, project, attention_kind: attentionKind });
      });
    });
  }

  /** Returns those of the store's sessions that match the filters. */
  apply(sessions: Session[]): Session[] {
    return store.matching(sessions);
  }

  /** Resolves once the board's lists of sessions reflect the filters' current values. */
  async settled(): Promise<void> {
    await tick();
    await store.settled();
    await tick();
  }

  clear(): void {
    this.text = "";
    this.agent = null;
    this.project = null;
    this.attentionKind = null;
  }
}

export const filter = new BoardFilter();
