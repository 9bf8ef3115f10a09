// One Bundle: its newest version, what its copies should hold, and how far they have come.
import { isDeepStrictEqual } from 'node:util';
import { type BundleSpec, readBundleSpec } from '../api/bundle.ts';
import type { Checked } from '../api/problem.ts';
import type { Condition } from '../api/status.ts';
import type { TargetTrust } from '../injector/target-index.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { type Certificate, without } from '../pki/certificate.ts';
import { WriteLimiter } from '../runtime/write-limiter.ts';
import { type BundleContent, contentOf } from './content.ts';
import { Copies, type CopiesContext } from './copies.ts';
import { type CopyKind, ownerReferenceTo } from './copy.ts';

export class BundleState {
  spec: Checked<BundleSpec>;
  /** Undefined until its sources have answered. */
  sourceIds?: string[];
  /** What its sources give. */
  given: readonly Certificate[] = [];
  /** What is wrong with the Bundle itself or its sources. */
  problem?: Condition;
  /** The caller's own permissions or connection are the cause of that. */
  unread = false;
  /** As it should be stored. Undefined while copies are on their way. */
  condition?: Condition;
  /** Undefined while its copies stay as they are. */
  content?: BundleContent;
  readonly copies = new Map<CopyKind, Copies>();
  readonly statusLimiter = new WriteLimiter();
  /** What every copy holds that does not refuse it. */
  #trusted: readonly Certificate[] = [];
  #made: { from: unknown; content: BundleContent }[] = [];

  constructor(
    public object: KubeObject,
    private readonly context: CopiesContext,
    private readonly changed: () => void,
    private readonly signal: AbortSignal,
  ) {
    this.spec = readBundleSpec(object);
  }

  get name(): string {
    return this.object.metadata.name;
  }

  /** The kinds that it writes. Any other is watched only for leftovers, so it may be unreadable. */
  get wantedCopies(): Copies[] {
    return [...this.copies.values()].filter(({ kind }) => this.content?.copies[kind]);
  }

  /** Every list and every copy has had an answer. */
  get tried(): boolean {
    return [...this.copies.values()].every(({ listState, tried }) => listState !== 'pending' && tried);
  }

  /** Undefined if it has no copy and will write none, so that nobody relies on it. */
  get trust(): TargetTrust | undefined {
    const matters = this.content
      ? Object.keys(this.content.copies).length > 0
      : [...this.copies.values()].some(({ listState, written }) => listState === 'pending' || written > 0);
    return matters ? { name: `Bundle ${this.name}`, trusted: this.#trusted, forPods: true } : undefined;
  }

  update(object: KubeObject): void {
    this.object = object;
    this.spec = readBundleSpec(object);
  }

  /** Watches the copies of these kinds, and no others. */
  watchCopies(resources: Partial<Record<CopyKind, Resource>>): void {
    for (const [kind, copies] of this.copies) {
      if (isDeepStrictEqual(copies.resource, resources[kind])) continue;
      copies.stop();
      this.copies.delete(kind);
    }
    for (const [kind, resource] of Object.entries(resources) as [CopyKind, Resource | undefined][]) {
      if (!resource || this.copies.has(kind)) continue;
      this.copies.set(
        kind,
        new Copies(kind, resource, ownerReferenceTo(this.object), this.context, this.changed, this.signal),
      );
    }
  }

  /** Equal input gives the same object. A Bundle that has grown too large asks for two by turns. */
  async contentFor(spec: BundleSpec, certificates: readonly Certificate[]): Promise<BundleContent> {
    const resource = this.copies.get('ClusterTrustBundle')?.resource;
    const from = [{ ...spec, sources: [] }, certificates.map(({ sha256 }) => sha256).sort(), resource];
    const known = this.#made.find((each) => isDeepStrictEqual(each.from, from));
    if (known) return known.content;
    const content = await contentOf(this.object, spec, certificates, resource);
    this.#made = [{ from, content }, ...this.#made.filter((each) => each.content === this.content)];
    return content;
  }

  publish(content: BundleContent | undefined): void {
    if (content && content !== this.content)
      this.#trusted = without(this.#trusted, without(this.#trusted, content.certificates));
    this.content = content;
    for (const copies of this.copies.values()) copies.setContent(content);
    // A copy that was right and has been undone does not count: a tenant could do that for ever.
    const isFault = ({ listState, jobs }: Copies): boolean =>
      listState !== 'listed' || [...jobs.values()].some(({ undone, failure }) => !undone && !failure?.refused);
    if (content && !this.wantedCopies.some(isFault)) this.#trusted = content.certificates;
  }
}
