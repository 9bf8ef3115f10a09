import { type DerReader, SEQUENCE } from './der-reader.ts';

/** An AlgorithmIdentifier, of a key, a signature or a hash. */
export interface Algorithm {
  der: Buffer;
  oid: string;
  /** The whole element; empty if there is none. */
  parameters: Buffer;
}

export const NULL = Buffer.of(0x05, 0x00);

export function readAlgorithm(reader: DerReader): Algorithm {
  const algorithm = reader.read(SEQUENCE);
  const oid = algorithm.oid();
  const parameters = algorithm.rest;
  if (parameters.length > 0) algorithm.read();
  algorithm.end();
  return { der: algorithm.element, oid, parameters };
}
