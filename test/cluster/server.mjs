// The webhook in the Pods. It admits everything, and says in a warning which Pod answered, with which certificate.
// RELOAD_AFTER makes it load a new certificate that many seconds late, or `never`. It hangs up on the address in REFUSE.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { hostname } from 'node:os';
import { json } from 'node:stream/consumers';
import { watchCertificate } from '/app/tls.mjs';

const server = createServer(async (request, response) => {
  try {
    const { apiVersion, kind, request: review } = await json(request);
    const warnings = [`pod=${hostname()} certificate=${request.socket.getCertificate().fingerprint256}`];
    const body = JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true, warnings } });
    // On a connection that stays open, the API server would never verify the next certificate.
    response.writeHead(200, { 'content-type': 'application/json', connection: 'close' }).end(body);
  } catch {
    response.writeHead(400).end();
  }
});

const [directory, { RELOAD_AFTER, REFUSE }] = [process.argv[2], process.env];
const read = () => ({ cert: readFileSync(`${directory}/tls.crt`), key: readFileSync(`${directory}/tls.key`) });
const loadLater = (files) => setTimeout(() => server.setSecureContext(files), RELOAD_AFTER * 1000);
if (RELOAD_AFTER) server.setSecureContext(read());
else await watchCertificate(server, directory);
if (RELOAD_AFTER > 0) setInterval(() => loadLater(read()), 2000);
server.prependListener(
  'connection',
  (socket) => REFUSE && socket.remoteAddress?.endsWith(`:${REFUSE}`) && socket.destroy(),
);
server.listen(8443);
process.on('SIGTERM', () => setTimeout(() => process.exit(), 5000));
