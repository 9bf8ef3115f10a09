// cert-manager's Issuer and ClusterIssuer. Each type of issuer reads its own fields, in `issuer/signers/`.
import { at, stringAt } from '../base/json.ts';
import { isObjectName, keyOf } from '../kube/names.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { type CertificateObject, CERTIFICATES, GROUP } from './certificate.ts';

/** On a ClusterIssuer: the namespaces that may have any certificate of it. */
export const TRUSTED_NAMESPACES = 'cainjector/trusted-namespaces';

export type IssuerKind = 'Issuer' | 'ClusterIssuer';
export type CertManagerKind = 'Certificate' | IssuerKind;

export const RESOURCES: Record<CertManagerKind, Resource> = {
  Certificate: CERTIFICATES,
  Issuer: { group: GROUP, version: 'v1', plural: 'issuers' },
  ClusterIssuer: { group: GROUP, version: 'v1', plural: 'clusterissuers' },
};

export interface IssuerName {
  kind: IssuerKind;
  /** Empty for a ClusterIssuer. */
  namespace: string;
  name: string;
}

export interface IssuerObject extends IssuerName {
  isSelfSigned: boolean;
  /** Of a `ca` issuer. A ClusterIssuer's is in the controller's `--cluster-resource-namespace`. */
  caSecretName?: string;
  /** As written in `TRUSTED_NAMESPACES`. */
  trustedNamespaces?: string;
}

export function readIssuer({ metadata: { namespace = '', name, annotations }, spec }: KubeObject): IssuerObject {
  const secretName = stringAt(spec, 'ca', 'secretName') ?? '';
  return {
    kind: namespace ? 'Issuer' : 'ClusterIssuer',
    namespace,
    name,
    isSelfSigned: Boolean(at(spec, 'selfSigned')),
    caSecretName: isObjectName(secretName) ? secretName : undefined,
    trustedNamespaces: namespace ? undefined : annotations?.[TRUSTED_NAMESPACES],
  };
}

export function issuerNameOf({ namespace, issuerRef }: Pick<CertificateObject, 'namespace' | 'issuerRef'>): IssuerName {
  const { kind, name } = issuerRef;
  return kind === 'ClusterIssuer' ? { kind, namespace: '', name } : { kind: 'Issuer', namespace, name };
}

/** `NS/NAME` for an Issuer, and `NAME` for a ClusterIssuer. A name with a slash must not pass for another namespace's. */
export function issuerKeyOf({ namespace, name }: IssuerName): string {
  return keyOf({ namespace, name: encodeURIComponent(name) });
}
