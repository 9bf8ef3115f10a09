// Which Certificates are above and below a CA. Each kind is listed once for a namespace, and only where the walk leads,
// so that rotating a namespace's own CA needs no permission in other namespaces.
import { type CertificateObject, isExternal, readCertificate } from '../api/certificate.ts';
import { type CertManagerKind, issuerKeyOf, issuerNameOf, type IssuerObject, readIssuer } from '../api/issuer.ts';
import { memoize } from '../diagnose/memoize.ts';
import { certificatesAbove } from '../issuer/lifecycle/ca-graph.ts';
import { isObjectName, type NamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';

/** An empty namespace stands for the whole cluster. */
export type ListKind = <T>(kind: CertManagerKind, namespace: string, read: (object: KubeObject) => T) => Promise<T[]>;

/** Whether the built-in issuer could issue it. */
export function canBeOurs({ secret, issuerRef }: CertificateObject): boolean {
  return secret !== undefined && isObjectName(issuerRef.name) && !isExternal(issuerRef);
}

export class CaTree {
  /** By namespace. The empty one gives the ClusterIssuers, and all Certificates. */
  readonly #issuers: (namespace: string) => Promise<IssuerObject[]>;
  readonly #certificates: (namespace: string) => Promise<CertificateObject[]>;

  constructor(list: ListKind) {
    this.#issuers = memoize(String, (namespace: string) =>
      list(namespace ? 'Issuer' : 'ClusterIssuer', namespace, readIssuer),
    );
    this.#certificates = memoize(String, async (namespace: string) =>
      (await list('Certificate', namespace, readCertificate)).filter(canBeOurs),
    );
  }

  /** The Certificates of the `ca` issuers that name this Secret. A ClusterIssuer may mean a namesake elsewhere. */
  async signedWith({ namespace, name }: NamespacedName): Promise<CertificateObject[]> {
    const all = await Promise.all([this.#issuers(namespace), this.#issuers('')]);
    const issuers = all.flat().filter(({ caSecretName }) => caSecretName === name);
    const keys = new Set(issuers.map(issuerKeyOf));
    const certificates = await this.#certificates(
      issuers.some(({ kind }) => kind === 'ClusterIssuer') ? '' : namespace,
    );
    return certificates.filter((certificate) => keys.has(issuerKeyOf(issuerNameOf(certificate))));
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
