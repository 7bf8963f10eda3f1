// Generates arguments for prism.py: `node prism_arguments.cjs NODE_MODULES SEED`, with a list of JSON Schemas on standard
// input. For each it prints a line [required only, with optional ones], with null where no valid value was found.
const [modules, seed] = process.argv.slice(2);
const load = require("node:module").createRequire(`${modules}/`);
const faker = load("json-schema-faker");

// `\p{L}` needs Unicode mode, which refuses many other patterns that documents have.
function regExp(pattern) {
  try {
    return new RegExp(pattern, "u");
  } catch {
    return new RegExp(pattern);
  }
}
const ajv = new (load("ajv/dist/2020"))({ strict: false, validateSchema: false, logger: false, code: { regExp } });
load("ajv-formats")(ajv);

const ATTEMPTS = 30;
let draws = 0;
const random = () => require("node:crypto").hash("sha256", `${seed} ${draws++}`, "buffer").readUInt32BE() / 2 ** 32;

faker.option({ random, failOnInvalidFormat: false, failOnInvalidTypes: false, fillProperties: false });
faker.format("byte", () => btoa(faker.generate({ type: "string" })));

function generate(schema, optional) {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    // Every optional property at first, then fewer and fewer.
    const share = optional ? 0.9 ** attempt : 0;
    faker.option({ requiredOnly: !optional, optionalsProbability: share, fixedProbabilities: optional });
    try {
      const value = JSON.parse(JSON.stringify(faker.generate(structuredClone(schema))));
      if (ajv.validate(schema, value)) return value;
    } catch (error) {
      if (attempt === ATTEMPTS - 1) console.error(error.message);
    }
  }
  return null;
}

for (const schema of JSON.parse(require("node:fs").readFileSync(0, "utf8"))) {
  console.log(JSON.stringify([generate(schema, false), generate(schema, true)]));
}
