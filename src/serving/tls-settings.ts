import type { SecureContextOptions, SecureVersion } from 'node:tls';

/** Go's names for TLS versions. */
export const TLS_VERSIONS = {
  VersionTLS10: 'TLSv1',
  VersionTLS11: 'TLSv1.1',
  VersionTLS12: 'TLSv1.2',
  VersionTLS13: 'TLSv1.3',
} as const satisfies Record<string, SecureVersion>;

const AES = ['128_CBC_SHA', '256_CBC_SHA', '128_CBC_SHA256', '128_GCM_SHA256', '256_GCM_SHA384'].map(
  (mode) => `AES_${mode}`,
);
const EPHEMERAL = [...AES, 'CHACHA20_POLY1305', 'CHACHA20_POLY1305_SHA256', 'RC4_128_SHA'];

/** The cipher suites that upstream's flag accepts, by Go's names. */
export const CIPHER_SUITES = [
  'TLS_AES_128_GCM_SHA256',
  'TLS_AES_256_GCM_SHA384',
  'TLS_CHACHA20_POLY1305_SHA256',
  ...EPHEMERAL.map((cipher) => `TLS_ECDHE_ECDSA_WITH_${cipher}`),
  ...[...EPHEMERAL, '3DES_EDE_CBC_SHA'].map((cipher) => `TLS_ECDHE_RSA_WITH_${cipher}`),
  ...[...AES, 'RC4_128_SHA', '3DES_EDE_CBC_SHA'].map((cipher) => `TLS_RSA_WITH_${cipher}`),
];

function openSslName(suite: string): string {
  return suite
    .replace(/^TLS_(RSA_WITH_)?|WITH_|_CBC|(?<=POLY1305)_SHA256/g, '')
    .replace(/AES_/, 'AES')
    .replaceAll('_', '-');
}

/** As in Go, the list limits TLS 1.2 and below, and TLS 1.3 keeps all its suites. OpenSSL no longer has RC4 or 3DES. */
export function tlsOptions(
  suites: readonly string[],
  minVersion: keyof typeof TLS_VERSIONS | undefined,
): SecureContextOptions {
  const older = suites.filter((suite) => suite.includes('_WITH_') && !/RC4|3DES/.test(suite)).map(openSslName);
  if (suites.length > 0 && older.length === 0) return { minVersion: 'TLSv1.3' };
  return { ciphers: older.join(':') || undefined, minVersion: TLS_VERSIONS[minVersion ?? 'VersionTLS12'] };
}
