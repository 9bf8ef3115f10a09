// The hours between requests, which no real API server can be made to pass.
import { expect, test } from 'vitest';
import { readCertificateSpec } from '../../../../src/api/certificate-spec.ts';
import { HOUR } from '../../../../src/base/clock.ts';
import { RequestIndex } from '../../../../src/issuer/controllers/requests/request-index.ts';
import { signByRequest } from '../../../../src/issuer/controllers/requests/request-signer.ts';

test('a request that fails is replaced after 1, 2, 4, 8, 16, 32 and 32 hours, and no sooner', async () => {
  const metadata = { namespace: 'team', name: 'web', uid: 'web-uid', generation: 1 };
  const certificate = {
    metadata,
    spec: { secretName: 'a', dnsNames: ['a'], issuerRef: { name: 'a', group: 'b.example' } },
  };
  let [now, version] = [Date.parse('2030-01-01T00:00:00Z'), 0];
  const created: { metadata: object }[] = [];
  const stamped = (object, more = {}) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion: `${++version}`, ...more },
  });
  const client = {
    get: async () => certificate,
    json: async () => ({}),
    create: async (_, request) =>
      created[
        created.push(stamped(request, { uid: `${version}`, creationTimestamp: new Date(now).toISOString() })) - 1
      ],
  };
  const index = new RequestIndex();
  const job = {
    context: { client, clock: { now: () => now }, reporter: { event() {} } },
    item: { ...metadata, kind: 'Certificate', issuerRef: { kind: '', ...certificate.spec.issuerRef } },
    spec: readCertificateSpec(certificate.spec).value,
    secret: { namespace: 'team', name: 'a' },
  };
  const sign = () =>
    signByRequest(
      { job, index, revision: 1 } as never,
      { publicKey: Buffer.of(1), profile: { subjectKeyId: Buffer.of(1, 2) }, csr: () => '' } as never,
    );

  await sign();
  for (const [failures, hours] of [1, 2, 4, 8, 16, 32, 32].entries()) {
    now += 5 * HOUR;
    const denied = { type: 'Denied', status: 'True', lastTransitionTime: new Date(now).toISOString() };
    index.put(stamped({ ...created.at(-1), status: { conditions: [denied] } }));
    now += hours * HOUR - 1;
    expect(await sign()).toMatchObject({ problem: { recheckAt: now + 1, backoff: { attempts: failures + 1 } } });
    expect(created).toHaveLength(failures + 1);
    now += 1;
    expect(await sign()).toMatchObject({ is: 'pending' });
    expect(index.ownedBy(metadata)).toMatchObject([{ phase: 'unapproved', order: { keyId: '0102' } }]);
  }
});
