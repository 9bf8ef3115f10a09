import { expect } from 'vitest';
import type { Exit, KubeObject } from '../../../harness/index.ts';

/** The findings of a `check -o json`. It also holds the run to its shape and its exit code. */
export function findingsOf({ code, stdout, stderr }: Exit): KubeObject[] {
  expect(stderr).toBe('');
  const { findings, ...rest } = JSON.parse(stdout);
  expect(rest).toEqual({});
  for (const finding of findings) expect(Object.keys(finding)).toEqual(['severity', 'code', 'kind', 'name', 'message']);
  expect(code).toBe(findings.some(({ severity }: KubeObject) => severity === 'error') ? 1 : 0);
  return findings;
}

/** Such as `error NoBundle`. */
export const verdictsOf = (findings: KubeObject[]) => findings.map(({ severity, code }) => `${severity} ${code}`);

/** Matches a finding whose message has this text. */
export const saying = (severity: string, code: string, text: string) => ({
  severity,
  code,
  message: expect.stringContaining(text),
});
