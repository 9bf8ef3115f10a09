import { expect, test } from 'vitest';
import { readIssuer } from '../../../src/api/issuer.ts';
import { keyOf } from '../../../src/kube/names.ts';
import { CaTree } from '../../../src/rotation/ca-tree.ts';

function issuer(namespace: string | undefined, name: string, secretName?: string) {
  const spec = secretName ? { ca: { secretName } } : { selfSigned: {} };
  return { kind: namespace ? 'Issuer' : 'ClusterIssuer', metadata: { namespace, name }, spec };
}

/** Its Secret has its name. */
function certificate(namespace: string, name: string, issuerRef: object) {
  return { kind: 'Certificate', metadata: { namespace, name }, spec: { secretName: name, issuerRef } };
}

function treeOf(objects: ReturnType<typeof issuer | typeof certificate>[]) {
  const lists: string[] = [];
  const tree = new CaTree(async (kind, namespace, read) => {
    lists.push(`${kind} ${namespace}`.trim());
    return objects
      .filter((each) => each.kind === kind && (!namespace || each.metadata.namespace === namespace))
      .map(read);
  });
  const under = async (name: string) => (await tree.signedWith({ namespace: 'shop', name })).map(keyOf);
  return { tree, lists, under };
}

const fromMiddle = issuer('shop', 'from-middle', 'middle');
const CHAIN = [
  certificate('shop', 'root', { name: 'self' }),
  issuer('shop', 'from-root', 'root'),
  certificate('shop', 'middle', { name: 'from-root' }),
  fromMiddle,
  certificate('shop', 'leaf', { name: 'from-middle' }),
  certificate('shop', 'external', { name: 'from-middle', group: 'example.com' }),
  certificate('other', 'namesake', { name: 'from-middle' }),
];

test("a walk up and down a namespace's own CAs lists each kind once, and no other namespace", async () => {
  const { tree, lists, under } = treeOf([issuer('shop', 'self'), ...CHAIN]);
  expect(await tree.rootAbove(readIssuer(fromMiddle))).toMatchObject({ name: 'root' });
  expect([await under('root'), await under('middle')]).toEqual([['shop/middle'], ['shop/leaf']]);
  expect(lists.sort()).toEqual(['Certificate shop', 'ClusterIssuer', 'Issuer shop']);
});

test('a ClusterIssuer leads to every namespace', async () => {
  const shared = issuer(undefined, 'shared', 'root');
  const far = certificate('other', 'far', { name: 'shared', kind: 'ClusterIssuer' });
  const { tree, under } = treeOf([issuer('shop', 'self'), ...CHAIN, shared, far]);
  expect(await under('root')).toEqual(['shop/middle', 'other/far']);
  expect(await tree.rootAbove(readIssuer(shared))).toMatchObject({ namespace: 'shop', name: 'root' });
});

test('there is no root under a CA that was brought in, nor in a circle', async () => {
  const above = (secretName: string) =>
    treeOf([issuer('shop', 'self', secretName), ...CHAIN]).tree.rootAbove(readIssuer(fromMiddle));
  expect(await above('brought-in')).toBeUndefined();
  await expect(above('middle')).rejects.toThrow('depends on itself');
});
