import { describe, expect, test } from 'vitest';
import { type KubeObject, makeCa, secret, type TestCertificate } from '../../../harness/index.ts';
import { DAY, HOUR, MINUTE } from '../../../src/base/clock.ts';
import { toInterceptor } from '../../../src/diagnose/admission.ts';
import { toLabels } from '../../../src/kube/labels.ts';
import { parseCertificate } from '../../../src/pki/certificate.ts';
import { decide, isMet, type RestartCase } from '../../../src/restarts/decide.ts';
import { type Need, type RunningPod, toTlsSecret } from '../../../src/restarts/need.ts';
import type { ServerSight } from '../../../src/restarts/sight.ts';
import { toWorkload, type WorkloadKind } from '../../../src/workloads/workload.ts';

const HOST = 'webhook.shop.svc';
const NOW = Date.now();
const [ca, otherCa] = await Promise.all([makeCa(), makeCa()]);
const leaf = await ca.issue({ hosts: [HOST] });
const [expired, foreign] = [await ca.issue({ hosts: [HOST], notAfter: -60 }), await otherCa.issue({ hosts: [HOST] })];
const ending = await ca.issue({ hosts: [HOST], notAfter: 300 });
const parsed = ({ der }: TestCertificate) => parseCertificate(der)!;
const holding = ({ cert, key }: TestCertificate, files = {}) =>
  toTlsSecret(secret({ 'tls.crt': cert, 'tls.key': key, ...files }, { name: 'tls' }) as never, NOW);

const pod: RunningPod = {
  namespace: 'shop',
  name: 'a',
  workload: 'Deployment server',
  labels: toLabels({ app: 'server' }),
  addresses: ['10.0.0.1'],
  optsOut: false,
  createdAt: NOW - DAY,
  secrets: ['tls'],
};

function workload(
  spec: KubeObject = {},
  { kind = 'Deployment', status = {}, annotations = {}, restarts = [] as [number, string][] } = {},
) {
  const wanted = spec.replicas ?? 2;
  const record = restarts.map(([ago, revision]) => ({ at: new Date(NOW - ago).toISOString(), for: [revision] }));
  const template = {
    spec: {
      containers: [{ volumeMounts: [{ name: 'tls' }] }],
      volumes: [{ name: 'tls', secret: { secretName: 'tls' } }],
    },
  };
  const rollingUpdate = { maxSurge: '25%', maxUnavailable: '25%' };
  const counts = [
    'replicas',
    'updatedReplicas',
    'availableReplicas',
    'desiredNumberScheduled',
    'currentNumberScheduled',
    'updatedNumberScheduled',
    'numberAvailable',
  ];
  return toWorkload(kind as WorkloadKind, {
    metadata: {
      name: 'server',
      namespace: 'shop',
      generation: 1,
      annotations: { ...annotations, 'cainjector/restarts': JSON.stringify({ restarts: record }) },
    },
    spec: {
      replicas: wanted,
      selector: { matchLabels: { app: 'server' } },
      template,
      strategy: { rollingUpdate },
      ...spec,
    },
    status: { observedGeneration: 1, ...Object.fromEntries(counts.map((name) => [name, wanted])), ...status },
  });
}

function server(overrides: Partial<ServerSight> = {}): ServerSight {
  const { fails = false } = overrides;
  return {
    target: 'ValidatingWebhookConfiguration shop',
    host: HOST,
    namespace: 'shop',
    interceptors: [],
    trust: { anchors: [parsed(ca)], what: 'the caBundle' },
    fails,
    stored: { secret: 'tls', chain: [parsed(leaf)] },
    pods: [{ name: 'a', address: '10.0.0.1', fails, isStale: true, urgentAt: Infinity }],
    ...overrides,
  };
}

const gate = (resource = 'pods', rest = {}) => ({
  interceptors: [
    toInterceptor(
      {
        name: 'gate',
        rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE'], resources: [resource] }],
        ...rest,
      },
      '',
    )!,
  ],
});

function decision({ need = {}, ...overrides }: Partial<RestartCase> & { need?: Partial<Need> }) {
  const needs = [
    { cause: 'StaleServer', pod, secret: holding(leaf), revision: 'new', dueAt: NOW, urgentAt: Infinity, ...need },
  ] as const;
  const namespace = { labels: toLabels({ team: 'shop' }), partial: false };
  const result = decide(
    {
      needs,
      pods: [pod],
      workload: workload(),
      servers: [server()],
      namespace,
      neighbours: [],
      isAskedFor: false,
      ...overrides,
    },
    NOW,
  );
  return result.is === 'leave' ? result.reason : result.is === 'wait' ? `wait for ${result.for}` : result.is;
}

const URGENT = { urgentAt: NOW };
const RECREATE = { replicas: 1, strategy: { type: 'Recreate' } };
const ROLLING = { updatedReplicas: 1 };
const earlier = (count: number, apart: number) =>
  Array.from({ length: count }, (_, index): [number, string] => [(count - index) * apart, `old-${index}`]);
const elsewhere = { namespace: 'policy', pods: [], fails: true };
const otherTrust = { trust: { anchors: [parsed(otherCa)], what: 'the caBundle' } };

describe.for([
  [
    'restart',
    {
      'a stale Deployment': {},
      'one replica that surges': { workload: workload({ replicas: 1 }) },
      'a StatefulSet of two': { workload: workload({}, { kind: 'StatefulSet' }) },
      'one DaemonSet Pod that surges': {
        workload: workload(
          { replicas: 1, updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } },
          { kind: 'DaemonSet' },
        ),
      },
      'Recreate, when its calls are about to fail': { workload: workload(RECREATE), need: URGENT },
      'Recreate, when it accepts the gap': {
        workload: workload(RECREATE, { annotations: { 'cainjector/restart': 'true' } }),
      },
      'a working webhook on its own Pods, of which one stays': { servers: [server(gate())] },
      'a failing webhook that fails open': { servers: [server({ fails: true })], need: URGENT },
      'a failing webhook for other namespaces': {
        servers: [
          server(),
          server({ ...elsewhere, ...gate('pods', { namespaceSelector: { matchLabels: { team: 'bank' } } }) }),
        ],
      },
      'a second target that fails either way': { servers: [server(), server({ ...otherTrust, fails: true })] },
      'a certificate that is about to expire, like the one that is served': {
        need: { secret: holding(ending), ...URGENT },
      },
      'the next certificate': { workload: workload({}, { restarts: earlier(1, HOUR) }) },
      'a short-lived certificate, many times a day': {
        workload: workload({}, { restarts: earlier(12, 40 * MINUTE) }),
        need: URGENT,
      },
      'what rotate asks for, however often': {
        workload: workload({}, { restarts: earlier(5, MINUTE) }),
        isAskedFor: true,
      },
      'a client that cannot be dialled': {
        servers: [],
        need: { cause: 'SecretChanged', secret: holding(leaf, { 'ca.crt': ca.cert }) },
      },
    },
  ],
  ['wait for reload', { 'a Pod with time left': { need: { dueAt: NOW + 1 } } }],
  [
    'wait for rollout',
    {
      'our own restart': { workload: workload({}, { status: ROLLING, restarts: [[MINUTE, 'new']] }) },
      "a neighbour's restart": { neighbours: [workload({}, { status: ROLLING, restarts: [[MINUTE, 'new']] })] },
    },
  ],
  [
    'OptedOut',
    {
      false: { workload: workload({}, { annotations: { 'cainjector/restart': 'false' } }), need: URGENT },
      'a bare Pod': { workload: undefined, need: { pod: { ...pod, optsOut: true } } },
      'a value that may mean false': { workload: workload({}, { annotations: { 'cainjector/restart': 'No' } }) },
    },
  ],
  [
    'NoWorkload',
    {
      'a bare Pod': { workload: undefined },
      'a Pod that only names an owner': { workload: workload({ selector: { matchLabels: { app: 'bank' } } }) },
    },
  ],
  [
    'BadSecret',
    {
      'another key': { need: { secret: holding(leaf, { 'tls.key': ca.key }) } },
      'about to expire, while the one that is served lasts': { need: { secret: holding(ending), urgentAt: NOW + DAY } },
      expired: { need: { secret: holding(expired) } },
      'untrusted, though the calls fail already': {
        need: { secret: holding(foreign), ...URGENT },
        servers: [server({ fails: true })],
      },
      'untrusted by a second target that works now': { servers: [server(), server(otherTrust)] },
      'no bundle yet': { servers: [server({ trust: undefined, fails: true })] },
      'not under its own ca.crt': {
        servers: [],
        need: { cause: 'SecretChanged', secret: holding(foreign, { 'ca.crt': ca.cert }) },
      },
      "the Secret of the Pod's other server": {
        pods: [{ ...pod, secrets: ['tls', 'second'] }],
        servers: [
          server(),
          server({ host: 'second.shop.svc', stored: { secret: 'second', chain: [parsed(expired)] } }),
        ],
      },
    },
  ],
  ['NotMounted', { 'a template without the Secret': { workload: workload({ template: {} }) } }],
  [
    'DidNotHelp',
    {
      'restarted for it': { workload: workload({}, { restarts: [[HOUR, 'new']] }), need: URGENT },
      'younger than the Secret, with the record erased': {
        need: { secret: { ...holding(leaf), writtenAt: NOW - 2 * DAY } },
      },
    },
  ],
  [
    'Stalled',
    {
      'our own restart': { workload: workload({}, { status: ROLLING, restarts: [[HOUR, 'new']] }) },
      "a neighbour's, for the same certificate": {
        neighbours: [workload({}, { status: ROLLING, restarts: [[HOUR, 'new']] })],
      },
    },
  ],
  [
    'Frozen',
    {
      paused: { workload: workload({ paused: true }), need: URGENT },
      OnDelete: { workload: workload({ updateStrategy: { type: 'OnDelete' } }, { kind: 'DaemonSet' }) },
      'a partition': {
        workload: workload({ updateStrategy: { rollingUpdate: { partition: 1 } } }, { kind: 'StatefulSet' }),
      },
    },
  ],
  [
    'RolloutUnderWay',
    {
      'old Pods': { workload: workload({}, { status: { replicas: 3 } }), need: URGENT },
      'a template that is not observed': { workload: workload({}, { status: { observedGeneration: 0 } }) },
      'a Pod that is down': { workload: workload({}, { status: { availableReplicas: 1 } }) },
    },
  ],
  [
    'PodsRefused',
    {
      'its own, which fails': { servers: [server({ ...gate(), fails: true })], need: URGENT },
      'its own, with no Pod left': {
        servers: [server(gate())],
        workload: workload({ replicas: 1 }, { kind: 'StatefulSet' }),
        need: URGENT,
      },
      'its own, on ReplicaSets': { servers: [server(gate('replicasets'))], workload: workload(RECREATE), need: URGENT },
      "another's, which fails": { servers: [server(), server({ ...elsewhere, ...gate() })] },
      'one with matchConditions': { servers: [server({ ...gate('pods', { matchConditions: [{}] }), fails: true })] },
    },
  ],
  [
    'WouldInterrupt',
    {
      Recreate: { workload: workload(RECREATE) },
      'Recreate with three': { workload: workload({ ...RECREATE, replicas: 3 }) },
      'a maxUnavailable of all': {
        workload: workload({ strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: '100%' } } }),
      },
      'a StatefulSet of one': { workload: workload({ replicas: 1 }, { kind: 'StatefulSet' }) },
      'a StatefulSet of three with Recreate': {
        workload: workload({ replicas: 3, updateStrategy: { type: 'Recreate' } }, { kind: 'StatefulSet' }),
      },
      'a DaemonSet on one node': { workload: workload({ replicas: 1 }, { kind: 'DaemonSet' }) },
    },
  ],
  [
    'TooOften',
    {
      'three in an hour': { workload: workload({}, { restarts: earlier(3, 15 * MINUTE) }), need: URGENT },
      'six in a day': { workload: workload({}, { restarts: earlier(6, 2 * HOUR) }) },
    },
  ],
] as [string, Record<string, object>][])('%s', ([expected, cases]) => {
  test.for(Object.entries(cases))('%s', ([, given]) => expect(decision(given)).toBe(expected));
});

test('a Secret that comes back to what it held is restarted for again, if a restart came in between', () => {
  const need = { cause: 'SecretChanged', pod: { ...pod, createdAt: NOW - HOUR }, revision: 'new' } as Need;
  const first: [number, string] = [DAY, 'new'];
  const twice = workload({}, { restarts: [first, [HOUR, 'with a root that is distrusted now']] });
  expect([isMet(workload({}, { restarts: [first] }), need), isMet(twice, need)]).toEqual([true, false]);
  expect(decision({ workload: twice, need })).toBe('restart');
});

test('a Pod that is older than its restart is not blamed for reading the wrong file', () => {
  const needs = [{ cause: 'StaleServer', pod, secret: holding(leaf), revision: 'new', dueAt: NOW, urgentAt: Infinity }];
  const subject = { needs, pods: [pod], servers: [], workload: workload({}, { restarts: [[HOUR, 'new']] }) };
  expect(decide(subject as never, NOW)).toMatchObject({ why: expect.stringContaining('was undone') });
});
