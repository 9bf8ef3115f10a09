import { randomFillSync } from 'node:crypto';
import { der, draftCa, signDraft, toPem } from './raw-certificates.ts';

/**
 * Distinct CAs of about this many bytes of PEM each, made in no time: they differ in the end of their signature, which
 * nobody checks on a root. None can sign.
 */
export function manyCas(count: number, bytes = 1100): { cert: string }[] {
  const draft = draftCa('bulk');
  const padding = Math.max(0, Math.round(((bytes - 54) * 48) / 65) - signDraft(draft).length - 20);
  draft.extensions.push({ id: '1.3.6.1.4.1.32473.1', value: der(0x04, Buffer.alloc(padding)) });
  const template = signDraft(draft);
  return Array.from({ length: count }, () => ({ cert: toPem(randomFillSync(template, template.length - 12)) }));
}

export const joinPem = (certificates: { cert: string }[]) => certificates.map(({ cert }) => cert).join('');
