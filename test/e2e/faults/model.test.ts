import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyCall, delayBy, failWith, targetWrite } from '../../../harness/faults/index.ts';
import {
  base64,
  bundlesOf,
  caSecret,
  conversionCrd,
  fromSecret,
  INJECT_FROM_SECRET,
  makeCa,
  mutatingWebhook,
  uniqueName,
  useCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';
import { Scene } from './scene.ts';

const cluster = useCluster();

const SEEDS = process.env.CAINJECTOR_MODEL_SEEDS?.split(',').map(Number) ?? [1, 2, 3];
const ROUNDS = 4;
const STEPS_A_ROUND = 25;
const SOURCES = 4;
const BUILDERS = [validatingWebhook, validatingWebhook, mutatingWebhook, mutatingWebhook, conversionCrd];

/** A cluster that is edited at random, and what a simple model says of it. Bundles are replaced, not merged. */
class Model {
  /** `usable` is the CA that the Secret offers now, if any; `offered` is each that it ever did. */
  sources = Array.from({ length: SOURCES }, () => ({ object: caSecret(''), usable: undefined, offered: new Set() }));
  /** Each place holds the target that exists now, if one does. */
  places = [];
  /** Every target that there has been, by name. */
  targets = new Map();
  /** What the controller wrote that it should not have. */
  wrongs = [];

  constructor(scene, proxy) {
    this.scene = scene;
    this.proxy = proxy;
  }

  /** Judges a patch on its way to the API server: the whole bundle must be a CA that a named source once offered. */
  judge(call) {
    if (call.path.endsWith(this.oversized.metadata.name)) return;
    const { named, written } = this.targets.get(call.path.split('/').at(-1));
    for (const { op, path, value } of JSON.parse(call.body)) {
      if (/^\/metadata\/(resourceVersion|managedFields)/.test(path)) continue;
      const bundle = op === 'add' && path.endsWith('/caBundle') && atob(value);
      if ([...named].some(({ offered }) => offered.has(bundle))) written.add(bundle);
      else this.wrongs.push({ target: call.path, op, path, value });
    }
  }

  async expectAgreement() {
    for (const { object, source, written } of this.places.filter(Boolean)) {
      for (const bundle of bundlesOf(await cluster.api.get(object))) {
        // With no usable source a target stays as it is, and that depends on how far the controller had got.
        if (source?.usable) expect(bundle, object.metadata.name).toBe(source.usable);
        else expect(written, object.metadata.name).toContain(bundle);
      }
    }
  }
}

/** Its patch would be about 4 MiB, more than the API server reads. */
async function addOversizedTarget(scene) {
  const hosts = Array.from({ length: 400 }, (_, index) => `${index}.${'x'.repeat(60)}.example`);
  const { cert } = await (await makeCa()).issue({ hosts });
  const source = await cluster.api.create(caSecret(cert));
  return cluster.api.create(validatingWebhook({ annotations: fromSecret(source), labels: scene.labels, webhooks: 80 }));
}

const sourceEdit = (edit) => (model, _, sourceIndex) => {
  const source = model.sources[sourceIndex];
  source.usable = undefined;
  return edit(source);
};

const targetEdit = (edit) => (model, place, sourceIndex) =>
  model.places[place] && edit(model.places[place], model.sources[sourceIndex], model, place);

const rotate = sourceEdit(async (source) => {
  const { cert } = await makeCa();
  source.offered.add((source.usable = cert));
  await cluster.api.apply(caSecret(cert, source.object.metadata));
});

async function annotate(model, place, sourceIndex) {
  const source = model.sources[sourceIndex];
  const annotations = fromSecret(source.object);
  const exists = model.places[place];
  const target = (model.places[place] ??= {
    object: BUILDERS[place]({ name: uniqueName(), annotations, labels: model.scene.labels, webhooks: 2 }),
    named: new Set(),
    written: new Set(['']),
  });
  model.targets.set(target.object.metadata.name, target);
  target.named.add((target.source = source));
  await (exists ? cluster.api.annotate(target.object, annotations) : cluster.api.create(target.object));
}

/** Each step with its weight. */
const STEPS = {
  rotate: [8, rotate],
  annotate: [6, annotate],
  'delete a source': [1, sourceEdit(({ object }) => cluster.api.delete(object))],
  'spoil a source': [1, sourceEdit(({ object }) => cluster.api.apply(caSecret('no PEM', object.metadata)))],
  'withdraw the opt-in': [
    1,
    sourceEdit(async ({ object }) => {
      const { metadata, ...rest } = caSecret((await makeCa()).cert, object.metadata);
      await cluster.api.apply({ ...rest, metadata: { ...metadata, annotations: {} } });
    }),
  ],
  'remove the annotation': [
    1,
    targetEdit((target) => {
      target.source = undefined;
      return cluster.api.annotate(target.object, { [INJECT_FROM_SECRET]: null });
    }),
  ],
  'delete a target': [
    1,
    targetEdit(({ object }, _, model, place) => {
      model.places[place] = undefined;
      return cluster.api.delete(object);
    }),
  ],
  'put the placeholder back': [
    2,
    targetEdit(({ object, written }) => {
      if (!object.webhooks) return;
      written.add('\n');
      return cluster.api.patch(object, [{ op: 'add', path: '/webhooks/1/clientConfig/caBundle', value: base64('\n') }]);
    }),
  ],
  cut: [1, ({ proxy }) => proxy.cut()],
  goaway: [1, ({ proxy }) => proxy.goAway()],
  'end the watches': [1, ({ proxy }) => proxy.endWatches()],
  'garble the watches': [1, ({ proxy }) => proxy.writeToWatches('{"type":\n')],
  throttle: [1, ({ proxy }) => proxy.plant(anyCall, failWith(429, 1))],
  'fail all': [1, ({ proxy }) => proxy.plant(anyCall, failWith(503))],
  'fail writes': [1, ({ proxy }) => proxy.plant(targetWrite, failWith(500))],
  'answer writes early': [1, ({ proxy }, place) => proxy.answerEarly([401, 403, 413, 429, 500][place])],
  'edit the oversized target': [2, ({ oversized }, place) => cluster.api.annotate(oversized, { edit: String(place) })],
  'slow down': [1, ({ proxy }) => proxy.plant(anyCall, delayBy(150))],
  mend: [4, ({ proxy }) => proxy.restore()],
};

const step = fc.tuple(
  fc.oneof(...Object.entries(STEPS).map(([name, [weight]]) => ({ weight, arbitrary: fc.constant(name) }))),
  fc.nat(BUILDERS.length - 1),
  fc.nat(SOURCES - 1),
  fc.nat(60),
);

for (const seed of SEEDS) {
  test.concurrent(
    `after random edits, deletions and faults each bundle is what the model says (seed ${seed})`,
    async (context) => {
      const scene = new Scene(cluster, context);
      const proxy = await scene.httpProxy();
      const model = new Model(scene, proxy);
      model.oversized = await addOversizedTarget(scene);
      const controller = await scene.launch(proxy);
      const steps = fc.sample(step, { seed, numRuns: ROUNDS * STEPS_A_ROUND, unbiased: true });
      while (steps.length > 0) {
        for (const [name, place, source, pause] of steps.splice(0, STEPS_A_ROUND)) {
          await STEPS[name][1](model, place, source);
          // The pauses vary how far the controller gets between two steps.
          await new Promise((resolve) => setTimeout(resolve, pause));
        }
        proxy.restore();
        const settled = async () => {
          for (const call of proxy.calls.splice(0).filter(targetWrite)) model.judge(call);
          await model.expectAgreement();
        };
        await controller.waitForPass(settled, { timeout: 90_000, interval: 200 });
        expect(model.wrongs).toEqual([]);
        expect((await controller.probe('/healthz')).status).toBe(200);
      }
      expect([...model.targets.values()].filter(({ written }) => written.size > 2).length).toBeGreaterThan(1);
    },
  );
}
