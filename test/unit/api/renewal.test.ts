import { expect, test } from 'vitest';
import { readCertificateSpec } from '../../../src/api/certificate-spec.ts';
import { allowedTime } from '../../../src/api/renewal.ts';

const read = (windows: object[]) =>
  readCertificateSpec({
    secretName: 'tls',
    issuerRef: { name: 'self' },
    dnsNames: ['a'],
    renewal: { policy: 'RenewBefore', windows: windows.map((window) => ({ windowDuration: '30m', ...window })) },
  });

function startOf(windows: object[], due: string, expiry = '2040-01-01T00:00Z'): string {
  const time = allowedTime(read(windows).value!.renewal, Date.parse(due), Date.parse(expiry));
  return new Date(time).toISOString().replace(':00.000', '');
}

// In 2027 Denver skips 02:00 to 03:00 on March 14, and has 01:00 to 02:00 twice on November 7.
test.each([
  ['the day before the change', '0 4 * * *', 'America/Denver', '2027-03-13T00:00Z', '2027-03-13T11:00Z'],
  ['the day of the change', '0 4 * * *', 'America/Denver', '2027-03-13T12:00Z', '2027-03-14T10:00Z'],
  ['an hour that is skipped', '30 2 * * *', 'America/Denver', '2027-03-13T12:00Z', '2027-03-15T08:30Z'],
  ['an hour that comes twice', '30 1 * * *', 'America/Denver', '2027-11-06T12:00Z', '2027-11-07T07:30Z'],
  ['its second time', '30 1 * * *', 'America/Denver', '2027-11-07T08:00Z', '2027-11-07T08:30Z'],
  ['a change of half an hour', '45 2 * * *', 'Australia/Lord_Howe', '2027-10-02T00:00Z', '2027-10-02T15:45Z'],
  ['a midnight that is skipped', '@daily', 'America/Santiago', '2027-09-04T12:00Z', '2027-09-06T03:00Z'],
  ['a local day that is ahead', '0 0 * * mon', 'Pacific/Kiritimati', '2027-01-01T00:00Z', '2027-01-03T10:00Z'],
  ['an open window', '0 2 * * *', undefined, '2027-01-01T02:29Z', '2027-01-01T02:29Z'],
  ['one that has just closed', '0 2 * * *', undefined, '2027-01-01T02:30Z', '2027-01-02T02:00Z'],
  ['either kind of day', '0 0 20 * MON', undefined, '2027-01-19T00:00Z', '2027-01-20T00:00Z'],
  ['a day of the week alone', '0 0 ? * 1', undefined, '2027-01-19T00:00Z', '2027-01-25T00:00Z'],
  ['steps, lists and names', '5/20 1,1-3 */10 feb-mar *', undefined, '2027-01-19T00:00Z', '2027-02-01T01:05Z'],
  ['a leap day', '0 0 29 2 *', undefined, '2028-03-01T00:00Z', '2032-02-29T00:00Z'],
])('a renewal starts in a window: %s', (_, cron, timezone, due, start) => {
  expect(startOf([{ cron, timezone }], due)).toBe(start);
});

test("a window's duration is elapsed time, also when the clocks change in it", () => {
  const windows = [{ cron: '0 1 * * *', timezone: 'America/Denver', windowDuration: '2h' }];
  expect(startOf(windows, '2027-03-14T09:59Z')).toBe('2027-03-14T09:59Z');
  expect(startOf(windows, '2027-03-14T10:00Z')).toBe('2027-03-15T07:00Z');
});

test('the first of several windows counts', () => {
  expect(startOf([{ cron: '@monthly' }, { cron: '@weekly' }], '2027-01-05T00:00Z')).toBe('2027-01-10T00:00Z');
});

test.each([
  ['0 0 1 2 *', '2027-02-01T00:05Z', '2027-02-01T00:00Z'],
  ['0 0 1 2 *', '2027-02-01T00:04Z', '2027-01-05T00:00Z'],
  ['0 0 1 2 *', '2027-01-31T23:45Z', '2027-01-05T00:00Z'],
  ['0 0 30 2 *', '2300-01-01T00:00Z', '2027-01-05T00:00Z'],
])('the window %s does not let a certificate expire at %s', (cron, expiry, start) => {
  expect(startOf([{ cron }], '2027-01-05T00:00Z', expiry)).toBe(start);
});

test('there are at most 50 windows', () => {
  expect(read(Array(51).fill({ cron: '@daily' })).problem?.reason).toBe('LimitExceeded');
});
