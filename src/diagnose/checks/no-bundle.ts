import { INJECT_FROM_SECRET } from '../../base/annotations.ts';
import { isBare } from '../../injector/targets/target.ts';
import type { Facts } from '../facts.ts';
import { finding, type Finding } from '../finding.ts';
import { isBlank } from '../server.ts';

/** A call that has no bundle, on an object that this injector will not give one. */
export function noBundle({ subject, injection, is }: Facts): Finding[] {
  const { misnamed, target, servers } = subject;
  if (misnamed) {
    const severity = is === 'cluster' && !isBare(subject) ? 'warning' : 'error';
    return [finding(severity, 'NoBundle', misnamed.message, misnamed.pointer)];
  }
  if (injection || (target && is === 'manifests')) return [];
  const fix = target
    ? 'Its sources are outside the scope given here; see why the injector that serves them does not write.'
    : `Annotate it with ${INJECT_FROM_SECRET}: NAMESPACE/SECRET, or another source.`;
  return servers.flatMap(({ bundle, service, host, prefix, pointer }) => {
    if (!bundle || bundle.certificates.length > 0 || (isBlank(bundle) && !service)) return [];
    const lack = isBlank(bundle) ? 'It has no caBundle' : 'Its caBundle holds no certificate that Go can read';
    const start = `${prefix}${lack}${target ? '' : ', and no annotation asks for one'}`;
    return is === 'cluster'
      ? [finding('error', 'NoBundle', `${start}, so the API server cannot trust ${host}. ${fix}`)]
      : [finding('warning', 'NoBundle', `${start}. That is fine if its operator injects its own. ${fix}`, pointer)];
  });
}
