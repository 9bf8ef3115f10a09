// Orders of events that a real server cannot be made to show on demand, and sizes that it would take long to reach.
import { afterEach, expect, test, vi } from 'vitest';
import { makeCa } from '../../../harness/certificates.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { Injector } from '../../../src/injector/injector.ts';
import { MAX_NAMESPACE_TARGETS } from '../../../src/injector/limits/admission.ts';
import { reportingObserver } from '../../../src/injector/report.ts';
import { CONFIG_MAP_TARGETS } from '../../../src/injector/targets/kinds.ts';
import { Manager } from '../../../src/runtime/manager.ts';

const ca = await makeCa();
let stop;
afterEach(() => stop.abort());

function configMap(name, sources, resourceVersion = '1', namespace = 'a') {
  const annotations = { 'cainjector/sources': sources, 'cainjector/rotation': 'replace' };
  return { metadata: { namespace, name, uid: `${namespace} ${name}`, resourceVersion, annotations } };
}

function setUp(get) {
  stop = new AbortController();
  const [handlers, warnings] = [new Map(), []];
  const log = { warn: (line) => warnings.push(line), error() {}, info() {}, detail() {} };
  const manager = new Manager({ clock: systemClock, log, signal: stop.signal, dryRun: true });
  const injector = new Injector(manager, {
    client: { get },
    listerWatcher: { live: true, listAndWatch: ({ name }, handler) => handlers.set(name, handler) },
    clock: systemClock,
    observer: reportingObserver(manager),
    settings: {
      kinds: [CONFIG_MAP_TARGETS],
      extraTargets: [],
      scope: { ignoreNamespaces: [], onlySources: [] },
      policy: { rotation: 'merge' },
    },
  });
  /** Answers the list of the targets, or of the source with this name. */
  const list = (objects, name) => {
    const { transform, replaced } = handlers.get(name);
    const items = objects.map((object) => [`${object.metadata.namespace}/${object.metadata.name}`, transform(object)]);
    replaced(new Map(items.filter(([, item]) => item)));
  };
  return { injector, handlers, list, warnings };
}

test('annotations that a fetch brings before the watch does still count for loops', async () => {
  const fetched = { ...configMap('b', 'configmap:a/b, configmap:a/source', '2'), data: { 'ca.crt': `${ca.cert}\n` } };
  const { injector, handlers, list } = setUp(async () => fetched);
  injector.start();
  list([configMap('b', 'apiserver')]);
  await vi.waitFor(() => expect([...handlers.keys()]).toContain('source'));
  list([fetched], 'b');
  list([{ metadata: { namespace: 'a', name: 'source' }, data: { 'ca.crt': ca.cert } }], 'source');
  // `replace` would rewrite the field for its blank line. In a loop it is merged instead.
  await vi.waitFor(() => expect(injector.conditions()[0][1]).toMatchObject({ ready: true, outdated: false }));
});

test('targets beyond the limit of a namespace are ignored with one warning, and an interrupted list takes no places', () => {
  const { injector, handlers, list, warnings } = setUp();
  const many = (prefix) =>
    Array.from({ length: MAX_NAMESPACE_TARGETS + 5 }, (_, index) => configMap(`${prefix}${index}`, 'apiserver'));
  list([...many('x'), configMap('x', 'apiserver', '1', 'other')]);
  expect(injector.conditions()).toHaveLength(MAX_NAMESPACE_TARGETS + 1);
  expect(warnings).toEqual([expect.stringContaining('The namespace a has more than 3000 targets')]);

  list([]);
  many('gone').forEach((object) => handlers.get(undefined).transform(object));
  list([]);
  list(many('y'));
  expect(injector.conditions()).toHaveLength(MAX_NAMESPACE_TARGETS);
});
