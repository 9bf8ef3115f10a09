import { X509Certificate } from 'node:crypto';
import type { Certificate } from './certificate.ts';
import { readField } from './field.ts';
import { parseHost } from './hosts.ts';
import { privateKeyOf } from './private-key.ts';

/** A certificate with its private key. */
export interface CertificateAndKey extends Certificate {
  /** PKCS#8, in PEM. */
  readonly key: string;
  readonly notBefore: number;
  readonly isCa: boolean;
  /** As `parseHost` spells them. */
  readonly hosts: readonly string[];
}

function hostsOf({ subjectAltName = '' }: X509Certificate): string[] {
  return subjectAltName.split(', ').flatMap((entry) => parseHost(entry.replace(/^(DNS|IP Address):/, '')) ?? []);
}

/** The first certificate that Go would find, if the key is its own. */
export function readCertificateAndKey(
  certificates: Buffer | undefined,
  key: Buffer | undefined,
): CertificateAndKey | undefined {
  const certificate = certificates && readField(certificates).certificates[0];
  if (!certificate || !key) return undefined;
  try {
    const x509 = new X509Certificate(certificate.pem);
    const privateKey = privateKeyOf(key.toString());
    if (!x509.checkPrivateKey(privateKey)) return undefined;
    return {
      ...certificate,
      key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
      notBefore: Date.parse(x509.validFrom),
      isCa: x509.ca,
      hosts: hostsOf(x509),
    };
  } catch {
    return undefined;
  }
}
