// No kubelet runs in the tests, so this stands in for one: it runs a Deployment's container as a local process.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  eventually,
  freePort,
  isAllowed,
  ref,
  tempDir,
  type KubeObject,
  type TestCluster,
} from '../../../harness/vitest.ts';

function writeFiles(directory: string, files: Record<string, string | Buffer>): string {
  mkdirSync(directory, { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  return directory;
}

/** The environment of a Pod that runs with this token. */
export function inClusterEnv(cluster: TestCluster, token: string, namespace: string, directory = tempDir()) {
  return {
    KUBECONFIG: undefined,
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(cluster.port),
    CAINJECTOR_SERVICE_ACCOUNT_DIR: writeFiles(directory, { token, namespace, 'ca.crt': cluster.ca.cert }),
  };
}

/** Waits until the authorizer, which works from a cache, knows every role that is bound to the account. */
async function waitForRoles({ api }: TestCluster, namespace: string, name: string) {
  const bindings = [...(await api.list('ClusterRoleBinding')), ...(await api.list('RoleBinding'))];
  for (const { subjects = [], roleRef, metadata } of bindings) {
    if (!subjects.some((subject) => subject.namespace === namespace && subject.name === name)) continue;
    const [rule] = (await api.get(ref(roleRef.kind, roleRef.name, metadata.namespace))).rules;
    const request = {
      namespace: metadata.namespace,
      group: rule.apiGroups[0],
      resource: rule.resources[0],
      name: rule.resourceNames?.[0],
      verb: rule.verbs[0],
    };
    await eventually(() => isAllowed(api, `system:serviceaccount:${namespace}:${name}`, request));
  }
}

async function volumeFiles({ api }: TestCluster, namespace: string, volume: KubeObject) {
  if (volume.configMap) return (await api.get(ref('ConfigMap', volume.configMap.name, namespace))).data;
  if (!volume.secret) return {};
  const { data } = await api.get(ref('Secret', volume.secret.secretName, namespace));
  return Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, Buffer.from(value, 'base64')]));
}

/**
 * Starts a container of a Deployment with its own arguments, volumes and ServiceAccount. Two things differ from a Pod:
 * mounts lie under `root`, and each declared port becomes a free one on loopback.
 */
export async function startContainer(cluster: TestCluster, deployment: KubeObject, name: string, root = tempDir()) {
  const { namespace } = deployment.metadata;
  const pod = (await cluster.api.get(deployment)).spec.template.spec;
  const container = [...pod.containers, ...(pod.initContainers ?? [])].find((candidate) => candidate.name === name);
  await waitForRoles(cluster, namespace, pod.serviceAccountName);
  const identity = await cluster.serviceAccount(namespace, pod.serviceAccountName);

  let args: string[] = container.args;
  const substitute = (from: string | RegExp, to: string) => (args = args.map((arg) => arg.replace(from, to)));
  for (const variable of container.env ?? []) {
    const fromNamespace = variable.valueFrom?.fieldRef.fieldPath === 'metadata.namespace';
    substitute(`$(${variable.name})`, fromNamespace ? namespace : variable.value);
  }
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const volume = pod.volumes.find((candidate) => candidate.name === name);
    const directory = writeFiles(join(root, mountPath), await volumeFiles(cluster, namespace, volume));
    substitute(`=${mountPath}/`, `=${directory}/`);
  }
  const ports: Record<string, number> = {};
  for (const { name, containerPort } of container.ports ?? []) {
    ports[name] = await freePort();
    substitute(new RegExp(`=:${containerPort}$`), `=127.0.0.1:${ports[name]}`);
  }
  expect(
    args.filter((arg) => /-address=(?!127\.0\.0\.1:|0$)/.test(arg)),
    'listeners on undeclared ports',
  ).toEqual([]);

  const program = cluster.spawn(args, { env: inClusterEnv(cluster, identity.token, namespace) });
  return { program, identity, container, ports };
}

/** Starts the controller of a Deployment, and waits until both of its probes pass. */
export async function startDeployment(cluster: TestCluster, namespace: string, name: string) {
  const since = cluster.audit.mark();
  const started = await startContainer(cluster, ref('Deployment', name, namespace), 'cainjector');
  const { program, identity, container, ports } = started;
  for (const { httpGet } of [container.livenessProbe, container.readinessProbe]) {
    await program.waitForPass(async () => {
      const response = await fetch(`http://127.0.0.1:${ports[httpGet.port]}${httpGet.path}`);
      expect(response.status, await response.text()).toBe(200);
    });
  }
  return {
    ...started,
    may: (verb: string, resource: string, where: KubeObject = {}) =>
      isAllowed(cluster.api, identity.user, { verb, resource, ...where }),

    /** Stops it as a kubelet would, and checks that nothing in its whole life was refused. */
    async expectCleanRun() {
      expect((await program.stop()).code).toBe(0);
      // The audit log lags a little. Watches end last.
      const requests = await eventually(async () => {
        const all = await identity.requests(since);
        return all.length > 0 && !all.some(({ open }) => open) && all;
      });
      expect(requests.filter(({ status }) => status === 403).map(({ verb, uri }) => `${verb} ${uri}`)).toEqual([]);
    },
  };
}
