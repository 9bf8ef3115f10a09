import { decodeText } from './text.ts';

/** Reads a file that holds one YAML or JSON document; undefined when it holds none. */
export async function parseYamlDocument(bytes: Uint8Array): Promise<unknown> {
  // Loaded on demand: in a cluster there is usually no file to read.
  const { loadYaml } = await import('./load-yaml.ts');
  const values = loadYaml(decodeText(bytes)).filter((value) => value !== null);
  if (values.length > 1) throw new Error(`it holds ${values.length} YAML documents; keep one`);
  return values[0];
}
