// The rows of `status certificate`. They go by its conditions and its Secret, whoever issues it.
import PQueue from 'p-queue';
import { CERTIFICATES } from '../../../api/certificate.ts';
import { at, listAt, stringAt } from '../../../base/json.ts';
import { timestamp } from '../../../base/text.ts';
import { lookUp } from '../../../diagnose/context.ts';
import { notChecked } from '../../../diagnose/injection/status.ts';
import { pauseShownBy, readPause } from '../../../diagnose/standby.ts';
import { excludedBy } from '../../../injector/sources/scope.ts';
import { casOf, endOf } from '../../../issuer/lifecycle/chain.ts';
import { readStored } from '../../../issuer/stores/decode-certificate.ts';
import { bundleIn } from '../../../issuer/stores/format.ts';
import { SecretStore } from '../../../issuer/stores/secret-store.ts';
import type { Contents } from '../../../issuer/stores/store.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { isObjectName } from '../../../kube/names.ts';
import { type KubeObject, SECRETS } from '../../../kube/resource.ts';
import { CONCURRENT_READS, emptyRow, type IssuedContext, unlistedRow } from './issued-row.ts';
import type { Row } from './output.ts';

function fromConditions({ metadata, spec, status }: KubeObject): Row & { secret: string } {
  const secretName = stringAt(spec, 'secretName') ?? '';
  const secret = isObjectName(secretName) ? secretName : '';
  const generation = at(metadata, 'generation');
  const [ready, issuing, permitted] = ['Ready', 'Issuing', 'Permitted'].map((type) =>
    listAt(status, 'conditions').find(
      (each) => at(each, 'type') === type && (at(each, 'observedGeneration') ?? generation) === generation,
    ),
  );
  const isReady = at(ready, 'status') === 'True';
  const isHeldUp = at(issuing, 'status') === 'False' || at(issuing, 'reason') === 'AwaitingTrust';
  const cause = isReady ? (isHeldUp ? issuing : permitted) : ready;
  const unseen =
    'No issuer has reported on its current spec. See that the controller runs with --enable-certificate-issuer, or cert-manager does.';
  const timeAt = (field: string): number | undefined => Date.parse(stringAt(status, field) ?? '') || undefined;
  return {
    ...emptyRow('Certificate', metadata.namespace ?? '', metadata.name, secret),
    secret,
    ready: isReady,
    reason: stringAt(cause, 'reason') || (isReady ? '' : 'Pending'),
    message: ready ? (stringAt(cause, 'message') ?? '') : unseen,
    serving: { notAfter: timeAt('notAfter'), renewalTime: timeAt('renewalTime') },
  };
}

/** A status stays Ready when nothing runs that would change it, and cert-manager's dates are the leaf's alone. */
function withSecret(row: Row, name: string, contents: Contents | undefined, now: number): Row {
  const failing = (reason: string, fact: string): Partial<Row> =>
    row.ready ? { ready: false, reason, message: `${name} ${fact}. See that its issuer runs.` } : {};
  if (!contents) return { ...row, ...failing('DoesNotExist', 'does not exist') };
  const cas = bundleIn(contents);
  const read = { ...row, certificates: cas, held: cas };
  const { served } = readStored({ files: contents.files, annotations: {} }, now);
  if (!served) return read;
  const notAfter = endOf(served);
  const [caNotAfter] = casOf(served)
    .map((ca) => ca.notAfter)
    .sort((one, other) => one - other);
  return {
    ...read,
    ...(now >= notAfter && failing('Expired', `holds a chain that expired at ${timestamp(notAfter)}`)),
    serving: { ...row.serving, notAfter, caNotAfter },
  };
}

export async function certificateRows(context: IssuedContext): Promise<Row[]> {
  const { settings, selection, leaseNamespace, clock, signal } = context;
  const { scope } = settings;
  const query = {
    resource: CERTIFICATES,
    namespace: scope.namespace,
    exceptNamespaces: scope.ignoreNamespaces,
    ...selection,
  };
  const rows = await lookUp(context, query, (object) => {
    const { namespace = '', name } = object.metadata;
    if (excludedBy(scope, { namespace, name })) return undefined;
    return { ...fromConditions(object), standby: pauseShownBy(object, clock.now()) };
  });
  // Without the CRD there are none.
  if (rows instanceof Error) return hasStatus(rows, 404) ? [] : [unlistedRow('Certificate', rows)];
  const pause = rows.length > 0 ? await readPause(context, leaseNamespace) : undefined;
  const complete = async ({ secret: name, ...row }: Row & { secret: string }): Promise<Row> => {
    if (!name) return row;
    try {
      const store = new SecretStore(context, { namespace: row.namespace ?? '', name }, 'kubernetes.io/tls');
      return withSecret(row, store.name, (await store.read(signal)).contents, clock.now());
    } catch (error) {
      if (!row.ready) return row;
      return {
        ...row,
        ready: false,
        reason: 'NotChecked',
        message: notChecked('Its Secret was', error, 'get', SECRETS),
      };
    }
  };
  const reads = new PQueue({ concurrency: CONCURRENT_READS });
  return Promise.all(rows.map((row) => reads.add(() => complete({ ...row, standby: pause ?? row.standby }))));
}
