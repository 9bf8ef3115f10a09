// The usages that a Certificate can ask for, by cert-manager's names.
export const CERT_SIGN = 5;
/** Digital signature and key encipherment. */
export const DEFAULT_USAGES = [0, 2];
export const ANY_USAGE = '2.5.29.37.0';

/** A number is a bit of the key usage extension, and a string the OID of an extended key usage. */
export const USAGES = new Map<string, number | string>([
  ['signing', 0],
  ['digital signature', 0],
  ['content commitment', 1],
  ['key encipherment', 2],
  ['data encipherment', 3],
  ['key agreement', 4],
  ['cert sign', CERT_SIGN],
  ['crl sign', 6],
  ['encipher only', 7],
  ['decipher only', 8],
  ['any', ANY_USAGE],
  ['server auth', '1.3.6.1.5.5.7.3.1'],
  ['client auth', '1.3.6.1.5.5.7.3.2'],
  ['code signing', '1.3.6.1.5.5.7.3.3'],
  ['email protection', '1.3.6.1.5.5.7.3.4'],
  ['s/mime', '1.3.6.1.5.5.7.3.4'],
  ['ipsec end system', '1.3.6.1.5.5.7.3.5'],
  ['ipsec tunnel', '1.3.6.1.5.5.7.3.6'],
  ['ipsec user', '1.3.6.1.5.5.7.3.7'],
  ['timestamping', '1.3.6.1.5.5.7.3.8'],
  ['ocsp signing', '1.3.6.1.5.5.7.3.9'],
  ['microsoft sgc', '1.3.6.1.4.1.311.10.3.3'],
  ['netscape sgc', '2.16.840.1.113730.4.1'],
]);

/** The numbers of the bits that a parsed key usage extension has set. */
export function usageBits(keyUsage: number): number[] {
  return [0, 1, 2, 3, 4, 5, 6, 7, 8].filter((bit) => keyUsage & (0x8000 >> bit));
}

export function usageName(oid: string): string {
  return [...USAGES].find(([, value]) => value === oid)?.[0] ?? oid;
}
