import type { ProjectSummary } from "../bindings/ProjectSummary";
import { call } from "./api";
import { folderName } from "./format";
import { LatestReply } from "./latestReply.svelte";

const reply = new LatestReply<ProjectSummary[]>();

/** The projects that have sessions. A control that lists them refreshes them when it opens. */
export const projects = {
  /** The projects as of the last refresh, most recently active first. */
  get list(): ProjectSummary[] {
    return reply.value ?? [];
  },
  get error(): string | null {
    return reply.error;
  },
  get isLoaded(): boolean {
    return reply.value !== null;
  },
  refresh: (): Promise<void> => reply.load(() => call({ type: "projects" })),
  nameOf(path: string): string {
    return this.list.find((project) => project.path === path)?.name ?? folderName(path);
  },
};
