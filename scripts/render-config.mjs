// Writes the chart's CRDs and policy from scripts/crds, then the files of config/ that are derived from the chart.
// Run it after changing either:
//   node scripts/render-config.mjs [PATH_TO_HELM]
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { Document, isScalar, parseAllDocuments, visit } from 'yaml';
import { bundleDefinition } from './crds/bundle.mjs';
import { definitions, requestDefinitions } from './crds/definitions.mjs';
import { policySpec } from './crds/policy.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const namespace = 'cainjector-system';
const helmLabels = ['app.kubernetes.io/managed-by', 'helm.sh/chart'];

function render(helm, template, ...flags) {
  const chart = join(root, 'charts/cainjector');
  const args = ['template', 'cainjector', chart, `--namespace=${namespace}`, `--show-only=templates/${template}`];
  return parseAllDocuments(execFileSync(helm, [...args, ...flags], { encoding: 'utf8' })).map((doc) => doc.toJS());
}

/** An overlay's `namespace:` moves the Lease's Role but cannot rewrite an argument, so the Pod asks where it runs. */
function followPodNamespace(deployment) {
  const [container] = deployment.spec.template.spec.containers;
  container.args = container.args.map((arg) => arg.replace(`=${namespace}`, '=$(POD_NAMESPACE)'));
  container.env = [{ name: 'POD_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }];
  return deployment;
}

/** What some features add to the base's ClusterRole, as a role of its own, so that it goes with any variant. */
function addedRoles(helm, suffix, values) {
  const clusterWide = (...flags) =>
    render(helm, 'rbac.yaml', ...flags).filter(({ kind }) => kind.startsWith('Cluster'));
  const base = clusterWide()[0].rules.map((rule) => JSON.stringify(rule));
  const [role, binding] = clusterWide(`--set=${values}`);
  role.rules = role.rules.filter((rule) => !base.includes(JSON.stringify(rule)));
  role.metadata.name = binding.metadata.name = binding.roleRef.name = `${role.metadata.name}:${suffix}`;
  return [role, binding];
}

/** A schema has hundreds of fields with only a type. Each takes one line. */
function compactFields(document) {
  visit(document, {
    Map(_, node) {
      if (node.items.length === 1 && isScalar(node.get('type', true))) node.flow = true;
    },
  });
}

async function toYaml(path, objects, source) {
  const withoutHelmLabels = (key, value) => (helmLabels.includes(key) ? undefined : value);
  const documents = objects.map((object) => {
    const document = new Document(object, withoutHelmLabels, { aliasDuplicateObjects: false });
    if (object.kind === 'CustomResourceDefinition') compactFields(document);
    return document.toString({ lineWidth: 0 });
  });
  const what = source.startsWith('charts/') ? 'the chart' : 'those';
  const header = `# Made from ${source} by scripts/render-config.mjs. Change ${what}, not this file.\n`;
  return format(header + documents.join('---\n'), { ...(await resolveConfig(join(root, path))), parser: 'yaml' });
}

const texts = (files, source) =>
  Promise.all(Object.entries(files).map(async ([path, objects]) => [path, await toYaml(path, objects, source)]));

/** The text of each generated file of the chart, by its path in the repository. */
export function renderChartFiles() {
  const fileIn = (folder) => (crd) => [`charts/cainjector/files/${folder}/${crd.spec.names.plural}.yaml`, [crd]];
  const crds = [...definitions.map(fileIn('crds')), ...requestDefinitions.map(fileIn('request-crds'))];
  crds.push(['charts/cainjector/files/bundles-crd.yaml', [bundleDefinition]]);
  return texts({ ...Object.fromEntries(crds), 'charts/cainjector/files/policy.yaml': [policySpec] }, 'scripts/crds');
}

/** The text of each derived file, by its path in the repository. */
export async function renderConfig(helm) {
  const allAlerts = '--set=prometheusRule.enabled=true,standalone=true,issuer.enabled=true';
  const [rule] = render(helm, 'prometheusrule.yaml', allAlerts);
  const newApis = ['--kube-version=1.34', '--api-versions=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy'];
  const certificates = (template) => render(helm, template, '--set=certificateIssuer.enabled=true', ...newApis);
  const requests = (template) =>
    render(helm, template, '--set=certificateIssuer.enabled=true,certificateRequests.enabled=true', ...newApis);
  const requestCrds = requestDefinitions.map(({ metadata }) => metadata.name);
  const files = {
    'config/default/serviceaccount.yaml': render(helm, 'serviceaccount.yaml'),
    'config/default/rbac.yaml': render(helm, 'rbac.yaml'),
    'config/default/service.yaml': render(helm, 'service.yaml'),
    'config/default/deployment.yaml': render(helm, 'deployment.yaml').map(followPodNamespace),
    'config/certificates/crds.yaml': certificates('crds.yaml'),
    'config/certificates/policy/policy.yaml': certificates('policy.yaml'),
    'config/certificates/user-roles.yaml': certificates('user-roles.yaml'),
    'config/certificates/controller/rbac.yaml': certificates('rbac.yaml').filter(({ kind }) => kind === 'ClusterRole'),
    'config/certificates/controller/deployment.yaml': certificates('deployment.yaml').map(followPodNamespace),
    'config/bundles/crd.yaml': render(helm, 'crds.yaml', '--set=bundles.enabled=true', ...newApis),
    'config/bundles/controller/rbac.yaml': addedRoles(helm, 'bundles', 'bundles.enabled=true'),
    'config/certificates/requests/crds/crds.yaml': requests('crds.yaml').filter(({ metadata }) =>
      requestCrds.includes(metadata.name),
    ),
    'config/certificates/requests/crds/user-roles.yaml': requests('user-roles.yaml').filter(({ metadata }) =>
      metadata.name.includes(':requests:'),
    ),
    'config/certificates/requests/controller/webhook.yaml': requests('webhook.yaml'),
    'config/standalone/rbac.yaml': addedRoles(helm, 'monitor', 'monitor.enabled=true,restarts.enabled=true'),
    'config/standalone/deployment.yaml': render(helm, 'deployment.yaml', '--set=standalone=true').map(
      followPodNamespace,
    ),
    'config/prometheus/alerts.yaml': [rule.spec],
  };
  return texts(files, 'charts/cainjector');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const write = ([path, text]) => writeFileSync(join(root, path), text);
  (await renderChartFiles()).forEach(write);
  (await renderConfig(process.argv[2] ?? 'helm')).forEach(write);
}
