// Everything that a source said reaches the page as a text node, through `make`. Nothing here parses markup.
"use strict";

const byId = (id) => document.getElementById(id);

function make(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child !== undefined && child !== null && child !== false));
  return node;
}

const TONES = {
  good: ["ok", "healthy", "read", "compatible", "available"],
  bad: ["failed", "refused", "unavailable", "destructive", "security_review", "unknown"],
};
const tag = (word) => make(["span.tag", ...Object.keys(TONES).filter((tone) => TONES[tone].includes(word))].join("."), word.replace("_", " "));
const card = (title, ...children) => make("div.card", title && make("h2", title), children);
const quiet = (...children) => make("p.quiet", children);
const text = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null));
const pairs = (object) => Object.entries(object ?? {}).map(([name, value]) => `${name} = ${text(value)}`).join(", ");
const milliseconds = (micros) => `${(micros / 1000).toFixed(1)} ms`;
const bytes = (count) => (count < 1e3 ? `${count} B` : count < 1e6 ? `${(count / 1e3).toFixed(1)} kB` : `${(count / 1e6).toFixed(1)} MB`);
const folded = (title, value) => value && make("details", make("summary", title), make("pre", JSON.stringify(value, null, 2)));
const table = (header, rows) => make("table", make("tr", header.map((name) => make("th", name))), rows.map((row) => make("tr", row.map((cell) => make("td", cell)))));
const meter = (value, max) => Object.assign(make("meter"), { max: Math.max(max, 1), value });
const button = (label, onclick, plain) => Object.assign(make(plain ? "button.plain" : "button", label), { onclick, type: "button" });

// A large id must not be rounded on its way to the screen.
const exactly = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && context ? context.source : value);

async function api(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}`, "Content-Type": "application/json" };
  try {
    const response = await fetch(`v1/${path}`, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
    if (response.status === 401) byId("sign-in").hidden = false;
    return JSON.parse(await response.text(), exactly);
  } catch {
    return { status: "failed", error: { message: "The gateway does not answer." } };
  }
}

function attempts(list) {
  return (list ?? []).map((attempt) =>
    make("div.step", make("p", make("code", attempt.route), tag(attempt.outcome)), quiet(milliseconds(attempt.elapsed_us), attempt.policy && ` · ${attempt.policy}`), attempt.detail && quiet(attempt.detail)));
}

function data(result) {
  const rows = result.data;
  if (!Array.isArray(rows) || !rows.length || !rows.every((row) => row?.constructor === Object)) return make("pre", JSON.stringify(rows, null, 2));
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const label = (name) => (result.fields[name]?.unit ? `${name} (${result.fields[name].unit})` : name);
  return table(columns.map(label), rows.map((row) => columns.map((name) => text(row[name]))));
}

async function ask() {
  const request = { question: byId("question").value, max_calls: Number(byId("max-calls").value) || 1 };
  byId("answer").replaceChildren(quiet("Asking…"));
  const plan = await api("plan", request);
  const answer = await api("ask", request);
  const results = answer.results ?? [];
  const concepts = (plan.need ?? []).map((want) =>
    make("div.step", make("p", make("code", want.concept), want.unit && ` in ${want.unit}`), quiet([pairs(want.qualifiers), pairs(Object.fromEntries(Object.entries(want.given ?? {}).map(([name, values]) => [name, values.join(", ")])))].filter(Boolean).join("; "))));
  const fields = (plan.calls ?? []).flatMap((call) => call.fields).map((field) => make("p", make("code", field.name)));
  const tried = attempts([...results.flatMap((result) => result.attempts), ...(answer.attempts ?? [])]);
  const candidates = (plan.explanation?.candidates ?? []).map((route) => make("p", make("code", route.route), make("span.quiet", ` ${Math.round(route.probability * 100)}%`)));
  const rejected = (plan.explanation?.rejected ?? []).map(({ route, reason }) => quiet(`Not ${route}: it ${reason}`));
  const shown = results.map((result) =>
    make("div.step", data(result), quiet(`From ${result.provider} by ${result.access_mode}`, pairs(result.arguments) && `, with ${pairs(result.arguments)}`, result.truncated && "; there is more"), result.warnings.map((warning) => quiet(warning))));
  byId("answer").replaceChildren(make("div.flow",
    card("Need", concepts.length ? concepts : fields.length ? fields : quiet("No particular fields")),
    make("span.arrow", "→"),
    card("Routes", tried.length ? tried : candidates.length ? candidates : quiet("None"), rejected),
    make("span.arrow", "→"),
    card(["Result", tag(answer.status)], shown, answer.message && make("p", answer.message), answer.error && make("p", answer.error.message))));
}

async function describe(route) {
  const contract = await api("describe", { route });
  const schema = contract.input_schema;
  const parameters = Object.entries(schema?.properties ?? {}).map(([name, own]) => [make("code", name), [own.type ?? []].flat().join(" or "), schema.required?.includes(name) ? "required" : "", own.description ?? ""]);
  byId("contract").replaceChildren(contract.error ? card("Contract", make("p", contract.error.message)) : card("Contract",
    make("p", make("code", contract.route), tag(contract.effect), tag(contract.health)),
    quiet([contract.method, contract.path].filter(Boolean).join(" "), contract.method && " · ", `${contract.provider} by ${contract.access_mode}`),
    make("p", contract.summary), make("p", contract.description),
    parameters.length > 0 && table(["Argument", "Type", "", "About"], parameters),
    folded("Mapped fields", contract.fields), folded("Input schema", schema), folded("Output schema", contract.output_schema ?? contract.output_fields),
    quiet("Fingerprint ", make("code", contract.fingerprint))));
}

async function contracts() {
  const query = byId("query").value.trim();
  const found = query ? await api("search", { query, k: 25 }) : await api("routes");
  const routes = found.candidates ?? found.routes ?? [];
  const more = found.total > routes.length && quiet(`${found.total - routes.length} more; search to find them`);
  byId("route-list").replaceChildren(make("div", routes.map(({ route, effect }) => button([make("code", route), tag(effect)], () => describe(route), true)), !routes.length && quiet(found.error?.message ?? "No routes"), more));
}

async function fields() {
  const { sources = [], fields = [], warnings = [] } = await api("inspect");
  const path = (access) => make("p", make("code", access.route), tag(access.health), make("span.quiet", ` ${[access.provider, access.access_mode, access.unit, pairs(access.qualifiers)].filter(Boolean).join(" · ")}`));
  return [
    warnings.map((warning) => card("Warning", make("p", warning))),
    card("Fields", fields.length ? table(["Field", "Access paths"], fields.map((field) => [[make("code", field.concept), tag(field.available ? "available" : "unavailable")], field.routes.map(path)])) : quiet("No concepts are mapped yet. `schemarouter suggest` proposes some.")),
    card("Sources", table(["Source", "Kind", "Routes", "Notes"], sources.map((source) => [[make("code", source.name), tag(source.health)], source.kind, source.routes, source.error?.message ?? source.unbound ?? ""]))),
  ];
}

async function traces() {
  const { traces = [], bytes_received: received = 0, bytes_returned: returned = 0 } = await api("traces");
  const most = Math.max(received, returned);
  const trace = (one) => make("details.step",
    make("summary", make("code", `${one.operation} ${one.calls.map((call) => call.route).join(", ")}`), tag(one.status), one.attempts.length > one.calls.length && tag("fallback"), make("span.quiet", ` ${new Date(one.time).toLocaleTimeString()} · ${one.caller} · ${milliseconds(one.elapsed_us)}`)),
    table(["Attempt", "Policy", "Time", "", "Received"], one.attempts.map((step) => [[make("code", step.route), tag(step.outcome)], step.policy ?? "", milliseconds(step.elapsed_us), meter(step.elapsed_us, one.elapsed_us), bytes(step.bytes)])),
    folded("All of it", one));
  return [
    make("div.split", card("Received from upstreams", make("p.figure", bytes(received)), meter(received, most)), card("Returned to callers", make("p.figure", bytes(returned)), meter(returned, most))),
    card(["Latest requests ", button("Refresh", show, true)], traces.length ? traces.map(trace) : quiet("None yet")),
  ];
}

async function drift() {
  const { drift = [], unread = [], error } = await api("drift");
  const route = (one) => card(null, make("p", make("code", one.route), tag(one.severity)), table(["Where", "Change", ""], one.changes.map((change) => [make("code", change.path), change.message, tag(change.severity)])));
  return [unread.map((why) => card("Not compared", make("p", why))), drift.length ? drift.map(route) : card("Drift", quiet(error?.message ?? "Every contract is as the lock file has it."))];
}

let shownApprovals;

async function approvals() {
  const { approvals = [] } = await api("approvals");
  Object.assign(byId("waiting"), { textContent: approvals.length, hidden: !approvals.length });
  const ids = approvals.map(({ id }) => id).join();
  // Drawing again would take the keyboard's focus away.
  if (ids === shownApprovals) return;
  shownApprovals = ids;
  const decide = (id, approve) => () => api(`approvals/${id}`, { approve }).then(refreshApprovals);
  const request = (one) => card("Waiting for you",
    make("p", `${one.caller} wants to call `, make("code", one.route), tag(one.effect)), quiet(one.target, one.target && " · ", `until ${new Date(one.expires).toLocaleTimeString()}`),
    make("pre", one.arguments_text), one.conditions.length > 0 && make("pre", JSON.stringify(one.conditions)),
    make("div.row", button("Approve", decide(one.id, true)), button("Decline", decide(one.id, false), true)));
  byId("approvals").replaceChildren(make("div", approvals.length ? approvals.map(request) : card("Approvals", quiet("No call is waiting."))));
}

const refreshApprovals = () => byId("sign-in").hidden && approvals();
const VIEWS = { ask: () => byId("question").focus(), contracts, fields, traces, drift, approvals };

async function show() {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.token = location.hash.slice("#token=".length);
    byId("sign-in").hidden = true;
    history.replaceState(null, "", "#ask");
  }
  const name = Object.keys(VIEWS).find((view) => `#${view}` === location.hash) ?? "ask";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    byId(link.hash.slice(1)).hidden = !link.ariaCurrent;
  }
  const content = await VIEWS[name]();
  if (content) byId(name).replaceChildren(make("div", content));
  scrollTo(0, 0);
}

function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

onSubmit("ask-form", ask);
onSubmit("search-form", contracts);
onSubmit("sign-in", () => {
  sessionStorage.token = byId("token").value.trim();
  byId("sign-in").hidden = true;
  show();
});
addEventListener("hashchange", show);
// The browser takes the focus away while it scrolls to the fragment, which ends before `load`.
addEventListener("load", () => show().then(refreshApprovals));
setInterval(refreshApprovals, 1000);
