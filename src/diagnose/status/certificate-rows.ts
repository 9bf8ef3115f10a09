// The rows of `status certificate`. They go by its conditions and its Secret, whoever issues it.
import { readCertificate } from '../../api/certificate.ts';
import { checked } from '../../api/problem.ts';
import { CA_CHANGING, conditionOf, statusTime } from '../../api/status.ts';
import { timestamp } from '../../base/text.ts';
import { casOf, endOf, startOf } from '../../issuer/lifecycle/chain.ts';
import { lastChance } from '../../issuer/lifecycle/gate.ts';
import { readState, readStored, STATE } from '../../issuer/stores/decode-certificate.ts';
import { bundleIn } from '../../issuer/stores/format.ts';
import { SecretStore } from '../../issuer/stores/secret-store.ts';
import type { Contents } from '../../issuer/stores/store.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { NamespacedName } from '../../kube/names.ts';
import { type KubeObject, SECRETS } from '../../kube/resource.ts';
import { firstToExpire } from '../checks/expiry.ts';
import { lookUpInScope } from '../context.ts';
import { faultOf, reportedHealth, type SecretFault } from '../health.ts';
import { notChecked } from '../injection/status.ts';
import { readPause } from '../standby.ts';
import { issuedRow, type Row, type RowReaders, type StatusContext } from './row.ts';

const UNSEEN =
  'No issuer has reported on its current spec. See that the controller runs with --enable-certificate-issuer, or cert-manager does.';

interface CertificateRow extends Row {
  secret?: NamespacedName;
}

function fromStatus(object: KubeObject): CertificateRow {
  const { namespace, name, secret } = readCertificate(object);
  const { ready, heldUp, pending, permitted } = reportedHealth(object, 'current spec');
  const cause = ready?.status ? (heldUp ?? permitted) : ready;
  const renewalTime = statusTime(object, 'renewalTime');
  const isOverlap = conditionOf(object, CA_CHANGING)?.status;
  const isGated = heldUp?.reason === 'AwaitingTrust';
  return {
    ...issuedRow('Certificate', namespace, name, secret?.name ?? ''),
    secret,
    ready: ready?.status === true,
    reason: cause?.reason || (ready?.status ? '' : 'Pending'),
    message: ready ? ((pending ?? cause)?.message ?? '') : UNSEEN,
    serving: { notAfter: statusTime(object, 'notAfter'), renewalTime },
    caChange: isOverlap
      ? { waitingFor: 'overlap', until: renewalTime }
      : isGated
        ? { waitingFor: 'targets' }
        : undefined,
  };
}

/** A row that is not ready keeps its issuer's reason, which says more. */
function failing(row: Row, reason: string, message: string): Row {
  return row.ready ? { ...row, ready: false, reason, message } : row;
}

function withFault(row: Row, secret: string, fault: SecretFault | undefined): Row {
  const fix = 'See that its issuer runs.';
  if (fault?.is === 'missing') return failing(row, 'DoesNotExist', `${secret} does not exist. ${fix}`);
  if (fault?.is !== 'expired') return row;
  return failing(row, 'Expired', `${secret} holds a chain that expired at ${timestamp(fault.at)}. ${fix}`);
}

/** Adds what the Secret's state knows: when a root that waits for its targets signs regardless, and when the old ones leave. */
function caChangeIn({ caChange, standby }: Row, contents: Contents, servedUntil: number, now: number): Row['caChange'] {
  if (standby) return undefined;
  const { added = {}, until = {} } = checked(() => readState(contents.annotations[STATE])).value ?? {};
  if (caChange?.waitingFor === 'targets')
    return { ...caChange, until: lastChance(Math.min(now, ...Object.values(added)), servedUntil) };
  const leaving = bundleIn(contents).flatMap(({ sha256, notAfter }) => {
    const time = until[sha256];
    return time === undefined ? [] : [Math.min(time, notAfter)];
  });
  return caChange ?? (leaving.length > 0 ? { waitingFor: 'oldRoot', until: Math.max(...leaving) } : undefined);
}

/** The dates are those of the whole chain. In a status that cert-manager wrote they are the leaf's alone. */
function withSecret(row: Row, secret: string, contents: Contents | undefined, now: number): Row {
  if (!contents) return withFault(row, secret, faultOf('missing', now));
  const cas = bundleIn(contents);
  const read = { ...row, certificates: cas, held: cas };
  const { served } = readStored({ files: contents.files, annotations: {} }, now);
  if (!served) return read;
  const notAfter = endOf(served);
  const serving = { ...row.serving, notAfter, caNotAfter: firstToExpire(casOf(served))?.notAfter };
  const caChange = caChangeIn(row, contents, notAfter, now);
  return withFault({ ...read, serving, caChange }, secret, faultOf({ notBefore: startOf(served), notAfter }, now));
}

export async function certificateRows(context: StatusContext): Promise<RowReaders> {
  const { selection, leaseNamespace, clock, signal } = context;
  const rows = await lookUpInScope(context, 'Certificate', fromStatus, selection);
  // Without the CRD there are none.
  if (rows instanceof Error) return hasStatus(rows, 404) ? [] : rows;
  const pause = rows.length > 0 ? await readPause(context, leaseNamespace) : undefined;
  const complete = async ({ secret, ...row }: CertificateRow): Promise<Row> => {
    if (!secret) return row;
    try {
      const store = new SecretStore(context, secret, 'kubernetes.io/tls');
      return withSecret(row, store.name, (await store.read(signal)).contents, clock.now());
    } catch (error) {
      return failing(row, 'NotChecked', notChecked('Its Secret was', error, 'get', SECRETS));
    }
  };
  return rows.map((row) => () => complete({ ...row, standby: pause }));
}
