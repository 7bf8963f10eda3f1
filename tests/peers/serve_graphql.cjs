// graphql-js, serving a schema with a union and an interface: serve_graphql.cjs NODE_MODULES SDL_FILE PORT.
const [modules, file, port] = process.argv.slice(2);
const load = require("module").createRequire(`${modules}/`);
const schema = load("graphql").buildSchema(require("fs").readFileSync(file, "utf8"));

const ursula = { __typename: "Author", name: "Ursula", rating: "high" };
const book = { __typename: "Book", id: 1, title: "Tides", pages: 212, rating: 4, author: ursula, format: "PAPER" };
const film = { __typename: "Film", id: 2, title: "Dunes", minutes: 97, rating: 7.5, director: { name: "Agnes" } };
const rootValue = {
  search: () => [book, film, ursula],
  works: ({ kinds }) => [book, film].filter((work) => kinds.includes(work.__typename.toUpperCase())),
  work: ({ id }) => [book, film].find((work) => work.id == id),
  shelf: () => ({ edges: [book, film].map((node) => ({ node })) }),
  total: () => 2,
};

const { createHandler } = load("graphql-http/lib/use/http");
require("http").createServer(createHandler({ schema, rootValue })).listen(port, "127.0.0.1");
