import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tempDir } from '../../../harness/leftovers.ts';
import { CONTROLLER_FLAGS, controllerValues, withConfigFile } from '../../../src/cli/flags/controller-flags.ts';
import { parseFlags, UsageError } from '../../../src/cli/flags/flags.ts';
import { settingsFrom } from '../../../src/cli/flags/injection-flags.ts';
import { EACH } from '../../../src/injector/targets/path.ts';
import { FUZZ, fuzz, soup } from '../fuzz.ts';

const parse = (...args) => controllerValues(parseFlags(CONTROLLER_FLAGS, args).given);

test.each([
  [['--namespace=a'], { namespace: 'a' }],
  [['--namespace', 'a'], { namespace: 'a' }],
  [['--namespace=a', '--namespace='], { namespace: '' }],
  [['--leader-elect=false'], { 'leader-elect': false }],
  [['--leader-elect=F', '--leader-elect'], { 'leader-elect': true }],
  [['-v=2'], { v: 2 }],
  [['-v', '2'], { v: 2 }],
  [['-v2'], { v: 2 }],
  [['--v', '2'], { v: 2 }],
  [['--timeout=1m30s'], { timeout: 90_000 }],
  [['--timeout=1.5h'], { timeout: 5_400_000 }],
  [['--retain=90d'], { retain: 7_776_000_000 }],
  [['--ignore-namespaces=a,b', '--ignore-namespaces', 'c'], { 'ignore-namespaces': ['a', 'b', 'c'] }],
  [['--file-source=a=/x,y=z'], { 'file-source': [['a', '/x,y=z']] }],
  [['--log_file_max_size=10', '--skip_headers'], { 'skip-headers': true }],
  [['--metrics-listen-address=0'], { 'metrics-listen-address': 'off' }],
  [['--metrics-listen-address=:80'], { 'metrics-listen-address': { host: undefined, port: 80 } }],
  [['--metrics-listen-address=[::1]:80'], { 'metrics-listen-address': { host: '::1', port: 80 } }],
])('%j reads as in Go', (args, values) => {
  expect(parse(...args)).toMatchObject(values);
});

test("the defaults are upstream's", () => {
  expect(parse()).toMatchObject({
    'leader-elect': true,
    'leader-election-namespace': 'kube-system',
    'leader-election-id': 'cert-manager-cainjector-leader-election',
    'leader-election-lease-duration': 60_000,
    'leader-election-renew-deadline': 40_000,
    'leader-election-retry-period': 15_000,
    'metrics-listen-address': { host: '0.0.0.0', port: 9402 },
    'metrics-dynamic-serving-leaf-duration': 168 * 3_600_000,
  });
});

test.each(['a', '!a', 'a=b', 'a==b,c!=d', 'x.io/a=', 'a in (b, c),d', 'a notin (b)', 'a>1'])(
  '%j is a selector',
  (selector) => {
    expect(parse(`--target-selector=${selector}`)['target-selector']).toBe(selector);
  },
);

test("an empty --leader-election-namespace is the Pod's own", () => {
  const env = { CAINJECTOR_SERVICE_ACCOUNT_DIR: tempDir() };
  const read = (...args) =>
    controllerValues(parseFlags(CONTROLLER_FLAGS, ['--leader-election-namespace=', ...args]).given, env);
  expect(() => read()).toThrow('this is not a Pod');
  expect(read('--leader-elect=false', '--leader-election-lease-duration=0s')['leader-elect']).toBe(false);
  writeFileSync(join(env.CAINJECTOR_SERVICE_ACCOUNT_DIR, 'namespace'), 'shop\n');
  expect(read()['leader-election-namespace']).toBe('shop');
});

test.each([
  ['leaderElectionConfig: {leaseDuration: 0s, renewDeadline: 0, retryPeriod: "0"}', {}],
  ['leaderElectionConfig: {namespace: ""}', {}],
  ['metricsTLSConfig: {dynamic: {leafDuration: 0s}}', {}],
  ['leaderElectionConfig: {enabled: no}', { 'leader-elect': false }],
  ['enableInjectableConfig: {apiServices: Off}\nonce: Y', { 'enable-apiservices-injectable': false, once: true }],
  ['enablePprof: no', { 'enable-profiling': false }],
  ['featureGates: {CAInjectorMerging: no}', { 'feature-gates': [['CAInjectorMerging', false]] }],
  ['namespace: no', { namespace: 'no' }],
  ['logging:\r  verbosity: 2\ronce: true\r', { v: 2, once: true }],
])('%j is read in the config file', async (text, changes) => {
  const config = join(tempDir(), 'config');
  writeFileSync(
    config,
    `apiVersion: cainjector.config.cert-manager.io/v1alpha1\nkind: CAInjectorConfiguration\n${text}`,
  );
  expect(controllerValues(await withConfigFile({ config }))).toEqual({ ...parse(), config, ...changes });
});

test('the paths given for one extra resource are gathered', () => {
  const values = parse('--extra-target=x.io/v1/as=spec.b[*].c', '--extra-target=x.io/v1/as=spec["ca.crt"]:pem');
  expect(settingsFrom(values).extraTargets).toEqual([
    {
      resource: { group: 'x.io', version: 'v1', plural: 'as' },
      paths: [
        { steps: ['spec', 'b', EACH, 'c'], encoding: 'base64' },
        { steps: ['spec', 'ca.crt'], encoding: 'pem' },
      ],
    },
  ]);
});

test.each([
  ['--leader-elcet', 'Did you mean --leader-elect?'],
  ['-kubeconfig=x', 'Did you mean --kubeconfig?'],
  ['--constructor', 'unknown flag'],
  ['--namespace', '--namespace needs a value'],
  ['--namespace=a/b', 'for --namespace: it must be the name of a namespace'],
  ['--once=yes', 'true or false'],
  ['--timeout=5', 'such as 30s'],
  ['--timeout=0s', 'above zero'],
  ['--retain=-1h', 'a duration'],
  ['--rotation=replce', 'Did you mean replace?'],
  ['--feature-gates=CAInjectorMerge=true', 'Did you mean CAInjectorMerging?'],
  ['--feature-gates=CAInjectorMerging', 'true or false'],
  ['--target-selector=a=b&watch=1', 'a label selector'],
  ['--target-selector=a in (b', 'a label selector'],
  ['--only-sources=tls', 'NAMESPACE/NAME'],
  ['--metrics-listen-address=9402', 'HOST:PORT'],
  ['--metrics-listen-address=:70000', 'HOST:PORT'],
  ['--metrics-tls-cipher-suites=TLS_AES_128_GCM', 'Did you mean TLS_AES_128_GCM_SHA256?'],
  ['--metrics-tls-cert-file=a', 'needs --metrics-tls-private-key-file'],
  ['--metrics-dynamic-serving-dns-names=a', 'needs --metrics-dynamic-serving-ca-secret-namespace'],
  ['--leader-election-renew-deadline=60s', 'must be longer than --leader-election-renew-deadline'],
  ['--leader-election-retry-period=0', 'above zero'],
  ['--file-source=/etc/ca.crt', 'ALIAS=PATH'],
  ['--extra-target=x.io/v1/Widget=spec.ca', 'the plural in lower case'],
  ['--extra-target=x.io/v1/as=spec..ca', 'dotted keys'],
  ['--extra-target=x.io/v1/as=spec.cas[*]', 'dotted keys'],
  ['--extra-target=x.io/v1/as=spec.cas[0].ca', 'dotted keys'],
  ['--extra-target=x.io/v1/as=metadata.name', 'must not lead into'],
  ['--extra-target=v1/configmaps=data.ca', '--enable-configmaps-injectable'],
])('%s is refused with the cause', (argument, message) => {
  expect(() => parse(argument)).toThrow(UsageError);
  expect(() => parse(argument)).toThrow(message);
});

test('any arguments give settings, or a usage error in printable text', FUZZ, () => {
  const value = soup(
    ...'a 0 1 true 5s x.io/v1/as spec.ca = == ! , . / : [ ] [*] ( ) in __proto__ \n \x1b'.split(' '),
    ' ',
  );
  const flag = fc.constantFrom(...Object.keys(CONTROLLER_FLAGS).map((name) => `--${name}`), '-v', '-', '--', '');
  const argument = fc.tuple(flag, fc.constantFrom('=', '=', ''), value).map((parts) => parts.join(''));
  fuzz(
    fc.property(fc.array(fc.oneof(argument, flag), { maxLength: 3 }), (args) => {
      try {
        settingsFrom(controllerValues(parseFlags(CONTROLLER_FLAGS, args).given, {}));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        expect(error.message).not.toMatch(/\p{Cc}/u);
      }
    }),
  );
});

test('the flags page names every flag that the help hides, and every config key that is not its flag in camel case', () => {
  const page = readFileSync(new URL('../../../docs/flags.md', import.meta.url), 'utf8').replaceAll('_', '-');
  const camelCase = (name: string) => name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
  const names = Object.entries(CONTROLLER_FLAGS)
    .filter(([name, { help, key }]) => !help || key !== camelCase(name))
    .flatMap(([name, { key }]) => [...(name === 'logging-options' ? [] : [`--${name}`]), ...(key ? [key] : [])]);
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
