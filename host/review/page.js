// Joins the parts of the review page to the server, and to the keyboard.

import { Codes } from "./codes.js";
import { Stage } from "./stage.js";
import { Strip } from "./strip.js";

const CLOSE_UP_PX = 104;
const CLOSE_UP_FACE_SIZES = 1.7;
const KEPT_PICTURES = 8;
const MAX_LISTED_FACES = 300;

const byId = (id) => document.getElementById(id);
const overview = await request("overview");
const { entries } = overview;
const revisions = entries.map(() => 0);
const pictures = new Map();
// `number` is the photo that is wanted, and `shown` the one on the stage.
const state = { number: 0, shown: null, sheet: null, face: 0, original: false };
let edits = Promise.resolve();

const codes = overview.scheme && new Codes(overview.scheme, (codes) => edit({ action: "code", face: state.face, codes }));
const strip = new Strip(entries, pictureUrl, goTo);
const stage = new Stage({ onClickFace: actOn, onDrawBox: (box_xyxy) => edit({ action: "add", box_xyxy }) });

async function request(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = isJson ? await response.json() : { error: response.statusText };
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function complain(error) {
  byId("trouble").hidden = !error;
  byId("trouble").textContent = error instanceof TypeError ? "The review has been stopped." : error?.message;
}

function pictureUrl(number, view) {
  return `photos/${number}/${view}?${view === "original" ? 0 : revisions[number]}`;
}

// The server forbids caching, so the last few pictures are kept here, in memory.
function picture(number, view) {
  const url = pictureUrl(number, view);
  const image = Object.assign(new Image(), { alt: "" });
  const loading = pictures.get(url) ?? Object.assign(image, { src: url }).decode().then(
    () => image,
    () => (pictures.delete(url), request(url)),
  );
  pictures.delete(url);
  pictures.set(url, loading);
  if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  return loading;
}

function goTo(number) {
  state.number = Math.max(0, Math.min(entries.length - 1, number));
  strip.moveTo(state.number);
  byId("name").textContent = entries[state.number].name;
  showCount();
  complain(null);
  show();
}

// At most one photo loads at a time, so holding a key down skips those in between.
async function show() {
  state.isStale = true;
  if (state.isLoading) return;
  state.isLoading = true;
  while (state.isStale) {
    state.isStale = false;
    const { number, original } = state;
    try {
      const view = original ? "original" : "result";
      const [sheet, image] = await Promise.all([request(`photos/${number}`), picture(number, view)]);
      if (number !== state.shown) {
        state.face = Math.max(0, sheet.faces.findIndex((face) => face.is_unsure));
        stage.zoomTo(null);
      }
      Object.assign(state, { sheet, shown: number });
      stage.showPicture(image);
      byId("badge").hidden = !original;
      byId("frame").hidden = false;
      listFaces();
    } catch (error) {
      state.shown = null;
      byId("frame").hidden = true;
      byId("faces").replaceChildren(document.createElement("li"));
      complain(error);
    }
  }
  state.isLoading = false;
  if (state.number + 1 < entries.length) picture(state.number + 1, "result").catch(() => {});
}

function listFaces() {
  const { sheet, shown } = state;
  const rows = sheet.faces.slice(0, MAX_LISTED_FACES).map((face, number) => {
    const row = Object.assign(document.createElement("li"), { className: face.role });
    row.classList.toggle("unsure", face.is_unsure);
    row.append(Object.assign(document.createElement("canvas"), { width: CLOSE_UP_PX, height: CLOSE_UP_PX }));
    const text = row.appendChild(document.createElement("div"));
    text.appendChild(document.createElement("b")).textContent = `${number + 1} ${face.role}`;
    text.appendChild(document.createElement("small")).textContent = face.reason;
    row.addEventListener("click", () => actOn(number));
    return row;
  });
  byId("faces").replaceChildren(...rows);
  choose(state.face);
  if (rows.length) picture(shown, "original").then((image) => drawCloseUps(rows, sheet, image), complain);
}

// Close-ups come from the original, as a covered face cannot be judged.
function drawCloseUps(rows, sheet, image) {
  const scale = image.naturalWidth / sheet.size_wh[0];
  rows.forEach((row, number) => {
    const [x0, y0, x1, y1] = sheet.faces[number].box_xyxy.map((value) => value * scale);
    const side = CLOSE_UP_FACE_SIZES * Math.max(x1 - x0, y1 - y0);
    const source = [(x0 + x1 - side) / 2, (y0 + y1 - side) / 2, side, side];
    row.firstChild.getContext("2d").drawImage(image, ...source, 0, 0, CLOSE_UP_PX, CLOSE_UP_PX);
  });
}

function choose(number) {
  if (state.shown === null) return;
  const { faces } = state.sheet;
  state.face = Math.max(0, Math.min(faces.length - 1, number));
  stage.showFaces(state.sheet, state.face);
  codes?.show(faces[state.face]);
  [...byId("faces").children].forEach((row, n) => row.classList.toggle("chosen", n === state.face));
  byId("faces").children[state.face]?.scrollIntoView({ block: "nearest" });
  if (stage.focus && faces.length) stage.zoomTo(centreOfChosen());
}

function centreOfChosen() {
  const box = state.sheet.faces[state.face]?.box_xyxy;
  return box ? state.sheet.size_wh.map((side, axis) => (box[axis] + box[axis + 2]) / 2 / side) : [0.5, 0.5];
}

function actOn(face) {
  if (!state.sheet?.faces[face]) return;
  const { focus } = stage;
  choose(face);
  stage.zoomTo(focus);
  if (!codes) edit({ action: "flip", face });
}

// Changes go one after another, and only to a photo that is on the stage.
function edit(change) {
  const number = state.shown;
  if (number !== state.number) return false;
  document.body.classList.add("busy");
  const turn = (edits = edits.then(async () => {
    try {
      const sheet = await request(`photos/${number}`, change);
      entries[number] = sheet.entry;
      if (change.action !== "done" && !codes) revisions[number]++;
      if (change.action === "add" && number === state.shown) state.face = sheet.faces.length - 1;
      if (number === state.number) complain(null);
      if (sheet.status) showStatus(sheet);
    } catch (error) {
      complain(error);
    }
    strip.draw();
    showCount();
    if (number === state.number) await show();
    if (turn === edits) document.body.classList.remove("busy");
  }));
  return true;
}

function showCount() {
  const done = entries.filter((entry) => entry.is_done).length;
  byId("count").textContent = `${state.number + 1} of ${entries.length} · ${done} done`;
  byId("progress").value = done / entries.length;
}

function showStatus({ status }) {
  byId("status").textContent = status;
}

const actions = {
  arrowleft: () => goTo(state.number - 1),
  arrowright: () => goTo(state.number + 1),
  home: () => goTo(0),
  end: () => goTo(entries.length),
  arrowup: () => choose(state.face - 1),
  arrowdown: () => choose(state.face + 1),
  enter: () => edit({ action: "done" }) && goTo(state.number + 1),
  f: () => state.sheet?.faces.length && edit({ action: "flip", face: state.face }),
  r: () => edit({ action: "reset" }),
  b: () => (byId("boxes").hidden = !byId("boxes").hidden),
  z: () => state.sheet && stage.zoomTo(stage.focus ? null : (stage.pointer ?? centreOfChosen())),
  o: () => ((state.original = !state.original), show()),
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const action = /^[1-9]$/.test(key) ? () => actOn(key - 1) : actions[key];
  const isMove = key.startsWith("arrow");
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (isMove || !event.repeat) action();
});
byId("done").addEventListener("click", actions.enter);
byId("reset").addEventListener("click", actions.r);

byId("title").textContent = overview.title;
if (codes) {
  byId("flip-help").textContent = "Choose; remove an added face";
  byId("click-help").textContent = "Choose that face";
}
showStatus(overview);
goTo(0);
