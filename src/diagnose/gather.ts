// Collects the facts about one object. All reading and dialling happens here, so that the checks are pure.
import type { Clock } from '../base/clock.ts';
import { distinctBy, groupBy } from '../base/lists.ts';
import { parseSources } from '../injector/sources/parse.ts';
import { isObjectName, keyOf, type NamespacedName } from '../kube/names.ts';
import { NETWORK_POLICIES, PODS, type Resource, SECRETS } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { type Chain, covers, isCa, type Trust, type Verdict, verify } from '../pki/verify/verify.ts';
import type { Dialer } from './dial.ts';
import type {
  CheckEnvironment,
  Facts,
  Issuance,
  PresentedChain,
  ServerFacts,
  SourceFacts,
  StoredChain,
} from './facts.ts';
import type { InjectionResult } from './injection/assess.ts';
import { notChecked } from './injection/status.ts';
import type { Claimant, Inputs } from './inputs/inputs.ts';
import type { Pod } from './inputs/objects.ts';
import { claimantsOf, describeClaimant, existing, gatherIssuance } from './issuance.ts';
import type { KnownLabels } from '../kube/labels.ts';
import { memoize } from './memoize.ts';
import type { Probe } from './probe.ts';
import { dialRoute, type Peer, resolveRoute, type Route, routedEndpoints, serviceOf } from './route.ts';
import { isBlank, type Server } from './server.ts';
import type { Subject } from './subject.ts';

export interface GatherOptions extends Partial<
  Pick<CheckEnvironment, 'kubernetesMinor' | 'certificateIssuer' | 'certificateRequests'>
> {
  inputs: Inputs;
  clock: Clock;
  leaseNamespace: string;
  /** Absent when nothing is to be dialled. */
  dialer?: Dialer;
  probe?: Probe;
  /** What is trusted for a URL with no bundle. */
  systemRoots?: () => Promise<Trust>;
}

/** What the servers of one object share. */
interface GatherScope extends GatherOptions, Pick<Facts, 'subject' | 'injection' | 'sources' | 'now'> {
  isForSomeServer(leaf: Certificate): boolean;
}

/** A Pod may mount any number of Secrets, and few of them are for TLS. */
const MAX_MOUNTED_SECRETS = 8;

export function environmentOf({
  inputs,
  clock,
  kubernetesMinor,
  certificateIssuer = false,
  certificateRequests,
}: GatherOptions): CheckEnvironment {
  return {
    is: inputs.is,
    complete: inputs.complete,
    now: clock.now(),
    kubernetesMinor,
    certificateIssuer,
    certificateRequests,
  };
}

async function gatherSources(subject: Subject, { status }: InjectionResult, inputs: Inputs): Promise<SourceFacts[]> {
  const sources = parseSources(subject.target?.annotations ?? {});
  if (!Array.isArray(sources) || subject.body.slots.length === 0) return [];
  const all = sources.map(async (source): Promise<SourceFacts[]> => {
    const { object: name, kind } = source;
    // A namespaced target may not learn of objects elsewhere, unless the injector let it read them.
    if (!name || (subject.namespace && subject.namespace !== name.namespace && status.reason !== '')) return [];
    if (kind === 'secret') return [{ source, kind: 'Secret', name, secret: name }];
    if (kind !== 'certificate') return [];
    const { secret } = existing(await inputs.certificate(name)) ?? {};
    return [{ source, kind: 'Certificate', name, secret: secret && { ...secret, namespace: name.namespace } }];
  });
  return (await Promise.all(all)).flat();
}

async function gatherPods(
  { service }: Server,
  route: Route,
  inputs: Inputs,
): Promise<Pick<ServerFacts, 'pods' | 'policies' | 'unread'>> {
  const { selector, externalName } = serviceOf(route) ?? {};
  if (!service || !selector?.size || externalName) return { unread: [] };
  const unread = (what: string, error: Error, resource: Resource): string[] => [
    notChecked(`The ${what} of Service ${keyOf(service)} were`, error, 'list', resource),
  ];
  const pods = await inputs.pods(service.namespace, selector);
  if (pods instanceof Error) return { unread: unread('Pods', pods, PODS) };
  const policies = pods.length > 0 ? await inputs.networkPolicies(service.namespace) : [];
  if (policies instanceof Error) return { pods, unread: unread('NetworkPolicies', policies, NETWORK_POLICIES) };
  return { pods, policies, unread: [] };
}

async function heldTrust({ bundle, service }: Server, scope: GatherScope): Promise<Trust | undefined> {
  const { target } = scope.subject;
  // The bundle in an annotated manifest is only a placeholder.
  if (!bundle || (target && scope.inputs.is === 'manifests')) return undefined;
  if (bundle.certificates.length > 0) return { anchors: bundle.certificates, what: 'the caBundle' };
  return isBlank(bundle) && !service && !target ? scope.systemRoots?.() : undefined;
}

function groupByChain(peers: Peer[], judge: (chain: Chain) => Verdict): PresentedChain[] {
  const shown = peers.flatMap((peer) => (peer.handshake.is === 'done' ? [{ peer, chain: peer.handshake.chain }] : []));
  return groupBy(({ chain }) => chain.map(({ sha256 }) => sha256).join(), shown).map((group) => {
    const [{ chain }] = group;
    return { peers: group.map(({ peer }) => peer), chain, verdict: judge(chain) };
  });
}

async function gatherSecrets(
  { host, service }: Server,
  route: Route,
  pods: Pod[],
  judge: (chain: Chain) => Verdict,
  scope: GatherScope,
): Promise<Pick<ServerFacts, 'stored' | 'intended' | 'ownSecrets' | 'unread'>> {
  const { inputs, injection, sources } = scope;
  const stored: StoredChain[] = [];
  const ownSecrets: ServerFacts['ownSecrets'] = [];
  const unread: string[] = [];
  const seen = new Set<string>();
  const injected = new Set(injection?.status.results.flatMap(({ secret }) => (secret ? [keyOf(secret)] : [])));

  async function read(name: NamespacedName, role: 'source' | 'issued' | 'mounted'): Promise<void> {
    if (seen.has(keyOf(name))) return;
    seen.add(keyOf(name));
    const found = await inputs.secret(name);
    // The injection check reports a source that cannot be read.
    if (found instanceof Error && (role !== 'source' || injected.has(keyOf(name))))
      unread.push(notChecked(`Secret ${keyOf(name)} was`, found, 'get', SECRETS));
    const { serving, labels = new Map<string, string>() } = existing(found) ?? {};
    const isForHost = serving !== undefined && covers(serving.chain[0], host);
    // Before it is issued, only a claim shows that a mounted Secret is for TLS.
    const isOwn = role !== 'mounted' || isForHost || (!serving && (await claimantsOf(name, inputs)).length > 0);
    if (isOwn) ownSecrets.push({ ...name, labels });
    if (!serving || !(isForHost || injected.has(keyOf(name)))) return;
    const isAnothers = !isForHost && scope.isForSomeServer(serving.chain[0]);
    stored.push({ secret: name, ...serving, verdict: judge(serving.chain), isAnothers });
  }

  const forHost = (): StoredChain[] => stored.filter(({ chain }) => covers(chain[0], host));
  for (const { secret } of sources) if (secret) await read(secret, 'source');
  const issued = serviceOf(route)?.servingSecret ?? '';
  if (service && isObjectName(issued)) await read({ ...service, name: issued }, 'issued');
  if (service && forHost().length === 0) {
    const mounted = [...new Set(pods.flatMap(({ mounts }) => mounts.map(({ secret }) => secret)))];
    for (const name of mounted.slice(0, MAX_MOUNTED_SECRETS)) await read({ ...service, name }, 'mounted');
  }
  const named = forHost();
  // A CA's own Secret has a `tls.crt` too, which no server is meant to serve.
  const intended =
    named.find(({ verdict }) => verdict.errors.length === 0) ?? named[0] ?? stored.find(({ chain }) => !isCa(chain[0]));
  return { stored, intended, ownSecrets, unread };
}

async function gatherServer(server: Server, scope: GatherScope): Promise<ServerFacts> {
  const { inputs, dialer, injection, now, kubernetesMinor } = scope;
  const { service, host, port, bundle } = server;
  const route = await resolveRoute(server, inputs);
  const mayProbe = service && !serviceOf(route)?.externalName && routedEndpoints(route).length > 0;
  const [workloads, peers, probe, held] = await Promise.all([
    gatherPods(server, route, inputs),
    bundle && dialer ? dialRoute(server, route, dialer, kubernetesMinor) : [],
    mayProbe || (service && route.unread.length > 0) ? scope.probe?.({ ...service, port }) : undefined,
    heldTrust(server, scope),
  ]);
  // A missing bundle is a finding of its own. What is left to know is whether the one to come will do.
  const coming = injection?.complete ? injection.status.certificates : undefined;
  const trust = bundle && (held ?? (coming && { anchors: coming, what: 'the bundle from its sources' }));
  const judge = (chain: Chain): Verdict => verify(chain, host, trust, now, kubernetesMinor);
  const secrets = bundle
    ? await gatherSecrets(server, route, workloads.pods ?? [], judge, scope)
    : { stored: [], ownSecrets: [], unread: [] };
  const unread = [...route.unread, ...workloads.unread, ...secrets.unread];
  const presented = groupByChain(peers, judge);
  return { server, route, ...workloads, peers, probe, held, trust, presented, ...secrets, unread };
}

async function gatherIssuances(
  servers: ServerFacts[],
  scope: GatherScope,
): Promise<Pick<Facts, 'issuances' | 'unread'>> {
  const { inputs, sources } = scope;
  const named: Claimant[] = [
    ...sources.flatMap(({ kind, name, secret }) => (kind === 'Certificate' && secret ? [{ kind, ...name }] : [])),
    ...servers.flatMap(({ server: { service }, route }) =>
      service && serviceOf(route) ? [{ kind: 'Service' as const, ...service }] : [],
    ),
  ];
  const secrets = [
    ...sources.flatMap(({ secret }) => secret ?? []),
    ...servers.flatMap(({ ownSecrets }) => ownSecrets),
  ];
  const claiming = await Promise.all(distinctBy(keyOf, secrets).map((secret) => claimantsOf(secret, inputs)));
  const claimants = distinctBy(describeClaimant, [...named, ...claiming.flat()]);
  const found = await Promise.all(claimants.map((claimant) => gatherIssuance(claimant, inputs)));
  return {
    issuances: found.filter((each): each is Issuance => typeof each === 'object'),
    unread: found.filter((each) => typeof each === 'string'),
  };
}

async function gatherNamespaces(servers: ServerFacts[], scope: GatherScope): Promise<Facts['namespaces']> {
  const selecting = servers.filter(({ server }) => server.interceptors.some((each) => each.namespaceSelector.length));
  const names = selecting.flatMap(({ server, ownSecrets }) => [
    scope.leaseNamespace,
    ...[...ownSecrets, ...(server.service ? [server.service] : [])].map(({ namespace }) => namespace),
  ]);
  const entries = [...new Set(names)].map(async (name): Promise<[string, KnownLabels]> => {
    const found = await scope.inputs.namespaceLabels(name);
    // The API server sets this label on every namespace.
    const labels = new Map([...(existing(found) ?? []), ['kubernetes.io/metadata.name', name]]);
    return [name, { labels, partial: found instanceof Error }];
  });
  return new Map(await Promise.all(entries));
}

/** `injection` is the subject's entry in the result of `assessInjection`, if it has one. */
export async function gatherFacts(
  subject: Subject,
  injection: InjectionResult | undefined,
  options: GatherOptions,
): Promise<Facts> {
  const environment = environmentOf(options);
  const sources = injection ? await gatherSources(subject, injection, options.inputs) : [];
  const isForSomeServer = memoize(
    ({ sha256 }: Certificate) => sha256,
    (leaf) => subject.servers.some(({ host }) => covers(leaf, host)),
  );
  const scope: GatherScope = { ...options, subject, injection, sources, now: environment.now, isForSomeServer };
  const servers = await Promise.all(subject.servers.map((server) => gatherServer(server, scope)));
  const [issued, namespaces] = await Promise.all([gatherIssuances(servers, scope), gatherNamespaces(servers, scope)]);
  const { leaseNamespace } = options;
  return { ...environment, subject, injection, sources, servers, leaseNamespace, namespaces, ...issued };
}
