import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import type { Api } from './api.ts';
import { installCrd } from './crds.ts';
import type { KubeObject } from './kinds.ts';

/** The CRDs that we ship for Certificate, ClusterIssuer and Issuer. */
export function certificateCrds(): KubeObject[] {
  const text = readFileSync(new URL('../config/certificates/crds.yaml', import.meta.url), 'utf8');
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** Installs them, and waits until their objects are served. */
export async function installCertificateCrds(api: Api): Promise<void> {
  await Promise.all(certificateCrds().map((definition) => installCrd(api, definition)));
}
