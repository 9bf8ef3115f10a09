import { IssuanceError } from '../../../api/problem.ts';
import type { Clock } from '../../../base/clock.ts';
import { excludedBy, type Scope } from '../../../injector/sources/scope.ts';
import type { TargetKind } from '../../../injector/targets/kinds.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import type { Get } from '../../../runtime/watches.ts';
import type { TrustView } from '../../lifecycle/gate.ts';
import { KeyGenerator } from '../../lifecycle/key-generator.ts';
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
