// Stores objects, and tells what the API server refuses.
import { certificateCrds } from '../../../harness/certificate-crds.ts';
import { ApiError, eventually, installCrd, objectPath, type Api, type KubeObject } from '../../../harness/vitest.ts';
import type { Spoilt } from './bad-values.ts';
import { build } from './objects.ts';

/** As the controller writes it. */
export function writeStatus(api: Api, object: KubeObject, status: unknown, query = {}) {
  const headers = { 'content-type': 'application/json-patch+json' };
  const body = [{ op: 'add', path: '/status', value: status }];
  return api.request('PATCH', `${objectPath(object)}/status`, { body, headers, query });
}

/** Creates an object, with its status if it has one. */
export async function store(api: Api, object: KubeObject) {
  const created = await api.create(object);
  return object.status ? writeStatus(api, object, object.status) : created;
}

/** Why a write was refused as invalid; undefined if it was not refused. */
export function refusalOf(write: Promise<unknown>): Promise<string | undefined> {
  return write.then(
    () => undefined,
    (error) => (error instanceof ApiError && error.status === 422 ? error.message : Promise.reject(error)),
  );
}

/** Tries each as a new object, or as the new spec or status of its stored original. Names those that were let through. */
export async function letThrough(api: Api, cases: Spoilt[], verb: 'create' | 'update'): Promise<string[]> {
  const query = { dryRun: 'All' };
  const titles: string[] = [];
  for (const { object, path, title } of cases) {
    const write =
      path[0] === 'status'
        ? writeStatus(api, object, object.status, query)
        : verb === 'create'
          ? api.create(build(object.kind, { spec: object.spec }), query)
          : api.patch(object, [{ op: 'add', path: '/spec', value: object.spec }], query);
    if (!(await refusalOf(write))) titles.push(title);
  }
  return titles;
}

/** Installs CRDs that store anything, as those of 0.2.0 did, and waits until they do. */
export async function installUntypedCrds(api: Api): Promise<void> {
  for (const definition of certificateCrds()) {
    const [version] = definition.spec.versions;
    const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    version.schema = { openAPIV3Schema: { type: 'object', properties: { spec: anything, status: anything } } };
    delete version.selectableFields;
    await installCrd(api, definition);
    await eventually(() => api.create(build(definition.spec.names.kind, { spec: {} }), { dryRun: 'All' }));
  }
}
