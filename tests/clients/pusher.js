// node pusher.js PORT SCENE: pusher-js against a daemon. It fails by exiting with an error.

import assert from "node:assert/strict";
import { createHash, createHmac } from "node:crypto";
import Pusher from "pusher-js";
import { options, port } from "./pusher_options.js";

const sign = (text) => createHmac("sha256", "secret").update(text).digest("hex");
const next = (source, event) => new Promise((resolve) => source.bind(event, (...heard) => resolve(heard)));
const data = async (source, event) => (await next(source, event))[0];
const joined = (channel) => data(channel, "pusher:subscription_succeeded");

function connect(user, key = "key") {
  const channel_data = JSON.stringify({ user_id: user, user_info: { name: user } });
  const user_data = JSON.stringify({ id: user });
  const authorize = ({ socketId, channelName }, done) => {
    const member = channelName.startsWith("presence-") ? [channel_data] : [];
    const text = channelName === "private-forbidden" ? "" : [socketId, channelName, ...member].join(":");
    done(null, { auth: `key:${sign(text)}`, channel_data: member[0] });
  };
  const signIn = ({ socketId }, done) => done(null, { auth: `key:${sign(`${socketId}::user::${user_data}`)}`, user_data });
  return new Pusher(key, {
    ...options,
    channelAuthorization: { customHandler: authorize },
    userAuthentication: { customHandler: signIn },
  });
}

async function post(call, fields) {
  const body = JSON.stringify(fields);
  const path = `/apps/shop/${call}`;
  const sum = createHash("md5").update(body).digest("hex");
  const query = `auth_key=key&auth_timestamp=${Math.floor(Date.now() / 1000)}&auth_version=1.0&body_md5=${sum}`;
  const url = `http://127.0.0.1:${port}${path}?${query}&auth_signature=${sign(`POST\n${path}\n${query}`)}`;
  assert.equal((await fetch(url, { method: "POST", body })).status, 200);
}

const trigger = (channel, value, more) => post("events", { channel, name: "said", data: JSON.stringify(value), ...more });

const scenes = {
  async channels() {
    const [ann, bob] = [connect("ann"), connect("bob")];
    for (const name of ["news", "private-orders", "presence-room"]) {
      const [hers, his] = [ann.subscribe(name), bob.subscribe(name)];
      await Promise.all([joined(hers), joined(his)]);
      const heard = Promise.all([data(hers, "said"), data(his, "said")]);
      await trigger(name, { to: "others" }, { socket_id: ann.connection.socket_id });
      await trigger(name, { to: "all" });
      assert.deepEqual(await heard, [{ to: "all" }, { to: "others" }]);
    }
    const whispered = next(bob.channel("presence-room"), "client-typing");
    ann.channel("presence-room").trigger("client-typing", { is: true });
    assert.deepEqual(await whispered, [{ is: true }, { user_id: "ann" }]);

    const left = data(bob.channel("presence-room"), "pusher:member_removed");
    ann.disconnect();
    assert.deepEqual(await left, { id: "ann", info: { name: "ann" } });
    await next(bob.subscribe("cache-price"), "pusher:cache_miss");
  },

  async refusals() {
    const refusal = await data(connect("ann").subscribe("private-forbidden"), "pusher:subscription_error");
    assert.equal(refusal.status, 401);
    const stranger = connect("ann", "another");
    const gaveUp = next(stranger.connection, "disconnected");
    assert.equal((await data(stranger.connection, "error")).error.data.code, 4001);
    await gaveUp;
  },

  async users() {
    const ann = connect("ann");
    ann.signin();
    await next(ann, "pusher:signin_success");
    await joined(ann.user.serverToUserChannel);
    const heard = data(ann.user, "said");
    await trigger("#server-to-user-ann", "hello");
    assert.equal(await heard, "hello");
    const gaveUp = next(ann.connection, "disconnected");
    await post("users/ann/terminate_connections", {});
    await gaveUp;
  },

  // The test reloads the daemon when it reads "joined".
  async reload() {
    const ann = connect("ann");
    const room = ann.subscribe("presence-room");
    await joined(room);
    const [first, closed, back] = [ann.connection.socket_id, data(ann.connection, "error"), joined(room)];
    console.log("joined");
    assert.equal((await closed).data.code, 4200);
    assert.equal((await back).count, 1);
    assert.notEqual(ann.connection.socket_id, first);
    const heard = data(room, "said");
    await trigger("presence-room", "again");
    assert.equal(await heard, "again");
  },
};

await scenes[process.argv[3]]();
process.exit(0);
