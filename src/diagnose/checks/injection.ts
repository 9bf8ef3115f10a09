// Whether an object has a bundle, and will keep having the right one. Pure.
import { INJECT_FROM_SECRET, SOURCE_ANNOTATIONS } from '../../base/annotations.ts';
import { quote } from '../../base/text.ts';
import { expiryOf } from '../../injector/status.ts';
import { CRDS } from '../../injector/targets/kinds.ts';
import { pointerTo } from '../../injector/targets/path.ts';
import { describe } from '../../injector/targets/target.ts';
import type { InjectionResult } from '../injection/assess.ts';
import { isBlank } from '../server.ts';
import { type Remark, remark } from '../finding.ts';
import { expiresSoon } from '../serving.ts';
import type { Subject } from '../subject.ts';
import type { CheckContext } from '../context.ts';

/** Upstream applies the bundle too, but that is injection, not a manifest. */
const INJECTOR = /cainjector/;

export function annotationPointer({ target }: Subject): string {
  const deciding = SOURCE_ANNOTATIONS.find((name) => target?.annotations[name] !== undefined);
  return pointerTo('/metadata/annotations', deciding ?? '');
}

function isBare({ body }: Subject): boolean {
  return body.slots.some(({ field }) => field.certificates.length === 0);
}

function missingBundles({ callees }: Subject, { is }: CheckContext, annotated: boolean): Remark[] {
  const fix = annotated
    ? 'Its sources are outside the scope given here; see why the injector that serves them does not write.'
    : `Annotate it with ${INJECT_FROM_SECRET}: NAMESPACE/SECRET, or another source.`;
  return callees.flatMap(({ bundle, service, host, prefix, pointer }) => {
    if (!bundle || bundle.certificates.length > 0 || (isBlank(bundle) && !service)) return [];
    const lack = isBlank(bundle) ? 'It has no caBundle' : 'Its caBundle holds no certificate that Go can read';
    const start = `${prefix}${lack}${annotated ? '' : ', and no annotation asks for one'}`;
    return is === 'cluster'
      ? [remark('error', 'NoBundle', `${start}, so the API server cannot trust ${host}. ${fix}`)]
      : [remark('warning', 'NoBundle', `${start}. That is fine if its operator injects its own. ${fix}`, pointer)];
  });
}

function placeholder({ kind, target, declared }: Subject, { is }: CheckContext): Remark[] {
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
  return [remark(severity, 'Placeholder', message, declared?.pointer)];
}

/** What the standing adds to the problems that are told one by one. Only a cluster can lag. */
function lag(suspect: Subject, { status, problems, own }: InjectionResult): Remark[] {
  const { reason, message, bare } = status;
  if (reason === 'NotChecked') {
    const empty = `${describe(suspect)} holds no bundle. See the controller's Events on it, and whether the controller runs.`;
    const unexplained = bare && !own && problems.length === 0 && !suspect.body.refusal;
    return [remark('info', reason, message), ...(unexplained ? [remark('error', 'Pending', empty)] : [])];
  }
  const told = own !== undefined || problems.some(({ problem }) => problem.message === message);
  if (reason === '' || told) return [];
  return [remark(reason === 'Pending' && !bare ? 'warning' : 'error', reason, message)];
}

/** `isProvisional` says of a source's problem that something in the cluster may yet mend it. */
export function injectionRemarks(
  suspect: Subject,
  appraisal: InjectionResult | undefined,
  world: CheckContext,
  isProvisional: (problem: InjectionResult['problems'][number]) => boolean,
): Remark[] {
  const { target, misnamed, body, callees } = suspect;
  const inCluster = world.is === 'cluster';
  if (misnamed)
    return [
      remark(inCluster && !isBare(suspect) ? 'warning' : 'error', 'NoBundle', misnamed.message, misnamed.pointer),
    ];
  if (!target) return missingBundles(suspect, world, false);
  if (!appraisal) return [...(inCluster ? missingBundles(suspect, world, true) : []), ...placeholder(suspect, world)];

  const { status, problems } = appraisal;
  // With no certificates to write, the plan does not get as far as the object's refusal.
  const refused = body.refusal && isBare(suspect);
  const own =
    appraisal.own ??
    (refused ? { reason: 'NotInjectable', message: `${describe(suspect)} ${body.refusal}` } : undefined);
  const pointer = annotationPointer(suspect);
  return [
    ...(own ? [remark('error', own.reason, own.message, pointer)] : []),
    ...problems.map((each) =>
      remark(isProvisional(each) ? 'warning' : 'error', each.problem.reason, each.problem.message, pointer),
    ),
    ...(inCluster ? lag(suspect, appraisal) : []),
    ...placeholder(suspect, world),
    // Where there is a server, the CA that signs for it is judged instead.
    ...(callees.length === 0 ? expiresSoon('The last CA of its sources', expiryOf(status), world.clock.now()) : []),
  ];
}
