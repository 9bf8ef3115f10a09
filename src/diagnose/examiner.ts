import { isNamespaceName, keyOf, type NamespacedName } from '../kube/names.ts';
import { SECRETS, SERVICES } from '../kube/resource.ts';
import type { InjectionResult } from './injection/assess.ts';
import { type Server, isBlank } from './server.ts';
import { endpointRemarks, readBackends } from './endpoints.ts';
import { type Remark, remark } from './finding.ts';
import type { Handshake } from './handshake.ts';
import { onceEach } from './once-each.ts';
import { type Passage, passageThrough, toService } from './service.ts';
import { servingChainOf, servingRemarks, type Stored, toX509 } from './serving.ts';
import { notChecked } from './injection/status.ts';
import type { Subject } from './subject.ts';
import { type Trust, verify } from '../pki/verify.ts';
import { lookUp, type CheckContext } from './context.ts';

export interface Examination {
  remarks: Remark[];
  /** A handshake showed that the API server accepts the server. */
  verified: boolean;
}

function unreachable({ service, host, port }: Server, address: string, failure: Handshake & { is: 'failed' }): Remark {
  const where = `${host}:${port}${address === host ? '' : ` (${address})`}`;
  const [what, fix] = failure.connected
    ? ['takes a connection from here but completes no TLS handshake', 'See that it serves TLS on that port.']
    : [
        'cannot be dialled from here',
        service
          ? 'That is usual outside the cluster: run check in a Pod, or pass --no-dial.'
          : 'The API server may have another way to it; else see that it runs.',
      ];
  return remark(
    'warning',
    'Unreachable',
    `${where} ${what} (${failure.cause}), so its certificate is not verified. ${fix}`,
  );
}

/** Follows each call as the API server makes it: Service, port, endpoints, handshake. It reads each object once. */
export class Examiner {
  readonly #service = onceEach(keyOf, (object: NamespacedName) =>
    lookUp(this.world, { resource: SERVICES, ...object }, toService),
  );
  readonly #backends = onceEach(keyOf, (object: NamespacedName) => readBackends(this.world, object));
  readonly #chains = onceEach(keyOf, (object: NamespacedName) =>
    lookUp(this.world, { resource: SECRETS, ...object }, servingChainOf),
  );

  constructor(private readonly world: CheckContext) {}

  async examine(suspect: Subject, callee: Server, appraisal: InjectionResult | undefined): Promise<Examination> {
    const { dial, clock } = this.world;
    const { service, host, port, bundle } = callee;
    const { remarks, address } = service
      ? await this.#route(service, port)
      : { remarks: [] as Remark[], address: host };
    if (!bundle) return { remarks, verified: false };

    const handshake = address ? await dial?.({ address, port, host }) : undefined;
    if (address && handshake?.is === 'failed' && !remarks.some(({ code }) => code === 'NoEndpoints'))
      remarks.push(unreachable(callee, address, handshake));
    const presented = handshake?.is === 'done' ? handshake.chain : undefined;
    const held = await this.#heldTrust(callee, suspect);
    const stored: Stored[] = [];
    for (const secret of appraisal?.status.secrets ?? []) {
      const chains = await this.#chains(secret);
      if (Array.isArray(chains)) stored.push(...chains.map((chain) => ({ secret: keyOf(secret), chain })));
      else remarks.push(...this.#unread(notChecked(`Secret ${keyOf(secret)} was`, chains, 'get', SECRETS)));
    }
    // A missing bundle has been told already. What is left to know is whether the one to come will do.
    const coming = appraisal?.complete ? toX509(appraisal.status.certificates) : undefined;
    const trust = held ?? (coming && { anchors: coming, what: 'the bundle from its sources' });
    const otherHosts = suspect.callees.map((other) => other.host);
    const now = clock.now();
    return {
      remarks: [...remarks, ...servingRemarks({ host, otherHosts, trust, presented, stored, now })],
      verified: Boolean(held && presented && verify(presented, host, held, now).faults.length === 0),
    };
  }

  /** What the API server trusts for this call now. */
  async #heldTrust({ bundle, service }: Server, { target }: Subject): Promise<Trust | undefined> {
    // The bundle in an annotated manifest is only a placeholder.
    if (!bundle || (target && this.world.is === 'manifests')) return undefined;
    if (bundle.certificates.length > 0) return { anchors: toX509(bundle.certificates), what: 'the caBundle' };
    return isBlank(bundle) && !service && !target ? this.world.systemRoots?.() : undefined;
  }

  async #route(object: NamespacedName, number: number): Promise<Passage> {
    const what = `Service ${keyOf(object)}`;
    // A Service's name follows the rule for a namespace's. No other text may reach a URL or a selector.
    const found = [object.namespace, object.name].every(isNamespaceName) ? await this.#service(object) : [];
    if (found instanceof Error)
      return { remarks: this.#unread(notChecked(`${what} and its server were`, found, 'get', SERVICES)) };
    if (!found[0]) {
      const message = `${what} does not exist. Create it or correct the name; if its operator is gone, delete this object too.`;
      return { remarks: [remark('error', 'ServiceMissing', message)] };
    }
    const passage = passageThrough(what, found[0], number);
    if (passage.port && this.world.is === 'cluster')
      passage.remarks.push(...endpointRemarks(what, await this.#backends(object), passage.port));
    return passage;
  }

  #unread(message: string): Remark[] {
    return this.world.is === 'cluster' ? [remark('info', 'NotChecked', message)] : [];
  }
}
