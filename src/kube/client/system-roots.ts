import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { readLimited } from '../../base/files.ts';
import type { Environment } from './rest-config.ts';

/** Where Go looks on Linux. */
const FILES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const DIRECTORIES = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const MAX_FILE = 16 * 1024 * 1024;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The roots that kubectl trusts when a kubeconfig has no CA, and those that Node does, as PEM. */
export async function systemRoots(env: Environment): Promise<string[]> {
  const paths = env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : [...FILES];
  if (env.NODE_EXTRA_CA_CERTS) paths.push(env.NODE_EXTRA_CA_CERTS);
  for (const directory of env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(':') : DIRECTORIES)
    paths.push(...(await readdir(directory).catch(() => [])).map((name) => join(directory, name)));
  // The keychains of macOS and Windows, which Node can read from version 22.15.
  const { getCACertificates } = process.getBuiltinModule('node:tls') as {
    getCACertificates?: (type: string) => string[];
  };
  const keychain = process.platform === 'linux' ? undefined : getCACertificates?.('system');
  const roots = new Set([...rootCertificates, ...(keychain ?? [])]);
  for (const path of paths) {
    const file = await readLimited(path, MAX_FILE);
    if (file.state === 'read') for (const [pem] of file.bytes.toString().matchAll(CERTIFICATE)) roots.add(pem);
  }
  return [...roots];
}
