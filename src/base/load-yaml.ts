// YAML as Kubernetes' tools read it. Like their parser, js-yaml 4 lets flow collections and quoted strings continue at
// any indentation, which YAML 1.2 forbids and charts do.
import { CORE_SCHEMA, loadAll, type LoadOptions, Type, YAMLException } from 'js-yaml';

const TAG = 'tag:yaml.org,2002:';
const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0x[\da-f_]+|0o?[0-7_]+|0b[01_]+|[1-9][\d_]*|0)$/i;
/** A CRD's schema may reach 50. */
const MAX_DEPTH = 500;
const REASONS = new Map([
  ['unidentified alias', 'an alias with no anchor; quote a leading "*"'],
  ['duplicated mapping key', 'duplicate key'],
  ['nesting exceeded maxDepth', 'it is nested too deeply'],
]);

/** Dates stay text, and an unknown tag is ignored. */
const SCHEMA = CORE_SCHEMA.extend({
  implicit: [new Type(`${TAG}merge`, { kind: 'scalar', resolve: (text) => text === '<<' })],
  explicit: [
    new Type(`${TAG}binary`, { kind: 'scalar', construct: (text) => Buffer.from(String(text), 'base64').toString() }),
    ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
  ],
});

/** kubectl turns YAML into JSON by YAML 1.1, where `yes` and `off` are booleans, and 0644 is octal. */
export const KUBECTL_SCHEMA = SCHEMA.extend({
  implicit: [
    new Type(`${TAG}bool`, {
      kind: 'scalar',
      resolve: (text: string) => TRUE.test(text) || FALSE.test(text),
      construct: (text: string) => TRUE.test(text),
    }),
    new Type(`${TAG}int`, {
      kind: 'scalar',
      resolve: (text: string) => INTEGER.test(text),
      construct: (text: string) =>
        (text.startsWith('-') ? -1 : 1) * Number(text.replace(/[-+_]/g, '').replace(/^0(?=\d)/, '0o')),
    }),
  ],
});

/** Its message names the line but never quotes it, since kubeconfigs and manifests hold credentials. */
export class YamlSyntaxError extends Error {}

/** The documents in the text, which starts at `firstLine` of its file. */
export function loadYaml(text: string, options: LoadOptions = {}, firstLine = 1): unknown[] {
  const limits = { maxDepth: MAX_DEPTH, maxTotalMergeKeys: 1_000_000 };
  try {
    return loadAll(text, null, { schema: SCHEMA, ...limits, ...options });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // What follows the reason may be a piece of the text.
    const reason = error.reason.replace(/(?:: | ["!(]|;)[^]*/, '');
    // The library's error is not kept as the cause: it quotes the text.
    throw new YamlSyntaxError(
      `line ${firstLine + error.mark.line} is not valid YAML (${REASONS.get(reason) ?? reason})`,
    );
  }
}
