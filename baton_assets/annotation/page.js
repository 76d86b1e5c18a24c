"use strict";
const byId = (id) => document.getElementById(id);
const kit = JSON.parse(byId("kit").textContent);
const choices = [...byId("choices").children];
const video = byId("video");
const prefix = `baton ${kit.id} `;

// One entry a clip, so that two tabs of one kit never overwrite each other's work.
const unsaved = new Map();
function load(key) {
  if (unsaved.has(key)) return unsaved.get(key);
  try { return localStorage.getItem(prefix + key) ?? ""; } catch { return ""; }
}
function save(key, value) {
  try { localStorage.setItem(prefix + key, value); unsaved.delete(key); } catch { unsaved.set(key, value); }
}

let place = Math.min(Number(load("place")) || 0, kit.clips.length - 1);
let last = "";
// The clip whose answer brought the page here. Backspace takes that answer back.
let answeredBefore = null;

const TRACES = [
  { key: "speed", name: "Speed, km/h", span: 20, floor: 0 },
  { key: "steering", name: "Steering wheel, ° (up is left)", span: 60, centred: true },
  { key: "lead", name: "Vehicle ahead, m", span: 40, floor: 0, none: "none detected, or not recorded" },
];
const LAMPS = { brake: "Brake", left: "Left blinker", right: "Right blinker" };
const across = (index, values) => (100 * index) / values.length;

// Every scale has a least span, so that noise never looks like a manoeuvre.
function range(known, trace) {
  const [least, most] = [Math.min(...known), Math.max(...known)];
  if (trace.centred) {
    const half = 10 * Math.ceil(Math.max(trace.span / 2, -least, most) / 10);
    return [-half, half];
  }
  const pad = Math.max(0, trace.span - (most - least)) / 2;
  const low = Math.max(trace.floor, 5 * Math.floor((least - pad) / 5));
  return [low, Math.max(low + trace.span, 5 * Math.ceil(most / 5))];
}

function drawTrace(values, trace) {
  const known = values.filter((value) => value !== null);
  if (!known.length) return `<div class="trace"><h2>${trace.name}</h2><div class="plot"><em>${trace.none ?? "not recorded"}</em></div></div>`;
  const [low, high] = range(known, trace);
  const path = values.map((value, index) => value === null ? "" :
    `${(values[index - 1] ?? null) === null ? "M" : "L"}${across(index, values)} ${100 * (high - value) / (high - low)}h0`);
  const ends = [known[0], known.at(-1)].map((value) => Math.round(value) || 0).join(" → ");
  return `<div class="trace"><h2>${trace.name}<span>${ends}</span></h2><div class="plot"><span>${high}</span><span>${low}</span>
    <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true"><path class="mid" d="M0 50H100"/><path d="${path.join("")}"/></svg></div></div>`;
}

function drawLamp(values, name) {
  const lit = values.map((value, index) => value ? `M${across(index, values)} 0h${across(1, values)}v1h-${across(1, values)}z` : "");
  const state = values.some(Boolean) ? "on" : values.every((value) => value === null) ? "not recorded" : "off";
  return `<div class="lamp"><h2>${name}<span>${state}</span></h2><svg viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true"><path d="${lit.join("")}"/></svg></div>`;
}

function showAnswers() {
  const answered = kit.clips.filter((clip) => load(clip.id)).length;
  const done = answered === kit.clips.length;
  byId("count").textContent = `${last}${answered} of ${kit.clips.length} answered`;
  Object.assign(byId("progress"), { max: kit.clips.length, value: answered });
  byId("download").classList.toggle("ready", done);
  for (const choice of choices) choice.setAttribute("aria-pressed", choice.dataset.answer === load(kit.clips[place].id));
  const notice = video?.error ? "This clip's video can't be played. Unpack the whole kit, with its clips folder, and open it again."
    : unsaved.size ? "This browser can't save your progress. Download your answers before you close the page."
    : done ? "Every clip has an answer. Thank you! Download your answers and return the file." : "";
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
}

function go(to) {
  answeredBefore = null;
  place = Math.max(0, Math.min(kit.clips.length - 1, to));
  save("place", place);
  const clip = kit.clips[place];
  byId("place").value = place + 1;
  byId("traces").innerHTML = TRACES.map((trace) => drawTrace(clip[trace.key], trace)).join("")
    + Object.entries(LAMPS).map(([key, name]) => drawLamp(clip[key], name)).join("");
  if (video) video.src = `clips/${clip.id}.mp4`;
  showAnswers();
}

function goToUnanswered() {
  const open = kit.clips.map((_, step) => (place + 1 + step) % kit.clips.length).find((at) => !load(kit.clips[at].id));
  go(open ?? place);
}

function answer(choice) {
  save(kit.clips[place].id, choice.dataset.answer);
  last = `Clip ${place + 1}: ${choice.querySelector("b").textContent} · `;
  const answered = place;
  goToUnanswered();
  answeredBefore = answered;
}

function download() {
  const rows = ["clip,answer", ...kit.clips.map((clip) => `${clip.id},${load(clip.id)}`)];
  const href = URL.createObjectURL(new Blob([rows.join("\r\n") + "\r\n"], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `answers-${kit.id}.csv` }).click();
}

function clear(clips) {
  for (const clip of clips) save(clip.id, "");
  last = "";
  showAnswers();
}

const togglePlay = () => video && (video.paused ? video.play() : video.pause());
const KEYS = {
  arrowleft: () => go(place - 1),
  arrowright: () => go(place + 1),
  backspace: () => (answeredBefore !== null && go(answeredBefore), clear([kit.clips[place]])),
  n: goToUnanswered,
  p: togglePlay,
  r: () => video && ((video.currentTime = 0), video.play()),
  ...Object.fromEntries(choices.map((choice, index) => [index + 1, () => answer(choice)])),
};

addEventListener("keydown", (event) => {
  if (event.target === byId("place")) return ["Enter", "Escape"].includes(event.key) && event.target.blur();
  // A held Enter would press the focused button again and again.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  // On layouts such as AZERTY, the number row types other signs.
  const action = KEYS[event.key.toLowerCase()] ?? KEYS[event.code.replace("Digit", "")];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key that is held down would answer clips unseen.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
// A clicked button must not keep the focus, or Space and Enter would press it again on the next clip.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("storage", showAnswers);
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
for (const choice of choices) choice.onclick = (event) => event.detail < 2 && answer(choice);
byId("back").onclick = KEYS.arrowleft;
byId("next").onclick = KEYS.arrowright;
byId("download").onclick = download;
byId("reset").onclick = () => confirm("Clear every answer that this browser holds for the kit?") && (clear(kit.clips), go(0));
byId("place").onchange = (event) => (go((Math.round(event.target.valueAsNumber) || place + 1) - 1), event.target.blur());
if (video) {
  video.onclick = togglePlay;
  video.onerror = showAnswers;
  (function follow() {
    byId("traces").style.setProperty("--now", `${(100 * video.currentTime) / kit.length_s}%`);
    requestAnimationFrame(follow);
  })();
}
go(place);
