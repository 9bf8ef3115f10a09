// The keystores and truststores in a Certificate's Secret. They are salted, and a new one can restart a Java server, so
// each is kept for as long as it has the right content and password, whoever wrote it.
import { createHmac } from 'node:crypto';
import type { CertificateSpec, KeystoreFormat } from '../../api/certificate-spec.ts';
import { type Certificate, distinct, toBundle } from '../../pki/certificate.ts';
import { certificatesIn, derOf, type IssuedChain, signed } from '../lifecycle/chain.ts';
import type { StoredCertificate } from './decode-certificate.ts';
import type { Contents } from './store.ts';

export type Passwords = Partial<Record<KeystoreFormat, string>>;

export interface KeystoreInput {
  spec: CertificateSpec;
  stored?: StoredCertificate;
  chain: IssuedChain;
  passwords?: Passwords;
}

type KeystoreFiles = Contents['files'];

function keepOrMake(present: Buffer | undefined, isRight: (file: Buffer) => boolean, make: () => Buffer): Buffer {
  return present && isRight(present) ? present : make();
}

async function pkcs12Files(
  { spec: { pkcs12 }, stored, chain, passwords: { pkcs12: password = '' } = {} }: KeystoreInput,
  sent: readonly Certificate[],
  roots: readonly Certificate[],
): Promise<KeystoreFiles> {
  if (!pkcs12) return {};
  const { isKeystoreOf, isTruststoreOf, makeKeystore, makeTruststore } = await import('./pkcs12.ts');
  const { profile } = pkcs12;
  const key = derOf(chain.leaf.key);
  // After a cross-certificate, the root would be no part of the chain.
  const path = signed(chain.root, sent.at(-1) ?? chain.leaf) ? distinct([...sent, chain.root]) : sent;
  return {
    'keystore.p12': keepOrMake(
      stored?.files['keystore.p12'],
      (file) => isKeystoreOf(file, key, path, profile, password),
      () => makeKeystore(key, path, profile, password),
    ),
    'truststore.p12': keepOrMake(
      stored?.files['truststore.p12'],
      (file) => isTruststoreOf(file, roots, profile, password),
      () => makeTruststore(roots, profile, password),
    ),
  };
}

async function jksFiles(
  { spec: { jks }, stored, chain, passwords: { jks: password = '' } = {} }: KeystoreInput,
  sent: readonly Certificate[],
  roots: readonly Certificate[],
): Promise<KeystoreFiles> {
  if (!jks) return {};
  const { isJksOf, makeJks } = await import('./jks.ts');
  const keys = {
    'keystore.jks': { alias: jks.alias, key: derOf(chain.leaf.key), chain: sent },
    'truststore.jks': undefined,
  };
  return Object.fromEntries(
    Object.entries(keys).map(([name, own]) => [
      name,
      keepOrMake(
        stored?.files[name],
        (file) => isJksOf(file, roots, password, own),
        () => makeJks(roots, password, own),
      ),
    ]),
  );
}

/** `tlsCrt` and `roots` are what the Secret is about to hold. The digest spares us opening the files each time. */
export async function keystoresFor(
  input: KeystoreInput,
  tlsCrt: Buffer | undefined,
  roots: readonly Certificate[],
): Promise<{ files: KeystoreFiles; digest?: string }> {
  const { spec, stored, chain, passwords } = input;
  const names = [
    ...(spec.pkcs12 ? ['keystore.p12', 'truststore.p12'] : []),
    ...(spec.jks ? ['keystore.jks', 'truststore.jks'] : []),
    // With no root there is no truststore, as there is no `ca.crt`.
  ].filter((name) => roots.length > 0 || name.startsWith('keystore'));
  if (names.length === 0) return { files: {} };
  const sent = distinct([chain.leaf, ...(tlsCrt ? certificatesIn(tlsCrt) : chain.intermediates)]);
  const settings = [
    ...(spec.pkcs12 ? [spec.pkcs12.profile, passwords?.pkcs12] : []),
    ...(spec.jks ? [spec.jks.alias, passwords?.jks] : []),
  ];
  // The private key is in the digest, so that whoever sees only the annotation cannot guess a password from it.
  const digestOf = (files: KeystoreFiles): string =>
    createHmac('sha256', chain.leaf.key)
      .update(JSON.stringify([...settings, toBundle([...sent, ...roots])]))
      .update(Buffer.concat(names.flatMap((name) => files[name] ?? [])))
      .digest('hex')
      .slice(0, 32);
  const present = Object.fromEntries(names.map((name) => [name, stored?.files[name]]));
  const made =
    stored?.state?.keystores === digestOf(present)
      ? present
      : { ...(await pkcs12Files(input, sent, roots)), ...(await jksFiles(input, sent, roots)) };
  const files = Object.fromEntries(names.map((name) => [name, made[name]]));
  return { files, digest: digestOf(files) };
}
