import { stringAt } from '../base/json.ts';
import type { Client } from './client/client.ts';

/** Such as 34. Undefined if the API server does not say. */
export async function readKubernetesMinor(client: Client, signal: AbortSignal): Promise<number | undefined> {
  const version = await client.json({ method: 'GET', path: '/version', signal }).catch(() => undefined);
  return parseInt(stringAt(version, 'minor') ?? '', 10) || undefined;
}
