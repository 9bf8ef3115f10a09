// What the API server offers in its ClientHello: the defaults of Go's crypto/tls, under OpenSSL's names. Pure.
import { BlockList, isIP, isIPv6 } from 'node:net';
import type { SecureVersion } from 'node:tls';
import { GO_1_22, GO_1_23, GO_1_24, GO_1_25, GO_1_26, GO_1_27 } from '../../pki/parse/releases.ts';
import type { Server } from '../server.ts';

export interface Offer {
  minVersion: SecureVersion;
  /** For ALPN. */
  protocols: string[];
  ciphers: string[];
  /** The curves and other key exchanges. */
  groups: string[];
  signatures: string[];
}

/** The first Kubernetes 1.x that offers HTTP/2 to a webhook, and then only to one on its own machine. */
const HTTP2_ON_LOOPBACK = 30;

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8, 'ipv4');
loopback.addAddress('::1', 'ipv6');

function isLoopback(host: string): boolean {
  return isIP(host) ? loopback.check(host, isIPv6(host) ? 'ipv6' : 'ipv4') : host.toLowerCase() === 'localhost';
}

/** Without the API server's minor version, it is what the newest offers. */
export function offerTo({ role, host }: Pick<Server, 'role' | 'host'>, minor = Infinity): Offer {
  const before = (release: number, ...names: string[]): string[] => (minor < release ? names : []);
  const from = (release: number, ...names: string[]): string[] => (minor >= release ? names : []);
  const hasHttp2 = role === 'aggregated API' || (minor >= HTTP2_ON_LOOPBACK && isLoopback(host));
  return {
    minVersion: 'TLSv1.2',
    protocols: hasHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'],
    ciphers: [
      ...['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256'],
      ...['AES128-GCM-SHA256', 'AES256-GCM-SHA384', 'CHACHA20-POLY1305', 'AES128-SHA', 'AES256-SHA'].flatMap(
        (cipher) => [`ECDHE-ECDSA-${cipher}`, `ECDHE-RSA-${cipher}`],
      ),
      ...before(GO_1_22, 'AES128-GCM-SHA256', 'AES256-GCM-SHA384', 'AES128-SHA', 'AES256-SHA', 'DES-CBC3-SHA'),
      ...before(GO_1_23, 'ECDHE-RSA-DES-CBC3-SHA'),
    ],
    groups: [
      ...from(GO_1_24, 'X25519MLKEM768'),
      ...from(GO_1_26, 'SecP256r1MLKEM768', 'SecP384r1MLKEM1024'),
      ...['X25519', 'prime256v1', 'secp384r1', 'secp521r1'],
    ],
    signatures: [
      ...from(GO_1_27, 'mldsa44', 'mldsa65', 'mldsa87'),
      ...['rsa_pss_rsae_sha256', 'ecdsa_secp256r1_sha256', 'ed25519', 'rsa_pss_rsae_sha384', 'rsa_pss_rsae_sha512'],
      ...['rsa_pkcs1_sha256', 'rsa_pkcs1_sha384', 'rsa_pkcs1_sha512'],
      ...['ecdsa_secp384r1_sha384', 'ecdsa_secp521r1_sha512'],
      ...before(GO_1_25, 'RSA+SHA1', 'ECDSA+SHA1'),
    ],
  };
}

/** The offer, and after it all else that a server may insist on. It shows what a server that refuses the offer wants. */
export function widened({ ciphers, groups, signatures }: Offer): Offer {
  const newest = offerTo({ role: 'aggregated API', host: '' });
  const union = (...lists: string[][]): string[] => [...new Set(lists.flat())];
  return {
    minVersion: 'TLSv1',
    protocols: ['http/1.1', 'h2'],
    ciphers: [...ciphers, 'TLS_AES_128_CCM_SHA256', 'TLS_AES_128_CCM_8_SHA256', 'ALL', '!aNULL'],
    groups: union(groups, newest.groups, [
      ...['X448', 'secp224r1', 'secp256k1', 'brainpoolP256r1', 'brainpoolP384r1', 'brainpoolP512r1'],
      ...['ffdhe2048', 'ffdhe3072', 'ffdhe4096', 'MLKEM768', 'MLKEM1024'],
    ]),
    signatures: union(signatures, newest.signatures, [
      ...['ed448', 'rsa_pss_pss_sha256', 'rsa_pss_pss_sha384', 'rsa_pss_pss_sha512'],
      ...['RSA+SHA224', 'ECDSA+SHA224', 'DSA+SHA256', 'RSA+SHA1', 'ECDSA+SHA1'],
    ]),
  };
}
