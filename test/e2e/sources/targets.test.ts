import { describe, expect, test } from 'vitest';
import {
  ALLOW_INJECTION,
  base64,
  caSecret,
  certificate,
  certificateCrd,
  certificateSecret,
  configMap,
  crd,
  eventsOf,
  eventuallyPasses,
  fromSecret,
  installCrd,
  isWrite,
  makeCa,
  nameOf,
  namespace,
  readBundle,
  secret,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForBundle,
  withCa,
} from '../../../harness/vitest.ts';
import { from, problemOf, waitForReason, WIDE_PERMISSIONS } from './scene.ts';

const cluster = useCluster({ permissions: WIDE_PERMISSIONS });
const [a, b] = await Promise.all([makeCa(), makeCa()]);
const create = (object) => cluster.api.create(object);
const holds = (target, ...certificates) => waitForBundle(cluster.api, target, certificates);
const newNamespace = async () => (await create(namespace())).metadata.name;

describe('ConfigMap targets', () => {
  const start = (...args) => cluster.startController(['--enable-configmaps-injectable', ...args]);

  test('are off by default', async () => {
    const annotations = fromSecret(await create(caSecret(a.cert)));
    const target = await create(configMap({}, { annotations }));
    const since = cluster.audit.mark();
    await cluster.startController();
    await holds(await create(validatingWebhook({ annotations })), a);
    expect(await readBundle(cluster.api, target)).toBe('');
    expect((await cluster.controller.requests(since)).map(({ resource }) => resource)).not.toContain('configmaps');
  });

  test('get plain PEM under their key, keep their other keys, and are fetched only when annotated', async () => {
    const source = await create(caSecret(a.cert));
    const unrelated = await create(configMap({ big: 'x' }));
    const empty = await create(configMap({}, { annotations: fromSecret(source) }));
    const keyed = await create(
      configMap({ other: 'stays' }, { annotations: { ...fromSecret(source), 'cainjector/key': 'roots.pem' } }),
    );
    const since = cluster.audit.mark();
    await start();
    expect((await holds(empty, a)).data).toEqual({ 'ca.crt': a.cert });
    await cluster.api.apply(withCa(source, b.cert));
    expect((await holds(keyed, a, b)).data).toEqual({ other: 'stays', 'roots.pem': a.cert + b.cert });
    const names = (await cluster.controller.requests(since)).map(({ name }) => name);
    expect(names).toContain(empty.metadata.name);
    expect(names).not.toContain(unrelated.metadata.name);
  });

  test('that cannot take the bundle say why', async () => {
    const annotations = fromSecret(await create(caSecret(a.cert)));
    const immutable = await create({ ...configMap({}, { annotations }), immutable: true });
    const right = await create({ ...configMap({ 'ca.crt': a.cert }, { annotations }), immutable: true });
    const full = await create(configMap({ filler: 'x'.repeat(1024 * 1024 - 100) }, { annotations }));
    const badKey = await create(configMap({}, { annotations: { ...annotations, 'cainjector/key': '../a' } }));
    const controller = await start();
    expect(await problemOf(cluster.api, controller, immutable, 'NotInjectable')).toContain('is immutable');
    expect(await problemOf(cluster.api, controller, full, 'NotInjectable')).toContain('would be too large');
    expect(await problemOf(cluster.api, controller, badKey, 'InvalidAnnotation')).toContain('cainjector/key');
    await waitForReason(controller, right, '');
    await cluster.api.patch(full, { data: { filler: null } });
    await holds(full, a);
  });

  test('get one and the same answer for whatever another namespace has not shared', async () => {
    await installCrd(cluster.api, certificateCrd());
    const [tenant, other] = [await newNamespace(), await newNamespace()];
    const issued = await create(certificate({ namespace: other }));
    const hidden = [
      await create(secret({ 'ca.crt': a.cert }, { namespace: other })),
      await create(configMap({ 'ca.crt': a.cert }, { namespace: other })),
      await create(certificateSecret(issued, a.cert)),
    ];
    const existing = [`secret:${nameOf(hidden[0])}`, `configmap:${nameOf(hidden[1])}`, `certificate:${nameOf(issued)}`];
    const absent = [
      `secret:${other}/absent`,
      `configmap:${other}/absent`,
      `certificate:absent/absent`,
      `configmap:${nameOf(hidden[1])}/absent`,
    ];
    const targets = await Promise.all(
      [...existing, ...absent].map((sources) =>
        create(configMap({}, { namespace: tenant, annotations: from(sources) })),
      ),
    );
    const neighbour = await create(configMap({}, { namespace: other, annotations: from(existing[1]) }));
    const controller = await start();
    await holds(neighbour, a);

    const messages = new Set();
    for (const target of targets) {
      messages.add(await problemOf(cluster.api, controller, target, 'SourceNotAllowed'));
      expect(await eventsOf(cluster.api, target)).toHaveLength(1);
      expect(await readBundle(cluster.api, target)).toBe('');
    }
    expect(messages.size).toBe(1);
    for (const [index, source] of hidden.entries()) {
      await cluster.api.annotate(source, { [ALLOW_INJECTION]: 'true' });
      await holds(targets[index], a);
    }
    await waitForReason(controller, targets.at(-1), 'SourceEmpty');
  });

  test.each(['merge', 'replace'])('that feed themselves or each other settle in %s', async (rotation) => {
    const space = await newNamespace();
    const looped = (name, source, data) =>
      create(
        configMap(
          { 'ca.crt': data },
          { name, namespace: space, annotations: from(`configmap:${space}/${source}`, { rotation }) },
        ),
      );
    const own = await looped('own', 'own', a.cert.replace(/^/gm, '  '));
    const [left, right] = [await looped('left', 'right', a.cert), await looped('right', 'left', b.cert)];
    const since = cluster.audit.mark();
    const args = [
      '--enable-configmaps-injectable',
      `--namespace=${space}`,
      `--kubeconfig=${cluster.controller.kubeconfig}`,
      '--once',
    ];
    expect(await cluster.run(args)).toMatchObject({ code: 0 });
    await Promise.all([holds(own, a), holds(left, a, b), holds(right, b, a)]);
    expect(await cluster.run(args)).toMatchObject({ code: 0 });
    expect(
      (await cluster.controller.requests(since)).filter((request) => isWrite(request) && request.status === 200),
    ).toHaveLength(3);
  });

  test('may name 256 sources in a namespace, and a later one gets its turn when there is room', async () => {
    const space = await newNamespace();
    const sources = (group) =>
      Array.from({ length: 32 }, (_, index) => `configmap:${space}/s-${group}-${index}`).join();
    const early = await Promise.all(
      [0, 1, 2, 3, 4, 5, 6, 7].map((group) =>
        create(configMap({}, { name: `a-${group}`, namespace: space, annotations: from(sources(group)) })),
      ),
    );
    const source = await create(caSecret(a.cert, { namespace: space }));
    const late = await create(configMap({}, { name: 'late', namespace: space, annotations: fromSecret(source) }));
    const controller = await start(`--namespace=${space}`);
    expect(await problemOf(cluster.api, controller, late, 'SourceInvalid')).toContain('more than 256 distinct sources');
    await waitForReason(controller, early[7], 'SourceNotFound');
    expect((await controller.metrics()).sum('cainjector_watches', { resource: 'secrets' })).toBe(0);
    await cluster.api.delete(early[0]);
    await holds(late, a);
    await Promise.all(early.map((target) => cluster.api.delete(target)));
    // The one that is left is the watch of the targets themselves.
    await eventuallyPasses(async () =>
      expect((await controller.metrics()).value('cainjector_watches', { resource: 'configmaps' })).toBe(1),
    );
  });
});

describe('--extra-target', () => {
  async function scene(options = {}) {
    const definition = crd(options);
    const { group, names, scope } = definition.spec;
    const annotations = fromSecret(await create(caSecret(a.cert)));
    const metadata = () => ({
      name: uniqueName(),
      annotations,
      namespace: scope === 'Namespaced' ? 'default' : undefined,
    });
    return {
      definition,
      flag: (path) => `--extra-target=${group}/v1/${names.plural}=${path}`,
      add: (spec) => create({ apiVersion: `${group}/v1`, kind: names.kind, metadata: metadata(), spec }),
    };
  }
  const hasSpec = (target, spec) =>
    eventuallyPasses(async () => expect((await cluster.api.get(target)).spec).toEqual(spec));

  test('writes base64 or PEM at each path, making maps but no list items', async () => {
    const { definition, flag, add } = await scene();
    await installCrd(cluster.api, definition);
    const listed = await add({ servers: [{ url: 'a' }, { tls: { ca: b.cert, verify: true } }] });
    const bare = await add(undefined);
    await cluster.startController([
      flag('spec.client.caBundle'),
      flag('spec.client["ca.crt"]:pem'),
      flag('spec.servers[*].tls.ca:pem'),
    ]);
    const client = { caBundle: base64(a.cert), 'ca.crt': a.cert };
    await hasSpec(listed, {
      client,
      servers: [{ url: 'a', tls: { ca: a.cert } }, { tls: { ca: b.cert + a.cert, verify: true } }],
    });
    await hasSpec(bare, { client });
  });

  test('is NotInjectable where the path holds another type, or the schema drops the field', async () => {
    const { definition, flag, add } = await scene();
    const properties = { tls: { 'x-kubernetes-preserve-unknown-fields': true }, strict: { type: 'object' } };
    definition.spec.versions[0].schema.openAPIV3Schema = {
      type: 'object',
      properties: { spec: { type: 'object', properties } },
    };
    await installCrd(cluster.api, definition);
    const [misfit, pruned] = [await add({ tls: 'on' }), await add({ tls: {}, strict: {} })];
    const since = cluster.audit.mark();
    const controller = await cluster.startController([flag('spec.tls.ca'), flag('spec.strict.ca')]);
    expect(await problemOf(cluster.api, controller, misfit, 'NotInjectable')).toContain('another type at /spec/tls');
    expect(await problemOf(cluster.api, controller, pruned, 'NotInjectable')).toContain('dropped the field');
    await hasSpec(misfit, { tls: 'on' });
    expect((await cluster.controller.requests(since)).filter(isWrite).length).toBeLessThanOrEqual(2);
  });

  test('counts an absent resource as empty, and follows its CRD as it comes, goes and comes again', async () => {
    const { definition, flag, add } = await scene({ kind: 'Gadget', scope: 'Cluster' });
    const controller = await cluster.startController([flag('spec.caBundle')]);
    for (let round = 0; round < 2; round++) {
      await installCrd(cluster.api, definition);
      const target = await add({});
      await hasSpec(target, { caBundle: base64(a.cert) });
      await waitForReason(controller, target, '');
      await cluster.api.delete(definition);
      await eventuallyPasses(async () => expect(await cluster.api.find(definition)).toBeUndefined());
      await eventuallyPasses(async () =>
        expect((await controller.metrics()).all('cainjector_target_ready', { kind: 'Gadget' })).toEqual([]),
      );
      expect(await controller.probe('/readyz')).toMatchObject({ status: 200 });
    }
  });
});
