// Writes the files of config/ that are derived from the chart. Run it after changing the chart:
//   node scripts/render-config.mjs [PATH_TO_HELM]
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { parseAllDocuments, stringify } from 'yaml';

const root = fileURLToPath(new URL('..', import.meta.url));
const namespace = 'cainjector-system';
const header = '# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.\n';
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

async function toYaml(path, objects) {
  const withoutHelmLabels = (key, value) => (helmLabels.includes(key) ? undefined : value);
  const text = header + objects.map((object) => stringify(object, withoutHelmLabels, { lineWidth: 0 })).join('---\n');
  return format(text, { ...(await resolveConfig(join(root, path))), parser: 'yaml' });
}

/** The text of each derived file, by its path in the repository. */
export async function renderConfig(helm) {
  const allAlerts = ['prometheusRule', 'issuer', 'certificateIssuer', 'monitor'];
  const [rule] = render(helm, 'prometheusrule.yaml', ...allAlerts.map((key) => `--set=${key}.enabled=true`));
  const certificates = (template) => render(helm, template, '--set=certificateIssuer.enabled=true');
  const files = {
    'config/default/serviceaccount.yaml': render(helm, 'serviceaccount.yaml'),
    'config/default/rbac.yaml': render(helm, 'rbac.yaml'),
    'config/default/service.yaml': render(helm, 'service.yaml'),
    'config/default/deployment.yaml': render(helm, 'deployment.yaml').map(followPodNamespace),
    'config/certificates/crds.yaml': certificates('crds.yaml'),
    'config/certificates/user-roles.yaml': certificates('user-roles.yaml'),
    'config/certificates/controller/rbac.yaml': certificates('rbac.yaml').filter(({ kind }) => kind === 'ClusterRole'),
    'config/certificates/controller/deployment.yaml': certificates('deployment.yaml').map(followPodNamespace),
    'config/prometheus/alerts.yaml': [rule.spec],
  };
  return Promise.all(Object.entries(files).map(async ([path, objects]) => [path, await toYaml(path, objects)]));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [path, text] of await renderConfig(process.argv[2] ?? 'helm')) writeFileSync(join(root, path), text);
}
