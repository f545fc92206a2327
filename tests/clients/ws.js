// Talks to an echo handler with npm's ws, and prints what it saw as JSON.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import WebSocket from 'ws';

const socket = new WebSocket(process.argv[2], ['v1', 'v2'], { perMessageDeflate: { threshold: 0 } });
await once(socket, 'open');

async function echoes(...parts) {
  parts.forEach((part, index) => socket.send(part, { fin: index === parts.length - 1 }));
  const [data, isBinary] = await once(socket, 'message');
  return isBinary === (typeof parts[0] !== 'string') && data.equals(Buffer.concat(parts.map((part) => Buffer.from(part))));
}

const seen = { protocol: socket.protocol, extensions: socket.extensions };
seen.echoes = [
  await echoes('привіт'),
  await echoes(''),
  await echoes(randomBytes(500_000)),
  await echoes('long '.repeat(100_000)),
  await echoes('in ', 'three ', 'parts'),
];
socket.ping('there?');
seen.pong = String((await once(socket, 'pong'))[0]);
socket.close(4001, 'done');
[seen.code] = await once(socket, 'close');
console.log(JSON.stringify(seen));
