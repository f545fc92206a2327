// Keeps pusher-js to the daemon whose port is the script's first argument.

export const port = Number(process.argv[2]);

export const options = {
  cluster: "",
  wsHost: "127.0.0.1",
  wsPort: port,
  wssPort: port,
  httpHost: "127.0.0.1",
  statsHost: "127.0.0.1",
  forceTLS: false,
  enableStats: false,
  enabledTransports: ["ws"],
};
