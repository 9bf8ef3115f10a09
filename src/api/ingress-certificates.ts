// The Certificates that an Ingress, a Gateway or a ListenerSet asks for, field for field as cert-manager makes them.
import { isIP } from 'node:net';
import { quote } from '../base/text.ts';
import { isObjectName } from '../kube/names.ts';
import { apiVersionOf, type KubeObject } from '../kube/resource.ts';
import { CERTIFICATES, type IssuerRef } from './certificate.ts';
import { readCertificateSpec } from './certificate-spec.ts';
import { invalid } from './fields.ts';
import {
  CLUSTER_ISSUER,
  type IngressObject,
  type IngressSettings,
  ISSUER,
  ISSUER_GROUP,
  ISSUER_KIND,
  isTrue,
  referenceOf,
} from './ingress.ts';
import { inTermsOfAnnotations, isBlank, misspellings, specFromAnnotations } from './ingress-annotations.ts';
import { checked, type Checked } from './problem.ts';

const ACME = 'acme.cert-manager.io/http01';
const ALT_NAMES = 'cert-manager.io/alt-names';
const MAX_CERTIFICATES = 256;

function withoutBlanks<T>(map: Record<string, T | undefined>): Record<string, T> {
  return Object.fromEntries(Object.entries(map).filter(([, value]) => !isBlank(value))) as Record<string, T>;
}

function issuerOf({ annotations }: IngressObject, { defaultIssuer }: IngressSettings): IssuerRef {
  const [issuer, clusterIssuer] = [annotations[ISSUER], annotations[CLUSTER_ISSUER]];
  const rival = [ISSUER, ISSUER_KIND, ISSUER_GROUP].find((key) => key in annotations);
  if (clusterIssuer !== undefined && rival) invalid(`${CLUSTER_ISSUER} and ${rival} are both set. Remove one.`);
  const named = clusterIssuer ?? issuer;
  if (named === '') invalid(`${issuer === '' ? ISSUER : CLUSTER_ISSUER} is empty. Name an issuer.`);
  if (named === undefined && !defaultIssuer.name)
    invalid(
      `There is no default issuer. Set ${ISSUER} or ${CLUSTER_ISSUER}, or the controller's --default-issuer-name.`,
    );
  const kind = clusterIssuer ? 'ClusterIssuer' : issuer ? 'Issuer' : defaultIssuer.kind;
  return {
    name: named ?? defaultIssuer.name,
    kind: annotations[ISSUER_KIND] ?? kind,
    group: annotations[ISSUER_GROUP] ?? defaultIssuer.group,
  };
}

/** Only cert-manager's ACME solver reads these. They are there for a move back to it. */
function solverAnnotations({ kind, name, parent, annotations }: IngressObject): Record<string, string> {
  const inPlace = annotations[`${ACME}-edit-in-place`] === 'true';
  const gateway = isTrue(annotations[`${ACME}-parentreffallback`]) ? parent : undefined;
  const isIngress = kind === 'Ingress';
  return withoutBlanks({
    'cert-manager.io/issue-temporary-certificate': inPlace ? 'true' : undefined,
    [`${ACME}-override-ingress-name`]: inPlace ? name : undefined,
    [`${ACME}-override-ingress-class`]: annotations[`${ACME}-ingress-class`],
    [`${ACME}-override-ingress-ingressclassname`]: annotations[`${ACME}-ingress-ingressclassname`],
    [`${ACME}-parentrefkind`]: isIngress ? undefined : gateway ? 'Gateway' : kind,
    [`${ACME}-parentrefname`]: isIngress ? undefined : (gateway?.name ?? name),
    [`${ACME}-parentrefnamespace`]: gateway?.namespace,
  });
}

function checkSecrets({ secrets }: IngressObject): void {
  if (secrets.length > MAX_CERTIFICATES)
    invalid(`It asks for ${secrets.length} Certificates, and the limit is ${MAX_CERTIFICATES}. Split it.`);
  const twice = secrets.find(({ name }, index) => secrets.findIndex((other) => other.name === name) !== index);
  if (twice) invalid(`Two entries of spec.tls have the secretName ${quote(twice.name)}. Put their hosts in one entry.`);
}

/** For an object that `asksForCertificates`. One bad annotation leaves none, and the problem names it. */
export function certificatesFor(ingress: IngressObject, settings: IngressSettings): Checked<KubeObject[]> {
  return checked(() => {
    checkSecrets(ingress);
    const issuerRef = issuerOf(ingress, settings);
    const annotated = specFromAnnotations(ingress.annotations);
    const { dnsNames = [], ipAddresses = [] } = annotated as Record<string, string[] | undefined>;
    const { namespace, ...owner } = referenceOf(ingress);
    const copied = Object.entries(ingress.annotations).filter(([key]) => settings.extraAnnotations.includes(key));
    const metadata = {
      namespace,
      labels: ingress.labels,
      annotations: { ...Object.fromEntries(copied), ...solverAnnotations(ingress) },
      ownerReferences: [{ ...owner, uid: owner.uid ?? '', controller: true, blockOwnerDeletion: true }],
    };
    return ingress.secrets.map(({ name, hosts }) => {
      const spec = withoutBlanks<unknown>({
        usages: ['digital signature', 'key encipherment'],
        ...annotated,
        secretName: name,
        issuerRef: withoutBlanks({ ...issuerRef }),
        dnsNames: [...hosts.filter((host) => !isIP(host)), ...dnsNames],
        ipAddresses: [...hosts.filter((host) => isIP(host)), ...ipAddresses],
      });
      // An external issuer has kinds of its own.
      const { problem } = readCertificateSpec(spec);
      if (problem) invalid(inTermsOfAnnotations(problem.message));
      return { apiVersion: apiVersionOf(CERTIFICATES), kind: 'Certificate', metadata: { ...metadata, name }, spec };
    });
  });
}

/** Mistakes that leave the other Certificates as they are asked for. */
export function mistakesOf({ kind, skipped, secrets, annotations }: IngressObject): string[] {
  const mistakes = skipped.slice(0, 5).map(({ message }) => message);
  if (kind === 'Ingress' && secrets.length + skipped.length === 0)
    mistakes.push('It has no spec.tls, so it gets no Certificate. Add an entry with hosts and a secretName.');
  if (annotations[ALT_NAMES]?.includes(' '))
    mistakes.push(`${ALT_NAMES} has a space, which becomes part of a name that no client will match. Remove it.`);
  const group = annotations[ISSUER_GROUP];
  if (group && !isObjectName(group))
    mistakes.push(
      `${ISSUER_GROUP} is ${quote(group)}, which is no API group, so nothing will issue its Certificates. Remove it, or give the group with no version.`,
    );
  return [...mistakes, ...misspellings(annotations)];
}
