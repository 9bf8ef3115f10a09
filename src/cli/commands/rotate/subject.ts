// Finds the Secrets that a rotation concerns, and refuses what cannot be rotated. It changes nothing.
import { isExternal, type IssuerRef, issuerRefOf } from '../../../api/certificate.ts';
import { RESOURCES } from '../../../api/issuer.ts';
import { CERTIFICATE_NAME } from '../../../base/annotations.ts';
import type { Clock } from '../../../base/clock.ts';
import { at, stringAt } from '../../../base/json.ts';
import { quote } from '../../../base/text.ts';
import { pauseShownBy, readPause } from '../../../diagnose/standby.ts';
import type { IssuedSecret } from '../../../injector/target-index.ts';
import { ownerFor, SERVING_SECRET, toService } from '../../../issuer/controllers/services/service.ts';
import { STATE } from '../../../issuer/stores/decode-certificate.ts';
import { bundleIn, checkClaim, COMMAND, OWNER } from '../../../issuer/stores/format.ts';
import { type ClusterAccess, SecretStore } from '../../../issuer/stores/secret-store.ts';
import type { Contents, StoreSnapshot } from '../../../issuer/stores/store.ts';
import { isObjectName, keyOf, type NamespacedName } from '../../../kube/names.ts';
import { type KubeObject, type Resource, SERVICES } from '../../../kube/resource.ts';
import { list } from '../../../kube/watch/list.ts';
import { without } from '../../../pki/certificate.ts';
import type { Operand } from './flags.ts';

export interface RotationSubject {
  kind: Operand['kind'];
  /** Such as `Service shop/webhook`. */
  what: string;
  /** Takes the request. */
  root: IssuedSecret;
  /** The Secrets of the Certificates under a CA Certificate, at any depth. */
  below: IssuedSecret[];
}

interface Context extends ClusterAccess {
  signal: AbortSignal;
}

/** Issuers can name each other's Secrets in a circle. */
const MAX_DEPTH = 8;

export function secretNameOf({ namespace, secret }: IssuedSecret): NamespacedName {
  return { namespace, name: secret };
}

export function readSecret(cluster: ClusterAccess, secret: IssuedSecret, signal: AbortSignal): Promise<StoreSnapshot> {
  return new SecretStore(cluster, secretNameOf(secret), 'kubernetes.io/tls').read(signal);
}

async function mustGet(
  { client, signal }: Context,
  kind: string,
  address: { resource: Resource; namespace?: string; name: string },
): Promise<KubeObject> {
  const object = await client.get(address, { signal });
  if (!object) throw new Error(`${kind} ${keyOf(address)} does not exist. Check the name, --namespace and --context.`);
  return object;
}

async function mustRead(context: Context, secret: IssuedSecret, advice: string): Promise<Contents> {
  const { contents } = await readSecret(context, secret, context.signal);
  if (!contents) throw new Error(`Secret ${keyOf(secretNameOf(secret))} does not exist. ${advice}`);
  return contents;
}

async function forService(context: Context, name: NamespacedName): Promise<IssuedSecret> {
  const what = `Service ${keyOf(name)}`;
  const object = await mustGet(context, 'Service', { resource: SERVICES, ...name });
  const service = toService(object, { ignoreNamespaces: [], onlySources: [] });
  if (!service)
    throw new Error(`${what} has no annotation ${SERVING_SECRET}. Name its certificate/NAME or secret/NAME instead.`);
  if (service.problem) throw new Error(`${what}: ${service.problem.message}`);
  const root = { namespace: name.namespace, secret: service.secret };
  const contents = await mustRead(context, root, 'Run the controller with --enable-issuer, which makes it.');
  checkClaim(`Secret ${keyOf(secretNameOf(root))}`, contents, { owner: ownerFor(name.name), role: 'leaf' });
  return root;
}

async function forSecret(context: Context, name: NamespacedName): Promise<IssuedSecret> {
  const what = `Secret ${keyOf(name)}`;
  const root = { namespace: name.namespace, secret: name.name };
  const contents = await mustRead(context, root, 'Check the name, --namespace and --context.');
  const { [OWNER]: owner, [CERTIFICATE_NAME]: certificate } = contents.annotations;
  const service = /^Service\/(.*)/.exec(owner ?? '')?.[1];
  const instead = service ? `service/${service}` : !owner && certificate && `certificate/${certificate}`;
  if (instead) throw new Error(`${what} is not one of "cainjector issue". Rotate ${quote(instead)} instead.`);
  checkClaim(what, contents, { owner: COMMAND, role: 'leaf' });
  return root;
}

interface CertificateInfo {
  secret: IssuedSecret;
  issuerRef: IssuerRef;
  isCa: boolean;
}

function toCertificate({ metadata: { namespace = '', name }, spec }: KubeObject): CertificateInfo | undefined {
  const [secret = '', issuerRef] = [stringAt(spec, 'secretName'), issuerRefOf(spec)];
  if (!isObjectName(secret) || !isObjectName(issuerRef.name) || isExternal(issuerRef)) return undefined;
  return { secret: { namespace, secret, certificate: name }, issuerRef, isCa: at(spec, 'isCA') === true };
}

async function listCertificates({ client, signal }: Context, namespace?: string): Promise<CertificateInfo[]> {
  return [
    ...(await list(client, { resource: RESOURCES.Certificate, namespace }, toCertificate, signal)).items.values(),
  ];
}

/** The Certificates of the `ca` issuers that name this Secret. A ClusterIssuer may mean a namesake elsewhere. */
async function issuedFrom(context: Context, { namespace, secret }: IssuedSecret): Promise<CertificateInfo[]> {
  const namesOf = async (resource: Resource, within?: string): Promise<string[]> => {
    const matching = ({ metadata, spec }: KubeObject): string | undefined =>
      stringAt(spec, 'ca', 'secretName') === secret ? metadata.name : undefined;
    return [...(await list(context.client, { resource, namespace: within }, matching, context.signal)).items.values()];
  };
  const [issuers, clusterIssuers] = await Promise.all([
    namesOf(RESOURCES.Issuer, namespace),
    namesOf(RESOURCES.ClusterIssuer),
  ]);
  const certificates = await listCertificates(context, clusterIssuers.length > 0 ? undefined : namespace);
  return certificates.filter(({ secret: own, issuerRef: { kind, name } }) =>
    kind === 'ClusterIssuer' ? clusterIssuers.includes(name) : own.namespace === namespace && issuers.includes(name),
  );
}

async function certificatesBelow(context: Context, root: IssuedSecret, contents: Contents): Promise<IssuedSecret[]> {
  const cas = bundleIn(contents);
  const seen = new Set([keyOf(secretNameOf(root))]);
  const [parents, below] = [[root], [] as IssuedSecret[]];
  // An array's iterator also visits what is pushed meanwhile.
  for (const parent of parents) {
    for (const { secret, isCa } of await issuedFrom(context, parent)) {
      const key = keyOf(secretNameOf(secret));
      const stored = seen.has(key) ? undefined : (await readSecret(context, secret, context.signal)).contents;
      const isItsOwn = stored?.annotations[CERTIFICATE_NAME] === secret.certificate;
      if (!stored || !isItsOwn || without(cas, bundleIn(stored)).length === cas.length) continue;
      seen.add(key);
      below.push(secret);
      if (isCa) parents.push(secret);
    }
  }
  return below;
}

/** The spec of a Certificate's issuer, and the namespace of its Secret, which only the controller knows for a ClusterIssuer. */
async function issuerOf(
  context: Context,
  { secret, issuerRef }: CertificateInfo,
): Promise<{ spec: unknown; namespace?: string }> {
  const kind = issuerRef.kind === 'ClusterIssuer' ? 'ClusterIssuer' : 'Issuer';
  const namespace = kind === 'Issuer' ? secret.namespace : undefined;
  const { spec } = await mustGet(context, kind, { resource: RESOURCES[kind], namespace, name: issuerRef.name });
  return { spec, namespace };
}

/** The self-signed Certificate above this one, if there is one. */
async function rootAbove(context: Context, certificate: CertificateInfo, depth = 0): Promise<IssuedSecret | undefined> {
  const { spec, namespace } = await issuerOf(context, certificate);
  if (at(spec, 'selfSigned')) return certificate.secret;
  const secretName = stringAt(spec, 'ca', 'secretName');
  const parent = (await listCertificates(context, namespace)).find(({ secret }) => secret.secret === secretName);
  return parent && depth < MAX_DEPTH ? rootAbove(context, parent, depth + 1) : undefined;
}

async function forCertificate(
  context: Context,
  name: NamespacedName,
): Promise<Pick<RotationSubject, 'root' | 'below'>> {
  const what = `Certificate ${keyOf(name)}`;
  const notOurs = `${what} is not kept by the built-in issuer. "cainjector status certificate" may say why. Under cert-manager, use "cmctl renew".`;
  const certificate = toCertificate(
    await mustGet(context, 'Certificate', { resource: RESOURCES.Certificate, ...name }),
  );
  if (!certificate) throw new Error(notOurs);
  const { secret: root, isCa } = certificate;
  const { spec } = await issuerOf(context, certificate);
  const caSecret = stringAt(spec, 'ca', 'secretName');
  if (caSecret !== undefined) {
    // It is only for the advice, so the caller need not be allowed to find it.
    const ca = await rootAbove(context, certificate).catch(() => undefined);
    const fix = ca
      ? `Rotate the Certificate at the root: -n ${ca.namespace} certificate/${ca.certificate}`
      : 'Rotate the Certificate that writes that Secret. If none does, put a new CA there: it signs once it is trusted.';
    throw new Error(`${what} is signed by the CA in the Secret ${quote(caSecret)}. ${fix}`);
  }
  const contents = await mustRead(
    context,
    root,
    'Run the controller with --enable-certificate-issuer, which makes it.',
  );
  const { [STATE]: state, [CERTIFICATE_NAME]: owner } = contents.annotations;
  if (!at(spec, 'selfSigned') || state === undefined || owner !== name.name) throw new Error(notOurs);
  return { root, below: isCa ? await certificatesBelow(context, root, contents) : [] };
}

export async function whyStandingBy(
  { root: { namespace, certificate: name } }: RotationSubject,
  context: Context & { clock: Clock },
  leaseNamespace: string,
): Promise<string | undefined> {
  if (!name) return undefined;
  const [pause, certificate] = await Promise.all([
    readPause(context, leaseNamespace),
    mustGet(context, 'Certificate', { resource: RESOURCES.Certificate, namespace, name }),
  ]);
  return (pause ?? pauseShownBy(certificate, context.clock.now()))?.message;
}

export async function findSubject(
  context: Context,
  { kind, name }: Operand,
  namespace: string,
): Promise<RotationSubject> {
  const object = { namespace, name };
  const what = `${kind} ${keyOf(object)}`;
  if (kind === 'Certificate') return { kind, what, ...(await forCertificate(context, object)) };
  return { kind, what, root: await (kind === 'Service' ? forService : forSecret)(context, object), below: [] };
}
