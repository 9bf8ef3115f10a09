// node-forge's ASN.1 alone. The whole package would bring its own ciphers, TLS and big numbers too.
declare module 'node-forge/lib/asn1.js' {
  import type forge from 'node-forge';
  const asn1: typeof forge.asn1;
  export default asn1;
}

// The parts that PKCS#12 needs.
declare module 'node-forge/lib/pbe.js' {
  import type forge from 'node-forge';
  type Bytes = forge.util.ByteStringBuffer;
  const pbe: {
    generatePkcs12Key(
      password: string,
      salt: Bytes,
      id: number,
      iterations: number,
      length: number,
      hash: forge.md.MessageDigest,
    ): Bytes;
  };
  export default pbe;
}
declare module 'node-forge/lib/rc2.js' {
  import type forge from 'node-forge';
  const rc2: typeof forge.rc2;
  export default rc2;
}
declare module 'node-forge/lib/sha1.js' {
  import type forge from 'node-forge';
  const sha1: typeof forge.md.sha1;
  export default sha1;
}
declare module 'node-forge/lib/sha256.js' {
  import type forge from 'node-forge';
  const sha256: typeof forge.md.sha256;
  export default sha256;
}
declare module 'node-forge/lib/util.js' {
  import type forge from 'node-forge';
  const util: typeof forge.util;
  export default util;
}
