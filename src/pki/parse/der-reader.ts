export const BOOLEAN = 0x01;
export const INTEGER = 0x02;
export const BIT_STRING = 0x03;
export const OCTET_STRING = 0x04;
export const OID = 0x06;
export const SEQUENCE = 0x30;
export const SET = 0x31;
/** Add the tag's number: `[2]` around bytes is `PRIMITIVE + 2`, and around other elements `CONSTRUCTED + 2`. */
export const PRIMITIVE = 0x80;
export const CONSTRUCTED = 0xa0;

/** The bytes are not the ASN.1 that was asked for. */
export class DerError extends Error {}

const NOT_DER = 'is encoded in BER, and Go reads only DER. Make it again with a current tool, such as openssl';
const LARGE_OID =
  'has an object identifier with a part of 2^31 or more, as under 2.25, which Go cannot parse. Make it again without';

/**
 * Reads the elements in a range of bytes, from left to right, and copies nothing. What no one can read throws a
 * `MalformedError`. What OpenSSL reads and Go refuses is passed to `refuse`, and reading goes on.
 */
export class DerReader {
  // A large bundle makes a hundred thousand readers, in V8's interpreter, where class fields and #names are slow.
  declare readonly refuse: (why: string) => void;
  declare private readonly bytes: Buffer;
  declare private readonly start: number;
  declare private readonly limit: number;
  declare private position: number;

  constructor(bytes: Buffer, refuse: (why: string) => void, start = 0, position = 0, end = bytes.length) {
    this.refuse = refuse;
    this.bytes = bytes;
    this.start = start;
    this.position = position;
    this.limit = end;
  }

  /** The tag of the next element; undefined at the end. */
  get next(): number | undefined {
    return this.position < this.limit ? this.bytes[this.position] : undefined;
  }

  /** What has not been read yet. */
  get rest(): Buffer {
    return this.bytes.subarray(this.position, this.limit);
  }

  /** The element that this reader is inside of, with its tag and length. */
  get element(): Buffer {
    return this.bytes.subarray(this.start, this.limit);
  }

  /** What has not been read yet, one character a byte. */
  get latin1(): string {
    return this.bytes.toString('latin1', this.position, this.limit);
  }

  /** Steps over the next element, and returns a reader of its content. Without `tag`, any element will do. */
  read(tag?: number): DerReader {
    const start = this.position;
    const found = this.byte();
    if ((tag !== undefined && found !== tag) || (found & 0x1f) === 0x1f) throw new DerError();
    let length = this.byte();
    if (length >= 0x80) {
      const size = length - 0x80;
      if (size === 0 || size > 4) throw new DerError();
      length = 0;
      for (let index = 0; index < size; index++) length = length * 256 + this.byte();
      if (length < Math.max(0x80, 256 ** (size - 1))) this.refuse(NOT_DER);
    }
    const content = this.position;
    this.position += length;
    if (this.position > this.limit) throw new DerError();
    return new DerReader(this.bytes, this.refuse, start, content, this.position);
  }

  optional(tag: number): DerReader | undefined {
    return this.next === tag ? this.read(tag) : undefined;
  }

  /** Calls `readItem` until nothing is left. */
  each<T>(readItem: (reader: DerReader) => T): T[] {
    const items: T[] = [];
    while (this.next !== undefined) items.push(readItem(this));
    return items;
  }

  /** Throws unless everything has been read. */
  end(): void {
    if (this.next !== undefined) throw new DerError();
  }

  /** A BOOLEAN that is false by default. */
  flag(): boolean {
    const content = this.optional(BOOLEAN);
    if (!content) return false;
    const value = content.byte();
    content.end();
    if (value !== 0 && value !== 0xff) this.refuse(NOT_DER);
    return value !== 0;
  }

  /** An INTEGER of any size, in big-endian two's complement. */
  bigInteger(tag = INTEGER): Buffer {
    const bytes = this.read(tag).rest;
    const padded = bytes.length > 1 && bytes.readInt16BE() >= -0x80 && bytes.readInt16BE() < 0x80;
    if (bytes.length === 0 || padded) throw new DerError();
    return bytes;
  }

  /** An INTEGER that fits Go's 64 bits. */
  integer(tag = INTEGER): number {
    const bytes = this.bigInteger(tag);
    if (bytes.length > 8) throw new DerError();
    return bytes.subarray(1).reduce((value, byte) => value * 256 + byte, bytes.readInt8());
  }

  /** A BIT STRING: its bytes, and how many bits of the last one are padding. */
  bits(): { bytes: Buffer; unused: number } {
    const content = this.read(BIT_STRING);
    const unused = content.byte();
    const bytes = content.rest;
    if (unused > 7) throw new DerError();
    if ((bytes.at(-1) ?? 0xff) % 2 ** unused !== 0) this.refuse(NOT_DER);
    return { bytes, unused };
  }

  /** An OBJECT IDENTIFIER, dotted. */
  oid(): string {
    const content = this.read(OID);
    let dotted = '';
    do {
      let byte = content.byte();
      if (byte === 0x80) throw new DerError();
      let part = byte & 0x7f;
      for (; byte >= 0x80; part = part * 128 + (byte & 0x7f)) byte = content.byte();
      if (part >= 2 ** 31) this.refuse(LARGE_OID);
      // The first number holds two parts.
      if (dotted) dotted += `.${part}`;
      else dotted = part < 80 ? `${Math.floor(part / 40)}.${part % 40}` : `2.${part - 80}`;
    } while (content.position < content.limit);
    return dotted;
  }

  private byte(): number {
    const byte = this.bytes[this.position++];
    if (byte === undefined || this.position > this.limit) throw new DerError();
    return byte;
  }
}

/** Whether this can be a BIT STRING's content, which starts with the number of unused bits. */
export function isBitString([unused]: Buffer): boolean {
  return unused !== undefined && unused <= 7;
}

/** Runs `read` on a part that OpenSSL keeps as opaque bytes, so that damage there is Go's refusal alone. */
export function refuseIfMalformed<T>(reader: DerReader, what: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DerError)) throw error;
    reader.refuse(`has a malformed ${what}, which Go cannot parse. Make it again with a current tool, such as openssl`);
    return undefined;
  }
}
