// The server draws every screen. This script sends the forms, talks to the passkey, keeps
// the clocks, and swaps in the new screen when something has changed. It decides nothing.

// base is the page's own address, which has the path of the server's public URL.
const base = new URL("..", import.meta.url);

function sentence(clause) {
  if (!clause) return "";
  return clause[0].toUpperCase() + clause.slice(1).replaceAll("`", '"') + ". ";
}

// post sends an action, and throws an error that is fit to show.
async function post(action, fields) {
  let response;
  try {
    response = await fetch(new URL(action, base), { method: "POST", body: JSON.stringify(fields) });
  } catch {
    throw new Error("The server cannot be reached. Try again, or ask your assistant for a new link.");
  }
  const reply = await response.json().catch(() => ({ what: `the server answered ${response.status}`, next: "try again" }));
  if (response.ok) return reply;
  throw Object.assign(new Error(sentence(reply.what) + sentence(reply.next)), { what: sentence(reply.what) });
}

// Passkeys

function fromBase64URL(text) {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return Uint8Array.from(binary, (character) => character.charCodeAt(0));
}

function toBase64URL(bytes) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(bytes)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

// usePasskey answers the server's challenge. It converts to and from JSON by hand, since the
// passkeys of some password managers have no toJSON.
async function usePasskey(publicKey) {
  publicKey.challenge = fromBase64URL(publicKey.challenge);
  for (const withID of [publicKey.user, publicKey.allowCredentials, publicKey.excludeCredentials].flat()) {
    if (withID) withID.id = fromBase64URL(withID.id);
  }
  const creating = Boolean(publicKey.user);
  const { id, type, response } = await navigator.credentials[creating ? "create" : "get"]({ publicKey });
  const parts = creating ? ["attestationObject"] : ["authenticatorData", "signature", "userHandle"];
  const encoded = { transports: response.getTransports?.() };
  for (const part of ["clientDataJSON", ...parts]) {
    if (response[part]) encoded[part] = toBase64URL(response[part]);
  }
  return { id, rawId: id, type, response: encoded };
}

// Forms

const takesPasskey = ["sign-in", "approve", "prove", "enrol"];
const explanations = {
  NotAllowedError: "No passkey was used: it was cancelled, took too long, or is not on this device. Nothing has changed.",
  InvalidStateError: "This device already holds one of your passkeys. Choose another device, or a security key.",
};

// sending is set while a form is on its way. The screen then stays as the person read it.
let sending = false;

async function send(form) {
  const action = form.dataset.action;
  const fields = Object.fromEntries(new FormData(form));
  if (takesPasskey.includes(action)) {
    if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys. Open the link in your usual browser.");
    const challenge = await post(action + "/begin", fields);
    fields.answer = await usePasskey(challenge);
  }
  await post(action, fields);
}

addEventListener("submit", async (event) => {
  event.preventDefault();
  if (sending) return;
  const form = event.target;
  const problem = form.querySelector(".problem");
  sending = true;
  form.ariaBusy = "true";
  problem.textContent = "";
  try {
    await send(form);
  } catch (error) {
    problem.textContent = explanations[error.name] ?? error.message;
  }
  sending = false;
  await refresh();
  form.ariaBusy = "false";
});

// openLink spends a link's code at once, and takes it out of the address bar.
async function openLink() {
  if (location.pathname !== base.pathname + "passkey" || !location.hash) return;
  const main = document.querySelector("main");
  main.hidden = true;
  try {
    const { next } = await post("open-link", { code: location.hash.slice(1) });
    location.replace(next);
  } catch (error) {
    document.getElementById("link-problem").textContent = error.what ?? error.message;
    main.hidden = false;
  }
}

// Clocks

function localTime(date) {
  return date.toLocaleString([], { day: "numeric", month: "short", hour: "numeric", minute: "2-digit", timeZoneName: "short" });
}

// drawnAt is when the screen arrived, which its countdowns start from.
let drawnAt;

function startClocks() {
  drawnAt = Date.now();
  for (const time of document.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = localTime(new Date(time.dateTime));
  }
}

function countDown() {
  const elapsed = Math.round((Date.now() - drawnAt) / 1000);
  for (const clock of document.querySelectorAll("[data-left]")) {
    const left = Math.max(0, clock.dataset.left - elapsed);
    const seconds = String(left % 60).padStart(2, "0");
    clock.textContent = left ? `${Math.floor(left / 60)}:${seconds} left` : "Out of time";
    clock.classList.toggle("soon", left < 60);
  }
}

// Following the server

// fetchScreen resolves to the finished request. It uses XMLHttpRequest, which parses the
// reply itself: the page's policy lets no script turn text into markup.
function fetchScreen() {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.href);
    request.responseType = "document";
    request.timeout = 10_000;
    request.setRequestHeader("Page-State", document.body.dataset.state ?? "");
    request.onloadend = () => resolve(request);
    request.send();
  });
}

// swapIn shows a new screen, and keeps what the person has typed, opened and focused.
function swapIn(next) {
  const old = document.body;
  const focused = document.activeElement;
  const selection = [focused?.selectionStart, focused?.selectionEnd];
  const sameKind = old.dataset.screen === next.body.dataset.screen;
  for (const element of old.querySelectorAll("[id]")) {
    const successor = next.getElementById(element.id);
    if (!successor) continue;
    if (element.matches("input, textarea")) successor.value = element.value;
    if (element.matches("details")) successor.open = element.open;
    if (element.matches(".problem")) successor.textContent = element.textContent;
  }
  document.title = next.title;
  document.body = next.body;
  startClocks();
  if (!sameKind) {
    scrollTo(0, 0);
    return;
  }
  const refocused = document.getElementById(focused?.id);
  refocused?.focus({ preventScroll: true });
  refocused?.setSelectionRange?.(...selection);
}

let lastHeard = new Date();
// latestRefresh lets a refresh see that a later one has overtaken it.
let latestRefresh = 0;

// refresh brings the screen up to date, or says that it cannot.
async function refresh() {
  const thisRefresh = ++latestRefresh;
  const reply = await fetchScreen();
  if (sending || thisRefresh !== latestRefresh) return;
  const fromServer = reply.getResponseHeader("Page-State") !== null; // and not from a proxy
  if (fromServer) {
    lastHeard = new Date();
    if (reply.status !== 204 && reply.response) swapIn(reply.response);
  }
  const offline = document.getElementById("offline");
  const warning = fromServer ? "" : `The server cannot be reached. This page is as it was at ${localTime(lastHeard)}, and keeps trying.`;
  offline.hidden = fromServer;
  if (offline.textContent !== warning) offline.textContent = warning;
}

async function follow() {
  if (document.body.dataset.state && !document.hidden && !sending) await refresh();
  setTimeout(follow, document.body.dataset.poll ?? 1000);
}

addEventListener("hashchange", openLink);
openLink();
startClocks();
setInterval(countDown, 1000);
setTimeout(follow, 1000);
