import { type DerReader, OID, SEQUENCE } from './der-reader.ts';

/** An AlgorithmIdentifier, of a key, a signature or a hash. */
export interface Algorithm {
  der: Buffer;
  oid: string;
  /** The whole element; empty if there is none. */
  parameters: Buffer;
}

const NULL_TAG = 0x05;
export const NULL = Buffer.of(NULL_TAG, 0);

export function readAlgorithm(reader: DerReader): Algorithm {
  const algorithm = reader.read(SEQUENCE);
  const oid = algorithm.oid();
  const parameters = algorithm.rest;
  // Go takes any element here, and OpenSSL only a well-formed one. Real ones are NULL, a curve or a SEQUENCE.
  if (algorithm.next === OID) algorithm.oid();
  else if (!algorithm.optional(SEQUENCE)) algorithm.optional(NULL_TAG)?.end();
  algorithm.end();
  return { der: algorithm.element, oid, parameters };
}
