// The terminal emulator that draws an agent's UI. This module contains xterm.js, so it is loaded only
// when a terminal is first shown.

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import type { TerminalSize } from "../../bindings/TerminalSize";
import { endsComposition } from "../../lib/ime";
import { textToCopy, withoutControlChars } from "./clipboard";
import { coloursOf } from "./colours";
import { fromByteString } from "./encoding";
import { NEWLINE, roleOf } from "./keys";
import { addressesAt } from "./links";
import { ignoreQueries } from "./queries";

const CLIPBOARD_SEQUENCE = 52;
const SCROLLBACK_ROWS = 5000;
/** An agent chooses its colours for its own theme, so text is adjusted to stay legible in either. */
const MIN_CONTRAST_RATIO = 4.5;
const [LEFT_BUTTON, RIGHT_BUTTON] = [0, 2];

/** What an emulator reports. Only `oncopyrequest` can be caused by the terminal's output alone. */
export interface EmulatorListener {
  oninput: (bytes: Uint8Array) => void;
  onresize: (size: TerminalSize) => void;
  /** The user has pressed a key that was sent to the agent. */
  onkey: () => void;
  /** The user has pressed the key that leaves the terminal. */
  onleave: () => void;
  /** The user has pressed the key that copies. */
  oncopy: () => void;
  /** The agent asks for text to be put on the clipboard. */
  oncopyrequest: (text: string) => void;
  /** The pointer has moved onto a link to this address or, with null, away from the link. */
  onlinkhover: (address: string | null) => void;
  /** The user has clicked a web link while holding Ctrl or Cmd. */
  onlinkopen: (address: string) => void;
}

/** An xterm.js terminal that fills an element. */
export class Emulator {
  readonly #terminal = new Terminal({
    allowProposedApi: true,
    fontFamily: "ui-monospace, monospace",
    fontSize: 13,
    macOptionClickForcesSelection: true,
    minimumContrastRatio: MIN_CONTRAST_RATIO,
    scrollback: SCROLLBACK_ROWS,
  });
  readonly #listener: EmulatorListener;
  readonly #listening = new AbortController();
  /** Whether a key has gone down since the terminal took the focus. */
  #hasSeenKeyPress = false;
  #isOnLink = false;

  constructor(host: HTMLElement, listener: EmulatorListener) {
    const terminal = this.#terminal;
    this.#listener = listener;
    terminal.loadAddon(new Unicode11Addon());
    terminal.unicode.activeVersion = "11";
    ignoreQueries(terminal.parser);
    terminal.open(host);
    terminal.onData((text) => listener.oninput(new TextEncoder().encode(text)));
    terminal.onBinary((text) => listener.oninput(fromByteString(text)));
    terminal.onKey(() => listener.onkey());
    this.#fitTo(host);
    this.#handleKeys(host);
    this.#handleClipboard(host);
    this.#handlePointer(host);
  }

  get size(): TerminalSize {
    return { rows: this.#terminal.rows, columns: this.#terminal.cols };
  }

  /** The selected text, which is empty if nothing is selected. */
  get selection(): string {
    return this.#terminal.getSelection();
  }

  /** Draws output, and resolves once the output has been parsed. */
  write(bytes: Uint8Array): Promise<void> {
    return new Promise((resolve) => this.#terminal.write(bytes, resolve));
  }

  /** Clears the screen and every mode, after the output that has been written so far. */
  reset(): void {
    this.#terminal.write("\x1bc");
  }

  paste(text: string): void {
    if (text !== "") this.#terminal.paste(withoutControlChars(text));
  }

  focus(): void {
    this.#terminal.focus();
  }

  setTheme(isDark: boolean): void {
    this.#terminal.options.theme = coloursOf(isDark);
  }

  dispose(): void {
    this.#listening.abort();
    this.#terminal.dispose();
  }

  #fitTo(host: HTMLElement): void {
    const fitter = new FitAddon();
    this.#terminal.loadAddon(fitter);
    fitter.fit();
    this.#terminal.onResize(() => this.#listener.onresize(this.size));
    const sizes = new ResizeObserver(() => fitter.fit());
    sizes.observe(host);
    this.#listening.signal.addEventListener("abort", () => sizes.disconnect());
  }

  #handleKeys(host: HTMLElement): void {
    const { signal } = this.#listening;
    host.addEventListener("focusin", () => (this.#hasSeenKeyPress = false), { signal });
    this.#terminal.attachCustomKeyEventHandler(
      (event) => event.type !== "keydown" || this.#onKeyDown(event),
    );
  }

  /** Handles a key that is not the agent's, and returns whether xterm.js should send the key. */
  #onKeyDown(event: KeyboardEvent): boolean {
    const role = endsComposition(event) ? "agent" : roleOf(event);
    if (role === "window") return false;
    event.stopPropagation();
    // The key that led to the terminal may still be held down, and must not answer a prompt.
    this.#hasSeenKeyPress ||= !event.repeat;
    if (role === "agent" && this.#hasSeenKeyPress) return true;
    event.preventDefault();
    if (role === "leave") this.#listener.onleave();
    if (role === "copy") this.#listener.oncopy();
    if (role === "newline" && this.#hasSeenKeyPress) this.#terminal.input(NEWLINE);
    return false;
  }

  #handleClipboard(host: HTMLElement): void {
    const onpaste = (event: ClipboardEvent): void => {
      event.preventDefault();
      event.stopPropagation();
      this.paste(event.clipboardData?.getData("text/plain") ?? "");
    };
    const { signal } = this.#listening;
    host.addEventListener("paste", onpaste, { capture: true, signal });
    // Only the system's editing menu can paste. xterm.js moves its text field under the pointer.
    host.addEventListener("contextmenu", (event) => event.stopPropagation(), { signal });
    this.#terminal.parser.registerOscHandler(CLIPBOARD_SEQUENCE, (payload) => {
      const text = textToCopy(payload);
      if (text !== null) this.#listener.oncopyrequest(text);
      return true;
    });
  }

  #handlePointer(host: HTMLElement): void {
    const terminal = this.#terminal;
    const hover = (address: string | null): void => {
      this.#isOnLink = address !== null;
      this.#listener.onlinkhover(address);
    };
    const actions = {
      activate: (event: MouseEvent, address: string): void => {
        if (opensLink(event)) this.#listener.onlinkopen(address);
      },
      hover: (_: MouseEvent, address: string): void => hover(address),
      leave: (): void => hover(null),
    };
    // Of the links that the output marks as such, xterm.js offers only http and https ones.
    terminal.options.linkHandler = actions;
    terminal.registerLinkProvider({
      provideLinks: (row, provide) =>
        provide(addressesAt(terminal.buffer.active, row).map((link) => ({ ...link, ...actions }))),
    });
    // A click that opens a link or the menu is not also reported to the agent.
    const keepFromAgent = (event: MouseEvent): void => {
      if (event.button !== RIGHT_BUTTON && !(this.#isOnLink && opensLink(event))) return;
      event.preventDefault();
      event.stopPropagation();
    };
    const screen = host.querySelector<HTMLElement>(".xterm-screen");
    screen?.addEventListener("mousedown", keepFromAgent, { signal: this.#listening.signal });
  }
}

function opensLink({ button, ctrlKey, metaKey }: MouseEvent): boolean {
  return button === LEFT_BUTTON && (ctrlKey || metaKey);
}
