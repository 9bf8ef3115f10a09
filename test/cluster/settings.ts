// KUBECONFIG and the current context are never read, so the suite cannot run against a cluster by accident.
import { resolve } from 'node:path';

function required(name: string, meaning: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name} to ${meaning}. See docs/cluster-tests.md.`);
  return value;
}

/** The chart's `image` values for a name such as `cainjector:ci`. */
function imageFrom(variable: string, meaning: string) {
  const name = required(variable, `${meaning}, as REPOSITORY:TAG`);
  const [, repository, tag] = /^([^@]+):([\w.-]+)$/.exec(name) ?? [];
  if (!tag) throw new Error(`${variable} must be REPOSITORY:TAG, not "${name}".`);
  return { name, values: { repository, tag } };
}

export const kubeconfig = () =>
  resolve(required('CAINJECTOR_TEST_KUBECONFIG', 'the kubeconfig of a cluster that you can throw away'));

/** For restarts.test.ts alone: cert-manager runs there, and issues the Certificates. */
export const hasCertManager = () => process.env.CAINJECTOR_TEST_ISSUER === 'cert-manager';

export const image = () => imageFrom('CAINJECTOR_TEST_IMAGE', "this checkout's image");

export const etcdImage = () => imageFrom('CAINJECTOR_TEST_ETCD_IMAGE', 'an image with /usr/local/bin/etcd');

export const previousRelease = () => ({
  chart: resolve(required('CAINJECTOR_TEST_PREVIOUS_CHART', "the path of the previous release's chart")),
  image: imageFrom('CAINJECTOR_TEST_PREVIOUS_IMAGE', "the previous release's image"),
});
