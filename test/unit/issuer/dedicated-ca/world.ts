import { changeFor } from '../../../../src/issuer/dedicated-ca/change.ts';
import type { Proof, TrustView } from '../../../../src/issuer/lifecycle/gate.ts';
import { nextStep, type ScheduleStep } from '../../../../src/issuer/dedicated-ca/schedule.ts';
import type { IssuePolicy, Serving, CaState } from '../../../../src/issuer/dedicated-ca/state.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');

/** The two stores, in memory. Times are milliseconds after START. */
export class World {
  state: CaState = { authority: { trusted: [] }, serving: { published: [], intact: false } };

  /** What the targets hold, if the schedule is to know. */
  view?: TrustView;
  /** What each replica remembers. */
  readonly proofs = new Map<number, Proof | undefined>();

  constructor(readonly policy: IssuePolicy) {}

  /** Sets what others write on the serving Secret. */
  annotate(annotations: Pick<Serving, 'request' | 'distrusted'>) {
    this.state = { ...this.state, serving: { ...this.state.serving, ...annotations } };
  }

  loseCa() {
    this.state = { ...this.state, authority: { trusted: [] } };
  }

  loseLeaf() {
    this.state = { ...this.state, serving: { published: [], intact: false } };
  }

  /** Reads now. The write comes later, and is conditional on the half that it replaces. */
  plan(time: number, policy: Partial<IssuePolicy> = {}, replica = 0): { step: ScheduleStep; write(): void } {
    const { state } = this;
    const asked = { ...this.policy, ...policy };
    const step = nextStep(state, asked, START + time, { view: this.view, proof: this.proofs.get(replica) });
    if (step.is === 'idle') this.proofs.set(replica, step.pending?.proof);
    const write = () => {
      if (step.is === 'idle') return;
      const change = changeFor(step, state, asked, START + time);
      const half = 'authority' in change ? 'authority' : 'serving';
      if (this.state[half] === state[half]) this.state = { ...this.state, [half]: change[half] };
    };
    return { step, write };
  }

  /** Takes steps until there is nothing to do. */
  settle(time: number, policy?: Partial<IssuePolicy>): { steps: string[]; until: number; renewal: number } {
    for (const steps: string[] = []; steps.length < 12;) {
      const { step, write } = this.plan(time, policy);
      if (step.is === 'idle') return { steps, until: step.until - START, renewal: step.renewal - START };
      steps.push(step.is);
      write();
    }
    throw new Error('The schedule does not come to rest.');
  }
}
