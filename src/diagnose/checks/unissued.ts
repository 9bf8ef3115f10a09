// For manifests: what a Certificate or an annotated Service shows before anything is issued.
import { ALLOW_INJECTION, INJECT_FROM, INJECT_FROM_SECRET } from '../../base/annotations.ts';
import { quote } from '../../base/text.ts';
import { caSecretOf, isServingSecretName } from '../../issuer/stores/secret-store.ts';
import { keyOf } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import type { CertificateIssuance, Facts, ServerFacts } from '../facts.ts';
import { finding, type Finding } from '../finding.ts';
import type { Similar } from '../inputs/manifests/similar.ts';
import { serviceOf } from '../route.ts';
import { annotationPointer } from '../subject.ts';

function mounts({ pods = [] }: ServerFacts, name: string): boolean {
  return pods.some((pod) => pod.mounts.some(({ secret }) => secret === name));
}

/** Any Certificate of the files that has the name will do: which one is served may be decided elsewhere. */
function wrongNames(
  server: ServerFacts,
  source: CertificateIssuance,
  { complete }: Facts,
  similar: Similar,
): Finding[] {
  const { host, bundle, prefix, pointer } = server.server;
  if (!bundle || similar.certificatesFor(host).length > 0) return [];
  const { isCa } = source.certificate;
  const leaves = isCa && source.secretName ? similar.leavesOf(source.secretName) : [];
  const mounted = leaves.slice(0, 32).find(({ secretName }) => mounts(server, secretName));
  const leaf = isCa ? (mounted ?? leaves[0]) : source.certificate;
  if (!leaf) return [];
  const has = someOf(leaf.names.map(quote)) || 'no names';
  const name = keyOf({ namespace: source.namespace, name: leaf.name });
  const message = `Certificate ${name} is for ${has}, but the API server asks for ${host}. Add that to its dnsNames.`;
  return [finding(!isCa || mounted || complete ? 'error' : 'warning', 'NameMismatch', prefix + message, pointer)];
}

/** The Service issuer gives each Service a CA of its own, so no other Secret has it. */
function otherSecret(server: ServerFacts, { sources, injection }: Facts): Finding[] {
  const { service, bundle, prefix, pointer } = server.server;
  const name = serviceOf(server.route)?.servingSecret ?? '';
  if (!service || !bundle || !isServingSecretName(name) || sources.length === 0) return [];
  const serving = { ...service, name };
  const own = [serving, caSecretOf(serving)].map(keyOf);
  const isCopyPossible = sources.length < (injection?.status.sources.length ?? 0);
  if (isCopyPossible || sources.some(({ secret }) => secret && own.includes(keyOf(secret)))) return [];
  const message =
    `Service ${keyOf(service)} has its certificate issued into Secret ${keyOf(serving)}, but the bundle comes from ` +
    `${someOf(sources.map(({ source }) => source.id))}. Annotate this object with ${INJECT_FROM_SECRET}: ${keyOf(serving)}.`;
  const isServed = !server.pods?.length || mounts(server, name);
  return [finding(isServed ? 'error' : 'warning', 'UnknownAuthority', prefix + message, pointer)];
}

function notOptedIn(source: CertificateIssuance, { subject }: Facts): Finding[] {
  if (source.certificate.allowsInjection || source.secret || !source.secretName) return [];
  const message =
    `Secret ${keyOf(source.secretName)} will be issued without the annotation ${ALLOW_INJECTION}. ` +
    `Name its Certificate instead, with ${INJECT_FROM}: ${keyOf(source)}.`;
  return [finding('warning', 'SourceNotAllowed', message, annotationPointer(subject))];
}

export function unissued(facts: Facts, similar: Similar): Finding[] {
  const { sources, issuances, servers } = facts;
  const certificates = issuances.filter((each) => each.kind === 'Certificate');
  const ofCertificates = sources.flatMap(({ kind, name }) => {
    const source = certificates.find((each) => {
      const named = kind === 'Certificate' ? each : each.secretName;
      return named && keyOf(named) === keyOf(name);
    });
    if (!source) return [];
    return [
      ...(kind === 'Secret' ? notOptedIn(source, facts) : []),
      ...servers.flatMap((server) => wrongNames(server, source, facts, similar)),
    ];
  });
  return [...ofCertificates, ...servers.flatMap((server) => otherSecret(server, facts))];
}
