// The browser's half of panel.py. Gradio supplies `element`, `props`, `trigger` and `watch`.

const panel = element.querySelector(".panel");
const isWholePage = Boolean(element.closest(".study-page"));
const STORAGE_KEY = "drkqg-remembered";

// A frame inside another site may be refused storage. The address then still holds all that matters.
const withStorage = (use) => {
  try {
    return use(JSON.parse(localStorage[STORAGE_KEY] ?? "{}"));
  } catch {
    return {};
  }
};

const send = (fields) => {
  const address = Object.fromEntries(new URLSearchParams(location.search));
  panel.ariaBusy = true;
  trigger("submit", { fields: { ...withStorage((remembered) => remembered), ...address, ...fields } });
};

const tell = (text, isError = false) => {
  if (!panel.querySelector(".status")) panel.innerHTML = '<p class="status card" role="status"></p>';
  const status = panel.querySelector("dialog[open] .status") ?? panel.querySelector(".status");
  status.textContent = text;
  status.classList.toggle("failed", isError);
};

const draw = (html) => {
  panel.innerHTML = html;
  if (isWholePage) scrollTo(0, 0);
  panel.querySelector("dialog")?.showModal();
  for (const input of panel.querySelectorAll("[data-link]")) input.value = new URL(input.dataset.link, location);
  for (const log of panel.querySelectorAll(".history")) log.scrollTop = log.scrollHeight;
  panel.querySelector("[data-focus] :is(input:not([type=hidden]), button)")?.focus({ preventScroll: true });
};

const save = (name, text) => {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};

watch("value", () => {
  const view = props.value;
  panel.ariaBusy = false;
  withStorage((remembered) => (localStorage[STORAGE_KEY] = JSON.stringify({ ...remembered, ...view.remember })));
  for (const [name, text] of Object.entries(view.address)) {
    const address = new URL(location);
    text ? address.searchParams.set(name, text) : address.searchParams.delete(name);
    history.replaceState(null, "", address);
  }
  if (view.html !== null) draw(view.html);
  if (view.download) save(...view.download);
  if (view.error || view.note || panel.querySelector(".status")) tell(view.error || view.note, Boolean(view.error));
});

panel.addEventListener("submit", (event) => {
  if (event.target.hasAttribute("method")) return; // The browser's own business: closing a dialog, or leaving the site.
  event.preventDefault();
  tell(event.submitter?.dataset.wait ?? "");
  send(Object.fromEntries(new FormData(event.target, event.submitter)));
});

panel.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit(target.form.querySelector("button"));
});

panel.addEventListener("click", ({ target }) => {
  if (!target.matches(".copy")) return;
  target.previousElementSibling.select();
  document.execCommand("copy"); // Unlike navigator.clipboard, this also works over plain HTTP.
  tell("Copied.");
});

// One key answers the question in focus and moves on to the next.
panel.addEventListener("keydown", (event) => {
  const question = event.target.closest(".scale");
  const choice = [...(question?.querySelectorAll("input") ?? [])].find(({ dataset }) => dataset.key === event.key.toLowerCase());
  if (!choice || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  choice.checked = true;
  const questions = [...panel.querySelectorAll(".scale")];
  const next = questions[questions.indexOf(question) + 1];
  (next?.querySelector("input:checked") ?? next?.querySelector("input") ?? choice).focus();
});

if (isWholePage) send({ action: "open" });
