import { quote } from '../../base/text.ts';
import { CRDS } from '../../injector/targets/kinds.ts';
import type { Facts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';

/** Upstream applies the bundle too, but that is injection, not a manifest. */
const INJECTOR = /cainjector/;

/** A manifest that sets the bundle of an annotated object. */
export function placeholder({ subject: { kind, target, declared }, is }: Facts): Finding[] {
  const applier = target?.fieldManagers.find(
    ({ manager, applied, ownsBundle }) => applied && ownsBundle && !INJECTOR.test(manager),
  );
  if (!declared && !applier) return [];
  const who =
    is === 'manifests'
      ? 'The manifest'
      : applier
        ? `The manifest that ${quote(applier.manager)} applies`
        : 'The manifest that kubectl last applied';
  const rejected = kind === CRDS ? ' Since Kubernetes 1.31 an invalid one on a CRD is also rejected.' : '';
  const message =
    `${who} sets the bundle of an annotated object, so each apply wipes the injected one or conflicts with it.` +
    `${rejected} Leave the field out.`;
  // In a cluster the harm lies in the next apply, and that manifest may have been mended since.
  const severity = is === 'manifests' && !declared?.isNull ? 'error' : 'warning';
  return [finding(severity, 'Placeholder', message, declared?.pointer)];
}
