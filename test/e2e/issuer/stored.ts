// What the issuer has stored, read without any of the program's code.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type Api, certificatesIn, type Exit, type KubeObject, ref, uniqueName } from '../../../harness/index.ts';

export const SERVING_SECRET = 'cainjector/serving-secret';

export interface Served {
  cert: string;
  key: string;
  bundle: string;
  leaf: X509Certificate;
  /** The fingerprints of `ca.crt`, and that of the CA among them that signed the leaf. */
  cas: string[];
  signer: string;
}

/** Fails unless the key is the leaf's, and `ca.crt` holds its signer. */
function served(read: (name: string) => string): Served {
  const [cert, key, bundle] = ['tls.crt', 'tls.key', 'ca.crt'].map(read);
  const leaf = new X509Certificate(cert);
  const cas = certificatesIn(bundle);
  const signer = cas.find((ca) => leaf.checkIssued(ca) && leaf.verify(ca.publicKey));
  expect(leaf.checkPrivateKey(createPrivateKey(key))).toBe(true);
  expect(signer, 'the signer in ca.crt').toBeDefined();
  return { cert, key, bundle, leaf, cas: cas.map((ca) => ca.fingerprint256), signer: signer!.fingerprint256 };
}

export const textOf = (secret: KubeObject, key: string) => Buffer.from(secret.data?.[key] ?? '', 'base64').toString();

export const servedBy = (secret: KubeObject) => served((key) => textOf(secret, key));

export const servedIn = (directory: string) => served((name) => readFileSync(join(directory, name), 'utf8'));

/** A serving Secret and its CA's, which need not exist yet. */
export class SecretPair {
  readonly leaf: KubeObject;
  readonly ca: KubeObject;
  readonly flag: string;

  constructor(
    private readonly api: Api,
    readonly name = uniqueName('tls'),
    namespace = 'default',
  ) {
    this.leaf = ref('Secret', name, namespace);
    this.ca = ref('Secret', `${name}-ca`, namespace);
    this.flag = `--secret=${namespace}/${name}`;
  }

  async served(): Promise<Served> {
    return servedBy(await this.api.get(this.leaf));
  }

  /** Changes with any write to either. */
  versions(): Promise<(string | undefined)[]> {
    return Promise.all([this.leaf, this.ca].map(async (each) => (await this.api.find(each))?.metadata.resourceVersion));
  }
}

/** All racing commands succeeded, and between them made one CA and one leaf. */
export function expectOneWinner(exits: Exit[]): void {
  for (const { code, output } of exits) expect(code, output).toBe(0);
  const told = exits.flatMap(({ output }) => output.match(/reason=\w+/g) ?? []);
  expect(told.sort()).toEqual(['reason=CACreated', 'reason=Issued']);
}

/** Every name, link and byte under a directory. */
export function treeOf(path: string): unknown {
  const status = lstatSync(path);
  if (status.isSymbolicLink()) return `-> ${readlinkSync(path)}`;
  if (!status.isDirectory()) return readFileSync(path, 'utf8');
  return Object.fromEntries(readdirSync(path).map((name) => [name, treeOf(join(path, name))]));
}
