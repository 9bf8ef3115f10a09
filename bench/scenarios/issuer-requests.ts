// What each thing that happens to a Certificate costs the API server, in requests.
import { setTimeout as sleep } from 'node:timers/promises';
import { startTcpProxy, type TcpProxy } from '../../harness/faults/index.ts';
import {
  eventually,
  namespace,
  objectPath,
  ref,
  type Api,
  type AuditedRequest,
  type KubeObject,
} from '../../harness/index.ts';
import { compare, withCrdsOf, type Issuer } from '../issuers.ts';
import { allReady, CA, caIssuer, certManagerObject, issuedSecrets, leaf } from '../leaves.ts';
import type { Options } from '../options.ts';
import { inParallel, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Section } from '../rows.ts';
import type { Testbed } from '../testbed.ts';
import { churnSecrets } from '../unrelated.ts';

const NAMESPACE = 'team';
const SELF_SIGNED = 'self-signed';
/** Longer than any pause within one piece of work: the trust gate's, or that before Events are written. */
const SILENCE = 3_000;

const root = certManagerObject('Certificate', CA, NAMESPACE, {
  isCA: true,
  commonName: CA,
  duration: '43800h',
  secretName: CA,
  privateKey: { algorithm: 'ECDSA' },
  issuerRef: { name: SELF_SIGNED },
});

/** Asks for a renewal as `cmctl renew` does, and waits for it. */
async function renew(api: Api, certificates: KubeObject[], revision: number): Promise<void> {
  const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, '');
  const value = { type: 'Issuing', status: 'True', reason: 'ManuallyTriggered', message: 'Renew', lastTransitionTime };
  await inParallel(certificates, (certificate) =>
    api.request('PATCH', `${objectPath(certificate)}/status`, {
      body: [{ op: 'add', path: '/status/conditions/-', value }],
      headers: { 'content-type': 'application/json-patch+json' },
    }),
  );
  await allReady(api, certificates, revision);
}

async function issue(api: Api, certificates: KubeObject[]): Promise<void> {
  await inParallel(certificates, (certificate) => api.create(certificate));
  await allReady(api, certificates, 1);
}

/** About the CA's Certificate, its Issuer, its Secrets or their Events. */
const isAboutCa = ({ name = '' }: AuditedRequest): boolean => name.startsWith(CA);

async function count({ cluster }: Testbed, issuer: Issuer, proxy: TcpProxy, leaves: KubeObject[]) {
  const { api, audit, controller } = cluster;
  const since = async (mark: number) =>
    (await controller.requests(mark)).filter(({ resource }) => resource !== 'leases');
  const requestsFor = async (act: (mark: number) => Promise<unknown>): Promise<AuditedRequest[]> => {
    const mark = audit.mark();
    await act(mark);
    for (let before = await since(mark); ;) {
      await sleep(SILENCE);
      const after = await since(mark);
      if (after.length === before.length) return after;
      before = after;
    }
  };
  const watchesSince = async (mark: number) => (await since(mark)).filter(({ open }) => open).length;
  const cut = async (): Promise<AuditedRequest[]> => {
    const watches = await watchesSince(0);
    // The version at which each watch resumes is then no longer the newest.
    await requestsFor(() => churnSecrets(api, 10));
    return requestsFor((mark) => {
      proxy.cut();
      const resumed = async () => (await watchesSince(mark)) >= watches;
      return eventually(resumed, { what: `${watches} watches to resume`, interval: 500, timeout: 180_000 });
    });
  };

  await requestsFor(async () => {
    await api.create(namespace(NAMESPACE));
    await api.create(certManagerObject('Issuer', SELF_SIGNED, NAMESPACE, { selfSigned: {} }));
    await issue(api, [root]);
    await api.create(caIssuer(NAMESPACE));
    await issue(api, [leaf('first', NAMESPACE)]);
  });
  const cutWithFew = await cut();
  const issued = await requestsFor(() => issue(api, leaves));
  const cutWithMany = await cut();
  const renewed = await requestsFor(() => renew(api, leaves, 2));
  const annotated = await requestsFor(() => api.annotate(ref('Secret', CA, NAMESPACE), { 'example.com/note': 'x' }));
  await issuedSecrets(api, leaves);
  const counts = {
    issue: issued.length / leaves.length,
    renew: renewed.length / leaves.length,
    annotate: annotated.length,
    cutWithFew: cutWithFew.length,
    cut: cutWithMany.length,
    cutWithoutPages: cutWithMany.filter(({ uri }) => !/[?&]continue=/.test(uri)).length,
  };

  // cert-manager leaves the leaves under the old CA.
  const followers = issuer.name === 'ours' ? leaves : [];
  const followed = await requestsFor(async () => {
    await renew(api, [root], 2);
    if (followers.length > 0) await allReady(api, followers, 3);
  });
  await issuedSecrets(api, followers);
  const forCa = followed.filter(isAboutCa).length;
  // The first leaf follows too.
  const follow = followers.length > 0 ? (followed.length - forCa) / (followers.length + 1) : undefined;
  return { ...counts, forCa, follow };
}

export async function issuerRequests(options: Options): Promise<Section> {
  const leaves = range(options.sized(400)).map((index) => leaf(`leaf-${index}`, NAMESPACE));
  const measure = (issuer: Issuer) =>
    withCrdsOf(issuer, async (testbed) => {
      progress(`issuer-requests: ${issuer.name}`);
      const proxy = await startTcpProxy(testbed.cluster);
      return issuer
        .run(testbed, () => count(testbed, issuer, proxy, leaves), proxy.kubeconfig)
        .finally(() => proxy.stop());
    });
  const row = await compare(options, measure, '--ca-overlap=0s');
  const withOne = { label: 'with one leaf', samples: row('cutWithFew', '', '').ours };
  return {
    title: 'Requests for Certificates',
    rows: [
      row('issue', 'to issue one', '', { limit: 4 }),
      row('renew', 'to renew one', '', { limit: 4 }),
      row('forCa', 'to renew their self-signed CA', ''),
      row('follow', 'for each leaf when its CA renews', '', { limit: 6 }),
      row('annotate', "when the CA's Secret gets an annotation", '', { limit: 9 }),
      row('cut', 'after a cut connection', ''),
      row('cutWithoutPages', 'the same, counting a paged list once', '', { against: withOne, atMost: '1' }),
    ],
    notes: [`${figure(leaves.length)} ECDSA leaves under one CA.`],
  };
}
