// Finds what a reference was probably meant to name, among the manifests.
import { distance } from 'fastest-levenshtein';
import { CERTIFICATES } from '../../../api/certificate.ts';
import { readIssuer, RESOURCES } from '../../../api/issuer.ts';
import { keyOf, type NamespacedName, type ObjectName } from '../../../kube/names.ts';
import { SECRETS, SERVICES } from '../../../kube/resource.ts';
import { type CertificateFacts, toCertificate } from '../objects.ts';
import { type ManifestIndex, MultiMap } from './manifest-index.ts';

const MAX_SIGNERS = 8;
const MAX_EDITS = 3;
/** Edit distances cannot be indexed, so only so many Certificates are compared with one name. */
const MAX_COMPARED = 32;

/** A name without its case and punctuation. */
function gist(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** What checks of manifests ask beyond look-ups by name. */
export class Similar {
  readonly #services = new MultiMap<ObjectName>();
  readonly #byGist = new MultiMap<CertificateFacts>();
  readonly #byNamespace = new MultiMap<CertificateFacts>();
  readonly #bySecret = new MultiMap<CertificateFacts>();
  readonly #byHost = new MultiMap<CertificateFacts>();
  /** By the Secret of the `ca` Issuer that signs them. */
  readonly #leaves = new MultiMap<CertificateFacts>();

  constructor(private readonly index: ManifestIndex) {
    for (const { namespace, name } of index.all(SERVICES).map(({ object }) => object.metadata)) {
      this.#services.add(gist(keyOf({ namespace, name })), { namespace, name });
      if (namespace) this.#services.add(`/${name}`, { namespace, name });
    }
    for (const { object } of index.all(CERTIFICATES)) {
      const certificate = toCertificate(object);
      const { namespace, name } = certificate;
      this.#byGist.add(gist(name), certificate);
      this.#byNamespace.add(namespace, certificate);
      this.#bySecret.add(keyOf({ namespace, name: certificate.secretName }), certificate);
      for (const host of certificate.names) this.#byHost.add(host.toLowerCase(), certificate);
      const caSecret = this.#caSecretOf(certificate);
      if (caSecret && !certificate.isCa) this.#leaves.add(keyOf({ namespace, name: caSecret }), certificate);
    }
  }

  #caSecretOf({ issuer }: CertificateFacts): string | undefined {
    const found = issuer && this.index.find(RESOURCES[issuer.kind], issuer);
    return found && readIssuer(found.object).caSecretName;
  }

  /** The Certificates of the CAs above this one, the nearest first. It follows `ca` Issuers in its own namespace. */
  signersOf(leaf: CertificateFacts): CertificateFacts[] {
    const signers: CertificateFacts[] = [];
    for (let below = leaf; signers.length < MAX_SIGNERS && below.issuer?.kind === 'Issuer';) {
      const name = this.#caSecretOf(below);
      const [signer] = name ? this.#bySecret.inNamespace({ namespace: below.namespace, name }) : [];
      if (!signer) break;
      signers.push((below = signer));
    }
    return signers;
  }

  /** For a Service that the files lack: one whose name differs in case or punctuation, or in the namespace alone. */
  service(wanted: NamespacedName): ObjectName | undefined {
    if (this.index.find(SERVICES, wanted)) return undefined;
    return [gist(keyOf(wanted)), gist(wanted.name), `/${wanted.name}`]
      .map((key) => this.#services.get(key)[0])
      .find(Boolean);
  }

  /** For a Certificate that the files lack: its namesake elsewhere, the one with that Secret, or a near-namesake. */
  certificate(wanted: NamespacedName, hosts: readonly string[]): CertificateFacts | undefined {
    if (this.index.find(CERTIFICATES, wanted)) return undefined;
    const some = (list: readonly CertificateFacts[]): CertificateFacts[] => list.slice(0, MAX_COMPARED);
    const serving = hosts.slice(0, MAX_COMPARED).flatMap((host) => some(this.certificatesFor(host)));
    const neighbours = [wanted.namespace, ''].flatMap((namespace) => some(this.#byNamespace.get(namespace)));
    const isNear = ({ name }: ObjectName): boolean =>
      distance(name, wanted.name) <= Math.min(MAX_EDITS, name.length / 3);
    // A namePrefix or a release name was applied to one of the two names only.
    const isAffixed = ({ name }: ObjectName): boolean => name.includes(wanted.name) || wanted.name.includes(name);
    return (
      serving.find((each) => isNear(each) || isAffixed(each)) ??
      this.#byGist.get(gist(wanted.name))[0] ??
      this.#bySecret.inNamespace(wanted)[0] ??
      neighbours.find(isNear)
    );
  }

  hasSecret(name: NamespacedName): boolean {
    return this.index.find(SECRETS, name) !== undefined;
  }

  /** The Certificates that have the host among their names, as it is or under a wildcard. */
  certificatesFor(host: string): readonly CertificateFacts[] {
    const name = host.toLowerCase().replace(/\.$/, '');
    const exact = this.#byHost.get(name);
    return exact.length > 0 ? exact : this.#byHost.get(name.replace(/^[^.]+/, '*'));
  }

  /** The Certificates that the CA in this Secret signs. */
  leavesOf(caSecret: NamespacedName): readonly CertificateFacts[] {
    return this.#leaves.inNamespace(caSecret);
  }
}
