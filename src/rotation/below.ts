// Finds the Secrets under a CA Certificate, at any depth. Each pass does so anew, to see those made meanwhile.
import { CERTIFICATE_NAME } from '../base/annotations.ts';
import { keyOf } from '../kube/names.ts';
import type { CaTree, TreeCertificate } from './ca-tree.ts';
import { describeSecret, type Issued, issuedIn, NO_SECRET, type SecretFacts, secretNameOf } from './issued.ts';
import type { ClusterReader } from './reader.ts';

/**
 * Naming the CA's issuer is not enough. The Certificate may never have been issued by it, and a ClusterIssuer may mean
 * a Secret of the same name in another namespace.
 */
function isFromCa({ issuerRef }: TreeCertificate, facts: SecretFacts, cas: ReadonlySet<string>): boolean {
  if (facts.published.some(({ sha256 }) => cas.has(sha256))) return true;
  return issuerRef.kind !== 'ClusterIssuer' && facts.annotations?.['cert-manager.io/issuer-name'] === issuerRef.name;
}

/**
 * Each CA comes before what it signs. `cas` is the SHA-256 of the CA's roots, the replaced ones too. A Secret that
 * does not exist, or may not be read, is among them.
 */
export async function secretsBelow(
  root: Issued,
  cas: ReadonlySet<string>,
  tree: CaTree,
  reader: Pick<ClusterReader, 'secrets'>,
): Promise<Issued[]> {
  const found = new Map([[root.what, root]]);
  for (let parents = [root]; parents.length > 0;) {
    const families = [];
    for (const { secret, what, above } of parents)
      families.push({ above: [...above, what], certificates: await tree.signedWith(secretNameOf(secret)) });
    const names = families.flatMap(({ certificates }) => certificates.flatMap(({ secret }) => secret ?? []));
    const read = await reader.secrets(names);
    parents = [];
    for (const { above, certificates } of families) {
      for (const certificate of certificates) {
        const { namespace, name, secretName, isCa, broken } = certificate;
        const secret = { namespace, secret: secretName, certificate: name };
        const facts = read.get(keyOf(secretNameOf(secret))) ?? NO_SECRET;
        const isItsOwn = facts.annotations?.[CERTIFICATE_NAME] === name && isFromCa(certificate, facts, cas);
        if (found.has(describeSecret(secret)) || (facts.annotations && !isItsOwn)) continue;
        const issued = { ...issuedIn(secret, facts, above), broken };
        found.set(issued.what, issued);
        if (isCa) parents.push(issued);
      }
    }
  }
  return [...found.values()].slice(1);
}
