// node echo.js PORT: Laravel Echo against tests/apps/laravel_broadcast. It fails by exiting with an error.

import assert from "node:assert/strict";
import Echo from "laravel-echo";
import Pusher from "pusher-js";
import { options, port } from "./pusher_options.js";

const site = `http://127.0.0.1:${port}`;
const next = (channel, method, ...first) => new Promise((resolve) => channel[method](...first, resolve));

const connect = (user) =>
  new Echo({
    ...options,
    broadcaster: "pusher",
    key: "key",
    Pusher,
    withoutInterceptors: true,
    authEndpoint: `${site}/broadcasting/auth`,
    auth: { headers: { "X-User": user, Accept: "application/json" } },
  });

async function ship(item, headers) {
  const answer = await fetch(`${site}/ship?item=${item}`, { method: "POST", headers });
  assert.equal(answer.status, 200, await answer.text());
}

const ann = connect("ann");
const hers = [ann.channel("news"), ann.private("orders.1"), ann.join("room")];
const [members] = await Promise.all([next(hers[2], "here"), ...hers.map((each) => next(each, "subscribed"))]);
assert.deepEqual(members, [{ name: "ann" }]);

const bob = connect("bob");
const his = bob.join("room");
const arrival = await Promise.all([next(hers[2], "joining"), next(his, "here")]);
assert.deepEqual(arrival, [{ name: "bob" }, [{ name: "ann" }, { name: "bob" }]]);
assert.equal((await next(bob.private("orders.1"), "error")).status, 403);

const heard = Promise.all([...hers, his].map((each) => next(each, "listen", "Shipped")));
await ship("tea", { "X-Socket-ID": ann.socketId() });
await ship("jam");
assert.deepEqual((await heard).map((event) => event.item), ["jam", "jam", "jam", "tea"]);

const whispered = next(hers[2], "listenForWhisper", "typing");
his.whisper("typing", { name: "bob" });
assert.deepEqual(await whispered, { name: "bob" });

const left = next(hers[2], "leaving");
bob.leave("room");
assert.deepEqual(await left, { name: "bob" });
process.exit(0);
