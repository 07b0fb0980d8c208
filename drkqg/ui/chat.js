// Runs once in each of the chat page's HTML components. Gradio supplies `element`, `trigger` and `watch`.

const focusMessage = () => {
  // On a touch screen this would raise the keyboard over the reply.
  if (matchMedia("(hover: hover)").matches) document.querySelector("#message textarea").focus({ preventScroll: true });
};

element.addEventListener("click", ({ target }) => {
  const toggle = target.closest(".edit-query");
  if (toggle) {
    const form = element.querySelector("form");
    form.hidden = !form.hidden;
    toggle.setAttribute("aria-expanded", !form.hidden);
    form.reset();
    form.elements.query.focus();
  }

  const control = target.closest("[data-event]");
  if (!control) return;
  const { event, ...data } = control.dataset;
  if (event === "select") {
    // On a phone the panels are below the chat, so what was asked for may be out of sight.
    const cited = target.closest(".selected .cite")?.dataset.passage;
    const wanted = document.querySelector(cited ? `#knowledge .passage[data-passage="${cited}"]` : "#query");
    if (target.closest(".cite, .note")) wanted.scrollIntoView({ block: "nearest", behavior: "smooth" });
    if (control.classList.contains("selected")) return;
  } else {
    focusMessage();
  }
  trigger(event, { turn: control.closest("[data-turn]")?.dataset.turn, ...data });
});

element.addEventListener("submit", (event) => {
  event.preventDefault();
  trigger("edit", { turn: event.target.closest("[data-turn]").dataset.turn, query: event.target.elements.query.value });
  focusMessage();
});

let arrived = false;
watch("value", () => {
  const log = element.querySelector(".log");
  if (log && !arrived) setTimeout(focusMessage);
  arrived = true;
  // Follow the newest reply as it grows, unless the visitor is reading an earlier one.
  if (log?.querySelector(".turn.selected:last-child")) log.scrollTop = log.scrollHeight;
});

// A document dropped anywhere on the page goes to the upload button.
if (element.closest("#document")) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    const input = document.querySelector("#sources input[type=file]");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
