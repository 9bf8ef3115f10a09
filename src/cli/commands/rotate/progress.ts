// What `rotate` prints. On a terminal the line that waits is redrawn in place; elsewhere each change is a line.
import { clearScreenDown, moveCursor } from 'node:readline';
import { SECOND } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import { printable } from '../../../base/text.ts';
import { isPassed, type RotationStep } from '../../../rotation/steps.ts';
import type { Invocation } from '../../command.ts';
import { type Paint, painter } from '../../output/terminal.ts';

const MAX_SHOWN = 10;
/** Most steps end sooner, and advice would only be noise. */
const ADVISE_AFTER = 10 * SECOND;

function listed(obstacles: string[]): string {
  const more = obstacles.length > MAX_SHOWN ? [`and ${obstacles.length - MAX_SHOWN} more`] : [];
  return [...obstacles.slice(0, MAX_SHOWN), ...more].join('; ');
}

export class Progress {
  /** The steps that are not passed. The first is the one that is shown. */
  left: RotationStep[] = [];
  /** Whether `--force` has passed an obstacle. */
  forced = false;
  readonly #paint: Paint;
  readonly #redraws: boolean;
  readonly #printed: string[] = [];
  #waiting = { index: -1, since: 0, line: '' };
  #rowsDrawn = 0;

  constructor(private readonly invocation: Pick<Invocation, 'stdout' | 'env' | 'clock'>) {
    this.#paint = painter(invocation);
    this.#redraws = invocation.stdout.isTTY && invocation.env.TERM !== 'dumb';
  }

  note(text: string): void {
    this.erase();
    this.invocation.stdout.write(`${printable(text)}\n`);
  }

  /** Takes the steps of a pass. `total` is how many there will be. */
  show(steps: readonly RotationStep[], total: number): void {
    this.left = steps.filter((step) => !isPassed(step));
    for (const [index, step] of steps.entries()) {
      const number = `[${index + 1}/${total}]`;
      const forced = step.obstacles.length > 0;
      if (forced && !step.forced) return this.#wait(number, index, step);
      const text = forced ? `Forced, without waiting for ${step.goal}: ${listed(step.obstacles)}.` : step.result;
      // The first line names the CA, so another one there means that the steps start again.
      if (index === 0 && this.#printed[0] !== text) this.#printed.length = 0;
      if (index < this.#printed.length) continue;
      this.#printed.push(text);
      this.forced ||= forced;
      this.erase();
      this.invocation.stdout.write(`${this.#paint(number, forced ? 'yellow' : 'green')} ${this.#paint(text)}\n`);
    }
  }

  /** Takes the line that waits off a terminal. */
  erase(): void {
    if (this.#rowsDrawn === 0) return;
    moveCursor(this.invocation.stdout, 0, -this.#rowsDrawn);
    clearScreenDown(this.invocation.stdout);
    this.#rowsDrawn = 0;
  }

  #wait(number: string, index: number, step: RotationStep): void {
    const { stdout, clock } = this.invocation;
    if (index !== this.#waiting.index) this.#waiting = { index, since: clock.monotonic(), line: '' };
    const waited = clock.monotonic() - this.#waiting.since;
    const advice = waited >= ADVISE_AFTER ? step.advice : '';
    const time = this.#redraws ? ` (${formatDuration(Math.floor(waited / SECOND) * SECOND)})` : '';
    const line = printable(`${number} Waiting for ${step.goal}${time}: ${listed(step.obstacles)}. ${advice}`.trimEnd());
    if (line === this.#waiting.line && (!this.#redraws || this.#rowsDrawn > 0)) return;
    this.#waiting.line = line;
    this.erase();
    stdout.write(`${this.#paint(line, 'dim')}\n`);
    if (this.#redraws) this.#rowsDrawn = Math.ceil(line.length / (stdout.columns || 80));
  }
}
