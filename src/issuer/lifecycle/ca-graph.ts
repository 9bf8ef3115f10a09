// An issuer signs with a Secret, which a Certificate may issue, which names an issuer.
import { IssuanceError } from '../../api/problem.ts';
import type { IssuerName } from '../../api/issuer.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';

/** How to take one step upwards. The controller answers from its watches, and a command by asking. */
export interface CaGraph<C, I> {
  /** The Certificate that issues an issuer's Secret, if one does. */
  certificateOf(issuer: I): Promise<C | undefined>;
  issuerOf(certificate: C): Promise<I | undefined> | I | undefined;
}

const MAX_DEPTH = 8;

/** The Certificates of the CAs above an issuer, from its own up to the top. Throws if they lead in a circle. */
export async function certificatesAbove<C extends NamespacedName, I extends IssuerName>(
  start: I,
  graph: CaGraph<C, I>,
): Promise<C[]> {
  const certificates: C[] = [];
  const path: string[] = [];
  for (let issuer: I | undefined = start; issuer;) {
    const name = `${issuer.kind} ${keyOf(issuer)}`;
    if (path.includes(name)) {
      const message = `An issuer depends on itself: ${[...path, name].join(' needs ')}. Give the CA's Certificate a selfSigned issuer.`;
      throw new IssuanceError('ErrGetKeyPair', message);
    }
    const certificate: C | undefined = await graph.certificateOf(issuer);
    if (!certificate) break;
    if (certificates.push(certificate) > MAX_DEPTH)
      throw new IssuanceError(
        'LimitExceeded',
        `There are more than ${MAX_DEPTH} CAs above this issuer. Shorten the chain.`,
      );
    path.push(name, `Certificate ${keyOf(certificate)}`);
    issuer = await graph.issuerOf(certificate);
  }
  return certificates;
}
