// Reads back what a certificate says, in the terms of a spec.
import type { Certificate } from '../../pki/certificate.ts';
import { DerReader, SEQUENCE, SET } from '../../pki/parse/der-reader.ts';
import { readValue } from '../../pki/parse/name.ts';
import { ATTRIBUTES, type Hash, type Profile, SIGNATURES, type SubjectName } from '../../pki/sign.ts';
import { formatAddress } from '../../pki/verify/hostname.ts';
import { x509Of } from './chain.ts';

const ATTRIBUTE_NAMES = new Map(Object.entries(ATTRIBUTES).map(([name, oid]) => [oid, name as keyof SubjectName]));
const HASHES = new Map(
  Object.values(SIGNATURES).flatMap((oids) => Object.entries(oids).map(([hash, oid]) => [oid, hash as Hash] as const)),
);
const KEY_USAGE_BITS = [0, 1, 2, 3, 4, 5, 6, 7, 8];

function subjectIn(der: Buffer): SubjectName {
  const subject: SubjectName = {};
  const name = new DerReader(der, () => {}).read(SEQUENCE);
  name.each(() =>
    name.read(SET).each((set) => {
      const attribute = set.read(SEQUENCE);
      const known = ATTRIBUTE_NAMES.get(attribute.oid());
      if (known) (subject[known] ??= []).push(readValue(attribute));
    }),
  );
  return subject;
}

export function profileOf(certificate: Certificate): Profile {
  const { subject, altNames, basicConstraints, keyUsage, extendedKeyUsage, signatureAlgorithm } = x509Of(certificate);
  return {
    subject: subjectIn(subject.der),
    dnsNames: altNames?.dns ?? [],
    ipAddresses: altNames?.ips.map(formatAddress) ?? [],
    uris: altNames?.uris ?? [],
    emailAddresses: altNames?.emails ?? [],
    isCa: basicConstraints?.isCa ?? false,
    keyUsages: KEY_USAGE_BITS.filter((bit) => keyUsage & (0x8000 >> bit)),
    extendedKeyUsages: extendedKeyUsage,
    hash: HASHES.get(signatureAlgorithm.oid),
  };
}
