// Which Certificates are above and below a CA. Each kind is listed once for a namespace, and only where the walk leads,
// so that rotating a namespace's own CA needs no permission in other namespaces.
import { type CertificateObject, isExternal, readCertificate } from '../api/certificate.ts';
import {
  type CertManagerKind,
  issuerKeyOf,
  issuerNameOf,
  type IssuerObject,
  readIssuer,
  RESOURCES,
} from '../api/issuer.ts';
import { groupBy } from '../base/lists.ts';
import { reportedHealth } from '../diagnose/health.ts';
import { memoize } from '../diagnose/memoize.ts';
import { certificatesAbove } from '../issuer/lifecycle/ca-graph.ts';
import type { Client } from '../kube/client/client.ts';
import { isObjectName, type NamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import { list } from '../kube/watch/list.ts';

/** An empty namespace stands for the whole cluster. */
export type ListKind = <T>(kind: CertManagerKind, namespace: string, read: (object: KubeObject) => T) => Promise<T[]>;

export interface TreeCertificate extends CertificateObject {
  /** Why it will not be issued until someone edits it, or its issuer. */
  broken?: string;
}

/** The reasons that no wait ends. */
const LASTING = ['InvalidSpec', 'Unsupported', 'NotPermitted', 'CannotSign'];

function toTreeCertificate(object: KubeObject): TreeCertificate {
  const { ready, heldUp } = reportedHealth(object, 'current spec');
  const cause = [ready, heldUp].find((each) => each?.status === false && LASTING.includes(each.reason));
  return { ...readCertificate(object), broken: cause && `${cause.reason}: ${cause.message.replace(/\.$/, '')}` };
}

/** Whether the built-in issuer could issue it. */
export function canBeOurs({ secret, issuerRef }: CertificateObject): boolean {
  return secret !== undefined && isObjectName(issuerRef.name) && !isExternal(issuerRef);
}

export class CaTree {
  /** By namespace. The empty one gives the ClusterIssuers, and all Certificates. */
  readonly #issuers: (namespace: string) => Promise<IssuerObject[]>;
  readonly #certificates: (namespace: string) => Promise<TreeCertificate[]>;
  /** The same, by `issuerKeyOf`. */
  readonly #byIssuer: (namespace: string) => Promise<Map<string, TreeCertificate[]>>;

  constructor(listKind: ListKind) {
    this.#issuers = memoize(String, (namespace: string) =>
      listKind(namespace ? 'Issuer' : 'ClusterIssuer', namespace, readIssuer),
    );
    this.#certificates = memoize(String, async (namespace: string) =>
      (await listKind('Certificate', namespace, toTreeCertificate)).filter(canBeOurs),
    );
    this.#byIssuer = memoize(String, async (namespace: string) => {
      const keyFor = (certificate: TreeCertificate): string => issuerKeyOf(issuerNameOf(certificate));
      return new Map(groupBy(keyFor, await this.#certificates(namespace)).map((group) => [keyFor(group[0]), group]));
    });
  }

  /** As the cluster has it now. */
  static of(client: Client, signal: AbortSignal): CaTree {
    return new CaTree(async (kind, namespace, transform) => {
      const { items } = await list(client, { resource: RESOURCES[kind], namespace }, transform, signal);
      return [...items.values()];
    });
  }

  /** The Certificates of the `ca` issuers that name this Secret. A ClusterIssuer may mean a namesake elsewhere. */
  async signedWith({ namespace, name }: NamespacedName): Promise<TreeCertificate[]> {
    const all = await Promise.all([this.#issuers(namespace), this.#issuers('')]);
    const issuers = all.flat().filter(({ caSecretName }) => caSecretName === name);
    const byIssuer = await this.#byIssuer(issuers.some(({ kind }) => kind === 'ClusterIssuer') ? '' : namespace);
    return issuers.flatMap((issuer) => byIssuer.get(issuerKeyOf(issuer)) ?? []);
  }

  /** The self-signed Certificate at the top, if there is one. Throws if the issuers lead in a circle. */
  async rootAbove(issuer: IssuerObject): Promise<CertificateObject | undefined> {
    const above = await certificatesAbove<CertificateObject, IssuerObject>(issuer, {
      // Only the controller knows the namespace of a ClusterIssuer's Secret, so that is looked for in all.
      certificateOf: async ({ namespace, caSecretName }) =>
        caSecretName
          ? (await this.#certificates(namespace)).find(({ secretName }) => secretName === caSecretName)
          : undefined,
      issuerOf: (certificate) => this.#issuerOf(certificate),
    });
    const top = above.at(-1);
    return top && (await this.#issuerOf(top))?.isSelfSigned ? top : undefined;
  }

  async #issuerOf(certificate: CertificateObject): Promise<IssuerObject | undefined> {
    const { namespace, name } = issuerNameOf(certificate);
    return (await this.#issuers(namespace)).find((issuer) => issuer.name === name);
  }
}
