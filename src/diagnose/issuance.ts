// Gathers the facts about a Service or a Certificate that asks an issuer for a Secret.
import { CERTIFICATES } from '../api/certificate.ts';
import { issuerNameOf } from '../api/issuer.ts';
import { CERTIFICATE_NAME } from '../base/annotations.ts';
import { OWNER } from '../issuer/stores/format.ts';
import { caSecretOf, isServingSecretName } from '../issuer/stores/secret-store.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import { SERVICES } from '../kube/resource.ts';
import type { Issuance } from './facts.ts';
import { notChecked } from './injection/status.ts';
import type { Claimant, Inputs, IssuedKind } from './inputs/inputs.ts';

/** More claims on one Secret than this are not read: a few show the conflict. */
const MAX_CLAIMANTS = 6;

export function describeClaimant(claimant: Claimant): string {
  return `${claimant.kind} ${keyOf(claimant)}`;
}

/** The objects that a Secret's annotations say it was written for. */
export function writersOf(annotations: Record<string, string | undefined>): Omit<Claimant, 'namespace'>[] {
  const names: [IssuedKind, string | undefined][] = [
    ['Service', /^Service\/(.+)/.exec(annotations[OWNER] ?? '')?.[1]],
    ['Certificate', annotations[CERTIFICATE_NAME]],
  ];
  return names.flatMap(([kind, name]) => (name ? [{ kind, name }] : []));
}

export function known<T>(found: T | Error): T | undefined {
  return found instanceof Error ? undefined : found;
}

export function existing<T>(found: T | 'missing' | Error | undefined): T | undefined {
  return found === 'missing' ? undefined : known(found);
}

async function stillClaims(claimant: Claimant, { name }: NamespacedName, inputs: Inputs): Promise<boolean> {
  if (claimant.kind === 'Certificate') return existing(await inputs.certificate(claimant))?.secretName === name;
  const serving = existing(await inputs.service(claimant))?.servingSecret;
  return serving !== undefined && [serving, caSecretOf({ ...claimant, name: serving }).name].includes(name);
}

export async function claimantsOf(secret: NamespacedName, inputs: Inputs): Promise<Claimant[]> {
  return (await inputs.claimants(secret)).slice(0, MAX_CLAIMANTS);
}

async function rivalsOf(self: Claimant, secrets: NamespacedName[], inputs: Inputs): Promise<Claimant[]> {
  const rivals = new Map<string, Claimant>();
  for (const secret of secrets)
    for (const other of await claimantsOf(secret, inputs))
      if (await stillClaims(other, secret, inputs)) rivals.set(describeClaimant(other), other);
  rivals.delete(describeClaimant(self));
  return [...rivals.values()];
}

async function ofService(claimant: Claimant, inputs: Inputs): Promise<Issuance | Error | undefined> {
  const service = await inputs.service(claimant);
  if (service instanceof Error) return service;
  if (service === 'missing' || (service.servingSecret === undefined && !service.misnamed)) return undefined;
  const { servingSecret: name = '', ignored } = service;
  const base = { ...claimant, kind: 'Service' as const, service, ignored };
  if (!isServingSecretName(name)) return { ...base, rivals: [] };
  const secretName = { namespace: claimant.namespace, name };
  const secrets = [secretName, caSecretOf(secretName)];
  const [secret, caSecret] = (await Promise.all(secrets.map((each) => inputs.secret(each)))).map(known);
  const [rivals, warning] = await Promise.all([rivalsOf(claimant, secrets, inputs), inputs.lastWarning?.(claimant)]);
  return { ...base, secretName, secret, caSecret, rivals, warning };
}

async function ofCertificate(claimant: Claimant, inputs: Inputs): Promise<Issuance | Error | undefined> {
  const certificate = await inputs.certificate(claimant);
  if (certificate === 'missing') return undefined;
  if (certificate instanceof Error) return certificate;
  const { namespace } = claimant;
  const { issuerRef, ready, ignored } = certificate;
  const base = { ...claimant, kind: 'Certificate' as const, certificate, ignored };
  if (!certificate.secret) return { ...base, rivals: [] };
  // A manifest may leave its namespace out.
  const secretName = { ...certificate.secret, namespace };
  // In a cluster, a Certificate with a status says itself what is wrong with its issuer.
  const needsIssuer = certificate.issuer && (!ready || inputs.is === 'manifests');
  const issuer = needsIssuer ? known(await inputs.issuer(issuerNameOf({ namespace, issuerRef }))) : undefined;
  const secret = known(await inputs.secret(secretName));
  return { ...base, secretName, secret, issuer, rivals: await rivalsOf(claimant, [secretName], inputs) };
}

/** Undefined if it asks for nothing, and a `NotChecked` message if it cannot be read. */
export async function gatherIssuance(claimant: Claimant, inputs: Inputs): Promise<Issuance | string | undefined> {
  const isService = claimant.kind === 'Service';
  const found = await (isService ? ofService : ofCertificate)(claimant, inputs);
  if (!(found instanceof Error)) return found;
  return notChecked(`${describeClaimant(claimant)} was`, found, 'get', isService ? SERVICES : CERTIFICATES);
}
