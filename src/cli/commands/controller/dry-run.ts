import { printable } from '../../../base/text.ts';
import type { Observer } from '../../../injector/reconcile.ts';
import { describeChange, type TargetStatus } from '../../../injector/status.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Certificate } from '../../../pki/certificate.ts';

function certificateLine(sign: string, { subject, notAfter, sha256 }: Certificate): string {
  return `  ${sign} ${subject || '(no subject)'}, expires ${new Date(notAfter).toISOString()}, sha256 ${sha256.slice(0, 16)}`;
}

/** One line for a target that is not ready. */
export function problemLine(status: TargetStatus): string {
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
export function dryRunPrinter(write: (text: string) => void): Observer {
  return {
    status(tracked, status) {
      const text = linesOf(status)
        .map((line) => `${printable(line)}\n`)
        .join('');
      if (text && text !== tracked.reported) write(text);
      tracked.reported = text;
    },
  };
}
