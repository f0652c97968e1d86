import type { Session } from "../bindings/Session";
import { hasWords } from "../lib/format";

/** Kept while another page is open. */
class Filter {
  text = $state("");
  project = $state<string | null>(null);
  agent = $state<string | null>(null);
  readonly isOn = $derived(this.text.trim() !== "" || this.project !== null || this.agent !== null);

  apply(sessions: Session[]): Session[] {
    const { text, project, agent, isOn } = this;
    const passes = (it: Session): boolean =>
      (agent === null || it.agent === agent) &&
      (project === null || it.cwd === project) &&
      hasWords([it.title, it.cwd, it.branch, it.id].join(" "), text);
    return isOn ? sessions.filter(passes) : sessions;
  }

  clear(): void {
    [this.text, this.project, this.agent] = ["", null, null];
  }
}

export const filter = new Filter();
