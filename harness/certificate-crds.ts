import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import type { Api } from './api.ts';
import { installCrd } from './crds.ts';
import type { KubeObject } from './kinds.ts';

/** The CRDs that we ship for Certificate, ClusterIssuer and Issuer. */
export function certificateCrds(): KubeObject[] {
  return loadAll(readFileSync(new URL('../config/certificates/crds.yaml', import.meta.url), 'utf8')) as KubeObject[];
}

/** Installs them, and waits until their objects are served. Like the chart, it leaves out what 1.29 does not know. */
export async function installCertificateCrds(api: Api): Promise<void> {
  const definitions = certificateCrds();
  const { minor } = await api.request('GET', '/version');
  if (parseInt(minor) < 30) for (const { spec } of definitions) delete spec.versions[0].selectableFields;
  await Promise.all(definitions.map((definition) => installCrd(api, definition)));
}
