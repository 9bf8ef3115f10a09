import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import type { Api } from './api.ts';
import { installCrd } from './crds.ts';
import type { KubeObject } from './kinds.ts';

/** The CRDs that we ship for Certificate, ClusterIssuer and Issuer. */
export function certificateCrds(): KubeObject[] {
  return loadAll(readFileSync(new URL('../config/certificates/crds.yaml', import.meta.url), 'utf8')) as KubeObject[];
}

/** Like the chart, it leaves out what 1.29 does not know. */
export async function fittedTo(api: Api, definitions: KubeObject[]): Promise<KubeObject[]> {
  if ((await api.minorVersion()) < 30) for (const { spec } of definitions) delete spec.versions[0].selectableFields;
  return definitions;
}

/** Installs them, and waits until their objects are served. */
export async function installCertificateCrds(api: Api): Promise<void> {
  const definitions = await fittedTo(api, certificateCrds());
  await Promise.all(definitions.map((definition) => installCrd(api, definition)));
}
