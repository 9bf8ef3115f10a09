import type { ControllerValues } from '../../flags/controller-flags.ts';
import type { StartFeature } from './wiring.ts';

/** Loads the features that are switched on, and no others. */
export async function loadFeatures(values: ControllerValues): Promise<StartFeature[]> {
  const modules: Promise<{ start: StartFeature }>[] = [];
  if (values['enable-issuer']) modules.push(import('./issuer.ts'));
  if (values['enable-certificate-requests']) modules.push(import('./requests.ts'));
  else if (values['enable-certificate-issuer']) modules.push(import('./certificates.ts'));
  if (values['enable-ingress-certificates']) modules.push(import('./ingresses.ts'));
  if (values['enable-bundles']) modules.push(import('./bundles.ts'));
  // With `--once` no Pod could be given its time, so all that is left is to say what would be restarted.
  const restarts = values['enable-restarts'] && (!values.once || values['dry-run']);
  if (values['enable-monitor'] && (!values.once || restarts)) modules.push(import('./monitor.ts'));
  if (restarts) modules.push(import('./restarts.ts'));
  return (await Promise.all(modules)).map(({ start }) => start);
}
