// cert-manager's Certificate. This reader checks nothing, so it serves for an invalid spec too, and is light enough for the
// injector. `certificate-spec.ts` reads what is asked for.
import { at, stringAt } from '../base/json.ts';
import { cut } from '../base/text.ts';
import { isObjectName, type NamespacedName } from '../kube/names.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';

export const GROUP = 'cert-manager.io';
export const CERTIFICATES: Resource = { group: GROUP, version: 'v1', plural: 'certificates' };

/** As written: an omitted kind or group is empty, and means Issuer and cert-manager.io. */
export interface IssuerRef {
  name: string;
  kind: string;
  group: string;
}

export interface CertificateObject extends NamespacedName {
  /** As written. */
  secretName: string;
  /** Absent unless `secretName` is a Secret's name. */
  secret?: NamespacedName;
  issuerRef: IssuerRef;
  isCa: boolean;
}

export function issuerRefOf(spec: unknown): IssuerRef {
  const part = (name: string): string => cut(stringAt(spec, 'issuerRef', name) ?? '', 253);
  return { name: part('name'), kind: part('kind'), group: part('group') };
}

/** Whether the Certificate belongs to an external issuer's controller. What is no API group's name is a mistake. */
export function isExternal({ group }: IssuerRef): boolean {
  return group !== GROUP && isObjectName(group);
}

export function readCertificate({ metadata: { namespace = '', name }, spec }: KubeObject): CertificateObject {
  const secretName = stringAt(spec, 'secretName') ?? '';
  const secret = isObjectName(secretName) ? { namespace, name: secretName } : undefined;
  return { namespace, name, secretName, secret, issuerRef: issuerRefOf(spec), isCa: at(spec, 'isCA') === true };
}
