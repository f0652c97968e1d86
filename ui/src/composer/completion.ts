import type { SlashCommand } from "../bindings/SlashCommand";

export interface Suggestion {
  insert: string;
  label: string;
  hint: string;
}

/** The word before the caret, if it can be completed. */
export interface Token {
  kind: "/" | "@";
  start: number;
  text: string;
}

export function tokenAt(text: string, caret: number): Token | null {
  const start = Math.max(text.lastIndexOf(" ", caret - 1), text.lastIndexOf("\n", caret - 1)) + 1;
  const kind = start < caret ? text.charAt(start) : "";
  return kind === "@" || (kind === "/" && start === 0) ? { kind, start, text: text.slice(start + 1, caret) } : null;
}

/** Those that begin with `text` come first. */
export function commandsLike(text: string, commands: SlashCommand[]): Suggestion[] {
  const place = ({ name, aliases }: SlashCommand): number =>
    Math.min(...[name, ...aliases].map((it) => it.slice(1).indexOf(text)).map((at) => (at < 0 ? Infinity : at)));
  return commands
    .filter((command) => place(command) < Infinity)
    .toSorted((a, b) => Math.sign(place(a)) - Math.sign(place(b)))
    .map(({ name, description }) => ({ insert: `${name} `, label: name, hint: description }));
}

export function fileSuggestion(path: string): Suggestion {
  const isOpenFolder = path.endsWith("/") && !path.includes(" ");
  return { insert: `@${path.includes(" ") ? `"${path}"` : path}${isOpenFolder ? "" : " "}`, label: path, hint: "" };
}

/** The `/command` that a message begins with. A path is none. */
export function commandIn(text: string): string | null {
  return /^\/[\w:.-]+(?=\s|$)/.exec(text.trimStart())?.[0] ?? null;
}

export function isAmong(command: string, commands: SlashCommand[]): boolean {
  return commands.some(({ name, aliases }) => name === command || aliases.includes(command));
}
