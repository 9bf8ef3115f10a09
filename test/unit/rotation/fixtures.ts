// A rotation's observations, made without a cluster.
import { makeCa, type TestCertificate } from '../../../harness/certificates.ts';
import { validatingWebhook } from '../../../harness/objects.ts';
import { VALIDATING_WEBHOOKS } from '../../../src/injector/targets/kinds.ts';
import { type Target, toTarget } from '../../../src/injector/targets/target.ts';
import { type Certificate, parseCertificate, toBundle } from '../../../src/pki/certificate.ts';
import type { Observation } from '../../../src/rotation/evidence.ts';
import type { Issued } from '../../../src/rotation/issued.ts';

export const HOST = 'web.shop.svc';

export interface Generation {
  ca: Certificate;
  leaf: Certificate;
  sha256: string;
  made: TestCertificate;
}

export async function generation(name?: string): Promise<Generation> {
  const parse = ({ der }: TestCertificate) => parseCertificate(der)!;
  const made = await makeCa({ name });
  return { ca: parse(made), leaf: parse(await made.issue({ hosts: [HOST] })), sha256: parse(made).sha256, made };
}

export const [OLD, NEW, THIRD] = await Promise.all([generation(), generation(), generation()]);

/** A Secret in `shop` whose leaf is of `signs`, and whose ca.crt has `publishes`. */
export function secret(name: string, signs: Generation, publishes: Generation[], annotations = {}): Issued {
  return {
    secret: { namespace: 'shop', secret: name },
    what: `Secret shop/${name}`,
    chain: [signs.leaf],
    published: publishes.map(({ ca }) => ca),
    annotations,
    above: [],
  };
}

/** A webhook that has the name of the Secret that it names. */
export function target(name: string, holds: Generation[]): Target {
  const annotations = { 'cert-manager.io/inject-ca-from-secret': `shop/${name}` };
  const object = validatingWebhook({ name, annotations, caBundle: toBundle(holds.map(({ ca }) => ca)) });
  return toTarget(VALIDATING_WEBHOOKS, object, 'whole')!;
}

export function observed([root, ...below]: [Issued, ...Issued[]], targets: Target[] = []): Observation {
  for (const each of below) each.above = [...new Set([root.what, ...each.above])];
  return { root, below, all: [root, ...below], targets: { targets, unfetched: new Map(), unlisted: [] }, bundles: [] };
}
