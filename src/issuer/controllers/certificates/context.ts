import { isExternal } from '../../../api/certificate.ts';
import type { CertificateSpec } from '../../../api/certificate-spec.ts';
import { IssuanceError, type IssuanceWarning } from '../../../api/problem.ts';
import type { Clock } from '../../../base/clock.ts';
import { excludedBy, type Scope } from '../../../injector/sources/scope.ts';
import type { TargetKind } from '../../../injector/targets/kinds.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import type { ListState } from '../../../runtime/controller.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import type { Get } from '../../../runtime/watches.ts';
import type { TrustView } from '../../lifecycle/gate.ts';
import { KeyGenerator } from '../../lifecycle/key-generator.ts';
import type { Signer } from '../../signers/signer.ts';
import type { SecretState, StoredCertificate } from '../../stores/decode-certificate.ts';
import { SecretCache } from '../../stores/secret-cache.ts';
import type { ClusterAccess, SecretSnapshot } from '../../stores/secret-store.ts';
import { TrustViews } from '../trust-view.ts';
import { Inventory } from './inventory.ts';
import type { CertificateItem } from './items.ts';
import { TrustedCas } from './trusted-cas.ts';

export interface IssuerSettings extends ClusterAccess {
  /** Its dates follow the API server's. */
  clock: Clock;
  scope: Scope;
  /** The kinds with a caBundle that are switched on, and so may be listed. */
  kinds: readonly TargetKind[];
  trust: TrustViews;
  fieldManager: string;
  clusterResourceNamespace: string;
  certManagerLeaseNamespace: string;
  /** `--ca-overlap`. */
  overlap: number;
  /** The CA of the metrics listener. */
  metricsSecret?: NamespacedName;
  /** Present with --enable-certificate-requests. */
  requests?: RequestRouting;
}

/** A Certificate's signer and Secret, where it is issued through CertificateRequests. */
export interface Routed {
  signer: Signer;
  stored?: StoredCertificate;
  /** The `cmctl renew` that its open request carries out. */
  renewal?: string;
  warnings: IssuanceWarning[];
}

/** One reconcile of one Certificate whose spec is valid, without what is remembered of it. */
export interface Assignment {
  context: IssuerContext;
  item: CertificateItem;
  object: KubeObject;
  spec: CertificateSpec;
  secret: NamespacedName;
}

/** Its code is in `../requests/`, and is loaded only with the flag. */
export interface RequestRouting {
  /** Nothing is reconciled until the requests have been listed, since a key may belong to one. */
  index: { state: ListState; notReady(): string[] };
  /** Undefined if its issuer signs it directly. */
  route(job: Assignment, issuer: Signer, stored: StoredCertificate | undefined): Routed | undefined;
  /** Deletes the requests beyond `revisionHistoryLimit`, once there is nothing to issue. */
  prune(job: Assignment, state: SecretState | undefined): Promise<void>;
}

/** An external issuer's Certificate takes CertificateRequests. */
export function isIssuedHere({ requests }: IssuerSettings, { issuerRef }: CertificateItem): boolean {
  return requests !== undefined || !isExternal(issuerRef);
}

/** What one reconcile works with. */
export interface IssuerContext extends IssuerSettings {
  inventory: Inventory;
  secrets: SecretCache;
  trustedCas: TrustedCas;
  keys: KeyGenerator;
  reporter: Reporter;
  dryRun: boolean;
  /** Also aborts when cert-manager starts. */
  signal: AbortSignal;
  get: Get;
}

/** The caller is reconciled again when the Secret changes, or who names it. Nothing outside the scope is ever requested. */
export function readSecret(context: IssuerContext, secret: NamespacedName, isOwn = false): Promise<SecretSnapshot> {
  const flag = excludedBy(context.scope, secret);
  if (!flag) return context.secrets.read(secret, context.get, context.signal, isOwn);
  const message = `Secret ${keyOf(secret)} is outside this controller's ${flag}. Add it there.`;
  throw new IssuanceError('SourceNotAllowed', message);
}

/** The targets that take their bundles from these Certificates. */
export function targetsFedBy({ trust }: IssuerContext, certificates: readonly CertificateItem[]): TrustView['targets'] {
  return certificates.flatMap(({ namespace, name, secret }) =>
    secret ? trust.viewOf({ namespace, secret: secret.name, certificate: name }).targets : [],
  );
}
