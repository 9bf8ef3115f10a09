import type { IssuerName } from '../../api/issuer.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { Labels } from '../../kube/labels.ts';
import type { CertificateFacts, Endpoint, IssuerFacts, NetworkPolicy, Pod, Secret, Service } from './objects.ts';

/** An Error means that the answer is not known: the read failed, or the object is not among the files. */
export type Lookup<T> = Promise<T | 'missing' | Error>;

/** The kinds that get certificates from the built-in issuers. They are no targets. */
export type IssuedKind = 'Service' | 'Certificate';

/** An object that asks an issuer for a Secret. */
export interface Claimant extends NamespacedName {
  kind: IssuedKind;
}

/** Where facts come from: a cluster, or manifests. Every read is by name, by selector or within one namespace. */
export interface Inputs {
  is: 'cluster' | 'manifests';
  /** Whether what is not here does not exist. True of a cluster, and of manifests under `--complete`. */
  complete: boolean;
  service(name: NamespacedName): Lookup<Service>;
  endpoints(service: NamespacedName): Promise<Endpoint[] | Error>;
  pods(namespace: string, selector: Labels): Promise<Pod[] | Error>;
  networkPolicies(namespace: string): Promise<NetworkPolicy[] | Error>;
  namespaceLabels(name: string): Lookup<Labels>;
  secret(name: NamespacedName): Lookup<Secret>;
  certificate(name: NamespacedName): Lookup<CertificateFacts>;
  issuer(name: IssuerName): Lookup<IssuerFacts>;
  /** Who may be asking for a Secret. The caller reads each to see whether it still does. */
  claimants(secret: NamespacedName): Promise<readonly Claimant[]>;
  /** The controller's last Event on a Service, if that is a Warning. */
  lastWarning?(service: NamespacedName): Promise<{ reason: string; message: string } | undefined>;
}
