import type { Clock } from '../../../base/clock.ts';
import { excludedBy, type Scope } from '../../../injector/sources/scope.ts';
import type { IssuedSecret, TargetIndex } from '../../../injector/target-index.ts';
import type { TargetKind } from '../../../injector/targets/kinds.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import type { Reporter } from '../../../runtime/reporter.ts';
import type { TrustView } from '../../lifecycle/gate.ts';
import { type ClusterAccess, type SecretSnapshot, SecretStore } from '../../stores/secret-store.ts';
import type { Dependency } from './dependencies.ts';
import type { Inventory } from './inventory.ts';
import { IssuanceError } from '../../../api/problem.ts';
import type { TrustedCas } from './trusted-cas.ts';

export interface IssuerSettings extends ClusterAccess {
  /** Its dates follow the API server's. */
  clock: Clock;
  scope: Scope;
  /** The kinds with a caBundle that are switched on, and so may be listed. */
  kinds: readonly TargetKind[];
  targets: TargetIndex;
  trustView(secret: IssuedSecret): TrustView;
  fieldManager: string;
  clusterResourceNamespace: string;
  certManagerLeaseNamespace: string;
  /** The CA of the metrics listener. */
  metricsSecret?: NamespacedName;
}

/** What one reconcile works with. */
export interface IssuerContext extends IssuerSettings {
  inventory: Inventory;
  trustedCas: TrustedCas;
  reporter: Reporter;
  dryRun: boolean;
  /** Also aborts when cert-manager starts. */
  signal: AbortSignal;
  /** Has the object reconciled again when this changes. */
  depend(dependency: Dependency): void;
  /** Reconciles whatever depends on this now, without waiting for its watch. */
  notify(dependency: Dependency): void;
  /** Why ClusterIssuers are not known, if they are not. */
  clusterIssuersUnlisted(): string | undefined;
}

export function secretDependency(cluster: ClusterAccess, secret: NamespacedName): Dependency {
  const { client, listerWatcher } = cluster;
  const store = new SecretStore({ client, listerWatcher }, secret, 'Opaque');
  return { id: `secret ${keyOf(secret)}`, watch: (changed, signal) => store.watch(changed, signal) };
}

/** Reads a Secret, and watches it by name. Nothing outside the scope is ever requested. */
export function readSecret(context: IssuerContext, secret: NamespacedName): Promise<SecretSnapshot> {
  const flag = excludedBy(context.scope, secret);
  if (flag) {
    const message = `Secret ${keyOf(secret)} is outside this controller's ${flag}. Add it there.`;
    throw new IssuanceError('SourceNotAllowed', message);
  }
  context.depend(secretDependency(context, secret));
  return new SecretStore(context, secret, 'kubernetes.io/tls').read(context.signal);
}
