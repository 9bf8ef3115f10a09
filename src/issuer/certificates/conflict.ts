// Which Secrets a Certificate may not write.
import { CERTIFICATE_NAME } from '../../base/annotations.ts';
import { stringAt } from '../../base/json.ts';
import { quote } from '../../base/text.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import { OWNER } from '../stores/format.ts';
import type { SecretSnapshot } from '../stores/secret-store.ts';
import type { Context } from './context.ts';
import { claimsDependency } from './inventory.ts';
import { CertificateError } from './problem.ts';
import { type CertificateItem, describe } from './resources.ts';

/** The Certificates that name one Secret, with the one that gets it first: the oldest, and of equals the `holder`. */
export function claimantsOf(certificates: readonly CertificateItem[], holder?: string): CertificateItem[] {
  return certificates.toSorted(
    (one, other) =>
      one.createdAt - other.createdAt ||
      Number(other.name === holder) - Number(one.name === holder) ||
      (one.name < other.name ? -1 : 1),
  );
}

export function conflict(secret: NamespacedName, fact: string, fix = 'Choose another spec.secretName.'): never {
  throw new CertificateError('SecretConflict', `Secret ${keyOf(secret)} ${fact}, and is left alone. ${fix}`);
}

/** Throws unless the Certificate may write this Secret. */
export function checkConflicts(
  context: Context,
  certificate: CertificateItem,
  secret: NamespacedName,
  { object, contents }: SecretSnapshot,
): void {
  const { inventory, metricsSecret } = context;
  const { files = {}, annotations = {} } = contents ?? {};
  const { [CERTIFICATE_NAME]: holder, [OWNER]: owner } = annotations;
  context.depend(claimsDependency(secret));
  const [first = certificate] = claimantsOf(inventory.certificates.naming(secret), holder);
  if (first.name !== certificate.name) conflict(secret, `is named by the older ${describe(first)}`);
  if (metricsSecret && keyOf(metricsSecret) === keyOf(secret)) conflict(secret, "holds the CA of cainjector's metrics");
  if (!object) return;

  if (owner !== undefined) conflict(secret, `belongs to cainjector's issuer (${OWNER} is ${quote(owner)})`);
  const type = stringAt(object, 'type') ?? 'Opaque';
  if (type !== 'Opaque' && type !== 'kubernetes.io/tls')
    conflict(secret, `has the type ${quote(type)}, which is not for TLS`);
  if (holder !== undefined || Object.values(files).every((bytes) => !bytes?.length)) return;
  if (!files['tls.crt'] && !files['tls.key'] && !(files.cert && files.key))
    conflict(secret, 'is not for TLS: it has neither tls.crt nor tls.key');
  const [issuer] = inventory.issuers.naming(secret);
  if (issuer) {
    conflict(
      secret,
      `holds the CA of ${describe(issuer)}, which no Certificate issued`,
      `Choose another spec.secretName; or, to have that CA replaced, annotate the Secret ${CERTIFICATE_NAME}=${certificate.name}.`,
    );
  }
}
