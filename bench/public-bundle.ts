import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { makeCa } from '../harness/index.ts';

const CERTIFICATES = 150;

/** The public roots that Node carries, about 220 KB of PEM. Their number varies, so RSA CAs make it up to 150. */
export async function publicBundle(): Promise<string> {
  const roots = rootCertificates
    .map((pem) => new X509Certificate(pem))
    .filter(({ validTo }) => Date.parse(validTo) > Date.now() + 86_400_000)
    .map(String)
    .slice(0, CERTIFICATES);
  while (roots.length < CERTIFICATES) roots.push((await makeCa({ algorithm: 'rsa' })).cert);
  return roots.join('');
}
