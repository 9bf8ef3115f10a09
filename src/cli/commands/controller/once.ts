import { childController } from '../../../base/abort.ts';
import { SECOND } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import { printable } from '../../../base/text.ts';
import type { Component } from '../../../runtime/manager.ts';
import type { Invocation } from '../../command.ts';
import { loadFeatures } from './features.ts';
import type { Runtime } from './wiring.ts';

const DRAIN_TIMEOUT = 5 * SECOND;

function allSettled(components: Component[]): boolean {
  return components.every((component) => component.settled?.() ?? true);
}

/** `--once`: runs until everything is ready or the time is up. A dry run changes nothing, so it does not wait for that. */
export async function runOnce(runtime: Runtime, { signal, stdout, stderr }: Invocation): Promise<number> {
  const { values, clock, manager } = runtime;
  const { dryRun } = manager;
  const waiting = childController(signal);
  clock.after(values.timeout, () => waiting.abort());

  const features = await loadFeatures(values);
  const injector = runtime.createInjector();
  const issuers = features.map((start) => manager.add(start(runtime, injector)));
  // Certificates come first, so that no target reports a missing Secret, or is left with the previous CA.
  await manager.until(() => allSettled(issuers), waiting.signal);
  injector.start();

  const components = [...issuers, injector];
  const failures = (): string[] => components.flatMap((component) => component.failures?.() ?? []);
  const finished = await manager.until(
    () => allSettled(components.toReversed()) && (dryRun || failures().length === 0),
    waiting.signal,
  );
  const left = failures();
  const outdated = injector.conditions().filter(([, condition]) => condition.outdated).length;
  await manager.drain(DRAIN_TIMEOUT);

  if (dryRun) stdout.write(`${outdated} of ${injector.summary()} would change. Nothing was written.\n`);
  if (left.length === 0) {
    if (!dryRun)
      stdout.write(`${components.flatMap((component) => component.summary?.() ?? []).join(' and ')} ready.\n`);
    return 0;
  }
  const when = finished || signal.aborted ? '' : ` after ${formatDuration(values.timeout)}`;
  stderr.write(`Not ready${when}:\n${left.map((line) => `  ${printable(line)}\n`).join('')}`);
  return 1;
}
