// The webhook in the Pods. It admits everything, and says in a warning which Pod answered, with which certificate.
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

await watchCertificate(server, process.argv[2]);
server.listen(8443);
process.on('SIGTERM', () => setTimeout(() => process.exit(), 5000));
