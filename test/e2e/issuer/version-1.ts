// Version 1 of the stored format, spelt out. Users have it in their clusters, so this file never changes.
import { makeCa } from '../../../harness/index.ts';

const DAY = 86_400;

/** A rotation with an overlap of an hour, whose next CA was published this many minutes ago. */
export async function version1(minutesAgo: number) {
  const [old, signer, next] = await Promise.all([100, 200, 300].map((days) => makeCa({ notAfter: days * DAY })));
  const leaf = await signer.issue({ hosts: ['localhost'], notAfter: 30 * DAY });
  const bundle = old.cert + signer.cert + next.cert;
  const sha256 = next.x509.fingerprint256.replaceAll(':', '').toLowerCase();
  return {
    next: next.x509.fingerprint256,
    leaf: {
      files: { 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': bundle },
      marks: {
        'cainjector/format': '1',
        'cainjector/owner': 'command',
        'cainjector/role': 'leaf',
        'cainjector/next-ca-published': `${sha256} ${new Date(Date.now() - minutesAgo * 60_000).toISOString()}`,
        'cert-manager.io/allow-direct-injection': 'true',
      },
    },
    ca: {
      files: {
        'tls.crt': signer.cert,
        'tls.key': signer.key,
        'next.crt': next.cert,
        'next.key': next.key,
        'ca.crt': bundle,
      },
      marks: {
        'cainjector/format': '1',
        'cainjector/owner': 'command',
        'cainjector/role': 'ca',
        'cainjector/next-ca-overlap': '1h',
      },
    },
  };
}
