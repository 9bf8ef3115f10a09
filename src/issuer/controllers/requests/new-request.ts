// The CertificateRequest for one revision of a Certificate, as cert-manager makes it. Pure.
import { createHash } from 'node:crypto';
import { KEY_SECRET, REVISION } from '../../../api/certificate-request.ts';
import { USAGES } from '../../../api/usages.ts';
import { CERTIFICATE_NAME } from '../../../base/annotations.ts';
import { at, listAt } from '../../../base/json.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { ORDER, type RequestOrder } from './items.ts';

const MAX_STEM = 233;
/** A GitOps tool would take the request for its own, and prune it. */
const NOT_COPIED = /^(kubectl\.kubernetes\.io|fluxcd\.io|argocd\.argoproj\.io|cainjector)\//;

export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** The second is for when another's request has the first, such as that of a deleted Certificate with this name. */
export function requestNames({ metadata: { name, uid } }: KubeObject, revision: number): string[] {
  const stem = name.length > MAX_STEM ? name.slice(0, MAX_STEM - 16) + digestOf(name) : name;
  return [`${stem}-${revision}`, `${stem}-${revision}-${digestOf(uid).slice(0, 8)}`];
}

export function newRequest(
  { metadata, spec }: KubeObject,
  request: { name: string; revision: number; csr: string; keySecret: string; order: RequestOrder },
): KubeObject {
  const { namespace, name, uid = '', labels, annotations = {} } = metadata;
  // The CSR has each usage once, and cert-manager's libraries compare the two lists.
  const usages = listAt(spec, 'usages').filter(
    (usage, index, all) => all.findIndex((each) => USAGES.get(String(each)) === USAGES.get(String(usage))) === index,
  );
  const issuerRef = ['name', 'kind', 'group'].map((part) => [part, at(spec, 'issuerRef', part) || undefined] as const);
  return {
    apiVersion: 'cert-manager.io/v1',
    kind: 'CertificateRequest',
    metadata: {
      namespace,
      name: request.name,
      labels,
      annotations: {
        ...Object.fromEntries(Object.entries(annotations).filter(([key]) => !NOT_COPIED.test(key))),
        [CERTIFICATE_NAME]: name,
        [REVISION]: String(request.revision),
        [KEY_SECRET]: request.keySecret,
        [ORDER]: JSON.stringify(request.order),
      },
      ownerReferences: [{ apiVersion: 'cert-manager.io/v1', kind: 'Certificate', name, uid, controller: true }],
    },
    spec: {
      request: Buffer.from(request.csr).toString('base64'),
      issuerRef: Object.fromEntries(issuerRef),
      duration: at(spec, 'duration') || undefined,
      isCA: at(spec, 'isCA') || undefined,
      usages: usages.length > 0 ? usages : undefined,
    },
  };
}
