import { CERTIFICATES, readCertificate } from '../../api/certificate.ts';
import { CERTIFICATE_NAME, INJECT_FROM_SECRET } from '../../base/annotations.ts';
import { quote } from '../../base/text.ts';
import { isObjectName, keyOf, type NamespacedName } from '../../kube/names.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { Usage } from '../../runtime/budget.ts';
import { type DataObject, readDataObject, SECRET } from './data-object.ts';
import { type ObjectKind, objectSource, readObject } from './object.ts';
import { type Source, unusable } from './source.ts';

export const CERTIFICATE: ObjectKind = { kind: 'Certificate', resource: CERTIFICATES };

function secretNameOf(certificate: KubeObject): string {
  return readCertificate(certificate).secretName;
}

function usage(secretName: string): Usage {
  return { bundles: [], bytes: secretName.length };
}

/** The Secret of a cert-manager Certificate. */
export function certificateSource(object: NamespacedName, key: string): Source {
  const what = `Certificate ${keyOf(object)}`;
  // Anyone who may create a Certificate could otherwise point it at someone else's Secret.
  const refusal = ({ certificateName }: DataObject): string | undefined =>
    certificateName === object.name
      ? undefined
      : `does not belong to ${what}: its annotation ${CERTIFICATE_NAME} is ` +
        `${certificateName === undefined ? 'missing' : quote(certificateName)}. ` +
        `Let cert-manager issue the Certificate, or use ${INJECT_FROM_SECRET}.`;
  return objectSource('certificate', object, key, (get, { scope, certificates }) => {
    if (!certificates) {
      const fix = `Set --enable-certificates-data-source=true, or use ${INJECT_FROM_SECRET}.`;
      return unusable('SourceNotAllowed', `${what} is not read, since Certificates are switched off. ${fix}`);
    }
    const advice = `Create the Certificate; or, if that is the name of a Secret, use ${INJECT_FROM_SECRET}.`;
    return readObject({ ...CERTIFICATE, object, transform: secretNameOf, usage, advice }, get, scope, (name) => {
      if (!isObjectName(name)) {
        return unusable(
          'SourceNotFound',
          `${what} has the spec.secretName ${quote(name)}, which names no Secret. Correct it.`,
        );
      }
      const secret = { namespace: object.namespace, name };
      const unissued = `${what} has not been issued into it yet; its status says why.`;
      return readDataObject({ kind: SECRET, object: secret, key, advice: unissued, refusal }, get, scope);
    });
  });
}
