// Names and messages come from the network, so they only ever enter the page as text.
const REFRESH_MS = 2000;
const MAX_ROWS = 300;
const SVG = "http://www.w3.org/2000/svg";
const filter = document.querySelector("#filter");
let fleet = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function trend(values) {
  const top = Math.max(1, ...values);
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 ${Math.max(1, values.length - 1)} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  const line = svg.appendChild(document.createElementNS(SVG, "polyline"));
  line.setAttribute("points", values.map((value, x) => `${x},${1 - value / top}`).join(" "));
  return svg;
}

function row(camera) {
  const summary = camera.summary ?? {};
  const cell = (content) => element("td", "", content);
  const number = (value, show = String) => element("td", "number", value == null ? "–" : show(value));
  const isStale = camera.state === "silent" || camera.state === "offline";
  const age = camera.state === "silent" ? ` ${Math.round(camera.heard_s_ago)} s` : "";
  const alerts = Object.entries(camera.alerts).map(([kind, message]) =>
    kind.replaceAll("_", " ") + (message && `: ${message}`));
  return element("tr", isStale ? "stale" : "",
    cell(camera.name),
    cell(element("span", `badge ${camera.state}`, camera.state + age)),
    number(summary.fps, (fps) => fps.toFixed(1)),
    cell(trend(camera.fps_trend)),
    number(summary.people),
    cell(trend(camera.people_trend)),
    number(summary.bystanders_covered),
    number(summary.dropped_frames),
    number(summary.latency_ms, (ms) => `${Math.round(ms)} ms`),
    number(summary.disk_free_bytes, (bytes) => `${(bytes / 1e9).toFixed(1)} GB`),
    cell(camera.risks.join(", ")),
    cell(alerts.join("; ")));
}

function render() {
  if (!fleet) return;
  const wanted = filter.value.toLowerCase();
  const matches = fleet.cameras.filter((c) => `${c.name} ${c.state}`.toLowerCase().includes(wanted));
  document.querySelector("tbody").replaceChildren(...matches.slice(0, MAX_ROWS).map(row));
  const byState = Object.entries(Object.groupBy(fleet.cameras, (camera) => camera.state));
  document.querySelector("#totals").replaceChildren(
    ...byState.map(([state, cameras]) => element("span", `badge ${state}`, `${cameras.length} ${state}`)));
  document.querySelector("#footer").textContent =
    `Showing ${Math.min(matches.length, MAX_ROWS)} of ${fleet.cameras.length} cameras on ` +
    `${fleet.broker}, worst first. Messages rejected: ${fleet.rejected_messages}.`;
}

async function refresh() {
  const banner = document.querySelector("#trouble");
  try {
    fleet = await (await fetch("fleet.json")).json();
    banner.textContent = fleet.broker_trouble ? `${fleet.broker}: ${fleet.broker_trouble}` : "";
    render();
  } catch {
    banner.textContent = "passerby fleet does not answer; these figures are old.";
  }
  banner.hidden = !banner.textContent;
  setTimeout(refresh, REFRESH_MS);
}

filter.addEventListener("input", render);
refresh();
