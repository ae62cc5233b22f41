/** Numbers WebGL's objects, as OpenGL does. */
export class Names {
  readonly #objects = new Map<number, object>();
  readonly #names = new WeakMap<object, number>();
  readonly #free: number[] = [];
  readonly #borrowed: number[] = [];
  #last = 0;

  /** For an object that the engine made. It is held until `remove`. */
  add(object: object | null): number {
    if (!object) return 0;
    const name = this.#names.get(object) ?? this.#free.pop() ?? ++this.#last;
    this.#names.set(object, name);
    this.#objects.set(name, object);
    return name;
  }

  /** For any object. One of the host's is only held until `giveBack`. */
  borrow(object: object | null): number {
    const count = this.#objects.size;
    const name = this.add(object);
    if (this.#objects.size > count) this.#borrowed.push(name);
    return name;
  }

  giveBack(): void {
    for (const name of this.#borrowed.splice(0)) this.remove(name);
  }

  get(name: number): object | null {
    return this.#objects.get(name) ?? null;
  }

  remove(name: number): object | null {
    const object = this.get(name);
    if (!object) return null;
    this.#objects.delete(name);
    this.#names.delete(object);
    this.#free.push(name);
    return object;
  }
}
