// The rows of `status service` and `status certificate`.
import { silentLog } from '../../../base/log.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { listOnce } from '../../../kube/watch/lister-watcher.ts';
import type { Connection } from '../../connection.ts';
import type { IssuedKind } from '../../flags/selection.ts';
import { certificateRows } from './certificate-rows.ts';
import type { IssuedOptions } from './issued-row.ts';
import type { Row } from './output.ts';
import { serviceRows } from './service-rows.ts';

export function issuedRows(kind: IssuedKind, connection: Connection, options: IssuedOptions): Promise<Row[]> {
  const { client } = connection;
  const clock = apiServerClock(options.clock, client, silentLog);
  const context = { ...connection, ...options, listerWatcher: listOnce(client), clock };
  return kind === 'Service' ? serviceRows(context) : certificateRows(context);
}
