// Real TLS connections between two peers, made by OpenSSL and by Java. Each result is "ok", or the error.
import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { connect, createServer } from 'node:tls';
import { runOk, tempDir } from '../../../../harness/index.ts';

/** A client with no certificate is not asked for one. */
export interface Peer {
  cert?: string;
  key?: string;
  ca: string;
}

export interface Connection {
  server: Peer;
  client: Peer;
}

async function openSslConnect({ server, client }: Connection): Promise<string> {
  const { cert, key, ca } = server;
  const listener = createServer({ cert, key, ca, requestCert: !!client.cert }, (socket) => socket.end('ok'));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address() as AddressInfo;
  const socket = connect({ host: '127.0.0.1', port, cert: client.cert, key: client.key, ca: client.ca });
  try {
    return Buffer.concat(await socket.toArray()).toString() || 'the server refused the client';
  } catch (error) {
    return (error as Error).message;
  } finally {
    socket.destroy();
    listener.close();
  }
}

/** Node's TLS is OpenSSL's. */
export async function withOpenSsl(connections: Connection[]): Promise<string[]> {
  const results: string[] = [];
  for (const connection of connections) results.push(await openSslConnect(connection));
  return results;
}

/** Writes each distinct peer to a directory, and returns the file that lists them in pairs. */
function writeOut(connections: Connection[]): string {
  const root = tempDir();
  const directories = new Map<string, string>();
  const directoryOf = ({ cert, key, ca }: Peer) => {
    const id = `${cert} ${ca}`;
    if (directories.has(id)) return directories.get(id);
    const directory = join(root, String(directories.size));
    const pkcs8 = key && createPrivateKey(key).export({ type: 'pkcs8', format: 'pem' });
    mkdirSync(directory);
    for (const [name, text] of Object.entries({ 'tls.crt': cert, 'tls.key': pkcs8, 'ca.crt': ca }))
      if (text) writeFileSync(join(directory, name), text);
    return directories.set(id, directory).get(id);
  };
  const lines = connections.map(({ server, client }) => `${directoryOf(server)}\t${directoryOf(client)}\n`);
  writeFileSync(join(root, 'pairs'), lines.join(''));
  return join(root, 'pairs');
}

/** All in one JVM: the one beside `javac`, since it compiles the program first. */
export async function withJava(javac: string, connections: Connection[]): Promise<string[]> {
  const program = join(import.meta.dirname, 'Handshakes.java');
  const options = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  return (await runOk(join(dirname(javac), 'java'), [...options, program, writeOut(connections)]))
    .trimEnd()
    .split('\n');
}
