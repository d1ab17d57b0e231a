// The server draws every screen. This sends the forms, talks to the passkey, keeps the
// clocks, and reloads when something has changed. It decides nothing.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const sentence = (clause) => (clause ? clause[0].toUpperCase() + clause.slice(1).replaceAll("`", '"') + ". " : "");

async function post(path, body) {
  const response = await fetch("/approve/" + path, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached. Try again, or ask your assistant for a new link.");
  });
  const reply = await response.json().catch(() => ({ what: `the server answered ${response.status}`, next: "try again" }));
  if (!response.ok) throw new Error(sentence(reply.what) + sentence(reply.next));
  return reply;
}

// By hand, since the passkeys of some password managers have no toJSON.
async function usePasskey(publicKey) {
  publicKey.challenge = toBytes(publicKey.challenge);
  for (const named of [publicKey.user, publicKey.allowCredentials, publicKey.excludeCredentials].flat()) {
    if (named) named.id = toBytes(named.id);
  }
  const { id, type, response } = await navigator.credentials[publicKey.user ? "create" : "get"]({ publicKey });
  const parts = publicKey.user ? ["attestationObject"] : ["authenticatorData", "signature", "userHandle"];
  const encoded = Object.fromEntries(["clientDataJSON", ...parts].filter((part) => response[part]).map((part) => [part, toText(response[part])]));
  return { id, rawId: id, type, response: { ...encoded, transports: response.getTransports?.() } };
}

const needPasskey = ["sign-in", "approve", "prove", "enrol"];
const explanations = {
  NotAllowedError: "No passkey was used: it was cancelled, took too long, or is not on this device. Nothing has changed.",
  InvalidStateError: "This device already holds one of your passkeys. Choose another device, or a security key.",
};
let busy = false;
addEventListener("beforeunload", () => (busy = true)); // or a reload could overtake a click on a link
addEventListener("pageshow", () => (busy = false));

async function send(form) {
  const action = form.dataset.action;
  const fields = Object.fromEntries(new FormData(form));
  if (needPasskey.includes(action)) {
    if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys. Open the link in your usual browser.");
    fields.answer = await usePasskey(await post(action + "/begin", fields));
  }
  const { next } = await post(action, fields);
  if (next) location.replace(next);
  else location.reload();
}

for (const form of document.forms) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    const problem = form.querySelector(".problem");
    [busy, form.ariaBusy, problem.textContent] = [true, "true", ""];
    try {
      await send(form);
    } catch (error) {
      [busy, form.ariaBusy, problem.textContent] = [false, "false", explanations[error.name] ?? error.message];
    }
  });
}

// A link's code is spent at once, and leaves the address bar.
async function openLink() {
  if (location.pathname !== "/approve/passkey" || !location.hash) return;
  const main = document.querySelector("main");
  main.hidden = true;
  try {
    location.replace((await post("open-link", { code: location.hash.slice(1) })).next);
  } catch (error) {
    main.querySelector("h1").textContent = "This link cannot be used";
    main.querySelector("h1 + p").textContent = error.message;
    main.querySelectorAll("h1 + p ~ *").forEach((rest) => rest.remove());
    main.hidden = false;
  }
}
addEventListener("hashchange", openLink);
openLink();

for (const time of document.querySelectorAll("time")) {
  time.title = time.textContent;
  time.textContent = new Date(time.dateTime).toLocaleString([], { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
}

const loaded = Date.now();
setInterval(() => {
  for (const clock of document.querySelectorAll("[data-left]")) {
    const left = Math.max(0, clock.dataset.left - Math.round((Date.now() - loaded) / 1000));
    clock.textContent = left ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left` : "Out of time";
    clock.classList.toggle("soon", left < 60);
  }
}, 1000);

// Nobody loses what they are typing to a reload.
const typing = () => [...document.querySelectorAll("textarea, input:not([type=hidden])")].some((field) => field.value);
async function watch() {
  if (!document.hidden && !busy && !typing()) {
    const state = await fetch(location.href, { method: "HEAD" }).then((r) => r.headers.get("Page-State"), () => null);
    if (state && state !== document.body.dataset.state && !busy && !typing()) return location.reload();
  }
  setTimeout(watch, 2000);
}
if (document.body.dataset.state) setTimeout(watch, 1000);
