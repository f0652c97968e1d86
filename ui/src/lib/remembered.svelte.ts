/**
 * A view preference that is reactive and survives a restart, such as the zoom level or whether a
 * panel is collapsed. It is stored in the web view's local storage. Anything that the engine or
 * `smoorctl` needs to know is a setting instead.
 */
export class Remembered<T extends string | number | boolean> {
  readonly #key: string;
  #current: T;

  /** Reads the stored value. `initial` applies if none is stored or it is not among `choices`. */
  constructor(key: string, initial: T, choices: readonly T[]) {
    const stored = localStorage.getItem(key);
    this.#key = key;
    this.#current = $state(choices.find((choice) => String(choice) === stored) ?? initial);
  }

  get current(): T {
    return this.#current;
  }

  set current(value: T) {
    this.#current = value;
    localStorage.setItem(this.#key, String(value));
  }
}

/** Returns a remembered preference that is either on or off. */
export function rememberedFlag(key: string, initial: boolean): Remembered<boolean> {
  return new Remembered<boolean>(key, initial, [true, false]);
}
