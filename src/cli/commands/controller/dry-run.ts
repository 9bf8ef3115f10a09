import { createHash } from 'node:crypto';
import { printable } from '../../../base/text.ts';
import type { Observer } from '../../../injector/report.ts';
import { describeChange, type TargetStatus } from '../../../injector/status.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Certificate } from '../../../pki/certificate.ts';

function certificateLine(sign: string, { subject, notAfter, sha256 }: Certificate): string {
  return `  ${sign} ${subject || '(no subject)'}, expires ${new Date(notAfter).toISOString()}, sha256 ${sha256.slice(0, 16)}`;
}

function problemLine(status: TargetStatus): string {
  return `${status.kind} ${keyOf(status)}: ${status.reason}: ${status.message}`;
}

function linesOf(status: TargetStatus): string[] {
  const { change, reason } = status;
  const lines = reason === '' || reason === 'Pending' ? [] : [problemLine(status)];
  if (!change) return lines;
  return [
    ...lines,
    `${status.kind} ${keyOf(status)}: would inject from ${status.sources.join(', ')}: ${describeChange(change)}`,
    ...change.added.map((certificate) => certificateLine('+', certificate)),
    ...change.removed.map((certificate) => certificateLine('-', certificate)),
  ];
}

/** Prints what would be written to each target and what is wrong with it, whenever that changes. */
export function dryRunPrinter(write: (text: string) => void): Pick<Observer, 'status'> {
  const printed = new WeakMap<object, string>();
  return {
    status(state, status) {
      const text = linesOf(status)
        .map((line) => `${printable(line)}\n`)
        .join('');
      const digest = createHash('sha256').update(text).digest('base64');
      if (text && digest !== printed.get(state)) write(text);
      printed.set(state, digest);
    },
  };
}
