// Secrets and directories as plain data, so that what one release wrote can be put in front of another.
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ref, secret, type Api, type KubeObject } from '../../../harness/index.ts';

export type Entry = { link: string } | { mode: string; text: string } | { mode: string; entries: Tree };
export type Tree = Record<string, Entry>;

export function readTree(directory: string): Tree {
  const read = (path: string): Entry => {
    const status = lstatSync(path);
    if (status.isSymbolicLink()) return { link: readlinkSync(path) };
    const mode = (status.mode & 0o777).toString(8);
    return status.isDirectory() ? { mode, entries: readTree(path) } : { mode, text: readFileSync(path, 'utf8') };
  };
  return Object.fromEntries(readdirSync(directory).map((name) => [name, read(join(directory, name))]));
}

export function writeTree(directory: string, tree: Tree): string {
  mkdirSync(directory, { recursive: true });
  for (const [name, entry] of Object.entries(tree)) {
    const path = join(directory, name);
    if ('link' in entry) symlinkSync(entry.link, path);
    else {
      if ('text' in entry) writeFileSync(path, entry.text);
      else writeTree(path, entry.entries);
      chmodSync(path, entry.mode);
    }
  }
  return directory;
}

/** A Secret with its data as text. */
export async function readSecret(api: Api, namespace: string, name: string): Promise<KubeObject> {
  const { type, metadata, data } = await api.get(ref('Secret', name, namespace));
  const files = Object.entries<string>(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]);
  return { type, labels: metadata.labels, annotations: metadata.annotations, files: Object.fromEntries(files) };
}

/** The serving Secret `webhook-tls`, and its CA's. */
export async function readPair(api: Api, namespace: string) {
  return {
    leaf: await readSecret(api, namespace, 'webhook-tls'),
    ca: await readSecret(api, namespace, 'webhook-tls-ca'),
  };
}

export async function writePair(api: Api, namespace: string, { leaf, ca }: KubeObject): Promise<void> {
  for (const [name, { type, labels, annotations, files }] of [
    ['webhook-tls', leaf],
    ['webhook-tls-ca', ca],
  ]) {
    await api.delete(ref('Secret', name, namespace));
    await api.create({ ...secret(files, { name, namespace, labels, annotations }), type });
  }
}

/** The Service that asks for that Secret. */
export const annotatedService = (namespace: string) => ({
  ...ref('Service'),
  metadata: { name: 'webhook', namespace, annotations: { 'cainjector/serving-secret': 'webhook-tls' } },
  spec: { ports: [{ port: 443 }] },
});

/** Lives that outlast the project, so that the records never come due. */
export const LIFETIMES = ['--duration=90000d', '--ca-duration=100000d'];

export const ISSUE_ARGS = ['--service=shop/webhook', ...LIFETIMES];
