// The rows that only `status --trusts` has: objects that are not annotated, and the Secrets that are issued.
import { distinctBy } from '../../base/lists.ts';
import { excludedBy } from '../../injector/sources/scope.ts';
import { heldBy } from '../../injector/targets/target.ts';
import { PART_OF_CERT_MANAGER } from '../../issuer/stores/decode-certificate.ts';
import { bundleIn } from '../../issuer/stores/format.ts';
import { contentsOf } from '../../issuer/stores/secret-store.ts';
import { keyOf } from '../../kube/names.ts';
import { type KubeObject, SECRETS } from '../../kube/resource.ts';
import { lookUp } from '../../kube/watch/lister-watcher.ts';
import { notChecked, unlistedKind } from '../injection/status.ts';
import { writersOf } from '../issuance.ts';
import { unannotatedHolders } from '../unannotated.ts';
import { BLANK_ROW, type Row, type StatusContext } from './row.ts';

/** Of a Certificate's Secret, whoever issues it; and of those of annotated Services and `cainjector issue`. */
const ISSUED_LABELS = [`${PART_OF_CERT_MANAGER}=true`, 'app.kubernetes.io/managed-by=cainjector'];
const HOLDER = { ...BLANK_ROW, isOnlyHolder: true };

export async function unannotatedRows(context: StatusContext, sha256: string): Promise<Row[]> {
  const { holders, unlisted } = await unannotatedHolders(context, new Set([sha256]));
  const message = 'It is not annotated, so no injector changes its bundle. Annotate it, or edit its caBundle.';
  return [
    ...holders.map((holder) => {
      const { kind, name } = holder;
      return { ...HOLDER, kind: kind.kind, name, held: heldBy(holder), reason: 'NotAnnotated', message };
    }),
    ...unlisted.map((each) => ({ ...HOLDER, reason: 'NotChecked', ...unlistedKind(each) })),
  ];
}

export async function issuedSecretRows(context: StatusContext, sha256: string): Promise<Row[]> {
  const { scope } = context.settings;
  const toRow = (secret: KubeObject): Row | undefined => {
    const { namespace = '', name, annotations = {} } = secret.metadata;
    const held = bundleIn(contentsOf(secret));
    if (!held.some((each) => each.sha256 === sha256)) return undefined;
    const writers = writersOf(annotations);
    // `--only-sources` may name the Secret, or its Certificate.
    if ([{ name }, ...writers].every((each) => excludedBy(scope, { namespace, name: each.name }))) return undefined;
    const sources = writers.map((writer) => `${writer.kind.toLowerCase()}:${namespace}/${writer.name}`);
    const found = { reason: 'Issued', message: 'Its ca.crt holds that CA.', certificates: held, held };
    return { ...HOLDER, kind: 'Secret', namespace, name, sources, ...found };
  };
  const within = { resource: SECRETS, namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces };
  const rows: Row[] = [];
  for (const label of ISSUED_LABELS) {
    const labelSelector = [label, context.selection.labelSelector].filter(Boolean).join();
    const found = await lookUp(context, { ...within, labelSelector }, toRow);
    if (found instanceof Error) {
      const message = notChecked('The issued Secrets were', found, 'list', SECRETS);
      return [...rows, { ...HOLDER, kind: 'Secret', reason: 'NotChecked', message }];
    }
    rows.push(...found);
  }
  return distinctBy(keyOf, rows);
}
