// Certificates with extensions that the harness does not make.
import { createPrivateKey, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import type { TestCertificate } from '../../../harness/index.ts';

const P256 = { name: 'ECDSA', namedCurve: 'P-256' };

/** The same certificate and key, signed again by `issuer`, with an extension added or replaced. */
export async function amended(
  certificate: TestCertificate,
  issuer: TestCertificate,
  extension?: x509.Extension,
  hash = 'SHA-256',
): Promise<{ cert: string; key: string }> {
  const old = new x509.X509Certificate(certificate.cert);
  const pkcs8 = createPrivateKey(issuer.key).export({ type: 'pkcs8', format: 'der' });
  const made = await x509.X509CertificateGenerator.create({
    serialNumber: old.serialNumber,
    subject: old.subjectName,
    issuer: old.issuerName,
    notBefore: old.notBefore,
    notAfter: old.notAfter,
    publicKey: old.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', pkcs8, P256, false, ['sign']),
    signingAlgorithm: { ...P256, hash },
    extensions: [...old.extensions.filter(({ type }) => type !== extension?.type), ...(extension ? [extension] : [])],
  });
  return { cert: `${made.toString('pem')}\n`, key: certificate.key };
}

export const clientsOnly = new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]);
export const noIntermediates = new x509.BasicConstraintsExtension(true, 0, true);
export const unknownCritical = new x509.Extension('1.3.6.1.4.1.32473.1', true, Uint8Array.of(5, 0));

/** Name constraints that permit one domain. */
export function onlyDomain(domain: string): x509.Extension {
  // SEQUENCE { permitted [0] { SEQUENCE { dNSName [2] } } }
  const der = [0x82, 0x30, 0xa0, 0x30].reduce(
    (inner, tag) => Buffer.concat([Buffer.of(tag, inner.length), inner]),
    Buffer.from(domain),
  );
  return new x509.Extension('2.5.29.30', true, new Uint8Array(der));
}
