// All that the checks know of one object. `gather.ts` collects it, and every check is a pure function of it.
import type { Source } from '../injector/sources/source.ts';
import type { NamespacedName } from '../kube/names.ts';
import type { Chain, Trust, Verdict } from '../pki/verify/verify.ts';
import type { Finding } from './finding.ts';
import type { InjectionResult } from './injection/assess.ts';
import type { Claimant, Inputs } from './inputs/inputs.ts';
import type { CertificateFacts, IssuerFacts, NetworkPolicy, Pod, Secret, Service } from './inputs/objects.ts';
import type { KnownLabels, Labels } from '../kube/labels.ts';
import type { ProbeResult } from './probe.ts';
import type { Peer, Route } from './route.ts';
import type { Server } from './server.ts';
import type { Subject } from './subject.ts';

/** What holds for a whole run. */
export interface CheckEnvironment extends Pick<Inputs, 'is' | 'complete'> {
  now: number;
  /** The API server's minor version, if known. Which certificates Go takes depends on it. */
  kubernetesMinor?: number;
  /** The built-in issuer, and not cert-manager, is said to fulfil Certificates. */
  certificateIssuer: boolean;
  /** It also serves CertificateRequests. */
  certificateRequests?: boolean;
}

export interface Facts extends CheckEnvironment {
  subject: Subject;
  /** Absent unless the object is annotated, and its sources are in scope. */
  injection?: InjectionResult;
  sources: SourceFacts[];
  /** In manifests: the ids of the sources whose problem something in the cluster may yet mend. */
  provisional?: ReadonlySet<string>;
  /** The Services and Certificates that ask an issuer for the Secrets that this object depends on. */
  issuances: Issuance[];
  servers: ServerFacts[];
  /** Where the controller's Lease is. */
  leaseNamespace: string;
  /** The labels of the namespaces that a webhook's `namespaceSelector` has to be held against. */
  namespaces: ReadonlyMap<string, KnownLabels>;
  /** What could not be read, as `NotChecked` messages. */
  unread: string[];
}

/** A source that is a Secret or a Certificate. */
export interface SourceFacts {
  source: Source;
  kind: 'Secret' | 'Certificate';
  name: NamespacedName;
  /** The Secret that holds its data, if known. */
  secret?: NamespacedName;
}

/** A chain that some of a server's Pods present. */
export interface PresentedChain {
  peers: Peer[];
  chain: Chain;
  verdict: Verdict;
}

/** A serving certificate in a Secret. */
export interface StoredChain {
  secret: NamespacedName;
  key: string;
  chain: Chain;
  verdict: Verdict;
  /** It is not for this server, but for another of the object's, with which it shares a CA. */
  isAnothers: boolean;
}

export interface ServerFacts {
  server: Server;
  route: Route;
  /** What the Service selects. Absent when it has no selector, or they are not known. */
  pods?: Pod[];
  policies?: NetworkPolicy[];
  /** Empty when nothing was dialled. */
  peers: Peer[];
  probe?: ProbeResult;
  /** What the API server trusts for this call now. */
  held?: Trust;
  /** What chains are verified against: `held`, or else the bundle that the sources will give. */
  trust?: Trust;
  presented: PresentedChain[];
  /** The certificates of the object's source Secrets, and those for this host that its Pods mount. */
  stored: StoredChain[];
  /** Of those, the one that this server is meant to serve. */
  intended?: StoredChain;
  /** The Secrets that hold this server's certificate or its CA, or will. */
  ownSecrets: (NamespacedName & { labels: Labels })[];
  /** What could not be read, as `NotChecked` messages. */
  unread: string[];
}

/** An absent object is `missing`; one that is not known is left out. */
interface IssuanceOf<Kind extends Claimant['kind']> extends Claimant {
  kind: Kind;
  /** Absent when it names no valid Secret. */
  secretName?: NamespacedName;
  secret?: Secret | 'missing';
  /** The others that ask for the same Secret. */
  rivals: Claimant[];
  /** The codes in its own `cainjector/ignore-findings`. */
  ignored: string[];
}

export interface ServiceIssuance extends IssuanceOf<'Service'> {
  service: Service;
  caSecret?: Secret | 'missing';
  /** The controller's last Event on it, if that is a Warning. */
  warning?: { reason: string; message: string };
}

export interface CertificateIssuance extends IssuanceOf<'Certificate'> {
  certificate: CertificateFacts;
  issuer?: IssuerFacts | 'missing';
}

export type Issuance = ServiceIssuance | CertificateIssuance;

export type Check = (facts: Facts) => Finding[];

/** Its findings get the server's pointer, and the webhook's name where the object has several servers. */
export type ServerCheck = (server: ServerFacts, facts: Facts) => Finding[];
