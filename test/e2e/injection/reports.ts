// How the controller tells of a target's state: in the log, by an Event and in a metric.
import { expect } from 'vitest';
import { eventuallyPasses, waitForEvent, type Api, type Controller, type KubeObject } from '../../../harness/index.ts';

/** The series of `cainjector_target_ready` for a target. */
export async function readiness(controller: Controller, { kind, metadata: { name } }: KubeObject) {
  const samples = (await controller.metrics()).all('cainjector_target_ready', { kind, name });
  return samples.map(({ value, labels }) => ({ value, reason: labels.reason }));
}

/** Waits until the target's one series says that it is ready. */
export async function expectReady(controller: Controller, target: KubeObject): Promise<void> {
  await eventuallyPasses(async () => expect(await readiness(controller, target)).toMatchObject([{ value: 1 }]));
}

/** Waits until the log, an Event and the metric all give this reason. Returns the Event's message. */
export async function expectProblem(api: Api, controller: Controller, target: KubeObject, reason: string) {
  const event = await waitForEvent(api, target, reason);
  expect(event.type).toBe('Warning');
  await eventuallyPasses(async () => {
    expect(await readiness(controller, target)).toEqual([{ value: 0, reason }]);
    expect(controller.lines(target.metadata.name).join('\n')).toContain(reason);
  });
  return event.message as string;
}
