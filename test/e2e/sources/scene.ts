import { expect } from 'vitest';
import { eventuallyPasses, INJECT, READ, rule, UPSTREAM_PERMISSIONS, waitForEvent } from '../../../harness/vitest.ts';

/** Upstream's permissions, and those for ConfigMaps and for the custom resources of these tests. */
export const WIDE_PERMISSIONS = {
  ...UPSTREAM_PERMISSIONS,
  rules: [
    ...UPSTREAM_PERMISSIONS.rules,
    rule('', ['configmaps'], [...READ, 'patch']),
    rule('*', ['widgets', 'gadgets'], INJECT),
  ],
};

/** The annotations of a target with these sources, and settings such as `{ rotation: 'replace' }`. */
export function from(sources: string, settings = {}) {
  const named = Object.entries({ sources, ...settings }).map(([name, value]) => [`cainjector/${name}`, value]);
  return Object.fromEntries(named);
}

/** Waits until the controller's metric gives a target this reason; `''` is ready. */
export function waitForReason(controller, { kind, metadata }, reason: string) {
  return eventuallyPasses(async () => {
    const labels = { kind, namespace: metadata.namespace ?? '', name: metadata.name };
    const series = (await controller.metrics()).all('cainjector_target_ready', labels);
    expect(series).toMatchObject([{ labels: { reason }, value: reason === '' ? 1 : 0 }]);
  });
}

/** Waits for a problem in the metric and in an Event, and returns its message. */
export async function problemOf(api, controller, target, reason: string) {
  await waitForReason(controller, target, reason);
  return (await waitForEvent(api, target, reason)).message;
}
