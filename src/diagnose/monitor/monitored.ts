import { MINUTE } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import type { ObjectReference } from '../../kube/events.ts';
import { apiVersionOf } from '../../kube/resource.ts';
import type { Reporter } from '../../runtime/reporter.ts';
import type { Finding } from '../finding.ts';
import type { Subject } from '../subject.ts';
import type { LeftoverTimes } from './leftovers.ts';
import type { MonitorResult } from './result.ts';

/** After each renewal a server is stale for up to two minutes, until its kubelet updates the mounted Secret. */
export const STALE_GRACE = 3 * MINUTE;

/** One object that has a server, and the last result for it. Reports what is new in each result. */
export class Monitored {
  result?: MonitorResult;
  /** Absent while its bundles hold no CA that its Pods can do without. */
  leftovers?: LeftoverTimes;
  #staleSince?: number;

  constructor(
    public subject: Subject,
    /** Its `resourceVersion`. */
    public version: string | undefined,
    private readonly reporter: Pick<Reporter, 'problems'>,
    private readonly log: Pick<Log, 'detail'>,
  ) {}

  /** `now` is monotonic. */
  record(result: MonitorResult, now: number): void {
    const { findings, injectorSays } = result;
    const before = new Set(this.result?.findings.map(({ message }) => message));
    this.result = result;
    this.#staleSince = findings.some(({ code }) => code === 'StaleServer') ? (this.#staleSince ?? now) : undefined;
    const isEvent = ({ severity, code, message }: Finding): boolean =>
      severity === 'error' &&
      code !== 'Pending' &&
      message !== injectorSays &&
      (code !== 'StaleServer' || now - (this.#staleSince ?? now) >= STALE_GRACE);

    const { kind, name } = this.#reference;
    for (const { severity, code, message } of findings.filter((each) => !isEvent(each) && !before.has(each.message)))
      this.log.detail(1, message, { reason: code, severity, kind, name });
    const problems = findings.filter(isEvent).map(({ code, message }) => ({ reason: code, message }));
    this.reporter.problems(this.#reference, problems, 'The monitor no longer finds that error.');
  }

  /** The object is gone, or we no longer lead. Its Events are left to expire. */
  close(): void {
    this.reporter.problems(this.#reference, []);
  }

  get #reference(): ObjectReference {
    const { kind, name, uid } = this.subject;
    return { apiVersion: apiVersionOf(kind.resource), kind: kind.kind, name, uid };
  }
}
