// A client in a Pod. It reads its CAs anew for each handshake, and logs one line for each.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';

const [file, host, servername] = process.argv.slice(2);
process.on('SIGTERM', () => process.exit());
for (;;) {
  const ca = readFileSync(file, 'utf8');
  const socket = connect({ host, port: 443, servername, ca });
  try {
    await once(socket, 'secureConnect');
    console.log(`ok ${socket.getPeerCertificate().fingerprint256} roots=${ca.match(/BEGIN CERTIFICATE/g).length}`);
  } catch (error) {
    console.log(`failed ${new Date().toISOString()} ${error.message}`);
  }
  socket.destroy();
  await sleep(200);
}
