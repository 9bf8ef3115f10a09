// The rows of `status service` and `status certificate`.
import PQueue from 'p-queue';
import { CERTIFICATES } from '../../api/certificate.ts';
import { silentLog } from '../../base/log.ts';
import { apiServerClock } from '../../issuer/api-server-clock.ts';
import { SERVICES } from '../../kube/resource.ts';
import { notChecked } from '../injection/status.ts';
import type { IssuedKind } from '../inputs/inputs.ts';
import { certificateRows } from './certificate-rows.ts';
import { issuedRow, type Row, type StatusContext } from './row.ts';
import { serviceRows } from './service-rows.ts';

const CONCURRENT_READS = 16;

export async function issuedRows(kind: IssuedKind, context: StatusContext): Promise<Row[]> {
  const clock = apiServerClock(context.clock, context.client, silentLog);
  const readers = await (kind === 'Service' ? serviceRows : certificateRows)({ ...context, clock });
  if (Array.isArray(readers)) return new PQueue({ concurrency: CONCURRENT_READS }).addAll(readers);
  const message = notChecked('This kind was', readers, 'list', kind === 'Service' ? SERVICES : CERTIFICATES);
  return [{ ...issuedRow(kind, '', '', ''), reason: 'NotChecked', message, error: readers }];
}
