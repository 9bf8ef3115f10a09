// Reads back what a certificate says, in the terms of a spec.
import type { RequestSpec } from '../../api/request-spec.ts';
import { usageBits } from '../../api/usages.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { type Rdn, subjectOf, type TypedValue } from '../../pki/names.ts';
import { CONSTRUCTED, DerReader, refuseIfMalformed, SEQUENCE, SET } from '../../pki/parse/der-reader.ts';
import { readValue } from '../../pki/parse/name.ts';
import type { X509 } from '../../pki/parse/x509.ts';
import { EXTENSIONS, type Hash, type Profile, SIGNATURES } from '../../pki/sign.ts';
import { formatAddress } from '../../pki/verify/hostname.ts';
import { x509Of } from './chain.ts';

const HASHES = new Map(
  Object.values(SIGNATURES).flatMap((oids) => Object.entries(oids).map(([hash, oid]) => [oid, hash as Hash] as const)),
);

function sequenceIn(der: Buffer): DerReader {
  return new DerReader(der, () => {}).read(SEQUENCE);
}

function rdnsIn(der: Buffer): Rdn[] {
  return sequenceIn(der).each((name) =>
    name.read(SET).each((set) => {
      const attribute = set.read(SEQUENCE);
      return { oid: attribute.oid(), value: readValue(attribute) };
    }),
  );
}

/** Go does not look inside an otherName, so one may hold anything. Those that hold no text are left out. */
function otherNamesIn(der: Buffer): TypedValue[] {
  const names = sequenceIn(der).each((list) => ({ tag: list.next, name: list.read() }));
  return names.flatMap(({ tag, name }) => {
    const read = (): TypedValue => ({ oid: name.oid(), value: readValue(name.read(CONSTRUCTED)) });
    return (tag === CONSTRUCTED && refuseIfMalformed(name, 'otherName', read)) || [];
  });
}

function isCritical({ signed }: X509, oid: string): boolean {
  const body = sequenceIn(signed);
  while (body.next !== CONSTRUCTED + 3) body.read();
  const extensions = body.read().read(SEQUENCE);
  return extensions
    .each((list) => list.read(SEQUENCE))
    .some((extension) => extension.oid() === oid && extension.flag());
}

function namesIn({
  subject,
  altNames,
}: Pick<X509, 'subject' | 'altNames'>): Omit<Profile, 'isCa' | 'keyUsages' | 'extendedKeyUsages'> {
  const rdns = rdnsIn(subject.der);
  return {
    subject: subjectOf(rdns),
    rdns,
    dnsNames: altNames?.dns ?? [],
    ipAddresses: altNames?.ips.map(formatAddress) ?? [],
    uris: altNames?.uris ?? [],
    emailAddresses: altNames?.emails ?? [],
    otherNames: altNames?.others ? otherNamesIn(altNames.der) : [],
  };
}

/** The names are the CSR's, byte for byte. What the certificate is good for is the spec's to say. */
export function profileAskedBy({ csr, isCa, keyUsages, extendedKeyUsages }: RequestSpec): Profile {
  const { subject, altNames, nameConstraints, criticalNameConstraints: critical } = csr;
  return {
    ...namesIn(csr),
    encoded: { subject: subject.der, altNames: altNames && sequenceIn(altNames.der).element },
    isCa,
    nameConstraints: nameConstraints && { ...nameConstraints, critical },
    keyUsages,
    extendedKeyUsages,
  };
}

export function profileOf(certificate: Certificate): Profile {
  const x509 = x509Of(certificate);
  const { basicConstraints, nameConstraints, keyUsage, extendedKeyUsage, signatureAlgorithm } = x509;
  return {
    ...namesIn(x509),
    isCa: basicConstraints?.isCa ?? false,
    nameConstraints: nameConstraints && { ...nameConstraints, critical: isCritical(x509, EXTENSIONS.nameConstraints) },
    keyUsages: usageBits(keyUsage),
    extendedKeyUsages: extendedKeyUsage,
    hash: HASHES.get(signatureAlgorithm.oid),
  };
}
