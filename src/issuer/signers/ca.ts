// Finds what signs for an Issuer or a ClusterIssuer, or why nothing can.
import { isExternal } from '../../api/certificate.ts';
import { issuerKeyOf, issuerNameOf } from '../../api/issuer.ts';
import { IssuanceError } from '../../api/problem.ts';
import { SECOND } from '../../base/clock.ts';
import { quote } from '../../base/text.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import { type IssuerContext, readSecret } from '../controllers/certificates/context.ts';
import { claimsDependency, issuerDependency } from '../controllers/certificates/inventory.ts';
import { type CertificateItem, describe, type IssuerItem, type Item } from '../controllers/certificates/items.ts';
import { hasKey, holderOf, oldestOf } from '../lifecycle/claim.ts';
import type { Signer } from '../lifecycle/reissue.ts';
import type { Contents } from '../stores/store.ts';
import { readCa } from './ca-secret.ts';

const MAX_DEPTH = 8;
/** The objects of one manifest arrive within this time of each other. */
const ARRIVAL = 3 * SECOND;

/** A CA's Secret, and the Certificate that issues it, if one of ours does. */
interface Link {
  contents?: Contents;
  certificate?: CertificateItem;
}

/** For an object that is missing, and that `item` names. */
function whileArriving({ clock }: IssuerContext, item: Item): IssuanceError['wait'] {
  const recheckAt = item.createdAt + ARRIVAL;
  return clock.now() < recheckAt ? { expected: true, recheckAt } : {};
}

/** A Certificate that only names a Secret with someone else's key in it does not issue that Secret. */
async function readLink(context: IssuerContext, secret: NamespacedName): Promise<Link> {
  const { contents } = await readSecret(context, secret);
  context.depend(claimsDependency(secret));
  const claimants = context.inventory.certificates.naming(secret);
  const certificate = holderOf(claimants, contents) ?? (hasKey(contents) ? undefined : oldestOf(claimants));
  return { contents, certificate: certificate && !isExternal(certificate.issuerRef) ? certificate : undefined };
}

export function issuerOf(context: IssuerContext, certificate: CertificateItem): IssuerItem | undefined {
  const key = issuerKeyOf(issuerNameOf(certificate));
  context.depend(issuerDependency(key));
  return context.inventory.issuers.byKey.get(key);
}

/** Follows an issuer's Secret to its Certificate and that one's issuer, up to the top. Throws if that leads in a circle. */
async function linksAbove(context: IssuerContext, issuer: IssuerItem, own: NamespacedName): Promise<Link[]> {
  const path = [describe(issuer)];
  const links: Link[] = [];
  for (let secret = own; links.length < MAX_DEPTH;) {
    const link = await readLink(context, secret);
    links.push(link);
    const above = link.certificate && issuerOf(context, link.certificate);
    if (!link.certificate || !above?.secret) return links;
    const circle = path.includes(describe(above));
    path.push(describe(link.certificate), describe(above));
    if (circle) {
      const message = `An issuer depends on itself: ${path.join(' needs ')}. Give the CA's Certificate a selfSigned issuer.`;
      throw new IssuanceError('ErrGetKeyPair', message);
    }
    secret = above.secret;
  }
  throw new IssuanceError(
    'LimitExceeded',
    `There are more than ${MAX_DEPTH} CAs above this issuer. Shorten the chain.`,
  );
}

/** An Issuer reads only in its own namespace, and a ClusterIssuer only in `--cluster-resource-namespace`. */
export async function signerOf(context: IssuerContext, issuer: IssuerItem): Promise<Signer> {
  const { spec, secret } = issuer;
  if (spec.problem) throw new IssuanceError(spec.problem.reason, spec.problem.message);
  if (spec.value.is === 'selfSigned' || !secret) return { is: 'selfSigned' };
  const links = await linksAbove(context, issuer, secret);
  const [{ contents, certificate } = {}] = links;
  if (certificate && !hasKey(contents)) {
    const fact = `Secret ${keyOf(secret)} ${contents ? 'has no key' : 'does not exist'}.`;
    const message = `${fact} ${describe(certificate)} has not been issued yet; its status says why.`;
    throw new IssuanceError('ErrGetKeyPair', message, { expected: true });
  }
  if (!contents) {
    const where = issuer.kind === 'ClusterIssuer' ? ' The namespace is that of --cluster-resource-namespace.' : '';
    const message = `Secret ${keyOf(secret)} does not exist. Create it, or a Certificate with isCA: true that names it.${where}`;
    throw new IssuanceError('ErrGetKeyPair', message, whileArriving(context, issuer));
  }
  return {
    is: 'ca',
    ...readCa(keyOf(secret), contents, context.clock.now()),
    renewedBy: links.flatMap((link) => link.certificate?.renewalPolicy ?? []),
    annotations: links.at(-1)?.contents?.annotations ?? {},
  };
}

/** The same for a Certificate's `issuerRef`, with the issuer's problem worded for the Certificate. */
export async function signerFor(context: IssuerContext, certificate: CertificateItem): Promise<Signer> {
  const { kind, name } = certificate.issuerRef;
  const issuer = issuerOf(context, certificate);
  if (!issuer) {
    const unlisted = kind === 'ClusterIssuer' && context.clusterIssuersUnlisted();
    const what = kind === 'ClusterIssuer' ? `ClusterIssuer ${quote(name)}` : `Issuer ${quote(name)} in this namespace`;
    const message = unlisted
      ? `${what} is not known: ${unlisted}`
      : `There is no ${what}. Create it, or correct spec.issuerRef.`;
    throw new IssuanceError('IssuerNotFound', message, whileArriving(context, certificate));
  }
  try {
    return await signerOf(context, issuer);
  } catch (error) {
    if (!(error instanceof IssuanceError)) throw error;
    const reason = error.reason === 'Unsupported' ? error.reason : 'IssuerNotReady';
    throw new IssuanceError(reason, `${describe(issuer)} is not ready. ${error.message}`, error.wait);
  }
}
