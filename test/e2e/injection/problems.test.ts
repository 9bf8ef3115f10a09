import { beforeAll, describe, expect, test } from 'vitest';
import {
  ALLOW_INJECTION,
  apiService,
  caSecret,
  certificate,
  CERTIFICATE_NAME,
  certificateCrd,
  certificateSecret,
  conversionCrd,
  eventsOf,
  eventuallyPasses,
  fromCertificate,
  fromSecret,
  INJECT_APISERVER_CA,
  INJECT_FROM_CERTIFICATE,
  INJECT_FROM_SECRET,
  installCrd,
  makeCa,
  nameOf,
  readBundle,
  ref,
  runOk,
  secret,
  TARGET_RULES,
  tool,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
  type Controller,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { expectProblem, expectReady } from './reports.ts';

// Admission policies are a beta feature, and off by default, in Kubernetes 1.29.
const betaPolicies = (await runOk(await tool('kube-apiserver'), ['--version'])).includes('v1.29.');
const POLICY_API = `admissionregistration.k8s.io/${betaPolicies ? 'v1beta1' : 'v1'}`;
const cluster = useCluster({
  apiServerArgs: betaPolicies
    ? ['--feature-gates=ValidatingAdmissionPolicy=true', `--runtime-config=${POLICY_API}=true`]
    : [],
});

const [ca, old] = await Promise.all([makeCa(), makeCa()]);
let controller: Controller;
let good: KubeObject;
beforeAll(async () => {
  good = await cluster.api.create(caSecret(ca.cert));
  controller = await cluster.startController();
});

/** Makes a target with these annotations, sees it reported and left as it is, and returns the message. */
async function problemOf(annotations: Record<string, string>, reason: string) {
  const target = await cluster.api.create(validatingWebhook({ annotations, caBundle: old.cert }));
  const message = await expectProblem(cluster.api, controller, target, reason);
  expect(await cluster.api.get(target)).toEqual(target);
  return { target, message };
}

test('with no cert-manager installed, a Certificate is reported as missing, and read once it exists', async () => {
  const source = certificate();
  const { target, message } = await problemOf(fromCertificate(source), 'SourceNotFound');
  expect(message).toMatch(/CRD|installed/);
  await installCrd(cluster.api, certificateCrd());
  await cluster.api.create(source);
  await cluster.api.create(certificateSecret(source, ca.cert));
  await waitForBundle(cluster.api, target, [old, ca]);
});

describe('annotations', () => {
  beforeAll(() => installCrd(cluster.api, certificateCrd()).then(() => {}));

  test.for([
    ['spaces', '  % '],
    ['a line end', '%\n'],
  ])('%s around the value do no harm', async ([, form]) => {
    const annotations = { [INJECT_FROM_SECRET]: form.replace('%', nameOf(good)) };
    await waitForBundle(cluster.api, await cluster.api.create(validatingWebhook({ annotations })), [ca]);
  });

  describe.for([INJECT_FROM_SECRET, INJECT_FROM_CERTIFICATE])('%s', (annotation) => {
    test.for(['serving-cert', '', 'default/'])('%j is answered with the right form', async (value) => {
      const { message } = await problemOf({ [annotation]: value }, 'InvalidAnnotation');
      expect(message).toMatch(/(NAMESPACE|NS)\/NAME/);
      expect(message).toContain(annotation);
    });

    test.for([
      '$(CERTIFICATE_NAMESPACE)/$(CERTIFICATE_NAME)',
      'CERTIFICATE_NAMESPACE/CERTIFICATE_NAME',
      '{{ .Release.Namespace }}/x',
    ])('%s is called an unfilled template', async (value) => {
      const { message } = await problemOf({ [annotation]: value }, 'InvalidAnnotation');
      expect(message).toMatch(/template/);
    });

    test.for(['a/b/c', 'a/../b', 'a/b,c=d', 'a/..', 'a/b?watch=1'])('%s reaches no URL or selector', async (value) => {
      const since = cluster.audit.mark();
      await problemOf({ [annotation]: value }, 'InvalidAnnotation');
      const requests = await cluster.controller.requests(since);
      expect(requests.filter(({ uri }) => /\/namespaces\/(a|b)\b|\/namespaces\/?(\?|$)/.test(uri))).toEqual([]);
    });
  });

  test('a value with a line end or an escape code cannot forge a log line', async () => {
    await problemOf({ [INJECT_FROM_SECRET]: 'a/b\nforged \u001b[31m line' }, 'InvalidAnnotation');
    expect(controller.lines(/^forged/)).toEqual([]);
    expect(controller.output).not.toContain('\u001b[31m');
  });

  test('an unknown value of inject-apiserver-ca is reported', async () => {
    const { message } = await problemOf({ [INJECT_APISERVER_CA]: 'yes' }, 'InvalidAnnotation');
    expect(message).toContain('"true"');
  });

  test('inject-ca-from that names a Secret points to inject-ca-from-secret', async () => {
    const { message } = await problemOf(fromCertificate(good), 'SourceNotFound');
    expect(message).toContain('inject-ca-from-secret');
  });

  test.for([
    ['missing', {}, /allow-direct-injection/],
    ['"True"', { annotations: { [ALLOW_INJECTION]: 'True' } }, /"True"/],
    ['a label', { labels: { [ALLOW_INJECTION]: 'true' } }, /label/],
  ] as const)('a Secret whose opt-in is %s is refused until that is mended', async ([, metadata, explanation]) => {
    const source = await cluster.api.create(secret({ 'ca.crt': ca.cert }, metadata));
    const { target, message } = await problemOf(fromSecret(source), 'SourceNotAllowed');
    expect(message).toMatch(explanation);
    expect(message).toContain(nameOf(source));
    await cluster.api.annotate(source, { [ALLOW_INJECTION]: 'true' });
    await waitForBundle(cluster.api, target, [old, ca]);
    await expectReady(controller, target);
  });

  test('a Certificate cannot lend out the Secret of another', async () => {
    const owner = certificate();
    await cluster.api.create(certificateSecret(owner, ca.cert));
    const borrower = await cluster.api.create(certificate({ secretName: owner.spec.secretName }));
    const { message } = await problemOf(fromCertificate(borrower), 'SourceNotAllowed');
    expect(message).toContain(CERTIFICATE_NAME);
  });

  test('a mistake is reported once, and holds up no other target', async () => {
    const { target } = await problemOf({ [INJECT_FROM_SECRET]: 'default/nowhere' }, 'SourceNotFound');
    for (const revision of ['1', '2', '3']) await cluster.api.annotate(target, { 'example.com/revision': revision });
    const other = await cluster.api.create(validatingWebhook({ annotations: fromSecret(good) }));
    await waitForEvent(cluster.api, other, 'Injected');
    expect(controller.lines(target.metadata.name)).toHaveLength(1);
    expect(await eventsOf(cluster.api, target)).toMatchObject([{ count: 1 }]);
  });
});

describe('targets that cannot be written', () => {
  test.for([
    ['is local', { service: undefined }],
    ['skips TLS verification', { insecureSkipTLSVerify: true }],
  ] as const)('an APIService that %s is NotInjectable until that changes', async ([, spec]) => {
    const manifest = apiService({ annotations: fromSecret(good) });
    const target = await cluster.api.create({ ...manifest, spec: { ...manifest.spec, ...spec } });
    await expectProblem(cluster.api, controller, target, 'NotInjectable');
    expect(await readBundle(cluster.api, target)).toBe('');
    await cluster.api.patch(target, { spec: { ...manifest.spec, insecureSkipTLSVerify: false } });
    await waitForBundle(cluster.api, target, [ca]);
  });

  test.for([
    ['etcd', 34],
    ['the API server', 64],
  ] as const)('an object that would be too large for %s is NotInjectable', async ([, webhooks]) => {
    const hosts = Array.from({ length: 1000 }, (_, index) => `host-${index}.of.a.large.certificate.test`);
    const source = await cluster.api.create(caSecret((await makeCa({ hosts })).cert));
    const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source), webhooks }));
    expect(await expectProblem(cluster.api, controller, target, 'NotInjectable')).toContain('too large');
    await cluster.api.apply(withCa(source, ca.cert));
    await waitForBundle(cluster.api, target, [ca]);
  });

  test('a patch that an admission policy denies is WriteFailed, and lands when the policy is lifted', async () => {
    const target = await cluster.api.create(conversionCrd());
    const name = 'frozen';
    const resourceRules = [
      { apiGroups: ['*'], apiVersions: ['*'], operations: ['UPDATE'], resources: ['customresourcedefinitions'] },
    ];
    const validations = [
      { expression: '!has(object.spec.conversion.webhook.clientConfig.caBundle)', message: 'frozen' },
    ];
    await cluster.api.create({
      ...ref('ValidatingAdmissionPolicy', name),
      apiVersion: POLICY_API,
      spec: { matchConstraints: { resourceRules }, validations },
    });
    const binding = await cluster.api.create({
      ...ref('ValidatingAdmissionPolicyBinding', name),
      apiVersion: POLICY_API,
      spec: { policyName: name, validationActions: ['Deny'] },
    });
    const trial = { spec: { conversion: conversionCrd({ caBundle: ca.cert }).spec.conversion } };
    await eventuallyPasses(() => expect(cluster.api.patch(target, trial, { dryRun: 'All' })).rejects.toThrow('frozen'));

    await cluster.api.annotate(target, fromSecret(good));
    expect(await expectProblem(cluster.api, controller, target, 'WriteFailed')).toContain('frozen');
    await cluster.api.delete(binding);
    await waitForBundle(cluster.api, target, [ca], { timeout: 90_000 });
    await expectReady(controller, target);
  });
});

test('a Secret that RBAC hides is SourceForbidden, and the message names the missing rule', async () => {
  await controller.stop();
  const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(good) }));
  const { kubeconfig } = await cluster.identity({ rules: TARGET_RULES });
  const restricted = await cluster.startController([], { kubeconfig });
  const message = await expectProblem(cluster.api, restricted, target, 'SourceForbidden');
  for (const word of ['list', 'watch', 'secrets', good.metadata.name]) expect(message).toContain(word);
});
