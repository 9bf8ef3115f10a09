import PQueue from 'p-queue';

const MAX_LISTS = 16;
const MAX_LISTS_PER_NAMESPACE = 4;

/** Bounds the lists of one resource that run at once, so that no namespace delays another or fills the memory. */
export class ListSlots {
  readonly #all = new PQueue({ concurrency: MAX_LISTS });
  readonly #byNamespace = new Map<string, PQueue>();

  /** Resolves with a function that gives the slot back. Calling that again does nothing. */
  acquire(namespace = ''): Promise<() => void> {
    let own = this.#byNamespace.get(namespace);
    if (!own) {
      own = new PQueue({ concurrency: MAX_LISTS_PER_NAMESPACE });
      own.on('idle', () => this.#byNamespace.delete(namespace));
      this.#byNamespace.set(namespace, own);
    }
    const queue = own;
    return new Promise((granted) => {
      void queue.add(() => this.#all.add(() => new Promise<void>(granted)));
    });
  }
}
