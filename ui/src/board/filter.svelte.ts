import type { Session } from "../bindings/Session";
import { containsWords } from "../lib/format";

/** The board's filters. They keep their values while another screen is open. */
class BoardFilter {
  text = $state("");
  project = $state<string | null>(null);
  agent = $state<string | null>(null);
  attentionKind = $state<"blocked" | "stopped" | "finished" | null>(null);
  readonly isOn = $derived(
    this.text.trim() !== "" ||
      this.project !== null ||
      this.agent !== null ||
      this.attentionKind !== null,
  );

  apply(sessions: Session[]): Session[] {
    const { text, project, agent, isOn } = this;
    const passes = (session: Session): boolean =>
      (agent === null || session.agent === agent) &&
      (project === null || session.project === project) &&
      containsWords([session.title, session.cwd, session.branch, session.id].join(" "), text);
    return isOn ? sessions.filter(passes) : sessions;
  }

  clear(): void {
    this.text = "";
    this.project = null;
    this.agent = null;
    this.attentionKind = null;
  }
}

export const filter = new BoardFilter();
