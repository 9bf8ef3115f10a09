import { expect, test } from 'vitest';
import { consumersIn } from '../../../src/workloads/consumers.ts';

const metadata = {
  namespace: 'shop',
  name: 'web-5d-x',
  creationTimestamp: '2026-01-01T00:00:00Z',
  labels: { 'pod-template-hash': '5d' },
  ownerReferences: [{ kind: 'ReplicaSet', name: 'web-5d', controller: true }],
};
const spec = {
  volumes: [
    { name: 'a', secret: { secretName: 'plain' } },
    { name: 'b', projected: { sources: [{ configMap: { name: 'other' } }, { secret: { name: 'projected' } }] } },
    { name: 'c', secret: { secretName: 'part' } },
    { name: 'd', secret: { secretName: 'unmounted' } },
  ],
  initContainers: [{ volumeMounts: [{ name: 'a' }, { name: 'b' }], envFrom: [{ secretRef: { name: 'all' } }] }],
  containers: [
    {
      volumeMounts: [{ name: 'a' }, { name: 'c', subPath: 'ca.crt' }],
      env: [{ value: 'x' }, { valueFrom: { secretKeyRef: { name: 'one' } } }],
    },
  ],
};
const consumers = (more = {}) => consumersIn({ metadata, spec, ...more } as never);

test('each Secret that a Pod takes counts once, and says whether a change can reach it', () => {
  expect(consumers().map(({ secret, needsRestart }) => `${secret.name} ${needsRestart}`)).toEqual([
    'plain false',
    'part true',
    'projected false',
    'one true',
    'all true',
  ]);
  expect(consumers()[0]).toMatchObject({ workload: 'Deployment web', restartable: 'deployment/web' });
});

test('it counts from its start, and not once it is ending', () => {
  const startTime = '2026-01-02T00:00:00Z';
  expect(consumers()[0].startedAt).toBe(Date.parse(metadata.creationTimestamp));
  expect(consumers({ status: { startTime } })[0].startedAt).toBe(Date.parse(startTime));
  expect(consumers({ status: { phase: 'Succeeded' } })).toEqual([]);
  expect(consumers({ metadata: { ...metadata, deletionTimestamp: startTime } })).toEqual([]);
});
