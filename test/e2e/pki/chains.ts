// A healthy chain, and the ways in which a real PKI departs from one.
import {
  commonName,
  der,
  type Draft,
  draftCa,
  EXTENSIONS,
  integer,
  KEY_TYPE_NAMES,
  keyId,
  keyOf,
  NULL,
  oid,
  sequence,
  signDraft,
  timeIn,
  toPem,
  TRUE,
} from '../../../harness/raw-certificates.ts';

/** Where the server is: the name of its Service, and its IPv4 address. */
export interface Hosts {
  name: string;
  address: string;
}

export interface Recipe {
  /** Whether the webhook names the Service or the address. */
  dial: keyof Hosts;
  /** How many intermediates there are. */
  depth: number;
  /** Each twist with the certificate that it changes: 0 is the leaf, and `depth + 1` the root. */
  twists: [name: string, position: number][];
}

interface Plan {
  hosts: Hosts;
  /** The leaf first, the root last. */
  drafts: Draft[];
  /** Applied in turn to the signed certificates. */
  steps: ((chain: { all: Buffer[]; sent: Buffer[]; bundle: Buffer[] }) => void)[];
}

type Twist = (draft: Draft, plan: Plan, position: number) => unknown;

const dns = (name: string) => der(0x82, name);
const email = (address: string) => der(0x81, address);
const uri = (text: string) => der(0x86, text);
const octets = (address: string) => address.split('.').map(Number);
const ip = (...addresses: string[]) => der(0x87, ...addresses.map(octets));
const MAPPED = [...Array(10).fill(0), 255, 255];
const dirName = der(0xa4, commonName('directory'));
const POLICY = oid('1.3.6.1.4.1.99999.1');
const ANY_POLICY = oid('2.5.29.32.0');
const SERVER_AUTH = oid('1.3.6.1.5.5.7.3.1');
const UUID_OID = '2.25.329800735698586629295641978511506172918';
const OTHER_KEYS = 10;

function put(draft: Draft, id: string, value?: Buffer, critical?: boolean | Buffer) {
  draft.extensions = draft.extensions.filter((each) => each.id !== id);
  if (value) draft.extensions.push({ id, value, critical });
}

const change =
  (changes: Partial<Draft>): Twist =>
  (draft) =>
    Object.assign(draft, changes);
const extension =
  (name: keyof typeof EXTENSIONS, value?: Buffer, critical?: boolean | Buffer): Twist =>
  (draft) =>
    put(draft, EXTENSIONS[name], value, critical);
const altNames =
  (names: (hosts: Hosts) => Buffer[]): Twist =>
  (draft, { hosts }) =>
    put(draft, EXTENSIONS.altNames, sequence(...names(hosts)));
const alsoNamed = (...more: Buffer[]) => altNames(({ name, address }) => [dns(name), ip(address), ...more]);
const constraint = (tag: number, bases: Buffer[], critical = true) =>
  extension('nameConstraints', sequence(der(tag, ...bases.map((base) => sequence(base)))), critical);
const permit = (...bases: Buffer[]) => constraint(0xa0, bases);
const exclude = (...bases: Buffer[]) => constraint(0xa1, bases);
const step =
  (
    apply: (chain: { all: Buffer[]; sent: Buffer[]; bundle: Buffer[] }, position: number, plan: Plan) => unknown,
  ): Twist =>
  (_, plan, position) =>
    plan.steps.push((chain) => apply(chain, position, plan));
const pss =
  (changes: Partial<Draft>): Twist =>
  (draft, { drafts }, position) => {
    const signer = Math.min(position + 1, drafts.length - 1);
    drafts[signer].key = keyOf('RSA 2048', signer);
    Object.assign(draft, changes);
  };
/** The same certificate with changes, signed by the same CA. */
const twin = ({ drafts }: Plan, position: number, changes: Partial<Draft>) => {
  const draft = { ...drafts[position], ...changes };
  return signDraft(draft, drafts[position + 1] ?? draft);
};
const namesakes = (amount: number): Twist =>
  step(({ bundle }, position, plan) => {
    for (let n = 0; n < amount; n++) bundle.unshift(twin(plan, position, { key: keyOf('P-256', OTHER_KEYS + n) }));
  });
const sentAlong = (changes: () => Partial<Draft>) =>
  step(({ sent }) => sent.push(signDraft(draftCa('bystander', changes()))));
const rsaInfo = (bytes: number, parameters?: Buffer) =>
  sequence(
    sequence(oid('1.2.840.113549.1.1.1'), parameters),
    der(0x03, [0], sequence(der(0x02, [0], Buffer.alloc(bytes, 0xc5)), integer(1, 0, 1))),
  );
const table = <T extends string>(names: readonly T[], label: string, twist: (name: T) => Twist) =>
  Object.fromEntries(names.map((name) => [label.replace('%', name), twist(name)]));

export const TWISTS: Record<string, Twist> = {
  // Keys and signatures.
  ...table(KEY_TYPE_NAMES, 'key: %', (type) => (draft, _, position) => (draft.key = keyOf(type, position))),
  ...table(['md5', 'sha1', 'sha224', 'sha384', 'sha512'], 'hash: %', (hash) => change({ hash })),
  ...table(['sha1', 'sha224', 'sha256', 'sha384', 'sha512'], 'PSS with %', (hash) => pss({ hash, pssSalt: 'digest' })),
  'PSS with the longest salt': pss({ pssSalt: Infinity }),
  'PSS with no salt': pss({ pssSalt: 0 }),
  'a compressed point': (draft, _, position) => {
    const { privateKey, spki } = keyOf('P-256', position);
    const point = der(0x03, [0, 2 + (spki.at(-1)! % 2)], spki.subarray(-64, -32));
    draft.key = { privateKey, spki: sequence(spki.subarray(2, 23), point) };
  },
  'two signature algorithms': change({ innerAlgorithm: sequence(oid('1.2.840.10045.4.3.4'), NULL) }),
  'a wrong signature': step(({ all }, position) => (all[position][all[position].length - 1] ^= 1)),

  // Versions, serial numbers and dates.
  'version 1': change({ version: 1, extensions: [], keyIds: false }),
  'version 1 with extensions': change({ version: 1 }),
  'version 2': change({ version: 2, extensions: [], keyIds: false }),
  'version 4': change({ version: 4 }),
  'a negative serial': change({ serial: integer(0x80, 1) }),
  'a zero serial': change({ serial: integer(0) }),
  'a long serial': change({ serial: der(0x02, Buffer.alloc(40, 7)) }),
  'a length in BER': change({ serial: Buffer.of(0x02, 0x81, 1, 1) }),
  expired: change({ notAfter: timeIn(-600) }),
  'not valid yet': change({ notBefore: timeIn(86_400) }),
  'no end': change({ notAfter: der(0x18, '99991231235959Z') }),
  'a date with no seconds': change({ notBefore: der(0x17, '2001010000Z') }),
  'a date with an offset': change({ notBefore: der(0x17, '200101000000+0130') }),
  'a date with a zero offset': change({ notBefore: der(0x17, '200101000000+0000') }),
  'a date with a fraction': change({ notBefore: der(0x18, '20200101000000.5Z') }),

  // Subjects and issuers.
  'an empty subject': change({ subject: sequence() }),
  'the same subject as others': change({ subject: commonName('shared') }),
  'a PrintableString': change({ subject: commonName('a & b *', 0x13) }),
  'an underscore in a PrintableString': change({ subject: commonName('a_b', 0x13) }),
  'a T61String': change({ subject: commonName(Buffer.from('café', 'latin1'), 0x14) }),
  'a BMPString': change({ subject: commonName(Buffer.from('証明', 'utf16le').swap16(), 0x1e) }),
  'a UniversalString': change({ subject: commonName(Buffer.of(0, 0, 0, 65), 0x1c) }),
  'an accent in an IA5String': change({ subject: commonName('é', 0x16) }),
  'an issuer in another string type': (draft, { drafts }, position) =>
    (draft.issuer = commonName(`certificate ${Math.min(position + 1, drafts.length - 1)}`, 0x13)),
  'an issuer in upper case': (draft, _, position) => (draft.issuer = commonName(`CERTIFICATE ${position + 1}`)),

  // Extensions.
  'no key identifiers': change({ keyIds: false }),
  'another key identifier': extension('subjectKeyId', der(0x04, 'other')),
  'a critical subject key identifier': (draft) => put(draft, EXTENSIONS.subjectKeyId, der(0x04, keyId(draft)), true),
  'a critical authority key identifier': extension('authorityKeyId', sequence(der(0x80, 'id')), true),
  'authority information': extension('authorityInfo', sequence(sequence(POLICY, uri('http://ca.test/')))),
  'critical authority information': extension(
    'authorityInfo',
    sequence(sequence(POLICY, uri('http://ca.test/'))),
    true,
  ),
  'a critical distribution point': extension(
    'distributionPoints',
    sequence(sequence(der(0xa0, der(0xa0, uri('x'))))),
    true,
  ),
  'a relative distribution point': extension('distributionPoints', sequence(sequence(der(0xa0, der(0xa1))))),
  'an unknown extension': (draft) => put(draft, '1.2.3.4', NULL),
  'an unknown critical extension': (draft) => put(draft, '1.2.3.4', NULL, true),
  'an extension under a UUID': (draft) => put(draft, UUID_OID, NULL),
  'a duplicate extension': (draft) =>
    (draft.extensions = [...draft.extensions, ...Array(2).fill({ id: '1.2.3.5', value: NULL })]),
  'a critical flag in BER': extension('keyUsage', der(0x03, [2, 0x84]), der(0x01, [1])),
  'a critical flag that is false': (draft) => put(draft, '1.2.3.4', NULL, der(0x01, [0])),
  'no basic constraints': extension('basicConstraints'),
  'CA:FALSE': extension('basicConstraints', sequence()),
  'CA:TRUE': extension('basicConstraints', sequence(TRUE)),
  'path length 0': extension('basicConstraints', sequence(TRUE, integer(0))),
  'path length 1': extension('basicConstraints', sequence(TRUE, integer(1))),
  'a key usage to sign certificates': extension('keyUsage', der(0x03, [2, 0x84]), true),
  'a key usage for signatures alone': extension('keyUsage', der(0x03, [7, 0x80]), true),
  'an empty key usage': extension('keyUsage', der(0x03, [0])),
  'a malformed key usage': extension('keyUsage', NULL),
  'for servers': extension('extendedKeyUsage', sequence(SERVER_AUTH), true),
  'for clients': extension('extendedKeyUsage', sequence(oid('1.3.6.1.5.5.7.3.2'))),
  'for any usage': extension('extendedKeyUsage', sequence(oid('2.5.29.37.0'))),
  'for an unknown usage': extension('extendedKeyUsage', sequence(POLICY)),
  'for server-gated cryptography': extension('extendedKeyUsage', sequence(oid('2.16.840.1.113730.4.1'))),
  'for no usage': extension('extendedKeyUsage', sequence()),
  'a policy': extension('policies', sequence(sequence(POLICY)), true),
  'any policy': extension('policies', sequence(sequence(ANY_POLICY))),
  'a policy under a UUID': extension('policies', sequence(sequence(oid(UUID_OID)))),
  'a policy twice': extension('policies', sequence(sequence(POLICY), sequence(POLICY))),
  'a required policy': extension('policyConstraints', sequence(der(0x80, [0]))),
  'a policy mapping': (draft) => {
    put(draft, EXTENSIONS.policies, sequence(sequence(POLICY)));
    put(draft, EXTENSIONS.policyMappings, sequence(sequence(ANY_POLICY, POLICY)));
  },
  'any policy inhibited': extension('inhibitAnyPolicy', integer(0)),

  // Alternative names.
  'only a common name': (draft, { hosts }) => {
    draft.subject = commonName(hosts.name);
    put(draft, EXTENSIONS.altNames);
  },
  'only the name': altNames(({ name }) => [dns(name)]),
  'only the address': altNames(({ address }) => [ip(address)]),
  'the name in upper case': altNames(({ name }) => [dns(name.toUpperCase())]),
  'the name with a final dot': altNames(({ name }) => [dns(`${name}.`)]),
  'the address as a DNS name': altNames(({ address }) => [dns(address)]),
  'the address in IPv6': altNames(({ address }) => [der(0x87, MAPPED, octets(address))]),
  'a wildcard': altNames(({ address }) => [dns('*.default.svc'), ip(address)]),
  'a wildcard for two labels': altNames(() => [dns('*.svc')]),
  'a partial wildcard': altNames(({ name }) => [dns(`*${name.slice(1)}`)]),
  'only a critical directory name': extension('altNames', sequence(dirName), true),
  'also another name': alsoNamed(dns('other.example.com')),
  'also a name with a final dot': alsoNamed(dns('other.default.svc.')),
  'also a name that is not ASCII': alsoNamed(dns('café.svc')),
  'also another address': alsoNamed(ip('192.0.2.1')),
  'also an IPv6 address': alsoNamed(der(0x87, Buffer.alloc(16, 0xfd))),
  'also an address of five bytes': alsoNamed(ip('1.2.3.4.5')),
  'also a mailbox': alsoNamed(email('ops@Example.com')),
  'also a mailbox with no domain': alsoNamed(email('ops')),
  'also a SPIFFE ID': alsoNamed(uri('spiffe://example.com/ns/default')),
  'also a URN': alsoNamed(uri('urn:uuid:1')),
  'also a URI with an address': alsoNamed(uri('https://192.0.2.1:443/')),
  'also a URI with a space': alsoNamed(uri('https://a b/')),
  'also a directory name': alsoNamed(dirName),

  // Name constraints.
  ...table(['svc', '.default.svc', 'DEFAULT.SVC', 'fault.svc', 'example.com', 'svc.', ''], 'permits "%"', (name) =>
    permit(dns(name)),
  ),
  ...table(['default.svc', 'other.default.svc', 'example.com', ''], 'excludes "%"', (name) => exclude(dns(name))),
  'permits two domains': permit(dns('example.com'), dns('svc')),
  'permits loopback': permit(ip('127.0.0.0', '255.0.0.0')),
  'permits another network': permit(ip('10.0.0.0', '255.0.0.0')),
  'permits networks with host bits': permit(ip('10.0.0.0', '255.0.0.0'), ip('127.255.255.255', '255.0.0.0')),
  'permits a mask with a gap': permit(ip('127.0.0.0', '255.0.255.0')),
  'permits only IPv6': permit(der(0x87, Buffer.alloc(32))),
  'excludes all of IPv4': exclude(ip('0.0.0.0', '0.0.0.0')),
  'excludes all of IPv6': exclude(der(0x87, Buffer.alloc(32))),
  'permits a mail domain': permit(email('example.com')),
  'permits another mailbox': permit(email('dev@example.com')),
  'excludes a mailbox': exclude(email('ops@example.com')),
  'permits a URI domain': permit(uri('example.com')),
  'permits URI subdomains': permit(uri('.example.com')),
  'a critical dirName constraint': permit(dirName),
  'a dirName constraint': constraint(0xa0, [dirName], false),
  'empty name constraints': extension('nameConstraints', sequence()),

  // What is sent, and what is in the bundle.
  'not sent': step(
    ({ all, sent }, position) =>
      position > 0 && sent.includes(all[position]) && sent.splice(sent.indexOf(all[position]), 1),
  ),
  'sent once more': step(({ all, sent }, position) => sent.push(all[position])),
  'sent in reverse': step(({ sent }) => sent.push(...sent.splice(1).reverse())),
  'sent with a secp256k1 bystander': sentAlong(() => ({ key: keyOf('secp256k1') })),
  'sent with an Ed448 bystander': sentAlong(() => ({ key: keyOf('Ed448') })),
  'sent with an RSA 8192 bystander': sentAlong(() => ({ key: { ...keyOf('P-256'), spki: rsaInfo(1024, NULL) } })),
  'sent with an RSA 8200 bystander': sentAlong(() => ({ key: { ...keyOf('P-256'), spki: rsaInfo(1025, NULL) } })),
  'sent with an RSA bystander with no parameters': sentAlong(() => ({
    key: { ...keyOf('P-256'), spki: rsaInfo(256) },
  })),
  'sent with an expired twin': step(({ sent }, position, plan) =>
    sent.splice(1, 0, twin(plan, position, { notAfter: timeIn(-600) })),
  ),
  'sent with a self-signed twin': step(({ sent }, position, { drafts }) => sent.push(signDraft(drafts[position]))),
  'alone in the bundle': step(({ all, bundle }, position) => bundle.splice(0, Infinity, all[position])),
  'also in the bundle': step(({ all, bundle }, position) => bundle.push(all[position])),
  'an expired twin in the bundle': step(({ bundle }, position, plan) =>
    bundle.unshift(twin(plan, position, { notAfter: timeIn(-600) })),
  ),
  'an unparsable twin in the bundle': step(({ bundle }, position, plan) =>
    bundle.unshift(twin(plan, position, { version: 4 })),
  ),
  'a namesake in place of the bundle': step(({ bundle }, position, plan) =>
    bundle.splice(0, Infinity, twin(plan, position, { key: keyOf('P-256', OTHER_KEYS) })),
  ),
  '99 namesakes in the bundle': namesakes(99),
  '100 namesakes in the bundle': namesakes(100),
  '104 namesakes in the bundle': namesakes(104),
};

/** What the server presents, and the caBundle, in PEM. */
export function makeChain({ depth, twists }: Recipe, hosts: Hosts) {
  const drafts = Array.from({ length: depth + 2 }, (_, n) => draftCa(`certificate ${n}`, { key: keyOf('P-256', n) }));
  drafts[0].extensions = [{ id: EXTENSIONS.altNames, value: sequence(dns(hosts.name), ip(hosts.address)) }];
  const plan: Plan = { hosts, drafts, steps: [] };
  for (const [name, position] of twists) TWISTS[name](drafts[position], plan, position);
  const all = drafts.map((draft, n) => signDraft(draft, drafts[n + 1]));
  const chain = { all, sent: all.slice(0, -1), bundle: all.slice(-1) };
  for (const apply of plan.steps) apply(chain);
  return {
    cert: chain.sent.map(toPem).join(''),
    key: drafts[0].key.privateKey.export({ type: 'pkcs8', format: 'pem' }),
    bundle: chain.bundle.map(toPem).join(''),
  };
}
