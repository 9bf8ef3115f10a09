import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  ALLOW_INJECTION,
  caSecret,
  certificate,
  certificateCrd,
  certificateSecret,
  configMap,
  conversionCrd,
  eventually,
  fromSecret,
  installCrd,
  makeCa,
  nameOf,
  readBundle,
  secret,
  tempDir,
  useCluster,
  validatingWebhook,
  waitForBundle,
  withCa,
} from '../../../harness/vitest.ts';
import { from, problemOf, waitForReason, WIDE_PERMISSIONS } from './scene.ts';

const cluster = useCluster({ permissions: WIDE_PERMISSIONS });
const [a, b, c, d, e] = await Promise.all(Array.from({ length: 5 }, () => makeCa()));
const create = (object) => cluster.api.create(object);
const webhook = (annotations, caBundle?) => create(validatingWebhook({ annotations, caBundle }));
const holds = (target, ...certificates) => waitForBundle(cluster.api, target, certificates);

describe('cainjector/sources', () => {
  test("is the union of every kind of entry, in order, and comes before upstream's annotations", async () => {
    await installCrd(cluster.api, certificateCrd());
    const path = join(tempDir(), 'ca.pem');
    writeFileSync(path, e.cert + a.cert);
    const keyed = await create(
      secret({ 'ca-cert.pem': a.cert, 'ca-key.pem': a.key }, { annotations: { [ALLOW_INJECTION]: 'true' } }),
    );
    const issued = await create(certificate());
    await create(certificateSecret(issued, b.cert));
    const maps = await create(configMap({ 'ca.crt': c.cert, der: d.der }));
    const entries = `secret:${nameOf(keyed)}/ca-cert.pem, certificate:${nameOf(issued)},,\r\n configmap:${nameOf(maps)}\nconfigmap:${nameOf(maps)}/der\napiserver,file:corp\n`;
    const target = await webhook({ ...from(entries), ...fromSecret(await create(caSecret((await makeCa()).cert))) });
    const controller = await cluster.startController([`--file-source=corp=${path}`]);
    await holds(target, a, b, c, d, cluster.ca, e);
    await waitForReason(controller, target, '');
  });

  test('copies nothing but certificates out of a Secret, and reads no file but those that the operator named', async () => {
    const source = await create(
      secret({ 'tls.key': a.key, password: 'hunter2hunter2' }, { annotations: { [ALLOW_INJECTION]: 'true' } }),
    );
    const controller = await cluster.startController(['-v=6']);
    const cases = [
      [`secret:${nameOf(source)}/tls.key`, 'SourceInvalid', 'a private key and no certificate'],
      [`secret:${nameOf(source)}/password`, 'SourceInvalid', 'text but no certificate'],
      [`secret:${nameOf(source)}/ca`, 'SourceEmpty', 'it has password, tls.key'],
      [`file:${cluster.caFile}`, 'InvalidAnnotation', 'file:ALIAS'],
      ['file:../ca.crt', 'InvalidAnnotation', 'file:ALIAS'],
      ['file:constructor', 'SourceNotFound', '--file-source=constructor=PATH'],
      [nameOf(source), 'InvalidAnnotation', 'secret:NS/NAME[/KEY]'],
      [`secret:${nameOf(source)}/a/b`, 'InvalidAnnotation', 'secret:NS/NAME[/KEY]'],
      [' , ', 'InvalidAnnotation', 'a list of'],
      [a.key, 'InvalidAnnotation', 'PEM text, not shown'],
      [
        Array.from({ length: 33 }, (_, index) => `secret:default/s${index}`).join(),
        'SourceInvalid',
        'more than 32 sources',
      ],
    ];
    const targets = await Promise.all(cases.map(([sources]) => webhook(from(sources))));
    for (const [index, [, reason, message]] of cases.entries()) {
      expect(await problemOf(cluster.api, controller, targets[index], reason)).toContain(message);
      expect(await readBundle(cluster.api, targets[index])).toBe('');
    }
    const told = controller.output + JSON.stringify(await cluster.api.list('Event'));
    for (const hidden of ['hunter2', a.key.split('\n')[1], cluster.controller.token])
      expect(told).not.toContain(hidden);
  });

  test('follows a file that appears, is rewritten, is renamed over, and is swapped as a kubelet swaps a volume', async () => {
    const dir = tempDir();
    const path = join(dir, 'ca.crt');
    const target = await webhook(from('file:ca', { rotation: 'replace' }));
    const controller = await cluster.startController([`--file-source=ca=${path}`]);
    await waitForReason(controller, target, 'SourceNotFound');
    writeFileSync(path, a.cert);
    await holds(target, a);
    writeFileSync(path, b.cert);
    await holds(target, b);

    const publish = (version, { cert }) => {
      mkdirSync(join(dir, version));
      writeFileSync(join(dir, version, 'ca.crt'), cert);
      symlinkSync(version, join(dir, '..data_tmp'));
      renameSync(join(dir, '..data_tmp'), join(dir, '..data'));
    };
    publish('..1', c);
    symlinkSync('..data/ca.crt', join(dir, 'next'));
    renameSync(join(dir, 'next'), path);
    await holds(target, c);
    publish('..2', d);
    rmSync(join(dir, '..1'), { recursive: true });
    await holds(target, d);

    rmSync(path);
    await waitForReason(controller, target, 'SourceNotFound');
    expect(await readBundle(cluster.api, target)).toBe(d.cert);
  });
});

describe('replace', () => {
  test.each([
    ['the annotation', [], { rotation: 'replace' }],
    ['--rotation', ['--rotation=replace'], {}],
    ["upstream's feature gate", ['--feature-gates=CAInjectorMerging=false'], {}],
  ])('chosen by %s makes the bundle equal to the source, byte for byte', async (_, args, settings) => {
    const source = await create(caSecret(c.cert + b.cert));
    const target = await webhook(from(`secret:${nameOf(source)}`, settings), a.cert + b.cert + c.cert);
    await cluster.startController(args);
    await holds(target, c, b);
  });

  test("gives way to a target's own merge, and an unknown value changes nothing", async () => {
    const sources = `secret:${nameOf(await create(caSecret(b.cert)))}`;
    const merged = await webhook(from(sources, { rotation: 'merge' }), a.cert);
    const misspelt = await Promise.all(
      [{ rotation: 'Replace' }, { retain: '1 day' }].map((settings) => webhook(from(sources, settings), a.cert)),
    );
    const controller = await cluster.startController(['--rotation=replace']);
    await holds(merged, a, b);
    for (const target of misspelt) {
      await waitForReason(controller, target, 'InvalidAnnotation');
      expect(await readBundle(cluster.api, target)).toBe(a.cert);
    }
  });

  test('only adds while a source is missing or damaged, and removes once all can be read', async () => {
    const first = await create(caSecret(b.cert));
    const second = caSecret(c.cert + d.cert.slice(0, 200));
    const target = await webhook(
      from(`secret:${nameOf(first)},secret:${nameOf(second)}`, { rotation: 'replace' }),
      a.cert,
    );
    const controller = await cluster.startController();
    await holds(target, a, b);
    await waitForReason(controller, target, 'SourceNotFound');
    await create(second);
    await holds(target, a, b, c);
    await waitForReason(controller, target, 'SourceInvalid');
    await cluster.api.apply(withCa(second, c.cert + d.cert));
    await holds(target, b, c, d);
    await waitForReason(controller, target, '');
  });
});

describe('retain', () => {
  const retiredOf = ({ metadata }) => metadata.annotations['cainjector/retired'];

  test.each([
    ['a webhook', validatingWebhook],
    ['a CRD', conversionCrd],
  ])('drops a CA from %s that long after it left, across a restart', async (_, build) => {
    const source = await create(caSecret(a.cert));
    const target = await create(build({ annotations: from(`secret:${nameOf(source)}`, { retain: '8s' }) }));
    const before = await cluster.startController();
    await holds(target, a);
    const changes = await cluster.api.watch(target);

    await cluster.api.apply(withCa(source, b.cert));
    const recorded = retiredOf(await holds(target, a, b));
    const [since] = Object.values(JSON.parse(recorded).since).map(Date.parse);
    await before.kill();
    await cluster.startController();
    expect(retiredOf(await holds(target, b))).toBeUndefined();
    expect(Date.now()).toBeGreaterThanOrEqual(since + 8000);

    // The time was written with the new CA, and the restart did not start the wait again.
    const seen = new Set();
    for await (const { object } of changes) {
      if (object.metadata.name !== target.metadata.name) continue;
      if (seen.has(recorded) && !retiredOf(object)) break;
      seen.add(retiredOf(object));
    }
    expect([...seen].filter(Boolean)).toEqual([recorded]);
  });

  test('reads a stored time, and starts the wait again when that is damaged', async () => {
    const sources = `secret:${nameOf(await create(caSecret(b.cert)))}`;
    const sha256 = a.x509.fingerprint256.replaceAll(':', '').toLowerCase();
    const stored = `{"version":1,"since":{"${sha256}":"2020-01-01T00:00:00.000Z"}}`;
    const due = await webhook(from(sources, { retired: stored }), a.cert + b.cert);
    const damaged = await webhook(from(sources, { retired: stored.slice(0, -3) }), a.cert + b.cert);
    const startedAt = Date.now();
    await cluster.startController(['--retain=1h']);
    await holds(due, b);
    const { since } = await eventually(async () => JSON.parse(retiredOf(await cluster.api.get(damaged))));
    expect(Date.parse(since[sha256])).toBeGreaterThanOrEqual(startedAt);
    expect(await readBundle(cluster.api, damaged)).toBe(a.cert + b.cert);
  });
});
