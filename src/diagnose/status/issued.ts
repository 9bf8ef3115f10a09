// The rows of `status service` and `status certificate`.
import { silentLog } from '../../base/log.ts';
import { apiServerClock } from '../../issuer/api-server-clock.ts';
import type { IssuedKind } from '../inputs/inputs.ts';
import { certificateRows } from './certificate-rows.ts';
import type { Row, StatusContext } from './row.ts';
import { serviceRows } from './service-rows.ts';

export function issuedRows(kind: IssuedKind, context: StatusContext): Promise<Row[]> {
  const clock = apiServerClock(context.clock, context.client, silentLog);
  return (kind === 'Service' ? serviceRows : certificateRows)({ ...context, clock });
}
