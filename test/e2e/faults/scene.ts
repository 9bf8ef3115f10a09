import PQueue from 'p-queue';
import { expect } from 'vitest';
import { startHttpProxy, startTcpProxy } from '../../../harness/faults/index.ts';
import {
  caSecret,
  makeCa,
  nameOf,
  startController,
  uniqueName,
  validatingWebhook,
  waitForBundle,
  withCa,
} from '../../../harness/index.ts';

const SOURCES_A_TARGET = 30;

/** Maps over a long list, a few items at a time. */
export const inBatches = (items, work) =>
  new PQueue({ concurrency: 16 }).addAll(items.map((item, index) => () => work(item, index)));

/** The warnings and errors that a controller has logged. */
export const complaints = (controller) => controller.lines(/^\S+ (WARN|ERROR) /);

/**
 * One test's sources, targets, proxies and controllers. A label keeps them from those of other tests, so tests can run
 * concurrently. Bundles are replaced, not merged: one holds the newest CA alone only if every source's change arrived.
 */
export class Scene {
  labels = { scene: uniqueName() };
  sources = [];
  targets = [];

  constructor(cluster, context) {
    this.cluster = cluster;
    this.api = cluster.api;
    this.context = context;
  }

  /** Creates Secrets, and as few targets as can name them all. */
  async populate(count = 1) {
    this.ca = await makeCa();
    this.sources = Array.from({ length: count }, () => caSecret(this.ca.cert));
    await inBatches(this.sources, (source) => this.api.create(source));
    for (let first = 0; first < count; first += SOURCES_A_TARGET) {
      const named = this.sources.slice(first, first + SOURCES_A_TARGET).map((source) => `secret:${nameOf(source)}`);
      this.targets.push(await this.addTarget({ 'cainjector/sources': named.join() }));
    }
    return this;
  }

  addTarget(annotations, build = validatingWebhook) {
    return this.api.create(build({ annotations, labels: this.labels }));
  }

  /** Has a proxy stopped when the test ends. */
  own(proxy) {
    this.context.onTestFinished(() => proxy.stop());
    return proxy;
  }

  async tcpProxy(options?) {
    return this.own(await startTcpProxy(this.cluster, options));
  }

  async httpProxy(options?) {
    return this.own(await startHttpProxy(this.cluster, options));
  }

  /** Starts a controller with the `kubeconfig` of a proxy or an identity. */
  launch({ kubeconfig } = this.cluster.controller, { args = [], ...options } = {}) {
    const own = [`--target-selector=scene=${this.labels.scene}`, '--rotation=replace'];
    return startController({ kubeconfig, args: [...own, ...args], ...options }, (controller) => {
      this.context.onTestFailed(() => console.error(`--- ${controller.commandLine}\n${controller.tail(30)}`));
      this.context.onTestFinished(async () => {
        const survived = controller.running || (await controller.exited).code !== 1;
        await controller.kill();
        expect(survived, controller.tail()).toBe(true);
        expect(controller.lines(/\(node:\d+\)/)).toEqual([]);
      });
    });
  }

  /** Like `launch`, and waits until the bundles are in place and it knows so: a fault could else swallow the answer. */
  async start(way?, options?) {
    const controller = await this.launch(way, options);
    await this.arrived();
    const ready = async () => (await controller.metrics()).sum('cainjector_target_ready');
    await controller.waitFor(async () => (await ready()) >= this.targets.length);
    return controller;
  }

  /** Puts a new CA in every source. */
  async rotate(pad = (pem) => pem) {
    this.ca = await makeCa();
    await inBatches(this.sources, (source) => this.api.update(withCa(source, pad(this.ca.cert))));
  }

  /** Waits until every target holds the newest CA and nothing else. */
  async arrived(timeout = 60_000) {
    await Promise.all(this.targets.map((target) => waitForBundle(this.api, target, [this.ca], { timeout })));
  }
}

/** A scene with so many sources. */
export const stage = (cluster, context, sources?) => new Scene(cluster, context).populate(sources);

/** How often a controller has restarted its watches, for one cause or for any. */
export async function restarts(controller, cause?) {
  return (await controller.metrics()).sum('cainjector_watch_restarts_total', cause && { cause });
}

/** Waits until the proxy carries a watch for each of the four target kinds and each source. */
export function watching(controller, proxy, scene) {
  return controller.waitForPass(() => expect(proxy.watches).toHaveLength(4 + scene.sources.length));
}
