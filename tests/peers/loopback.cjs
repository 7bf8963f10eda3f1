// Keeps a Node server that has no host option on 127.0.0.1. Giving `listen` a host would make it asynchronous,
// and some programs read their port straight after it.
const server = require("node:net").Server.prototype;
const bind = server._listen2;
server._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
