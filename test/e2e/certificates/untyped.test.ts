// Certificates that were stored under CRDs which checked nothing, before and after the typed ones replace those.
import { beforeAll, describe, expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { eventually, type KubeObject, useCluster, waitForEvent } from '../../../harness/vitest.ts';
import { installUntypedCrds, refusalOf } from '../crds/writes.ts';
import { ON, PERMISSIONS, Tenant } from './objects.ts';

const cluster = useCluster({ permissions: PERMISSIONS });
const MISTAKES = {
  duration: ['90d', '2160h'],
  dnsNames: ['a.example', ['a.example']],
  isCA: ['yes', true],
};
const FROM_HELM = {
  keyUsages: ['server auth'],
  organization: ['a'],
  issuerRef: { name: 'self', namespace: 'other' },
  secretTemplate: { labels: { team: null } },
};
const stored: Record<string, KubeObject> = {};
let tenant: Tenant;

beforeAll(async () => {
  await installUntypedCrds(cluster.api);
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
  for (const [field, [bad]] of Object.entries(MISTAKES))
    stored[field] = await tenant.certificate(field.toLowerCase(), { [field]: bad });
  await cluster.startController([ON]);
});

async function undecodable() {
  const { code, stdout } = await cluster.run(['check', '-ojson']);
  return { code, findings: JSON.parse(stdout).findings.filter((each) => each.code === 'Undecodable') };
}

test('fields that cert-manager does not have either are ignored, with a Warning', async () => {
  const certificate = await tenant.certificate('helm', FROM_HELM);
  await tenant.issued(certificate);
  expect(await waitForEvent(cluster.api, certificate, 'UnknownField')).toMatchObject({ type: 'Warning' });
});

describe('under the typed CRDs', () => {
  beforeAll(async () => {
    await installCertificateCrds(cluster.api);
    const probe = { ...stored.duration, metadata: tenant.meta('probe') };
    await eventually(() => refusalOf(cluster.api.create(probe, { dryRun: 'All' })));
  });

  test('what Helm 3 sends is issued', async () => {
    expect((await tenant.issued(await tenant.certificate('pruned', FROM_HELM))).status.revision).toBe(1);
  });

  test('a bad one is still reported, and check says whom it hurts until it is corrected', async () => {
    for (const field of Object.keys(MISTAKES))
      expect(await tenant.refused(stored[field], 'InvalidSpec')).toContain(`spec.${field}`);
    const { code, findings } = await undecodable();
    expect(code).toBe(1);
    expect(findings.map(({ message }) => /^spec\.(\w+) must .* every Go program/.exec(message)?.[1]).sort()).toEqual(
      Object.keys(MISTAKES).sort(),
    );
    for (const [field, [, good]] of Object.entries(MISTAKES))
      await tenant.issued(await cluster.api.patch(stored[field], { spec: { [field]: good } }));
    expect(await undecodable()).toEqual({ code: 0, findings: [] });
  });
});
