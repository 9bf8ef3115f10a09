// Finds the Secret that takes a rotation's request, and refuses what cannot be rotated. It changes nothing.
import { type CertificateObject, isExternal, readCertificate } from '../api/certificate.ts';
import { type IssuerKind, issuerNameOf, readIssuer, RESOURCES } from '../api/issuer.ts';
import { CERTIFICATE_NAME } from '../base/annotations.ts';
import { quote } from '../base/text.ts';
import type { IssuedKind } from '../diagnose/inputs/inputs.ts';
import { writersOf } from '../diagnose/issuance.ts';
import type { IssuedSecret } from '../injector/target-index.ts';
import { ownerFor, SERVING_SECRET, toService } from '../issuer/controllers/services/service.ts';
import { STATE } from '../issuer/stores/decode-certificate.ts';
import { checkClaim, COMMAND, OWNER } from '../issuer/stores/format.ts';
import { type ClusterAccess, type SecretSnapshot, SecretStore } from '../issuer/stores/secret-store.ts';
import type { Contents } from '../issuer/stores/store.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import { type KubeObject, SERVICES } from '../kube/resource.ts';
import { canBeOurs, CaTree } from './ca-tree.ts';
import { secretNameOf } from './issued.ts';

/** What the user asks to rotate. */
export interface Operand {
  kind: IssuedKind | 'Secret';
  name: string;
}

export interface RotationSubject {
  kind: Operand['kind'];
  /** Such as `Service shop/webhook`. */
  what: string;
  /** Takes the request. */
  root: IssuedSecret;
  /** It is a CA's Certificate, so others may be under it. */
  isCa: boolean;
}

interface SubjectContext extends ClusterAccess {
  signal: AbortSignal;
}

export function readSecret(cluster: ClusterAccess, secret: IssuedSecret, signal: AbortSignal): Promise<SecretSnapshot> {
  return new SecretStore(cluster, secretNameOf(secret), 'kubernetes.io/tls').read(signal);
}

function secretOf({ namespace, name, secretName }: CertificateObject): IssuedSecret {
  return { namespace, secret: secretName, certificate: name };
}

async function mustGet(
  { client, signal }: SubjectContext,
  kind: IssuedKind | IssuerKind,
  { namespace, name }: NamespacedName,
): Promise<KubeObject> {
  const address = { resource: kind === 'Service' ? SERVICES : RESOURCES[kind], namespace, name };
  const object = await client.get(address, { signal });
  if (!object) throw new Error(`${kind} ${keyOf(address)} does not exist. Check the name, --namespace and --context.`);
  return object;
}

async function mustRead(context: SubjectContext, secret: IssuedSecret, advice: string): Promise<Contents> {
  const { contents } = await readSecret(context, secret, context.signal);
  if (!contents) throw new Error(`Secret ${keyOf(secretNameOf(secret))} does not exist. ${advice}`);
  return contents;
}

async function forService(context: SubjectContext, name: NamespacedName): Promise<IssuedSecret> {
  const what = `Service ${keyOf(name)}`;
  const object = await mustGet(context, 'Service', name);
  const service = toService(object, { ignoreNamespaces: [], onlySources: [] });
  if (!service)
    throw new Error(`${what} has no annotation ${SERVING_SECRET}. Name its certificate/NAME or secret/NAME instead.`);
  if (service.problem) throw new Error(`${what}: ${service.problem.message}`);
  const root = { namespace: name.namespace, secret: service.secret };
  const contents = await mustRead(context, root, 'Run the controller with --enable-issuer, which makes it.');
  checkClaim(`Secret ${keyOf(secretNameOf(root))}`, contents, { owner: ownerFor(name.name), role: 'leaf' });
  return root;
}

async function forSecret(context: SubjectContext, name: NamespacedName): Promise<IssuedSecret> {
  const what = `Secret ${keyOf(name)}`;
  const root = { namespace: name.namespace, secret: name.name };
  const contents = await mustRead(context, root, 'Check the name, --namespace and --context.');
  const [writer] = writersOf(contents.annotations);
  // An owner counts for more than a Certificate's name that is left beside it.
  if (writer && (writer.kind === 'Service' || !contents.annotations[OWNER])) {
    const instead = `${writer.kind.toLowerCase()}/${writer.name}`;
    throw new Error(`${what} is not one of "cainjector issue". Rotate ${quote(instead)} instead.`);
  }
  checkClaim(what, contents, { owner: COMMAND, role: 'leaf' });
  return root;
}

async function forCertificate(
  context: SubjectContext,
  name: NamespacedName,
): Promise<Pick<RotationSubject, 'root' | 'isCa'>> {
  const what = `Certificate ${keyOf(name)}`;
  const notOurs = `${what} is not kept by the built-in issuer. "cainjector status certificate" may say why. Under cert-manager, use "cmctl renew".`;
  const certificate = readCertificate(await mustGet(context, 'Certificate', name));
  const outside = `${what} is signed by a CA outside cainjector. Replace that CA at its issuer, then run "cmctl renew".`;
  if (isExternal(certificate.issuerRef)) throw new Error(outside);
  if (!canBeOurs(certificate)) throw new Error(notOurs);
  const issuerName = issuerNameOf(certificate);
  const issuer = readIssuer(await mustGet(context, issuerName.kind, issuerName));
  if (issuer.caSecretName) {
    // It is only for the advice, so the caller need not be allowed to find it.
    const ca = await CaTree.of(context.client, context.signal)
      .rootAbove(issuer)
      .catch(() => undefined);
    const fix = ca
      ? `Rotate the Certificate at the root: -n ${ca.namespace} certificate/${ca.name}`
      : 'Rotate the Certificate that writes that Secret. If none does, put a new CA there: it signs once it is trusted.';
    throw new Error(`${what} is signed by the CA in the Secret ${quote(issuer.caSecretName)}. ${fix}`);
  }
  if (!issuer.isSelfSigned) throw new Error(outside);
  const root = secretOf(certificate);
  const contents = await mustRead(
    context,
    root,
    'Run the controller with --enable-certificate-issuer, which makes it.',
  );
  const { [STATE]: state, [CERTIFICATE_NAME]: owner } = contents.annotations;
  if (state === undefined || owner !== name.name) throw new Error(notOurs);
  return { root, isCa: certificate.isCa };
}

export async function findSubject(
  context: SubjectContext,
  { kind, name }: Operand,
  namespace: string,
): Promise<RotationSubject> {
  const object = { namespace, name };
  const what = `${kind} ${keyOf(object)}`;
  if (kind === 'Certificate') return { kind, what, ...(await forCertificate(context, object)) };
  return { kind, what, root: await (kind === 'Service' ? forService : forSecret)(context, object), isCa: false };
}
